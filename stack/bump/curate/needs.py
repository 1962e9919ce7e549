"""The earlier patches without which a patch cannot be picked."""

from collections.abc import Collection, Sequence

from stack.bump.curate.owners import Owners
from stack.git.merge import Merger
from stack.git.objects import Commit, Oid


def picked_together(merger: Merger, commits: Sequence[Commit], onto: Oid) -> Oid | None:
    """The tree that they give, or None if one conflicts."""
    tree = merger.repo.commit(onto).tree
    for commit in commits:
        merge = merger.pick(commit, tree)
        if merge.unmerged:
            return None
        tree = merge.tree
    return tree


def needed_by_lines(merger: Merger, stack: Sequence[Commit], wanted: Collection[Oid]) -> set[Oid]:
    """The wanted commits, and as few others as it takes to pick them on the stack's base."""
    repo, base = merger.repo, stack[0].parents[0]

    def applies(oids: Collection[Oid]) -> bool:
        return picked_together(merger, [commit for commit in stack if commit.oid in oids], base) is not None

    if applies(wanted):
        return set(wanted)
    chosen = set(wanted)
    for number, commit in reversed(list(enumerate(stack))):
        if commit.oid in chosen:
            for part in Owners(repo, stack[:number]).parts(repo.parent_tree(commit), commit.tree):
                chosen.update(part.owners)
    if not applies(chosen):
        last = max(number for number, commit in enumerate(stack) if commit.oid in wanted)
        chosen = {commit.oid for commit in stack[: last + 1]}
    for commit in reversed(stack):
        if commit.oid in chosen and commit.oid not in wanted and applies(chosen - {commit.oid}):
            chosen.remove(commit.oid)
    return chosen
