"""Questions about the commit graph."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from stack.errors import BadInput
from stack.git.objects import Commit, Oid
from stack.git.process import Git, literal
from stack.git.release_merges import peel, released_base
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision
from stack.text import short

_REFLOG_OF_NEW_COMMIT = re.compile(
    r"\w+ (?!.*: fast-forward$)(commit|cherry-pick|revert|am|rebase.*\((?!start|finish|abort)\w+\))\W"
)


def rev_list(repo: Repo, *args: str, paths: Sequence[str] = (), without: Iterable[Oid] = ()) -> list[Oid]:
    """`without` may be more commits than a command line holds."""
    lines = [f"^{oid}" for oid in without]
    if any("\n" in path for path in paths):
        args = (*args, "--stdin", "--", *literal(paths))
    else:
        args = (*args, "--stdin")
        if paths:
            lines += ["--", *literal(paths)]
    found = repo.git.run("rev-list", *args, stdin=os.fsencode("".join(f"{line}\n" for line in lines)))
    return [Oid(oid) for oid in found.decode().split()]


def drift(repo: Repo, old: Oid, new: Oid) -> int:
    """How many commits `new` has that `old` lacks."""
    return int(repo.git.line("rev-list", "--count", f"{old}..{new}"))


def merge_base(repo: Repo, one: Oid, other: Oid) -> Oid | None:
    return Oid(repo.git.line("merge-base", one, other, ok=(0, 1))) or None


def is_ancestor(repo: Repo, ancestor: Oid, descendant: Oid) -> bool:
    return ancestor == descendant or repo.git.holds("merge-base", "--is-ancestor", ancestor, descendant)


class ReleaseMerge(NamedTuple):
    merge: Oid
    base: Revision


def latest_release(repo: Repo, tip: Oid, *below: Oid) -> ReleaseMerge | None:
    """The last release merge among the first parents of `tip`, leaving out what `below` has."""
    key = (ReleaseMerge, tip, below)
    if key not in repo.memo:
        merges = rev_list(repo, "--first-parent", "--merges", tip, "--not", *below)
        repo.memo[key] = _first_release(repo, merges)
    found: ReleaseMerge | None = repo.memo[key]
    return found


def _first_release(repo: Repo, merges: Iterable[Oid]) -> ReleaseMerge | None:
    for merge in map(repo.commit, merges):
        if base := released_base(repo, merge):
            return ReleaseMerge(merge.oid, base)
    return None


def pulled_release(repo: Repo, commit: Commit) -> tuple[Oid, Revision] | None:
    """The parent by which a merge brings a release, and its base. `git pull` on a stale branch does that."""
    for side in commit.parents[1:]:
        if release := latest_release(repo, side, commit.parents[0]):
            return side, release.base
    return None


def builds_on(repo: Repo, old: Oid, new: Oid) -> bool:
    """Whether `new` is the stack `old`, perhaps with commits on top.

    A stack that a release merge replaced does not count, though it is an ancestor.
    """
    old = peel(repo, old)
    while is_ancestor(repo, old, new):
        if old == new or not (release := latest_release(repo, new, old)):
            return True
        new = peel(repo, release.merge)
    return False


def first_parent_commits(repo: Repo, base: Oid, tip: Oid) -> list[Commit]:
    """The commits from `base` to `tip`, oldest first.

    A merge stands for all that it brought in. A release merge is passed through, to the stack that it holds.
    """
    # Git stops its walk by dates, so it would read all history for one internal commit, which has none.
    if repo.commit(tip).parents == (base,):
        return [repo.commit(tip)]
    commits: list[Commit] = []
    while True:
        for commit in map(repo.commit, rev_list(repo, "--first-parent", f"{base}..{tip}")):
            if released_base(repo, commit):
                tip = commit.parents[1]
                break
            commits.append(commit)
        else:
            return commits[::-1]


def require_released_base(repo: Repo, stack: Range) -> None:
    """A release merge has every earlier base as an ancestor, so only its trailer tells which one counts."""
    release = latest_release(repo, stack.tip.commit, stack.base.commit)
    if release and release.base.commit != stack.base.commit:
        raise BadInput(
            f"{stack} is not a stack: {stack.tip.ref} was released on {release.base.ref}",
            f"give {Range(release.base, stack.tip)}",
        )


def stack_commits(repo: Repo, stack: Range) -> list[Commit]:
    """The patches of a range, oldest first. Each one's change is its difference from its first parent."""
    repo.require_history()
    base, tip = stack.base, stack.tip
    commits = first_parent_commits(repo, base.commit, tip.commit)
    for commit in commits:
        if pulled := pulled_release(repo, commit):
            _, released_on = pulled
            raise BadInput(
                f"{stack} is not a stack: {short(commit.oid)} merges a release into an older stack",
                f"{adopt_hint(Range(released_on, tip))}, then patchstack rollback to that branch",
            )
    bottom = commits[0].parents[:1] if commits else (tip.commit,)
    is_on_base = any(base.commit in (oid, peel(repo, oid)) for oid in bottom)
    if is_on_base or not any(len(commit.parents) > 1 for commit in commits):
        require_released_base(repo, stack)
    if is_on_base:
        return commits
    if is_ancestor(repo, base.commit, tip.commit):
        raise BadInput(
            f"{stack} is not a stack: {base.ref} was merged into {tip.ref}, which does not sit on it",
            f"make a stack with the same tree, and use that: {adopt_hint(stack)}",
        )
    raise not_on_base(stack)


