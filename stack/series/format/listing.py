"""From the paths that people give to patches in order: files, folders, order files and globs."""

import glob
import importlib
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from stack.errors import BadInput, near_miss
from stack.series.format.model import MAX_PATCH_BYTES, MAX_SERIES_BYTES, PatchFile
from stack.series.format.order import ORDER_FILES, Listed, Order, read_order
from stack.series.format.patch_parser import looks_like_patch, parse_patch_file
from stack.text import some

CODECS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_PATCH_NAME = re.compile(rf"[^.].*\.(patch|diff|mbox|eml)({'|'.join(map(re.escape, CODECS))})?", re.I | re.S)
_SNIFFED_BYTES = 100_000
_DEEPEST_SEARCH = 3


def read_patches(
    paths: Iterable[Path], strip: int | None = None, notify: Callable[[str], None] = lambda text: None
) -> list[PatchFile]:
    """`strip` is patch's -p, for the files whose series gives none. `notify` hears what is passed over."""
    paths = list(paths)
    patches: list[PatchFile] = []
    seen: set[str] = set()
    size = 0
    left_out: list[str] = []
    for listed in (entry for path in paths for entry in _expand(path, left_out)):
        if os.path.abspath(listed.path) in seen:
            raise BadInput(f"{listed.name} is given twice", "name each patch once")
        seen.add(os.path.abspath(listed.path))
        found = read_listed(listed, strip)
        size += sum(len(patch.text) for patch in found)
        if size > MAX_SERIES_BYTES:
            raise BadInput(f"the patches pass {MAX_SERIES_BYTES:,} bytes in all", "split the series")
        if not found:
            notify(f"passed over, as a cover letter: {listed.name}")
        for notice in (notice for patch in found for notice in patch.unread):
            notify(notice)
        patches += found
    if not patches:
        # An empty series is more often a failed export than a wish to change nothing.
        raise BadInput("the series lists no patch", "list the patch files in it, one on a line")
    if left_out:
        notify(f"passed over, as no patch of their folder's series: {some(left_out, 20)}")
    for folder in (path.parent if path.name in ORDER_FILES else path for path in paths):
        if folder.is_dir() and (others := sorted(_passed_over(folder, seen))):
            order = read_order(folder)
            reason = (
                f"not listed in {order.path.name}"
                if order
                else "not a *.patch or *.diff of the folder itself"
            )
            notify(f"passed over, as {reason}: {some(others, 20)}")
    return patches


def read_listed(listed: Listed, strip: int | None, content: bytes | None = None) -> list[PatchFile]:
    level = strip if listed.strip is None else listed.strip
    found = parse_patch_file(read_patch_text(listed.path, content), listed.name, level)
    return [replace(patch.reversed() if listed.reverse else patch, source=listed.path) for patch in found]


def folder_entries(folder: Path, order: Order | None) -> list[Listed]:
    if order:
        return [entry for _, entry in order.entries]
    names = sorted(filter(_PATCH_NAME.fullmatch, os.listdir(folder)))
    return [Listed(folder / name, name) for name in names if not (folder / name).is_dir()]


def _passed_over(folder: Path, taken: set[str]) -> Iterator[str]:
    """The files in and below a folder that seem to be patches, and are not taken."""
    for parent, folders, names in os.walk(folder):
        below = Path(parent).relative_to(folder)
        folders[:] = [name for name in folders if name[0] != "." and len(below.parts) < _DEEPEST_SEARCH]
        for name in names:
            path = Path(parent, name)
            if name[0] != "." and os.path.abspath(path) not in taken and _seems_a_patch(path):
                yield str(below / name)


def _seems_a_patch(path: Path) -> bool:
    if re.search(r"\.(patch|diff|mbox|eml)\b", path.name, re.I):
        return True
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return looks_like_patch(file.read(_SNIFFED_BYTES))


def _expand(path: Path, left_out: list[str]) -> list[Listed]:
    """`left_out` gets the patches that a glob matches in vain."""
    if path.is_dir():
        return _folder(path)
    if path.name in ORDER_FILES and path.is_file():
        return _folder(path.parent)
    if path.exists():
        return [Listed(path, path.name)]
    matches = _glob(path)
    if not matches:
        siblings = os.listdir(path.parent) if path.parent.is_dir() else []
        hint = near_miss(path.name, siblings, "give a patch file, a folder of them, or a glob")
        raise BadInput(f"there is no patch file or folder at {os.path.normpath(path)}", hint)
    selected: list[Listed] = []
    files = {match for match in matches if match.is_file() and match.name not in ORDER_FILES}
    for folder in sorted({file.parent for file in files}):
        within = [entry for entry in _entries(folder) if entry.path in files]
        selected += within or [Listed(file, file.name) for file in sorted(files) if file.parent == folder]
    left_out += sorted(file.name for file in files - {e.path for e in selected} if _seems_a_patch(file))
    return selected or [entry for match in matches for entry in _expand(match, left_out)]


def _glob(pattern: Path) -> list[Path]:
    # The folder that the command runs in may have brackets in its own name.
    start = next(folder for folder in pattern.absolute().parents if folder.is_dir())
    matches = glob.glob(str(pattern.absolute().relative_to(start)), root_dir=start)
    return [start / match for match in sorted(matches) if (start / match).exists()]


def _folder(folder: Path) -> list[Listed]:
    entries = _entries(folder)
    if not entries and not read_order(folder):
        inner = sorted(
            path.name for path in folder.iterdir() if path.is_dir() and not path.name.startswith(".")
        )
        raise BadInput(
            f"{os.path.normpath(folder)} holds no series file and no *.patch or *.diff file",
            f"name one of its folders, such as {inner[-1]}" if inner else "name the patch files one by one",
        )
    return entries


def _entries(folder: Path) -> list[Listed]:
    order = read_order(folder)
    for at, entry in order.entries if order else ():
        if order and not entry.path.is_file():
            raise BadInput(
                f'{order.path.name}:{at + 1}: there is no patch "{entry.name}" in {os.path.normpath(folder)}',
                near_miss(entry.name, os.listdir(folder), "add the file, or remove the line"),
            )
    return folder_entries(folder, order)


def read_patch_text(path: Path, content: bytes | None = None) -> bytes:
    """`content` stands in for the file's. One byte more than the limit shows that a file is too large."""
    codec = _codec(path)
    with path.open("rb") if content is None else io.BytesIO(content) as file:
        if codec is None:
            return file.read(MAX_PATCH_BYTES + 1)
        try:
            with codec.open(file) as stream:
                return bytes(stream.read(MAX_PATCH_BYTES + 1))
        except Exception as error:  # each codec has errors of its own
            raise BadInput(f"{path.name} cannot be unpacked: {error}", "get the file again") from None


def packed(path: Path, text: bytes) -> bytes:
    """`text` as a file of this name holds it."""
    codec = _codec(path)
    if codec is None:
        return text
    return bytes(codec.compress(text, mtime=0) if codec.__name__ == "gzip" else codec.compress(text))


def _codec(path: Path) -> ModuleType | None:
    name = CODECS.get(path.suffix.lower())
    return importlib.import_module(name) if name else None
