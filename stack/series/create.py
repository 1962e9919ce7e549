"""Turning the edits that were made in an installed package into a patch."""

import functools
import hashlib
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from stack.compare.lines import words_in
from stack.errors import BadInput, Refused
from stack.git.objects import FILE
from stack.languages.python.layout import stem_of
from stack.series.applying.apply import find_applied, is_among, stage_patches
from stack.series.applying.folder import Folder, fingerprint
from stack.series.applying.installed import Records, parse_record, record_hash
from stack.series.applying.layout import FolderLayout
from stack.series.applying.revert import stage_revert
from stack.series.applying.staging import Staged
from stack.series.applying.state import SetStatus, State, original, read_status
from stack.series.format.binary import blob_id
from stack.series.format.diff_writer import FileChange, Side, format_change
from stack.series.format.model import File, PatchFile
from stack.series.format.patch_parser import parse_patch_file
from stack.series.format.paths import all_parents, escape_route
from stack.text import some

# Gives a file of the released package, by its path in site-packages.
Release: TypeAlias = Callable[[str], bytes | None]

_IMPORTED = re.compile(rb"^[ \t]*(?:from|import)[ \t][^(#\n]*(?:\([^)]*\))?", re.M)
_LITTER = re.compile(r"(.*/)?(\.?#[^/]*|\.DS_Store)|.*(~|\.(sw[a-p]|orig|rej|bak|before-patchstack))", re.S)


@dataclass(frozen=True)
class Created:
    text: bytes
    files: tuple[str, ...]
    passed_over: tuple[str, ...]


def release_in(path: Path) -> Release:
    """The files of a wheel, or of a folder with a clean install."""
    if path.is_dir():
        return functools.partial(_read_from_folder, path)
    if not zipfile.is_zipfile(path):
        raise BadInput(
            f"{path} is no wheel and no folder", "get the wheel with: pip download --no-deps PACKAGE"
        )
    return functools.partial(_read_from_wheel, path)


def _read_from_folder(folder: Path, name: str) -> bytes | None:
    file = folder / name
    return file.read_bytes() if file.is_file() else None


def _read_from_wheel(path: Path, name: str) -> bytes | None:
    try:
        with zipfile.ZipFile(path) as wheel:
            return wheel.read(name) if name in wheel.namelist() else None
    except zipfile.BadZipFile as error:
        raise BadInput(f"{path} is damaged: {error}", "get the wheel again") from None


def stage_new_patch(
    folder: Folder,
    record: str,
    patches: Sequence[PatchFile],
    layout: FolderLayout,
    release: Release,
    name: str,
    header: bytes,
    python: str | None,
    path_prefix: str | None,
) -> Created:
    """The edits beyond `patches` as one more patch. The folder's pending changes record it as applied.

    `path_prefix` is as in `format_change`.
    """
    status = read_status(folder)
    placed = [layout.place(patch) for patch in patches]
    _require_exactly_applied(status, placed)
    released = _Released(folder, status.state, record, release)
    expected = Staged(released)
    for patch in placed:
        expected.apply(patch)
    changes, passed_over = _find_edits(folder, layout, released, expected)
    if not changes:
        left_out = f", but for {some(passed_over)}" if passed_over else ""
        raise Refused(f"no file of the package was edited{left_out}", "edit its files, then run this again")
    text = header + b"".join(format_change(change, path_prefix) for change in changes)
    _refuse_missing_modules(folder, changes, expected, set(passed_over) - released.hashes.keys())
    edited = [layout.in_target(change.path) for change in changes]
    # Back to the release in memory, and forward through all patches: that leaves the files as they are.
    originals = {path: released.read(path) for path in (*expected.files, *edited)}
    stage_revert(folder, status)
    for path, file in originals.items():
        if folder.read(path, as_link=False) != file:
            folder.pending[path] = folder.successor(path, file) if file else None
    level = 0 if path_prefix is None else 1 + path_prefix.count("/")
    folders = (*status.state.folders, *released.new_folders(edited))
    unpatched = State(folders=folders, emptied=status.state.emptied)
    stage_patches(folder, [*patches, *parse_patch_file(text, name, level)], layout, python, unpatched)
    return Created(text, tuple(edited), tuple(passed_over))


def _find_edits(
    folder: Folder, layout: FolderLayout, released: "_Released", expected: Staged
) -> tuple[list[FileChange], list[str]]:
    """How the folder differs from the patched release, and the paths that are left out of that."""
    changes, passed_over = [], []
    for path in sorted({*released.differing(), *expected.files, *released.unlisted()}):
        now = folder.read(path, as_link=False)
        is_patched = path in expected.files
        is_litter = not is_patched and path not in released.hashes and bool(_LITTER.fullmatch(path))
        if is_litter or not path.startswith(layout.within) or layout.excludes(layout.in_repository(path)):
            if not is_patched:
                passed_over.append(path)
            elif now != expected.files[path]:
                raise Refused(
                    f"{path} is patched and edited, so it cannot be left out", "undo that edit first"
                )
        elif (before := expected.read(path)) != now:
            name = layout.in_repository(path)
            changes.append(FileChange(name, name, _side(before), _side(now)))
    return changes, passed_over


