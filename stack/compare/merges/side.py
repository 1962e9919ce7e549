"""One merge as patches: the commits that it brought, picked in order, and then whatever is still missing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

from stack.compare.merges.claims import Claims
from stack.compare.merges.steps import LeftOut, LinearPatch
from stack.git.diffs import changes
from stack.git.history import merge_base, rev_list
from stack.git.merge import Merger
from stack.git.objects import Commit, Oid
from stack.progress import Progress
from stack.text import short


@dataclass
class _Work:
    """What a commit changed, less the files in which a merge threw that away."""

    commit: Commit
    before: Oid
    paths: set[str]


def take_apart(
    merger: Merger, start: Commit, merge: Commit, progress: Progress
) -> tuple[list[LinearPatch], list[LeftOut]]:
    """Steps from the tree of `start`, one of the merge's parents, to exactly the tree of the merge."""
    repo = merger.repo
    *brought, _ = map(repo.commit, rev_list(repo, "--topo-order", "--reverse", f"{start.oid}..{merge.oid}"))
    steps = _Side(merger, start.tree, merge, progress).steps(brought) if start.tree != merge.tree else []
    carried = {step.source.oid for step in steps}
    entangled = {commit.oid for step in steps for commit in step.entangled}
    reasons = {
        True: f"its lines cannot be told apart from those of the merge {short(merge.oid)}",
        False: f"nothing of it is left after the merge {short(merge.oid)}, or it was there already",
    }
    return steps, [
        LeftOut(commit, reasons[commit.oid in entangled])
        for commit in brought
        if len(commit.parents) < 2 and commit.oid not in carried
    ]


class _Side:
    def __init__(self, merger: Merger, start: Oid, merge: Commit, progress: Progress) -> None:
        self._merger, self._repo, self._progress = merger, merger.repo, progress
        self._start, self._merge, self._target = start, merge, merge.tree

    def steps(self, brought: Sequence[Commit]) -> list[LinearPatch]:
        works = [self._work(commit) for commit in brought]
        self._forget_overruled(works)
        claims = Claims(self._repo, self._target)
        steps = self._pick(works, claims)
        if self._forget_dropped(works, steps):
            claims = Claims(self._repo, self._target)
            steps = self._pick(works, claims)
        if claims.award(self._end(steps)):
            steps = self._pick(works, claims)
        if self._end(steps) != self._target:
            unpaid = claims.unpaid(self._end(steps))
            steps.append(LinearPatch(self._merge, self._target, tuple(c for c in brought if c.oid in unpaid)))
        return steps

    def _end(self, steps: Sequence[LinearPatch]) -> Oid:
        return steps[-1].tree if steps else self._start

    def _work(self, commit: Commit) -> _Work:
        """A merge's own work is how it differs from git's merge, in the files that did not conflict."""
        repo, conflicted = self._repo, set()
        before = repo.parent_tree(commit) if len(commit.parents) < 2 else commit.tree
        if len(commit.parents) == 2:
            ours, theirs = (repo.commit(parent).tree for parent in commit.parents)
            if commit.tree not in (ours, theirs) and (base := merge_base(repo, *commit.parents)):
                made = self._merger.merge(repo.commit(base).tree, ours, theirs)
                before, conflicted = made.tree, {file.path for file in made.unmerged}
        return _Work(commit, before, {file.path for file in changes(repo, before, commit.tree)} - conflicted)

    def _forget_overruled(self, works: Sequence[_Work]) -> None:
        """Where a merge took one side's file as it was, the other side's changes to it are void."""
        repo, by_commit = self._repo, {work.commit.oid: work for work in works}
        touched = set().union(*(work.paths for work in works))
        void: dict[Oid, set[str]] = defaultdict(set)
        for merge in (self._merge, *(work.commit for work in reversed(works))):
            for loser, winner in permutations(map(repo.commit, merge.parents), 2):
                # A file that is gone may have been renamed, with its changes.
                paths = {
                    file.path
                    for file in changes(repo, loser.tree, merge.tree)
                    if file.path in touched and file.path not in void[merge.oid]
                    if winner.tree == merge.tree
                    or (file.new and file.new == repo.entry(winner.tree, file.path))
                }
                for oid in (merge.oid, *rev_list(repo, f"{winner.oid}..{loser.oid}")) if paths else ():
                    if work := by_commit.get(oid):
                        work.paths -= paths
                        if len(work.commit.parents) > 1 and oid != merge.oid:
                            void[oid] |= paths

    def _forget_dropped(self, works: Sequence[_Work], steps: Sequence[LinearPatch]) -> bool:
        """A change that the target lacks is left out, so that no later patch has to take it back."""
        repo, by_commit = self._repo, {work.commit.oid: work for work in works}
        wrong = {file.path for file in changes(repo, self._end(steps), self._target)}
        found = False
        for before, step in zip((self._start, *(step.tree for step in steps)), steps, strict=False):
            work = by_commit[step.source.oid]
            if paths := work.paths & wrong:
                without = repo.edit_tree(step.tree, {path: repo.entry(before, path) for path in paths})
                undone = self._merger.merge(step.tree, self._target, without)
                paths -= {file.path for file in changes(repo, self._target, undone.tree)}
                paths -= {file.path for file in undone.unmerged}
                work.paths -= paths
                found = found or bool(paths)
        return found

    def _pick(self, works: Sequence[_Work], claims: Claims) -> list[LinearPatch]:
        repo, tree, steps = self._repo, self._start, []
        for number, work in enumerate(works):
            self._progress(f"Taking apart {short(self._merge.oid)}", number, len(works))
            if not work.paths:
                continue
            after = work.commit.tree
            if void := {f.path: f.old for f in changes(repo, work.before, after) if f.path not in work.paths}:
                after = repo.edit_tree(after, void)
            made = claims.settle(work.commit.oid, tree, self._merger.merge(work.before, tree, after))
            if made != tree:
                steps.append(LinearPatch(work.commit, tree := made))
        return steps
