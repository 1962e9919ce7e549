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
    steps = []
    if start.tree != merge.tree:
        steps = _Side(merger, start.tree, merge, progress).steps(brought)
    carried = set()
    entangled: set[Oid] = set()
    for step in steps:
        carried.add(step.source.oid)
        entangled.update(commit.oid for commit in step.entangled)
    left_out = []
    for commit in brought:
        if len(commit.parents) > 1 or commit.oid in carried:
            continue
        if commit.oid in entangled:
            reason = f"its lines cannot be told apart from those of the merge {short(merge.oid)}"
        else:
            reason = f"nothing of it is left after the merge {short(merge.oid)}, or it was there already"
        left_out.append(LeftOut(commit, reason))
    return steps, left_out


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
            oids = claims.entangled(self._end(steps))
            entangled = tuple(commit for commit in brought if commit.oid in oids)
            steps.append(LinearPatch(self._merge, self._target, entangled))
        return steps

    def _end(self, steps: Sequence[LinearPatch]) -> Oid:
        return steps[-1].tree if steps else self._start

    def _work(self, commit: Commit) -> _Work:
        """A merge's own work is how it differs from git's merge, in the files that did not conflict."""
        repo = self._repo
        before = commit.tree
        conflicted = set()
        if len(commit.parents) < 2:
            before = repo.parent_tree(commit)
        elif len(commit.parents) == 2:
            ours, theirs = repo.commit(commit.parents[0]).tree, repo.commit(commit.parents[1]).tree
            if commit.tree not in (ours, theirs) and (base := merge_base(repo, *commit.parents)):
                made = self._merger.merge(repo.commit(base).tree, ours, theirs)
                before = made.tree
                conflicted = {file.path for file in made.unmerged}
        return _Work(commit, before, self._differing_paths(before, commit.tree) - conflicted)

    def _differing_paths(self, old: Oid, new: Oid) -> set[str]:
        return {file.path for file in changes(self._repo, old, new)}

    def _forget_overruled(self, works: Sequence[_Work]) -> None:
        """Where a merge took one side's file as it was, the other side's changes to it are void."""
        by_commit = {work.commit.oid: work for work in works}
        touched = set().union(*(work.paths for work in works))
        void: dict[Oid, set[str]] = defaultdict(set)
        for merge in (self._merge, *(work.commit for work in reversed(works))):
            for loser, winner in permutations(map(self._repo.commit, merge.parents), 2):
                paths = self._overruled_paths(merge, loser, winner, touched) - void[merge.oid]
                if not paths:
                    continue
                for oid in (merge.oid, *rev_list(self._repo, f"{winner.oid}..{loser.oid}")):
                    if work := by_commit.get(oid):
                        work.paths -= paths
                        if len(work.commit.parents) > 1 and oid != merge.oid:
                            void[oid] |= paths

    def _overruled_paths(self, merge: Commit, loser: Commit, winner: Commit, among: set[str]) -> set[str]:
        """The files that a merge has as its parent `winner` has them, and not as `loser` does."""
        paths = set()
        for file in changes(self._repo, loser.tree, merge.tree):
            if file.path not in among:
                continue
            # A file that is gone may have been renamed, with its changes.
            if winner.tree == merge.tree or (
                file.new and file.new == self._repo.entry(winner.tree, file.path)
            ):
                paths.add(file.path)
        return paths

    def _forget_dropped(self, works: Sequence[_Work], steps: Sequence[LinearPatch]) -> bool:
        """Leave out changes that the target lacks, so that no later patch takes them back. True if any."""
        repo = self._repo
        by_commit = {work.commit.oid: work for work in works}
        wrong = self._differing_paths(self._end(steps), self._target)
        forgot_any = False
        before = self._start
        for step in steps:
            work = by_commit[step.source.oid]
            if paths := work.paths & wrong:
                without = repo.edit_tree(step.tree, {path: repo.entry(before, path) for path in paths})
                undone = self._merger.merge(step.tree, self._target, without)
                paths -= self._differing_paths(self._target, undone.tree)
                paths -= {file.path for file in undone.unmerged}
                if paths:
                    work.paths -= paths
                    forgot_any = True
            before = step.tree
        return forgot_any

    def _pick(self, works: Sequence[_Work], claims: Claims) -> list[LinearPatch]:
        tree = self._start
        steps = []
        for number, work in enumerate(works):
            self._progress(f"Taking apart {short(self._merge.oid)}", number, len(works))
            if not work.paths:
                continue
            after = work.commit.tree
            files = changes(self._repo, work.before, after)
            if void := {file.path: file.old for file in files if file.path not in work.paths}:
                after = self._repo.edit_tree(after, void)
            made = claims.settle(work.commit.oid, tree, self._merger.merge(work.before, tree, after))
            if made != tree:
                steps.append(LinearPatch(work.commit, made))
                tree = made

        return steps