def _side(file: File | None) -> Side | None:
    return Side(file, blob_id(file.content)) if file else None


def _refuse_missing_modules(
    folder: Folder, changes: Sequence[FileChange], patched: Staged, left_out: Iterable[str]
) -> None:
    """The edits must not start to import a module that nothing installs, and that the patch leaves out."""
    names: set[str] = set()
    for change in changes:
        if change.path.endswith(".py"):
            before, after = (words_in(b" ".join(_IMPORTED.findall(text))) for text in change.contents)
            names.update(name.decode(errors="replace") for name in after - before)
    missing = [
        path for path in left_out if path.endswith(".py") and stem_of(path).rpartition("/")[2] in names
    ]
    beside: list[str] = []
    for name in sorted(names):
        beside += filter(folder.get, (f"{name}.py", f"{name}/__init__.py"))
    records = Records(folder, beside)
    missing += [path for path in beside if records.owner(path) is None and path not in patched.files]
    if missing:
        raise Refused(
            f"the edits import {some(missing)}, which no package installs and the patch would leave out",
            "move it into the package, and do not exclude it",
        )


def _require_exactly_applied(status: SetStatus, patches: Sequence[PatchFile]) -> None:
    """Anything else would end up in the new patch, or be undone by it."""
    applied = [
        patch for patch in status.state.patches if status.of(patch) != "reinstalled" or not patch.files
    ]
    if lacking := [patch.name for patch in patches if not find_applied(applied, patch)]:
        raise Refused(
            f"the new patch goes on top of the set, and {some(lacking)} is not applied",
            "run patches apply first",
        )
    if others := [other.name for other in applied if not is_among(other, patches)]:
        raise Refused(
            f"{some(others)} is applied here, and is not in the set", "add it to the set, or revert it"
        )


class _Released:
    """A package's files as its installer wrote them. Whatever stands in for one must have RECORD's hash."""

    def __init__(self, folder: Folder, state: State, record: str, release: Release) -> None:
        self._folder, self._state, self._release = folder, state, release
        tracked = state.records.get(record)
        listing = None
        if tracked and fingerprint(folder.get(record)) == tracked.after:
            listing = original(folder, tracked)
        listing = listing or folder.resolved(record)
        self.hashes: dict[str, str] = {}
        rows = parse_record(listing.content, record) if listing else {}
        for path, digest, _ in rows.values():
            if digest.startswith("sha256=") and not escape_route(path) and not _is_incidental(path):
                self.hashes[path] = digest

    def read(self, path: str, as_link: bool = False) -> File | None:
        tracked = self._state.files.get(path)
        kept = original(self._folder, tracked) if tracked else None
        now = self._folder.resolved(path)
        if path not in self.hashes:
            return File(kept.mode, kept.content) if kept else None
        for file in (kept, now):
            if file and self._is_released(path, file.content):
                return File(file.mode, file.content)
        content = self._release(path)
        if content is None or not self._is_released(path, content):
            raise Refused(
                f"{path} was edited, and no copy of it as it was installed is at hand",
                "give the package's wheel, or a folder with a clean install, as --original",
            )
        known = now or kept
        return File(known.mode if known else FILE, content)

    def files_below(self, path: str) -> Iterable[str]:
        return [other for other in self.hashes if other.startswith(f"{path}/")]

    def differing(self) -> Iterator[str]:
        for path in self.hashes:
            file = self._folder.resolved(path)
            if not file or not self._is_released(path, file.content):
                yield path

    def unlisted(self) -> set[str]:
        """The files in the package's folders that no package installed."""
        tops = {path.partition("/")[0] for path in self.hashes if "/" in path}
        found: set[str] = set()
        for top in tops:
            found.update(path for path in self._folder.files_below(top) if not _is_incidental(path))
        found -= self.hashes.keys()
        if not found:
            return found
        for record in self._folder.root.glob("*.dist-info/RECORD"):
            found -= parse_record(record.read_bytes(), record.name).keys()
        return found

    def new_folders(self, paths: Iterable[str]) -> set[str]:
        return {folder for folder in all_parents(paths) if not self.files_below(folder)}

    def _is_released(self, path: str, content: bytes) -> bool:
        return record_hash(hashlib.sha256(content).hexdigest()) == self.hashes[path]


def _is_incidental(path: str) -> bool:
    return path.endswith(".pyc") or path.partition("/")[0].endswith(".dist-info")
