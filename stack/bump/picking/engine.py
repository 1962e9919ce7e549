"""Picking a run's patches in memory, up to the end or the first conflict that needs a person.

It always starts from the new base. What was replayed before is picked from its new commit, which costs
nothing while the tree below it is the same, and keeps its resolutions when the stack was rearranged.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stack.bump.picking.arrange import Change, changes_of, groups
from stack.bump.picking.messages import folded, numbered, person
from stack.bump.project import Project
from stack.bump.records.run import Outcome, Pick, Run, Stop
from stack.conflicts.memory import Memory
from stack.conflicts.records import Conflict, Verdict
from stack.conflicts.settle import Settler
from stack.git.history import first_parent_commits
from stack.git.merge import Merger
from stack.git.objects import Commit, Oid
from stack.progress import Progress
from stack.text import pr_numbers

_EMPTY = "picking it changes nothing"


@dataclass(frozen=True)
class _Built:
    """A commit to be: the tree after a group's picks."""

    lead: str
    picks: tuple[str, ...]
    tree: Oid


def advance(project: Project, run: Run, memory: Memory, progress: Progress) -> Run:
    return _Replay(project, run, memory).advance(progress)


class _Replay:
    def __init__(self, project: Project, run: Run, memory: Memory) -> None:
        self.project, self.repo, self.run = project, project.repo, run
        self.picks = {pick.id: pick for pick in run.picks}
        self.settler = Settler(self.repo, run.source.stack.base.commit, run.onto.commit, memory, run.auto)
        self.tree = self.repo.commit(run.onto.commit).tree
        self.built: list[_Built] = []
        self.unexplained: list[tuple[str, int]] = []  # a pick, and the place of a new conflict in it

    def advance(self, progress: Progress) -> Run:
        todo = groups(self.run)
        with Merger(self.repo) as merger:
            for number, (lead, group) in enumerate(todo):
                progress(f"Picking {lead.id}", number, len(todo))
                stopped = self._pick_group(merger, lead, group)
                if stopped:
                    change, tree = stopped
                    stop = Stop(change.picks, change.commit.oid, self._write_commits(renumber=False), tree)
                    return replace(self.run, picks=self._explained(), state="stopped", stop=stop)
        tip = self._write_commits(self.project.stack.renumber)
        return replace(self.run, picks=self._explained(), state="done", stop=None, tip=tip, replaces=None)

    def _pick_group(self, merger: Merger, lead: Pick, group: Sequence[Pick]) -> tuple[Change, Oid] | None:
        """The change that needs a person and its tree with markers, if there is one."""
        before, stopped = self.tree, None
        applied = [pick.id for pick in group if _was_resolved_to_nothing(pick)]
        for change in changes_of(merger, [pick for pick in group if pick.id not in applied]):
            tree, is_open = self._pick(merger, change)
            if is_open:
                stopped = change, tree
                break
            self.tree = tree
            applied += change.picks
        # A commit that never changed anything is there for its message, as in git.
        originals = [self.repo.commit(pick.commit) for pick in group]
        always_empty = all(commit.tree == self.repo.parent_tree(commit) for commit in originals)
        is_empty = self.tree == before and not always_empty
        if applied and not is_empty:
            self.built.append(_Built(lead.id, tuple(applied), self.tree))
        for name in applied:
            self.picks[name] = _ended(self.picks[name], is_empty)
        return stopped

    def _pick(self, merger: Merger, change: Change) -> tuple[Oid, bool]:
        for name in change.picks:
            if not self.picks[name].new_commit:
                self.picks[name] = replace(self.picks[name], conflicts=())
        merge = merger.pick(change.commit, self.tree)
        if not merge.unmerged:
            return merge.tree, False
        settlement = self.settler.settle(merge, change.commit, self.tree)
        is_open = any(conflict.ended == "open" for conflict in settlement.conflicts)
        pick = self.picks[change.picks[0]]
        conflicts = (*pick.conflicts, *settlement.conflicts)
        self.unexplained += [(pick.id, place) for place in range(len(pick.conflicts), len(conflicts))]
        self.picks[pick.id] = replace(
            pick, conflicts=conflicts, outcome="conflict" if is_open else pick.outcome
        )
        return settlement.tree, is_open

    def _write_commits(self, renumber: bool) -> Oid:
        repo, head = self.repo, self.run.onto.commit
        # A commit that would come out the same keeps its id, and with it its tags and CI results.
        earlier = [repo.commit(pick.new_commit) for pick in self.run.picks if pick.new_commit]
        if self.run.tip and not repo.signs:
            earlier += first_parent_commits(repo, head, self.run.tip)
        reusable = {(c.parents, c.tree, c.author, c.message): c.oid for c in earlier}
        for number, built in enumerate(self.built, 1):
            model = self._model(built)
            if renumber:
                model = numbered(model, number, len(self.built))
            same = reusable.get(((head,), built.tree, model.author, model.message))
            head = same or repo.write_commit(built.tree, [head], model.message, model.author, model.encoding)
            for name in built.picks:
                self.picks[name] = replace(self.picks[name], new_commit=head)
        return head

    def _model(self, built: _Built) -> Commit:
        """The commit whose author and message the new one gets."""
        lead = self.picks[built.lead]
        others = [self.picks[name] for name in built.picks if name != lead.id]
        if lead.edited and lead.new_commit:
            others = [pick for pick in others if pick.new_commit != lead.new_commit]
        model = self.repo.commit(lead.new_commit if lead.edited and lead.new_commit else lead.commit)
        parts = [(pick, self.repo.commit(pick.commit)) for pick in others]
        return folded(model, [commit for pick, commit in parts if not self._is_own_fixup(pick, commit)])

    def _is_own_fixup(self, pick: Pick, commit: Commit) -> bool:
        """Like git's fixup, the maintainer's own repair leaves the message alone."""
        is_own = pick.origin == "repair" and person(commit.author) == person(commit.committer)
        return is_own and not pr_numbers(commit.text)

    def _explained(self) -> tuple[Pick, ...]:
        if self.unexplained:
            from stack.conflicts.causes import with_causes

            found = [self.picks[name].conflicts[place] for name, place in self.unexplained]
            explained = with_causes(self.repo, self.run.source.stack.base.commit, self.run.onto.commit, found)
            for (name, place), conflict in zip(self.unexplained, explained, strict=True):
                conflicts = self.picks[name].conflicts
                conflicts = (*conflicts[:place], conflict, *conflicts[place + 1 :])
                self.picks[name] = replace(self.picks[name], conflicts=conflicts)
        return tuple(self.picks.values())


def _was_resolved_to_nothing(pick: Pick) -> bool:
    return pick.outcome in ("empty", "folded") and not pick.new_commit and _by_hand(pick.conflicts)


def _by_hand(conflicts: Sequence[Conflict]) -> bool:
    return any(conflict.ended in ("manual", "reused") for conflict in conflicts)


def _ended(pick: Pick, is_empty: bool) -> Pick:
    if pick.fold:
        return replace(pick, outcome="folded", new_commit=None if is_empty else pick.new_commit)
    if not is_empty:
        endings = {conflict.ended for conflict in pick.conflicts}
        outcomes: tuple[Outcome, ...] = ("manual", "reused", "auto")
        return replace(pick, outcome=next((outcome for outcome in outcomes if outcome in endings), "clean"))
    return with_verdict(replace(pick, outcome="empty", new_commit=None), pick.upstream)


def with_verdict(pick: Pick, verdict: Verdict) -> Pick:
    """A pick that came out empty by itself is upstream, whatever its lines suggested."""
    if pick.outcome == "empty" and verdict.verdict != "yes" and not _by_hand(pick.conflicts):
        verdict = Verdict("yes", (_EMPTY, *verdict.evidence), verdict.commits)
    return replace(pick, upstream=verdict)
