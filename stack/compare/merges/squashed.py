"""Upstream's code that came by a squash merge or a snapshot import, so that only content tells of it."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from stack.git.diffs import many_changes
from stack.git.history import first_parent_commits, merge_base, rev_list
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo

_Item = TypeVar("_Item")
_PROBES = 6  # in each round of a search
_FIRST_COMMITS = 10


class Import(NamedTuple):
    commit: Commit  # the fork's
    brought: Oid  # upstream's


def find_import(
    repo: Repo, base: Oid | None, tip: Oid, tags: Sequence[Oid], mainline: Oid | None
) -> Import | None:
    """The latest one after `base`, which is None where the two share no history."""
    line = []
    if mainline:
        line = rev_list(repo, "--first-parent", "--reverse", mainline, without=filter(None, [base]))
    since = repo.commit(base).committed_at if base else 0
    releases = sorted(set(tags) - {base}, key=lambda oid: repo.commit(oid).committed_at)
    releases = [oid for oid in releases if repo.commit(oid).committed_at >= since]
    # Whatever came after the base includes the first changes after it.
    first = [*releases[:1], *line[:_FIRST_COMMITS][-1:]]
    if base and not any(_has_most_of(repo, tip, base, later) for later in first):
        return None

    @functools.cache
    def distance(commit: Oid) -> int:
        return len(many_changes(repo, commit, tip))

    nearest = [_least(commits, distance) for commits in (releases, line) if commits]
    if not nearest:
        return None
    brought = min(nearest, key=distance)
    if base is None:
        is_a_copy = 2 * distance(brought) < len(repo.files(tip))
        return _bringer(repo, None, tip, brought) if is_a_copy else None
    found = _bringer(repo, base, tip, brought) if distance(brought) < distance(base) else None
    if found and brought not in releases and _is_a_backport(repo, base, found):
        return None
    return found


def _is_a_backport(repo: Repo, base: Oid, found: Import) -> bool:
    """Of the very next commit; or of one of the next few, whose subject it has."""
    brought = rev_list(repo, f"-{_FIRST_COMMITS}", "--first-parent", f"{base}..{found.brought}")
    if len(brought) in (1, _FIRST_COMMITS):
        return len(brought) == 1
    return any(repo.commit(oid).subject in found.commit.subject for oid in brought)


def with_imports_as_merges(repo: Repo, base: Oid, tip: Oid) -> tuple[Oid, dict[Oid, Commit]] | None:
    """A copy of the history in which `base` is merged, and for each copied commit its original."""
    shared = merge_base(repo, base, tip)
    found = _bringer(repo, shared, tip, base)
    if found is None:
        return None
    parents = [base]
    originals: dict[Oid, Commit] = {}
    if found.commit.parents:
        before = found.commit.parents[0]
        earlier = find_import(repo, shared, before, [], base) if before != shared else None
        copied = with_imports_as_merges(repo, earlier.brought, before) if earlier else None
        before, originals = copied or (before, {})
        parents.insert(0, before)
    head = repo.write_internal_commit(found.commit.tree, parents)
    originals[head] = found.commit
    for commit in first_parent_commits(repo, found.commit.oid, tip):
        head = repo.write_stand_in(commit, commit.tree, head)
        originals[head] = commit
    return head, originals


def _has_most_of(repo: Repo, tip: Oid, old: Oid, new: Oid) -> bool:
    """Whether `tip` has left the old version behind, in most files that changed between two commits."""
    changed = many_changes(repo, old, new)
    touched = {change.path for change in many_changes(repo, old, tip)}
    return 2 * sum(change.path in touched for change in changed) > len(changed)


def _bringer(repo: Repo, base: Oid | None, tip: Oid, brought: Oid) -> Import | None:
    """The fork's commit that came nearest to `brought` in one step, if that step went most of the way."""
    line = list(map(repo.commit, rev_list(repo, "--first-parent", tip, without=filter(None, [base]))))
    wanted = repo.files(brought)
    for commit in line:
        step = many_changes(repo, repo.parent_tree(commit), commit.tree)
        gained = sum(
            (change.new == wanted.get(change.path)) - (change.old == wanted.get(change.path))
            for change in step
        )
        if gained <= 0:
            continue
        own = set()
        if base:
            own = {change.path for change in many_changes(repo, base, commit.tree)}
            own -= {change.path for change in many_changes(repo, base, brought)}
        left = [
            change
            for change in many_changes(repo, commit.tree, brought)
            if change.new and change.path not in own
        ]
        if gained > len(left):
            return Import(commit, brought)
    return None


def _least(items: Sequence[_Item], cost: Callable[[_Item], int]) -> _Item:
    """For a cost that falls and then rises. Of equal ones it takes the first."""
    while len(items) > _PROBES:
        step = len(items) // _PROBES + 1
        best = min([*range(0, len(items), step), len(items) - 1], key=lambda index: cost(items[index]))
        items = items[max(best - step + 1, 0) : best + step]
    return min(items, key=cost)
