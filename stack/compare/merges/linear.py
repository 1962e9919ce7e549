"""The way from the base to the tip. Commits on it stay as they are, and each merge on it is taken apart."""

from dataclasses import dataclass

from stack.compare.merges.side import take_apart
from stack.compare.merges.steps import LeftOut, LinearPatch
from stack.git.history import is_ancestor, not_on_base, pulled_release, require_released_base, rev_list
from stack.git.merge import Merger
from stack.git.objects import Commit, Oid
from stack.git.release_merges import released_base
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision
from stack.progress import Progress


@dataclass(frozen=True)
class Linear:
    """The last step has the tip's tree. Each commit but a merge is either a step's source or left out."""

    steps: tuple[LinearPatch, ...]
    left_out: tuple[LeftOut, ...]


def linearize(repo: Repo, stack: Range, progress: Progress) -> Linear:
    steps: list[LinearPatch] = []
    left_out: list[LeftOut] = []
    way = _way(repo, stack)
    with Merger(repo) as merger:
        for number, (parent, commit) in enumerate(way):
            progress(f"Following {stack.tip.ref}", number, len(way))
            if len(commit.parents) == 1:
                steps.append(LinearPatch(commit, commit.tree))
                continue
            made, gone = take_apart(merger, repo.commit(parent), commit, progress)
            steps += made
            left_out += gone
    return Linear(tuple(steps), tuple(left_out))


def _way(repo: Repo, stack: Range) -> list[tuple[Oid, Commit]]:
    """Each commit with the parent that leads to the base, oldest first."""
    repo.require_history()
    base, at = stack.base.commit, stack.tip.commit
    on_base = {base, *rev_list(repo, "--ancestry-path", f"{base}..{at}")}
    way = []
    while at != base:
        if at not in on_base:
            raise not_on_base(stack)
        commit = repo.commit(at)
        if released_base(repo, commit):
            require_released_base(repo, Range(stack.base, Revision(stack.tip.ref, at)))
            at = commit.parents[1]
            continue
        at = _parent_to_follow(repo, commit, on_base)
        if pulled := pulled_release(repo, commit):
            at = pulled[0]
        way.append((at, commit))
    return way[::-1]


def _parent_to_follow(repo: Repo, commit: Commit, on_base: set[Oid]) -> Oid:
    first, *others = [parent for parent in commit.parents if parent in on_base]
    if repo.commit(first).tree == commit.tree:
        return first
    # A branch that was made anew, and merged with -s ours, replaces the one before it.
    for parent in others:
        if repo.commit(parent).tree == commit.tree and not is_ancestor(repo, first, parent):
            return parent
    return first
