"""A change as a git diff whose bytes depend on no setting, and on no line outside its hunks."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from stack.git.diffs import changes_with_renames, unified
from stack.git.objects import EXECUTABLE, FILE, Entry, Oid, is_binary
from stack.git.repo import Repo
from stack.series.commits import entry_file
from stack.series.format.binary import format_literal
from stack.series.format.model import File
from stack.series.format.paths import quote

_REGULAR = {FILE, EXECUTABLE}


class Side(NamedTuple):
    file: File
    oid: str


@dataclass(frozen=True)
class FileChange:
    old_path: str
    path: str
    old: Side | None
    new: Side | None

    @property
    def contents(self) -> tuple[bytes, bytes]:
        before = self.old.file.content if self.old else b""
        after = self.new.file.content if self.new else b""
        return before, after

    @property
    def modes(self) -> tuple[str | None, str | None]:
        before = self.old.file.mode if self.old else None
        after = self.new.file.mode if self.new else None
        return before, after


def tree_changes(repo: Repo, old: Oid, new: Oid) -> list[FileChange]:
    def side(entry: Entry | None) -> Side | None:
        if not entry:
            return None
        return Side(entry_file(repo, entry), entry.oid)

    changes = changes_with_renames(repo, old, new)
    return [
        FileChange(change.old_path, change.path, side(change.old), side(change.new)) for change in changes
    ]


def format_change(change: FileChange, path_prefix: str | None) -> bytes:
    """`path_prefix` stands between a/ and the path, for a level over -p1. None leaves a/ out, for -p0."""
    old, new = change.old, change.new
    are_regular = _REGULAR.issuperset(change.modes)
    if old and new and old.file.mode != new.file.mode and not are_regular:
        # A file that becomes a symlink, or the like, is deleted and then added.
        deletion = replace(change, path=change.old_path, new=None)
        addition = replace(change, old_path=change.path, old=None)
        return format_change(deletion, path_prefix) + format_change(addition, path_prefix)
    old_name = _header_name("a", path_prefix, change.old_path)
    new_name = _header_name("b", path_prefix, change.path)
    head = b"diff --git %s %s\n" % (old_name, new_name)
    head += _mode_lines(change) + _rename_lines(change, path_prefix or "")
    if old and new and old.oid == new.oid:
        return head
    before, after = change.contents
    if is_binary(before) or is_binary(after):
        return (
            head
            + _index_line(change)
            + b"GIT binary patch\n"
            + format_literal(after)
            + format_literal(before)
        )
    # An edited text file gets no ids: they would change whenever upstream touches any line of it.
    if not are_regular:
        head += _index_line(change)
    if before == after:
        return head
    names = (old_name if old else b"/dev/null", new_name if new else b"/dev/null")
    return head + b"--- %s\n+++ %s\n" % names + unified(before, after)


def blob_ids(change: FileChange, length: int | None = None) -> str:
    zeros = "0" * max(len(side.oid) for side in (change.old, change.new) if side)
    old_id = change.old.oid if change.old else zeros
    new_id = change.new.oid if change.new else zeros
    return f"{old_id[:length]}..{new_id[:length]}"


def _header_name(top: str, path_prefix: str | None, path: str) -> bytes:
    if path_prefix is None:
        return quote(path)
    return quote(f"{top}/{path_prefix}{path}")


def _mode_lines(change: FileChange) -> bytes:
    before, after = change.modes
    if not after:
        return f"deleted file mode {before}\n".encode()
    if not before:
        return f"new file mode {after}\n".encode()
    if before != after:
        return f"old mode {before}\nnew mode {after}\n".encode()
    return b""


def _rename_lines(change: FileChange, path_prefix: str) -> bytes:
    if change.old_path == change.path:
        return b""
    return b"rename from %s\nrename to %s\n" % (
        quote(path_prefix + change.old_path),
        quote(path_prefix + change.path),
    )


def _index_line(change: FileChange) -> bytes:
    before, after = change.modes
    mode = f" {before}" if before == after else ""
    return f"index {blob_ids(change)}{mode}\n".encode()