def not_on_base(stack: Range) -> BadInput:
    return BadInput(
        f"{stack} is not a stack: {stack.tip.ref} does not sit on {stack.base.ref}",
        f"give upstream's commit that it was built on as BASE, or only {stack.tip.ref} to have that found",
    )


def adopt_hint(stack: Range) -> str:
    name = re.sub(r"[^\w./-]", "-", stack.tip.ref.removeprefix("refs/heads/"))
    return shlex.join(["patchstack", "adopt", str(stack), "--branch", f"{name}-linear"])


def patch_ids(repo: Repo, commits: Sequence[Oid]) -> dict[Oid, str]:
    """Git's stable patch-id for each commit that changes something."""
    if not commits:
        return {}
    listed = "".join(f"{oid}\n" for oid in commits).encode()
    diffs = repo.git.run("diff-tree", "--stdin", "-p", "--root", "--full-index", stdin=listed)
    rows = repo.git.run("patch-id", "--stable", stdin=diffs).decode().splitlines()
    return {Oid(commit): patch_id for patch_id, commit in map(str.split, rows)}


def nearest_tag(repo: Repo, commit: Oid, pattern: str) -> str | None:
    found = repo.git.line(
        "describe", "--tags", "--abbrev=0", "--first-parent", f"--match={pattern}", commit, ok=(0, 128)
    )
    return found or None


def commits_made(folder: Path, ref: str = "HEAD") -> list[Oid]:
    """The commits that were made on a branch or in a work tree, newest first, as its reflog tells."""
    return [Oid(row.split()[0]) for row in reflog(Git(folder), ref) if _REFLOG_OF_NEW_COMMIT.match(row)]


def reflog(git: Git, ref: str) -> list[str]:
    """Rows of a commit's id and the reason for the move, newest first."""
    log = git.line("reflog", "show", "--no-show-signature", "--format=%H %gs", ref, "--", ok=(0, 128))
    return log.split("\n")


def was_only_committed_on(repo: Repo, ref: str, since: Oid) -> bool:
    """Whether, by its reflog, only commits, amends, reverts and steps back moved a branch from there."""
    moves = [row.split(" ", 1) for row in reflog(repo.git, ref) if " " in row]
    for (commit, why), (before, _) in pairwise(moves):
        is_step_back = why.startswith("reset:") and is_ancestor(repo, Oid(commit), Oid(before))
        if not (is_step_back or why.startswith(("commit:", "commit (amend):", "revert:"))):
            return False
        if before == since:
            return True
    return False
