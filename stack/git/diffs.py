"""What differs between two trees, or between two versions of a file."""

import os
from dataclasses import dataclass
from typing import NamedTuple

from stack.git.objects import FOLDER, Commit, Entry, Oid
from stack.git.repo import Repo


@dataclass(frozen=True)
class Change:
    """One file. `old` is None where it was added, and `new` where it was deleted."""

    old_path: str
    path: str
    old: Entry | None
    new: Entry | None


class Delta(NamedTuple):
    """`old_lines[old_start:old_end]` became `new_lines[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def changes(repo: Repo, old: Oid, new: Oid) -> list[Change]:
    """The files that differ, without looking for renames. It starts no process, so it suits small changes."""
    found = []
    # No recursion: git's trees can be deeper than Python's stack.
    pending = _differing(repo, old, new, "")
    while pending:
        path, sides = pending.pop()
        folders = [side.oid if side and side.mode == FOLDER else None for side in sides]
        files = [side if side and side.mode != FOLDER else None for side in sides]
        if any(files):
            found.append(Change(path, path, files[0], files[1]))
        if any(folders):
            pending += _differing(repo, folders[0], folders[1], f"{path}/")
    return found


def changed_paths(repo: Repo, commit: Commit) -> frozenset[str]:
    return frozenset(change.path for change in changes(repo, repo.parent_tree(commit), commit.tree))


def _differing(
    repo: Repo, old: Oid | None, new: Oid | None, prefix: str
) -> list[tuple[str, tuple[Entry | None, Entry | None]]]:
    """The entries of one folder that differ, last first."""
    before, after = repo.tree(old) if old else {}, repo.tree(new) if new else {}
    names = sorted({name for name, _ in before.items() ^ after.items()}, reverse=True)
    return [(prefix + name, (before.get(name), after.get(name))) for name in names]


def changes_with_renames(repo: Repo, old: Oid, new: Oid) -> list[Change]:
    return _from_git(repo, "-M", "-l7000", old, new)


def many_changes(repo: Repo, old: Oid, new: Oid) -> list[Change]:
    """As `changes`, for trees that may be a release apart."""
    return _from_git(repo, "--no-renames", old, new)


def _from_git(repo: Repo, *args: str) -> list[Change]:
    raw = repo.git.run("diff-tree", "-r", "-z", "--raw", "--no-abbrev", *args)
    fields = iter(os.fsdecode(raw).split("\0")[:-1])
    found = []
    for header in fields:
        old_mode, new_mode, old_oid, new_oid, status = header[1:].split(" ")
        old_path = next(fields)
        found.append(
            Change(
                old_path,
                next(fields) if status.startswith("R") else old_path,
                None if status == "A" else Entry(old_mode, Oid(old_oid)),
                None if status == "D" else Entry(new_mode, Oid(new_oid)),
            )
        )
    return found


def deltas(old: bytes, new: bytes) -> list[Delta]:
    """The runs of lines that differ, numbered as `split_lines` numbers them."""
    import pygit2

    patch = pygit2.Patch.create_from(old, new, context_lines=0, flag=pygit2.enums.DiffOption.FORCE_TEXT)
    found = []
    for hunk in patch.hunks:
        # A side with no lines is numbered by the line before it.
        old_start = hunk.old_start - bool(hunk.old_lines)
        new_start = hunk.new_start - bool(hunk.new_lines)
        found.append(Delta(old_start, old_start + hunk.old_lines, new_start, new_start + hunk.new_lines))
    return found


def unified(old: bytes, new: bytes, context: int = 3) -> bytes:
    """The hunks of a unified diff, without file headers."""
    import pygit2

    patch = pygit2.Patch.create_from(old, new, context_lines=context, flag=pygit2.enums.DiffOption.FORCE_TEXT)
    _, marker, hunks = patch.data.partition(b"\n@@ ")
    return marker[1:] + hunks
