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


def hunk_delta(old_start: int, old_size: int, new_start: int, new_size: int) -> Delta:
    """From the numbers of a hunk's header. They count from 1, but an empty side has the line before it."""
    if old_size:
        old_start -= 1
    if new_size:
        new_start -= 1
    return Delta(old_start, old_start + old_size, new_start, new_start + new_size)


def changes(repo: Repo, old: Oid, new: Oid) -> list[Change]:
    """The files that differ, without looking for renames. It starts no process, so it suits small changes."""
    found = []
    # No recursion: git's trees can be deeper than Python's stack.
    pending = _differing(repo, old, new, "")
    while pending:
        path, before, after = pending.pop()
        old_file, old_folder = _file_or_folder(before)
        new_file, new_folder = _file_or_folder(after)
        if old_file or new_file:
            found.append(Change(path, path, old_file, new_file))
        if old_folder or new_folder:
            pending += _differing(repo, old_folder, new_folder, f"{path}/")
    return found


def _file_or_folder(entry: Entry | None) -> tuple[Entry | None, Oid | None]:
    if entry and entry.mode == FOLDER:
        return None, entry.oid
    return entry, None


def changed_paths(repo: Repo, commit: Commit) -> frozenset[str]:
    known: dict[Oid, frozenset[str]] = repo.memo.setdefault(changed_paths, {})
    if commit.oid not in known:
        known[commit.oid] = frozenset(
            change.path for change in changes(repo, repo.parent_tree(commit), commit.tree)
        )
    return known[commit.oid]


def _differing(
    repo: Repo, old: Oid | None, new: Oid | None, prefix: str
) -> list[tuple[str, Entry | None, Entry | None]]:
    """The entries of one folder that differ, last first."""
    before = repo.tree(old) if old else {}
    after = repo.tree(new) if new else {}
    names = sorted({name for name, _ in before.items() ^ after.items()}, reverse=True)
    return [(prefix + name, before.get(name), after.get(name)) for name in names]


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
        path = next(fields) if status.startswith("R") else old_path
        old = None if status == "A" else Entry(old_mode, Oid(old_oid))
        new = None if status == "D" else Entry(new_mode, Oid(new_oid))
        found.append(Change(old_path, path, old, new))
    return found


def deltas(old: bytes, new: bytes) -> list[Delta]:
    """The runs of lines that differ, numbered as `split_lines` numbers them."""
    if old == new:
        return []
    import pygit2

    patch = pygit2.Patch.create_from(old, new, context_lines=0, flag=pygit2.enums.DiffOption.FORCE_TEXT)
    return [
        hunk_delta(hunk.old_start, hunk.old_lines, hunk.new_start, hunk.new_lines) for hunk in patch.hunks
    ]


def changed_lines(old: bytes, new: bytes) -> set[int]:
    """The lines of `new`, from 0, that `old` lacks there."""
    lines: set[int] = set()
    for delta in deltas(old, new):
        lines.update(range(delta.new_start, delta.new_end))
    return lines


def unified(old: bytes, new: bytes, context: int = 3) -> bytes:
    """The hunks of a unified diff, without file headers."""
    import pygit2

    patch = pygit2.Patch.create_from(old, new, context_lines=context, flag=pygit2.enums.DiffOption.FORCE_TEXT)
    _, marker, hunks = patch.data.partition(b"\n@@ ")
    return marker[1:] + hunks
