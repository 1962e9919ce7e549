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
        return self.old.file.content if self.old else b"", self.new.file.content if self.new else b""


def tree_changes(repo: Repo, old: Oid, new: Oid) -> list[FileChange]:
    def side(entry: Entry | None) -> Side | None:
        return Side(entry_file(repo, entry), entry.oid) if entry else None

    return [
        FileChange(c.old_path, c.path, side(c.old), side(c.new)) for c in changes_with_renames(repo, old, new)
    ]


def format_change(change: FileChange, above: str | None = "") -> bytes:
    """`above` stands between a/ and the path, for a level over -p1. None leaves a/ out, for -p0."""
    old, new = change.old, change.new
    modes = {side.file.mode for side in (old, new) if side}
    if len(modes) == 2 and modes != {FILE, EXECUTABLE}:
        # A file that becomes a symlink, or the like, is deleted and then added.
        halves = (
            replace(change, path=change.old_path, new=None),
            replace(change, old_path=change.path, old=None),
        )
        return b"".join(format_change(half, above) for half in halves)
    paths = [(above or "") + path for path in (change.old_path, change.path)]
    old_name, new_name = (
        quote(path if above is None else f"{top}/{path}") for top, path in zip("ab", paths, strict=True)
    )
    head = b"diff --git %s %s\n%s" % (old_name, new_name, _mode_lines(old, new).encode())
    if change.old_path != change.path:
        head += b"rename from %s\nrename to %s\n" % tuple(map(quote, paths))
    if old and new and old.oid == new.oid:
        return head
    before, after = change.contents
    binary = is_binary(before) or is_binary(after)
    # The ids of an edited text file would change whenever upstream touches any line of it.
    if binary or not (old and new and modes <= {FILE, EXECUTABLE}):
        mode = f" {modes.pop()}" if old and new and len(modes) == 1 else ""
        head += f"index {blob_ids(change)}{mode}\n".encode()
    if binary:
        return head + b"GIT binary patch\n" + format_literal(after) + format_literal(before)
    if before == after:
        return head
    names = (old_name if old else b"/dev/null", new_name if new else b"/dev/null")
    return head + b"--- %s\n+++ %s\n" % names + unified(before, after)


def blob_ids(change: FileChange, length: int | None = None) -> str:
    zeros = "0" * max(len(side.oid) for side in (change.old, change.new) if side)
    return "..".join((side.oid if side else zeros)[:length] for side in (change.old, change.new))


def _mode_lines(old: Side | None, new: Side | None) -> str:
    before, after = (side.file.mode if side else None for side in (old, new))
    if before and after:
        return f"old mode {before}\nnew mode {after}\n" if before != after else ""
    return f"new file mode {after}\n" if after else f"deleted file mode {before}\n"
