"""Editing the files of a stop around whatever the person has done to them so far."""

from pathlib import Path

from stack.conflicts.align import kept_lines
from stack.conflicts.draft import settled_span
from stack.conflicts.moved import Port
from stack.conflicts.records import HunkRecord
from stack.errors import BadInput
from stack.files import replace_file
from stack.git.folders import make_folders
from stack.git.objects import EXECUTABLE, Entry, Oid
from stack.git.repo import Repo
from stack.git.staging import stage
from stack.text import split_lines

_BY_HAND = "finish it by hand; nothing was changed"


class StopFiles:
    """`tree` is what was checked out in `folder`. Edits are held back until `save`."""

    def __init__(self, repo: Repo, tree: Oid, folder: Path) -> None:
        self._repo = repo
        self._tree = tree
        self._folder = folder
        self._edited: dict[str, bytes | None] = {}
        self._modes: dict[str, int] = {}  # of the files that are replaced whole

    def line_of(self, path: str, hunk: HunkRecord) -> int | None:
        """Where the hunk's markers start now. None once the person has changed anything between them."""
        found = self._find(path, settled_span(hunk))
        return None if found is None else found.start + 1

    def is_edited(self, path: str) -> bool:
        now, then = self._read(path), self._repo.file(self._tree, path)
        return now != then and (now is None or then is None or _plain(now) != _plain(then))

    def replace_hunk(self, path: str, hunk: HunkRecord, text: bytes) -> None:
        self._replace(path, settled_span(hunk), text)

    def apply_port(self, port: Port) -> None:
        self._replace(port.path, slice(port.line - 1, port.line - 1 + len(split_lines(port.old))), port.new)

    def replace_file(self, path: str, entry: Entry | None) -> None:
        if self.is_edited(path):
            raise BadInput(f"{path} has been changed since the stop", _BY_HAND)
        self._edited[path] = entry and self._repo.read(entry.oid)
        self._modes[path] = 0o755 if entry and entry.mode == EXECUTABLE else 0o644

    def save(self) -> list[str]:
        for path, content in self._edited.items():
            file = self._folder / path
            if content is None:
                file.unlink(missing_ok=True)
            else:
                make_folders(file.parent)
                replace_file(file, content, self._modes.get(path))
        # A whole file has no markers whose absence would show that it is resolved.
        if self._modes:
            stage(self._folder, self._modes)
        return list(self._edited)

    def _read(self, path: str) -> bytes | None:
        file = self._folder / path
        if path in self._edited:
            return self._edited[path]
        return file.read_bytes() if file.is_file() and not file.is_symlink() else None

    def _find(self, path: str, span: slice) -> slice | None:
        """Where lines of the checked-out file stand now, if they are all still there and together."""
        then, now = _plain(self._repo.file(self._tree, path) or b""), _plain(self._read(path) or b"")
        old, new = split_lines(then), split_lines(now)
        block = old[span]
        before, after = (
            [n for n, line in enumerate(lines) if line == block[0] and lines[n : n + len(block)] == block]
            for lines in (old, new)
        )
        # Where there are several equal blocks, the lines around them tell which is which.
        start = after[0] if len(before) == len(after) == 1 else kept_lines(then, now).get(span.start, -1)
        return slice(start, start + len(block)) if start in after else None

    def _replace(self, path: str, span: slice, text: bytes) -> None:
        found = self._find(path, span)
        if found is None:
            raise BadInput(f"the lines that were at {path}:{span.start + 1} have been changed", _BY_HAND)
        lines = split_lines(self._read(path) or b"")
        # Git or an editor may have given the file other line ends.
        if lines[found.start].endswith(b"\r\n") and b"\r\n" not in text:
            text = text.replace(b"\n", b"\r\n")
        lines[found] = [text]
        self._edited[path] = b"".join(lines)


def _plain(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")
