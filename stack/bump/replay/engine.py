"""Picking a stack in memory: the one loop behind replay, plan, hotspots and the test of patch sets.

It always starts from the new base. What was replayed before is picked from its new commit, which costs
nothing while the tree below it is the same, and keeps its resolutions when the stack was rearranged.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from stack.bump.records.step import Step
from stack.bump.replay.arrange import Picking, groups, steps_of
from stack.compare.upstream import Upstream
from stack.conflicts.records import Conflict
from stack.conflicts.settle import Settlement, Settler
from stack.git.diffs import changes
from stack.git.history import is_ancestor
from stack.git.merge import Merge, Merger
from stack.git.objects import Commit, Oid
from stack.progress import Progress

# What to do at a conflict that needs a person:
#   stop     end there
#   foresee  go on with the fork's side, and try the later picks to those files alone, for what may follow
#   audit    go on with the fork's side of all that git left, so that resolvers mark hunks and change no tree
Policy = Literal["stop", "foresee", "audit"]


@dataclass(frozen=True)
class Built:
    """A commit to be: the tree after a group's picks."""

    lead: str
    picks: tuple[str, ...]
    tree: Oid


@dataclass(frozen=True)
class Picked:
    picks: tuple[Step, ...]
    built: tuple[Built, ...]
    stopped: tuple[Picking, Oid] | None  # the step that needs a person, and its tree with markers


@dataclass(frozen=True)
class Hooks:
    """What only a project's own replay has."""

    earlier_versions: Callable[[Sequence[Step]], Sequence[Commit]] = lambda picks: ()
    finish: Callable[[Settlement], Settlement] = lambda settlement: settlement  # once nothing is open


def pick_stack(
    settler: Settler, picks: Sequence[Step], policy: Policy, progress: Progress, hooks: Hooks | None = None
) -> Picked:
    with Merger(settler.upstream.repo) as merger:
        return _Engine(settler, merger, picks, policy, hooks or Hooks()).run(progress)


class _Engine:
    def __init__(
        self, settler: Settler, merger: Merger, picks: Sequence[Step], policy: Policy, hooks: Hooks
    ) -> None:
        self.settler, self.merger, self.policy, self.hooks = settler, merger, policy, hooks
        self.upstream: Upstream = settler.upstream
        self.repo = merger.repo
        self.picks = {pick.id: pick for pick in picks}
        self.tree = self.release = self.repo.commit(self.upstream.new).tree
        self.built: list[Built] = []
        self.fresh: dict[str, list[Conflict]] = {}  # by pick, the conflicts that have no causes yet
        self.undecided: dict[str, str] = {}  # by file, the latest pick that leaves it to a person

    def run(self, progress: Progress) -> Picked:
        todo, stopped = groups(list(self.picks.values())), None
        for number, (lead, group) in enumerate(todo):
            progress(f"Picking {lead.subject}", number, len(todo))
            if stopped := self._pick_group(lead, group):
                break
        if self.fresh:
            progress("Finding causes", 0, 0)
            self._explain()
        return Picked(tuple(self.picks.values()), tuple(self.built), stopped)

    def _pick_group(self, lead: Step, group: Sequence[Step]) -> tuple[Picking, Oid] | None:
        before, stopped, is_open = self.tree, None, False
        applied = [pick.id for pick in group if _was_resolved_to_nothing(pick)]
        for step in steps_of(self.merger, [pick for pick in group if pick.id not in applied]):
            settlement = self._pick(step)
            is_open |= bool(settlement.open)
            if settlement.open and self.policy == "stop":
                self.picks[step.picks[0]] = self.picks[step.picks[0]].stopped()
                stopped = step, settlement.tree
                break
            applied += step.picks
        # A commit that never changed anything is there for its message, as in git.
        originals = [self.repo.commit(pick.commit) for pick in group]
        always_empty = all(commit.tree == self.repo.parent_tree(commit) for commit in originals)
        is_empty = self.tree == before and not always_empty and (self.policy == "stop" or not is_open)
        if applied and not is_empty:
            self.built.append(Built(lead.id, tuple(applied), self.tree))
        for name in applied:
            self.picks[name] = self.picks[name].ended(is_empty)
        return stopped

    def _pick(self, step: Picking) -> Settlement:
        for name in step.picks:
            if not self.picks[name].new_commit:
                self.picks[name] = self.picks[name].with_conflicts(())
        before, name = self.tree, step.picks[0]
        merge = self.merger.pick(step.commit, before)
        picks = [self.picks[each] for each in step.picks]
        earlier = self.hooks.earlier_versions(picks) if merge.unmerged else ()
        settlement = self.settler.settle(
            merge, step.commit, before, earlier, any(pick.rejected for pick in picks)
        )
        if settlement.conflicts and not settlement.open:
            settlement = self.hooks.finish(settlement)
        conflicts = settlement.conflicts
        if self.policy == "audit":
            self.tree = self.settler.as_git_left_it(merge, step.commit).fork_wins(self.repo)
        elif self.policy == "foresee":
            self.tree = settlement.fork_wins(self.repo)
            conflicts += self._may_follow(step, before, conflicts)
            self.picks[name] = self.picks[name].foreseen(settlement.is_avoidable)
            self.undecided |= {conflict.path: name for conflict in settlement.open}
        elif not settlement.open:
            self.tree = settlement.tree
        if conflicts:
            if not is_within_stack(self.upstream, picks[0]):
                self.fresh.setdefault(name, []).extend(conflicts)
            self.picks[name] = self.picks[name].with_conflicts((*self.picks[name].conflicts, *conflicts))
        return settlement

    def _may_follow(self, step: Picking, before: Oid, certain: Sequence[Conflict]) -> tuple[Conflict, ...]:
        """The conflicts that a step would have if an earlier one were resolved upstream's way."""
        shaky = {file.path for file in changes(self.repo, before, self.tree)} & self.undecided.keys()
        shaky -= {conflict.path for conflict in certain}
        if not shaky:
            return ()
        merge = self.merger.pick(step.commit, self.release)
        merge = Merge(merge.tree, tuple(file for file in merge.unmerged if file.path in shaky))
        alone = self.settler.settle(merge, step.commit, self.release, only_sure=True)
        return tuple(replace(c, certain=False, depends_on=self.undecided[c.path]) for c in alone.open)

    def _explain(self) -> None:
        from stack.conflicts.causes import with_causes

        explained = iter(with_causes(self.upstream, [c for found in self.fresh.values() for c in found]))
        for name, found in self.fresh.items():
            earlier = self.picks[name].conflicts[: -len(found)]
            told = filter(None, map(_worth_telling, islice(explained, len(found))))
            self.picks[name] = self.picks[name].with_conflicts((*earlier, *told))


def is_within_stack(upstream: Upstream, pick: Step) -> bool:
    """Whether the pick is on the new base already, so that only other patches can conflict with it."""
    if pick.new_commit or upstream.old == upstream.new:
        return True
    return pick.origin == "repair" and is_ancestor(upstream.repo, upstream.new, pick.commit)


def _was_resolved_to_nothing(pick: Step) -> bool:
    return pick.is_split_away or (
        pick.outcome in ("empty", "folded") and not pick.new_commit and (pick.by_hand or pick.by_command)
    )


def _worth_telling(conflict: Conflict) -> Conflict | None:
    """Tried alone, a pick also misses the lines of the picks before it. Upstream has no part in that."""
    if conflict.certain or conflict.causes:
        return conflict
    caused = tuple(hunk for hunk in conflict.hunks if hunk.causes)
    return replace(conflict, hunks=caused) if any(hunk.resolver is None for hunk in caused) else None
