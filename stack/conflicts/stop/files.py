"""Editing the files of a stop around whatever the person has done to them so far."""

import functools
from pathlib import Path

from stack.conflicts.align import kept_lines
from stack.conflicts.draft import settled_span
from stack.conflicts.records import HunkRecord
from stack.edits import FileEdit, splices_of
from stack.errors import BadInput
from stack.files import make_folders, replace_file
from stack.git.conflicted import stage
from stack.git.objects import EXECUTABLE, Entry, Oid
from stack.git.repo import Repo
from stack.text import split_lines

_BY_HAND = "finish it by hand; nothing was changed"


class StopFiles:
    """`tree` is what was checked out in `folder`. Edits are held back until `save`."""

    def __init__(self, repo: Repo, tree: Oid, folder: Path) -> None:
        self._repo = repo
        self._tree = tree
        self._folder = folder
        self._edited: dict[str, bytes | None] = {}
        self._files: dict[str, _EditedFile] = {}
        self._modes: dict[str, int] = {}  # of the files that are replaced whole

    def line_of(self, path: str, hunk: HunkRecord) -> int | None:
        """Where the hunk's markers start now. None once the person has changed anything between them."""
        found = self._file(path).find(settled_span(hunk))
        return None if found is None else found.start + 1

    def is_edited(self, path: str) -> bool:
        now, then = self.read(path), self._repo.file(self._tree, path)
        if now is None or then is None:
            return now != then
        return _with_lf(now) != _with_lf(then)

    def replace_hunk(self, path: str, hunk: HunkRecord, text: bytes) -> None:
        self._replace(path, settled_span(hunk), text)

    def apply(self, edit: FileEdit) -> None:
        for splice in splices_of(self._repo, edit):
            self._replace(edit.path, splice.span, splice.new)

    def replace_file(self, path: str, entry: Entry | None) -> None:
        if self.is_edited(path) or (path in self._files and self._files[path].replaced):
            raise BadInput(f"{path} has been changed since the stop", _BY_HAND)
        self._edited[path] = self._repo.read(entry.oid) if entry else None
        self._modes[path] = 0o755 if entry and entry.mode == EXECUTABLE else 0o644

    def save(self) -> list[str]:
        self._edited |= {path: file.text for path, file in self._files.items() if file.replaced}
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

    def read(self, path: str) -> bytes | None:
        file = self._folder / path
        if path in self._edited:
            return self._edited[path]
        return file.read_bytes() if file.is_file() and not file.is_symlink() else None

    def _file(self, path: str) -> "_EditedFile":
        if path not in self._files:
            self._files[path] = _EditedFile(self._repo.file(self._tree, path) or b"", self.read(path) or b"")
        return self._files[path]

    def _replace(self, path: str, span: slice, text: bytes) -> None:
        if path in self._edited or not self._file(path).replace(span, text):
            raise BadInput(f"the lines that were at {path}:{span.start + 1} have been changed", _BY_HAND)


class _EditedFile:
    def __init__(self, then: bytes, now: bytes) -> None:
        self._lines = split_lines(now)  # with their own line ends
        self._old_text, self._new_text = _with_lf(then), _with_lf(now)
        self._old_lines, self._new_lines = split_lines(self._old_text), split_lines(self._new_text)
        self.replaced: dict[int, bytes] = {}  # by line

    @property
    def text(self) -> bytes:
        return b"".join(self.replaced.get(number, line) for number, line in enumerate(self._lines))

    @functools.cached_property
    def _kept(self) -> dict[int, int]:
        return kept_lines(self._old_text, self._new_text)

    def find(self, span: slice) -> slice | None:
        """Where lines of the checked-out file stand now, if they are all still there and together."""
        block = self._old_lines[span]
        start = self._kept.get(span.start)
        if start is None or self._new_lines[start : start + len(block)] != block:
            # A diff may pair the first marker with another hunk's.
            then, now = b"\n" + self._old_text, b"\n" + self._new_text
            wanted = b"\n" + b"".join(block)
            if not then.count(wanted) == now.count(wanted) == 1:
                return None
            start = now.count(b"\n", 0, now.index(wanted))
        return slice(start, start + len(block))

    def replace(self, span: slice, text: bytes) -> bool:
        found = self.find(span)
        if found is None or not self.replaced.keys().isdisjoint(range(found.start, found.stop)):
            return False
        # Git or an editor may have given the file other line ends.
        if self._lines[found.start].endswith(b"\r\n") and b"\r\n" not in text:
            text = text.replace(b"\n", b"\r\n")
        self.replaced |= dict.fromkeys(range(found.start, found.stop), b"") | {found.start: text}
        return True


def _with_lf(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")
