"""Applying patches in memory, over a git tree or a folder that stays as it is."""

import re
from collections.abc import Iterable
from typing import Protocol, TypeAlias

from stack.errors import BadInput, Refused, StackError
from stack.git.objects import EXECUTABLE, FILE, SYMLINK
from stack.series.applying.hunks import HunkMismatch, apply_hunks, mismatch_cause
from stack.series.format.binary import expand, has_blob_id
from stack.series.format.model import MAX_SERIES_BYTES, BinaryChange, File, FileDiff, PatchFile
from stack.series.format.paths import parents

# The names that people give to the two trees that they compare.
_COPY_OF_TREE = re.compile(r"(.*[-_.])?(v?\d[\w.+~-]*|new|orig|patched|modified)|b")

_Diffs: TypeAlias = tuple[FileDiff, ...]


class FileSource(Protocol):
    """The files before any patch."""

    def read(self, path: str, as_link: bool) -> File | None:
        """With `as_link`, a symlink is always given as one, and never as the file that it stands in for."""

    def files_below(self, path: str) -> Iterable[str]: ...


class DoesNotApply(Refused):
    """A sound patch that does not fit these files. Callers know better what to do next, and say so."""

    def __init__(self, message: str, missing: str | None = None, surplus: str | None = None) -> None:
        super().__init__(message, "check that the patch was made for this version")
        self.missing = missing
        self.surplus = surplus  # the leading folders without which the missing file is found


class Staged:
    def __init__(self, source: FileSource) -> None:
        self._source = source
        self._bytes = 0
        self._below: dict[str, set[str]] = {}  # the staged paths in each folder
        self.files: dict[str, File | None] = {}  # None for a file that is deleted

    def read(self, path: str, as_link: bool = False) -> File | None:
        if path in self.files:
            return self.files[path]
        return self._source.read(path, as_link)

    def apply(self, patch: PatchFile) -> dict[str, File | None]:
        """Take all of a patch or none of it, and return what it changed."""
        try:
            changed = self._changes(patch)
        except DoesNotApply as error:
            if self.holds(patch):
                raise DoesNotApply(f"{error.message}; the patch's change is already there") from None
            raise
        for path, file in changed.items():
            self._bytes += _size(file) - _size(self.files.get(path))
            for folder in parents(path):
                self._below.setdefault(folder, set()).add(path)
        self.files.update(changed)
        return changed

    def holds(self, patch: PatchFile) -> bool:
        """Whether the files look as they would after the patch."""
        try:
            return bool(self._changes(patch.reversed()))
        except StackError:
            return False

    def _changes(self, patch: PatchFile) -> dict[str, File | None]:
        results, errors = [], []
        for diffs in self._readings(patch):
            try:
                results.append(self._changes_by(patch, diffs))
            except DoesNotApply as error:
                errors.append(error)
        if not results:
            raise errors[0]
        if len(results) > 1 and results[0] != results[1]:
            at_p1, at_p0 = results
            one = min(at_p1.keys() - at_p0, default="")
            other = min(at_p0.keys() - at_p1, default="")
            raise BadInput(
                f"{patch.name}: the level is in doubt: at -p1 it changes {one}, and at -p0 {other}",
                "say which with -p 1 or -p 0, or after the patch's name in a series",
            )
        return results[0]

    def _readings(self, patch: PatchFile) -> list[_Diffs]:
        """The patch at -p1, at -p0, or at both where the files that are here do not decide it."""
        at_p1, at_p0 = patch.diffs, patch.unstripped
        if not at_p0 or at_p1 == at_p0:
            return [at_p1]
        if all(diff.starts_from_nothing for diff in at_p1):
            return self._readings_by_folders(at_p1, at_p0)
        return [diffs for diffs in (at_p1, at_p0) if self._finds_files(diffs)] or [at_p1]

    def _readings_by_folders(self, at_p1: _Diffs, at_p0: _Diffs) -> list[_Diffs]:
        """A patch that only adds files has nothing to match but their folders."""
        fits_p1 = all(self._has_folder_for(diff.path) for diff in at_p1)
        fits_p0 = all(self._has_folder_for(diff.path) for diff in at_p0)
        shorter, longer = at_p1[0].path.split("/"), at_p0[0].path.split("/")
        depth = 0  # of the folder that -p1 strips
        while depth < len(shorter) - 1 and shorter[depth] == longer[depth]:
            depth += 1
        if fits_p0:
            return [at_p1, at_p0] if fits_p1 else [at_p0]
        is_in_subfolder = depth < len(shorter) - 1
        if (fits_p1 and is_in_subfolder) or _COPY_OF_TREE.fullmatch(longer[depth]):
            return [at_p1]
        return [at_p1, at_p0]

    def _has_folder_for(self, path: str) -> bool:
        folder = path.rpartition("/")[0]
        return not folder or folder in self._below or any(True for _ in self._source.files_below(folder))

    def _changes_by(self, patch: PatchFile, diffs: _Diffs) -> dict[str, File | None]:
        leaving = {diff.old_path for diff in diffs if diff.removes_old_path}
        changed: dict[str, File | None] = {}
        size = self._bytes
        for diff in diffs:
            old = self._old_file(patch, diff, changed)
            moves = diff.old_path != diff.path
            if diff.creates or moves:
                kept = None if diff.path in leaving else self.read(diff.path, as_link=True)
                if changed.get(diff.path, kept):
                    raise DoesNotApply(f"{patch.name}: {diff.path}: the patch adds this file, and it exists")
            new = _new_file(patch, diff, old)
            if moves and not diff.copies:
                changed.setdefault(diff.old_path, None)
            changed[diff.path] = new
            size += _size(new)
            if size > MAX_SERIES_BYTES:
                raise BadInput(
                    f"{patch.name}: the changed files pass {MAX_SERIES_BYTES:,} bytes in all",
                    "ship large files outside the patches",
                )
        for path, file in changed.items():
            if file:
                self._require_room(patch, path, changed)
        return changed

    def _finds_files(self, diffs: _Diffs) -> bool:
        needed = [diff.old_path for diff in diffs if not diff.starts_from_nothing]
        return all(self.read(path) for path in needed)

    def _old_file(self, patch: PatchFile, diff: FileDiff, changed: dict[str, File | None]) -> File:
        if diff.creates:
            return File(FILE, b"")
        path = diff.old_path
        # As in git, a rename or copy starts from the file before the patch, so that two files can swap.
        if path == diff.path and path in changed:
            old = changed[path]
        else:
            old = self.read(path, as_link=diff.old_mode == SYMLINK)
        if old is None:
            self._require_room(patch, path, changed)
            if path == diff.path and diff.starts_from_nothing:
                return File(FILE, b"")
            hunk = ", so hunk 1 does not apply" if diff.hunks else ""
            surplus = self._surplus_folders(path)
            raise DoesNotApply(f"{patch.name}: {path}: there is no such file{hunk}", path, surplus)
        if diff.old_mode and _kind(diff.old_mode) != _kind(old.mode):
            raise DoesNotApply(
                f"{patch.name}: {path}: the patch is for a {_kind(diff.old_mode)}, not a {_kind(old.mode)}"
            )
        return old

    def _surplus_folders(self, missing: str) -> str | None:
        for top in parents(missing):
            if self.read(missing.removeprefix(f"{top}/")):
                return top
        return None

    def _require_room(self, patch: PatchFile, path: str, changed: dict[str, File | None]) -> None:
        """No file may stand where the path needs a folder, nor a folder where it needs a file."""
        for folder in parents(path):
            blocker = changed[folder] if folder in changed else self.read(folder, as_link=True)
            if blocker and blocker.mode == SYMLINK:
                raise BadInput(
                    f"{patch.name}: {path}: the path goes through the symlink {folder}",
                    "a patch may change only files below its target; apply it where the symlink leads",
                )
            if blocker:
                raise DoesNotApply(f"{patch.name}: {path}: {folder} is not a folder")
        if not self.read(path, as_link=True):
            for other in (*self._source.files_below(path), *self._below.get(path, ())):
                if changed.get(other, self.files.get(other, True)):
                    raise DoesNotApply(f"{patch.name}: {path}: this is a folder, and the patch needs a file")


