"""Picking a stack in memory: the one loop behind replay, plan, hotspots and the test of patch sets.

It always starts from the new base. What was replayed before is picked from its new commit, which costs
nothing while the tree below it is the same, and keeps its resolutions when the stack was rearranged.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Literal

from stack.bump.records.step import Step
from stack.bump.replay.arrange import Picking, groups, pickings_of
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
    stopped: tuple[Picking, Oid] | None  # the pick that needs a person, and its tree with markers


@dataclass(frozen=True)
class Hooks:
    """What only a project's own replay has."""

    earlier_versions: Callable[[Sequence[Step]], Sequence[Commit]] = lambda picks: ()
    finish: Callable[[Settlement], Settlement] = lambda settlement: settlement  # once nothing is open
    # Records of the files that git merged and a rule has to regenerate, given the change and the tree before
    # it.
    also_due: Callable[[Settlement, Commit, Oid], tuple[Conflict, ...]] = lambda *given: ()


def pick_stack(
    settler: Settler, picks: Sequence[Step], policy: Policy, progress: Progress, hooks: Hooks | None = None
) -> Picked:
    with Merger(settler.upstream.repo) as merger:
        return _Engine(settler, merger, picks, policy, hooks or Hooks()).run(progress)


class _Engine:
    def __init__(
        self, settler: Settler, merger: Merger, picks: Sequence[Step], policy: Policy, hooks: Hooks
    ) -> None:
        self.settler = settler
        self.merger = merger
        self.policy = policy
        self.hooks = hooks
        self.upstream: Upstream = settler.upstream
        self.repo = merger.repo
        self.picks = {pick.id: pick for pick in picks}
        self.tree = self.release = self.repo.commit(self.upstream.new).tree
        self.built: list[Built] = []
        self.unexplained: dict[str, list[Conflict]] = {}  # by pick, the conflicts that have no causes yet
        self.undecided: dict[str, str] = {}  # by file, the latest pick that leaves it to a person

    def run(self, progress: Progress) -> Picked:
        todo = groups(list(self.picks.values()))
        stopped = None
        for number, (lead, group) in enumerate(todo):
            progress(f"Picking {lead.subject}", number, len(todo))
            if stopped := self._pick_group(lead, group):
                break
        if self.unexplained:
            progress("Finding causes", 0, 0)
            self._add_causes()
        return Picked(tuple(self.picks.values()), tuple(self.built), stopped)

    def _pick_group(self, lead: Step, group: Sequence[Step]) -> tuple[Picking, Oid] | None:
        before = self.tree
        stopped = None
        is_open = False
        applied = [pick.id for pick in group if _was_resolved_to_nothing(pick)]
        for picking in pickings_of(self.merger, [pick for pick in group if pick.id not in applied]):
            settlement = self._pick(picking)
            is_open |= bool(settlement.open)
            if settlement.open and self.policy == "stop":
                self.picks[picking.picks[0]] = self.picks[picking.picks[0]].stopped()
                stopped = picking, settlement.tree
                break
            applied += picking.picks
        # A commit that never changed anything is there for its message, as in git.
        originals = [self.repo.commit(pick.commit) for pick in group]
        always_empty = all(commit.tree == self.repo.parent_tree(commit) for commit in originals)
        is_empty = self.tree == before and not always_empty and (self.policy == "stop" or not is_open)
        if applied and not is_empty:
            self.built.append(Built(lead.id, tuple(applied), self.tree))
        for name in applied:
            self.picks[name] = self.picks[name].ended(is_empty)
        return stopped

    def _pick(self, picking: Picking) -> Settlement:
        for name in picking.picks:
            if not self.picks[name].new_commit:
                self.picks[name] = self.picks[name].with_conflicts(())
        before, name = self.tree, picking.picks[0]
        merge = self.merger.pick(picking.commit, before)
        picks = [self.picks[pick_id] for pick_id in picking.picks]
        earlier = self.hooks.earlier_versions(picks) if merge.unmerged else ()
        is_rejected = any(pick.rejected and not pick.rejected_hunks for pick in picks)
        refused = {key for pick in picks for key in pick.rejected_hunks}
        settlement = self.settler.settle(merge, picking.commit, before, earlier, is_rejected, refused)
        if due := self.hooks.also_due(settlement, picking.commit, before):
            settlement = replace(settlement, conflicts=(*settlement.conflicts, *due))
        if settlement.conflicts and not settlement.open:
            settlement = self.hooks.finish(settlement)
        conflicts = settlement.conflicts
        if self.policy == "audit":
            self.tree = self.settler.as_git_left_it(merge, picking.commit).fork_wins(self.repo)
        elif self.policy == "foresee":
            self.tree = settlement.fork_wins(self.repo)
            conflicts += self._possible_conflicts(picking, before, conflicts)
            self.picks[name] = self.picks[name].foreseen(settlement.is_avoidable)
            self.undecided |= {conflict.path: name for conflict in settlement.open}
        elif not settlement.open:
            self.tree = settlement.tree
        if conflicts:
            if not is_within_stack(self.upstream, picks[0]):
                self.unexplained.setdefault(name, []).extend(conflicts)
            self.picks[name] = self.picks[name].with_conflicts((*self.picks[name].conflicts, *conflicts))
        return settlement

    def _possible_conflicts(
        self, picking: Picking, before: Oid, certain: Sequence[Conflict]
    ) -> tuple[Conflict, ...]:
        """The conflicts that a pick would have if an earlier one were resolved upstream's way."""
        uncertain = {file.path for file in changes(self.repo, before, self.tree)} & self.undecided.keys()
        uncertain -= {conflict.path for conflict in certain}
        if not uncertain:
            return ()
        merge = self.merger.pick(picking.commit, self.release)
        merge = Merge(merge.tree, tuple(file for file in merge.unmerged if file.path in uncertain))
        alone = self.settler.settle(merge, picking.commit, self.release, only_sure=True)
        possible = []
        for conflict in alone.open:
            possible.append(replace(conflict, certain=False, depends_on=self.undecided[conflict.path]))
        return tuple(possible)

    def _add_causes(self) -> None:
        from stack.conflicts.causes import with_causes

        conflicts = list(chain.from_iterable(self.unexplained.values()))
        explained = iter(with_causes(self.upstream, conflicts))
        for name, found in self.unexplained.items():
            earlier = self.picks[name].conflicts[: -len(found)]
            reported = list(earlier)
            for conflict in islice(explained, len(found)):
                if reportable := _reportable(conflict):
                    reported.append(reportable)
            self.picks[name] = self.picks[name].with_conflicts(reported)


def is_within_stack(upstream: Upstream, pick: Step) -> bool:
    """Whether the pick is on the new base already, so that only other patches can conflict with it."""
    if pick.new_commit or upstream.old == upstream.new:
        return True
    return pick.origin == "repair" and is_ancestor(upstream.repo, upstream.new, pick.commit)


def _was_resolved_to_nothing(pick: Step) -> bool:
    if pick.is_split_away:
        return True
    is_empty = pick.outcome in ("empty", "folded") and not pick.new_commit
    return is_empty and (pick.by_hand or pick.by_command)


def _reportable(conflict: Conflict) -> Conflict | None:
    """Tried alone, a pick also misses the lines of the picks before it. Upstream has no part in that."""
    if conflict.certain or conflict.causes:
        return conflict
    caused = tuple(hunk for hunk in conflict.hunks if hunk.causes)
    if any(hunk.resolver is None for hunk in caused):
        return replace(conflict, hunks=caused)
    return None
