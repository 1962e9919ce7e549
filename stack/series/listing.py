"""From the paths that people give to patches in order: files, folders, `series` files and globs."""

import glob
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from stack.errors import BadInput, near_miss
from stack.series.model import MAX_PATCH_BYTES, MAX_SERIES_BYTES, PatchFile
from stack.series.patch_parser import parse_patch_file, without_byte_order_mark

SERIES = "series"
MAX_SERIES_FILE_BYTES = 1_000_000
_SUFFIXES = (".patch", ".diff", ".mbox", ".eml")
_ENTRY = re.compile(r"""(?:"([^"]+)"|'([^']+)'|(.+?))((?:\s+-\S+(?:\s+\d+)?)*)""")


@dataclass(frozen=True)
class Listed:
    path: Path
    name: str
    strip: int | None = None
    reverse: bool = False


def read_patches(paths: Iterable[Path]) -> list[PatchFile]:
    patches: list[PatchFile] = []
    seen: set[str] = set()
    size = 0
    for listed in (entry for path in paths for entry in _expand(path)):
        if os.path.abspath(listed.path) in seen:
            raise BadInput(f"{listed.name} is given twice", "name each patch once")
        seen.add(os.path.abspath(listed.path))
        content = _read_at_most(listed.path, MAX_PATCH_BYTES)
        size += len(content)
        if size > MAX_SERIES_BYTES:
            raise BadInput(f"the patches pass {MAX_SERIES_BYTES:,} bytes in all", "split the series")
        found = parse_patch_file(content, listed.name, listed.strip)
        patches += [patch.reversed() for patch in found] if listed.reverse else found
    if not patches:
        # An empty series is more often a failed export than a wish to change nothing.
        raise BadInput("the series lists no patch", "list the patch files in it, one on a line")
    return patches


def _expand(path: Path) -> list[Listed]:
    if path.is_dir():
        return _folder(path)
    if path.name == SERIES and path.is_file():
        return _folder(path.parent)
    if path.exists():
        return [Listed(path, path.name)]
    matches = _glob(path)
    if not matches:
        siblings = os.listdir(path.parent) if path.parent.is_dir() else []
        hint = near_miss(path.name, siblings, "give a patch file, a folder of them, or a glob")
        raise BadInput(f"there is no patch file or folder at {os.path.normpath(path)}", hint)
    selected: list[Listed] = []
    files = {match for match in matches if match.is_file() and match.name != SERIES}
    for folder in sorted({file.parent for file in files}):
        within = [entry for entry in _entries(folder) if entry.path in files]
        selected += within or [Listed(file, file.name) for file in sorted(files) if file.parent == folder]
    return selected or [entry for match in matches for entry in _expand(match)]


def _glob(pattern: Path) -> list[Path]:
    # The folder that the command runs in may have brackets in its own name.
    start = next(folder for folder in pattern.absolute().parents if folder.is_dir())
    matches = glob.glob(str(pattern.absolute().relative_to(start)), root_dir=start)
    return [start / match for match in sorted(matches) if (start / match).exists()]


def _folder(folder: Path) -> list[Listed]:
    entries = _entries(folder)
    if not entries and not (folder / SERIES).is_file():
        inner = sorted(
            path.name for path in folder.iterdir() if path.is_dir() and not path.name.startswith(".")
        )
        raise BadInput(
            f"{os.path.normpath(folder)} holds no series file and no *.patch or *.diff file",
            f"name one of its folders, such as {inner[-1]}" if inner else "name the patch files one by one",
        )
    return entries


def _entries(folder: Path) -> list[Listed]:
    if not (folder / SERIES).is_file():
        names = sorted(name for name in os.listdir(folder) if name.lower().endswith(_SUFFIXES))
        return [Listed(folder / name, name) for name in names if not name.startswith(".")]
    entries: dict[Path, Listed] = {}
    for where, entry in read_series(folder):
        if not entry.path.is_file():
            hint = near_miss(entry.name, os.listdir(folder), "add the file, or remove the line")
            raise BadInput(f'{where}: there is no patch "{entry.name}" in {os.path.normpath(folder)}', hint)
        if entries.setdefault(entry.path, entry) is not entry:
            raise BadInput(f'{where}: "{entry.name}" is listed twice', "remove one of the lines")
    return list(entries.values())


def read_series(folder: Path) -> list[tuple[str, Listed]]:
    """The entries of a folder's quilt `series`, each with its place for messages."""
    content = _read_at_most(folder / SERIES, MAX_SERIES_FILE_BYTES)
    if len(content) > MAX_SERIES_FILE_BYTES:
        raise BadInput(
            f"{SERIES} has more than {MAX_SERIES_FILE_BYTES:,} bytes", "check that it lists patches"
        )
    entries = []
    for number, line in enumerate(without_byte_order_mark(content, SERIES).splitlines(), 1):
        where = f"{SERIES}:{number}"
        text = re.sub(r"(^|\s)#.*", "", os.fsdecode(line)).strip()
        if "\0" in text or len(text) > 1000:
            raise BadInput(
                f"{where}: this line is no file name", "save the file as UTF-8, one patch on a line"
            )
        if entry := _ENTRY.fullmatch(text):
            name = entry[1] or entry[2] or entry[3]
            entries.append((where, Listed(folder / name, name, *_options(entry[4], where))))
    return entries


def _options(text: str, where: str) -> tuple[int | None, bool]:
    strip, reverse = None, False
    for option in re.sub(r"-p\s+", "-p", text).split():
        if level := re.fullmatch(r"-p([0-9]{1,2})", option):
            strip = int(level[1])
        elif option == "-R":
            reverse = True
        else:
            raise BadInput(f'{where}: unknown option "{option}"', "a series takes -pN and -R")
    return strip, reverse


def _read_at_most(path: Path, limit: int) -> bytes:
    """One byte more than `limit` shows that a file is too large."""
    with path.open("rb") as file:
        return file.read(limit + 1)