def _size(file: File | None) -> int:
    return len(file.content) if file else 0


def _kind(mode: str) -> str:
    if mode in (FILE, EXECUTABLE):
        return "file"
    return "symlink" if mode == SYMLINK else "submodule"


def _new_file(patch: PatchFile, diff: FileDiff, old: File) -> File | None:
    """None where the diff deletes the file."""
    new = File(diff.new_mode or old.mode, _new_content(patch, diff, old.content))
    if diff.deletes:
        if new.content:
            raise DoesNotApply(f"{patch.name}: {diff.path}: the file has more than the patch deletes")
        return None
    if new.mode == SYMLINK and (not new.content or b"\0" in new.content):
        raise BadInput(f"{patch.name}: {diff.path}: a symlink without a target", "make the patch again")
    return new


def _new_content(patch: PatchFile, diff: FileDiff, old: bytes) -> bytes:
    if diff.binary:
        return _new_binary(f"{patch.name}: {diff.path}", diff.binary, old)
    try:
        return apply_hunks(diff.path, old, diff.hunks)
    except HunkMismatch as mismatch:
        raise DoesNotApply(
            f"{patch.name}:{mismatch.hunk.line}: {diff.path}: hunk {mismatch.number} does not apply: "
            f"{mismatch_cause(old, mismatch)}"
        ) from None


def _new_binary(where: str, change: BinaryChange, old: bytes) -> bytes:
    if not has_blob_id(old, change.old_id):
        raise DoesNotApply(f"{where}: the binary patch was made for other content")
    try:
        if change.forward is None:
            raise ValueError("it has none for this direction")
        new = expand(change.forward, old)
        if not has_blob_id(new, change.new_id):
            raise ValueError("the result is not the file that its index line names")
    except ValueError as error:
        raise BadInput(
            f"{where}: the binary patch's data is unusable: {error}", "make it again with git diff --binary"
        ) from None
    return new
