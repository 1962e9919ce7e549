"""The folder that an export goes to: its patches, and which files may be replaced or removed."""

import contextlib
import os
import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from stack.errors import BadInput
from stack.series.exporting.imported import Import, digest_of, place_of
from stack.series.exporting.refresh import ExistingPatch
from stack.series.format.description import exported_id
from stack.series.format.listing import folder_entries, read_listed
from stack.series.format.order import Listed, read_order
from stack.text import some

_NUMBER = re.compile(r"(\d+)([-_. ])")


class Destination:
    def __init__(self, folder: Path, strip: int | None, imports: Sequence[Import], force: bool) -> None:
        if folder.exists() and not folder.is_dir():
            raise BadInput(f"{folder} is not a folder", "name a folder for the patch files")
        self.folder, self._imports, self._force = folder, imports, force
        self._root = Path(os.path.realpath(folder))
        self.order = read_order(folder)
        self.origin: Import | None = None  # the import that the stack came from
        self._is_origin = False  # whether that import read this very folder, and not a copy of it
        self.patches: list[ExistingPatch] = []
        self.cover_letters: list[str] = []
        self._patch_files: list[Listed] = []  # also those that cannot be read
        entries = folder_entries(folder, self.order) if folder.is_dir() else []
        if not self.order:
            entries = self._with_subfolders(entries)
        for entry in entries:
            if entry.strip is None:
                entry = replace(entry, strip=strip)
            if entry.path.is_file():
                self._read(entry)

    def _read(self, entry: Listed) -> None:
        with contextlib.suppress(BadInput):
            found = read_listed(entry, None)
            if not found:
                self.cover_letters.append(entry.name)
                return
            self.patches += [ExistingPatch(entry, patch) for patch in found]
        self._patch_files.append(entry)

    def _with_subfolders(self, entries: list[Listed]) -> list[Listed]:
        """With no order file, subfolders count only if one import took files from several folders here."""
        for earlier in self._imports:
            places = map(Path, earlier.places)
            if inside := [path.relative_to(self._root) for path in places if path.is_relative_to(self._root)]:
                if len({path.parent for path in inside}) == 1:
                    break
                below = [Listed(self.folder / path, str(path)) for path in inside if path.parent.name]
                return sorted([*entries, *below], key=lambda entry: entry.name)
        return entries

    def find_origin(self, patches: Collection[ExistingPatch]) -> None:
        """Find the import that has most of the stack's files: in this place, or else in a copy."""
        paths = {existing.entry.path for existing in patches}
        places, digests = set(map(place_of, paths)), set(map(digest_of, paths))

        def overlap(earlier: Import) -> tuple[int, int]:
            """How many files are in the same place; failing that, how many have the same content."""
            if in_place := len(places.intersection(earlier.places)):
                return in_place, 0
            return 0, len(digests.intersection(earlier.digests))

        best = max(self._imports, key=overlap, default=None)
        if best and any(overlap(best)):
            self.origin = best
            self._is_origin = not places.isdisjoint(best.places)

    def holds(self, entry: Listed) -> bool:
        """A series can list a file of another folder, which other series may need as it is."""
        return Path(place_of(entry.path)).is_relative_to(self._root)

    def leftovers(self, used: Collection[str], notes: list[str]) -> list[str]:
        """The files to remove. One that the stack never had is somebody's work, and stays."""
        removed, foreign = [], []
        for entry in self._patch_files:
            if entry.name in used:
                continue
            if not self.holds(entry):
                notes.append(f"{entry.name} is no longer in the series; it lies elsewhere, so it stays")
            elif self._force or self._is_known(entry) or (not self._is_origin and _is_exported(entry.path)):
                removed.append(entry.name)
            else:
                foreign.append(entry.name)
        if foreign and (self._is_origin or (used and not self.order)):
            raise BadInput(
                f"the folder has patches that this stack never had: {some(foreign, 20)}",
                "nothing was written; import the folder again to take them in, or remove them with --force",
            )
        for name in foreign:
            notes.append(f"{name} is not in the new series; this stack never had it, so it stays")
        return removed

    def require_replaceable(self, entry: Listed, paired: Collection[ExistingPatch]) -> None:
        if self._force or self._is_known(entry):
            return
        if self._is_origin:
            cause = "has changed since it was imported"
        elif any(existing.entry is entry and existing not in paired for existing in self.patches):
            cause = "holds a patch that this stack never had"
        else:
            return
        raise BadInput(
            f"{entry.name} {cause}, and the export would overwrite that",
            "nothing was written; bring the change into the stack, or discard it with --force",
        )

    def require_room(self, name: str) -> None:
        path = self.folder / name
        if os.path.lexists(path) and not _is_exported(path):
            raise BadInput(
                f"{path} is in the way, and no export wrote it", "move it, or export to another folder"
            )

    def _is_known(self, entry: Listed) -> bool:
        return self.origin is not None and digest_of(entry.path) in self.origin.digests


def _is_exported(path: Path) -> bool:
    """An export's file names itself, so a copy that someone made of it is not taken for one."""
    with contextlib.suppress(BadInput, OSError):
        return [*map(exported_id, read_listed(Listed(path, path.name), None))] == [path.stem]
    return False


def new_name(stem: str, others: Sequence[str], taken: Collection[str]) -> str:
    """A free name for a patch that comes after `others`, with the next number if they are numbered."""
    suffix = ".patch"
    if others and all(name.endswith(".diff") for name in others):
        suffix = ".diff"
    numbers = _numbers(others)
    if numbers:
        last = max(numbers, key=lambda found: int(found[1]))
        stem = _numbered(last, int(last[1]) + 1) + re.sub(r"^\d+-(?=.)", "", stem)
    name, count = stem + suffix, 1
    while name in taken:
        count += 1
        name = f"{stem}-{count}{suffix}"
    return name


def in_name_order(names: Sequence[str], new: Collection[str]) -> list[str]:
    """Renumber names so that they sort in this order. Old names keep their number if they can."""
    numbers = _numbers(names)
    if not numbers or len({posixpath.dirname(name) for name in names}) > 1:
        return list(names)
    ordered: list[str] = []
    last = 0
    for name, found in zip(names, numbers, strict=True):
        if name in new or (ordered and name < ordered[-1]):
            folder = posixpath.dirname(name)
            name = posixpath.join(folder, _numbered(found, last + 1) + found.string[found.end() :])
            last += 1
        else:
            last = int(found[1])
        ordered.append(name)
    return ordered


def _numbers(names: Sequence[str]) -> list[re.Match[str]]:
    """The leading number of each name, or nothing if a name lacks one."""
    numbers = []
    for name in names:
        number = _NUMBER.match(posixpath.basename(name))
        if not number:
            return []
        numbers.append(number)
    return numbers


def _numbered(model: re.Match[str], number: int) -> str:
    return f"{number:0{len(model[1])}}{model[2]}"
