"""From the paths that people give to patches in order: files, folders, order files and globs."""

import glob
import importlib
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from stack.errors import BadInput, Refused, near_miss
from stack.series.format.model import MAX_PATCH_BYTES, MAX_SERIES_BYTES, PatchFile
from stack.series.format.order import ORDER_FILES, Listed, Order, read_order
from stack.series.format.patch_parser import looks_like_patch, parse_patch_file
from stack.text import some

CODECS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_PATCH_NAME = re.compile(rf"[^.].*\.(patch|diff|mbox|eml)({'|'.join(map(re.escape, CODECS))})?", re.I | re.S)
_BACKUP = re.compile(r"^\.[_#]|(~|#|\.(orig|rej|bak|sw[a-p]))$")
_SNIFFED_BYTES = 100_000
_DEEPEST_SEARCH = 3


def read_patches(
    paths: Iterable[Path], strip: int | None = None, notify: Callable[[str], None] = lambda text: None
) -> list[PatchFile]:
    """`strip` is patch's -p, for the files whose series gives none.

    A patch that would be left out is refused.
    """
    paths = list(paths)
    patches: list[PatchFile] = []
    seen: set[str] = set()
    size = 0
    left_out: list[Path] = []
    for listed in _expand_all(paths, left_out):
        if os.path.abspath(listed.path) in seen:
            raise BadInput(f"{listed.name} is given twice", "name each patch once")
        seen.add(os.path.abspath(listed.path))
        found = read_listed(listed, strip)
        size += sum(len(patch.text) for patch in found)
        if size > MAX_SERIES_BYTES:
            raise BadInput(f"the patches pass {MAX_SERIES_BYTES:,} bytes in all", "split the series")
        if not found:
            notify(f"passed over, as a cover letter: {listed.name}")
        for patch in found:
            _refuse_unread(patch)
        patches += found
    if not patches:
        # An empty series is more often a failed export than a wish to change nothing.
        raise BadInput("the series lists no patch", "list the patch files in it, one on a line")
    _refuse_left_out(left_out)
    for path in paths:
        folder = path.parent if path.name in ORDER_FILES else path
        if folder.is_dir():
            _refuse_left_out(sorted(_passed_over(folder, seen)), folder)
    return patches


def _refuse_unread(patch: PatchFile) -> None:
    for message, hint in patch.unread:
        raise Refused(message, hint)


def _refuse_left_out(files: Sequence[Path], folder: Path | None = None) -> None:
    """A file is left out on purpose where a comment of the series names it."""
    if not files:
        return
    folder = folder or files[0].parent
    order = read_order(folder)
    said = b"".join(order.lines).replace(b"#", b" ").split() if order else []
    names = [os.path.relpath(file, folder) for file in files]
    if not (names := [name for name in names if os.fsencode(name) not in said]):
        return
    if order:
        reason = f"{order.path.name} does not list it"
        hint = f'list it there; to leave it out, add the line "# {names[0]}"'
    else:
        reason = "only the *.patch and *.diff files of the folder itself are read"
        hint = "rename it, move it away, or list the patches in a file named series"
    raise Refused(f"a patch would be left out, since {reason}: {some(names, 20)}", hint)


def read_listed(listed: Listed, strip: int | None, content: bytes | None = None) -> list[PatchFile]:
    level = strip if listed.strip is None else listed.strip
    found = parse_patch_file(read_patch_text(listed.path, content), listed.name, level)
    if listed.reverse:
        found = [patch.reversed() for patch in found]
    return [replace(patch, source=listed.path) for patch in found]


def folder_entries(folder: Path, order: Order | None) -> list[Listed]:
    if order:
        return [entry for _, entry in order.entries]
    names = sorted(filter(_PATCH_NAME.fullmatch, os.listdir(folder)))
    return [Listed(folder / name, name) for name in names if not (folder / name).is_dir()]


def _passed_over(folder: Path, taken: set[str]) -> Iterator[Path]:
    """The files in and below a folder that seem to be patches, and are not taken."""
    for parent, folders, names in os.walk(folder):
        below = Path(parent).relative_to(folder)
        folders[:] = [name for name in folders if name[0] != "." and len(below.parts) < _DEEPEST_SEARCH]
        for name in names:
            path = Path(parent, name)
            if os.path.abspath(path) not in taken and _seems_a_patch(path):
                yield path


def _seems_a_patch(path: Path) -> bool:
    if _BACKUP.search(path.name):
        return False
    if re.search(r"\.(patch|diff|mbox|eml)(\.(gz|bz2|xz|zst|zip))?$", path.name, re.I):
        return True
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        # Without its NULs, UTF-16 reads as plain text does.
        text = file.read(_SNIFFED_BYTES).replace(b"\0", b"").replace(b"\r", b"")
    # A document may quote a diff.
    is_prose = path.suffix in (".md", ".rst") and not text.startswith((b"From", b"diff ", b"--- "))
    return looks_like_patch(text) and not is_prose


def _expand_all(paths: Iterable[Path], left_out: list[Path]) -> Iterator[Listed]:
    """`left_out` gets the patches that a glob matches and their folder's series lacks."""
    for path in paths:
        if path.is_dir():
            yield from _expand_folder(path)
        elif path.name in ORDER_FILES and path.is_file():
            yield from _expand_folder(path.parent)
        elif path.exists():
            yield Listed(path, path.name)
        else:
            yield from _expand_glob(path, left_out)


def _expand_glob(pattern: Path, left_out: list[Path]) -> list[Listed]:
    matches = _glob(pattern)
    if not matches:
        siblings = os.listdir(pattern.parent) if pattern.parent.is_dir() else []
        hint = near_miss(pattern.name, siblings, "give a patch file, a folder of them, or a glob")
        raise BadInput(f"there is no patch file or folder at {os.path.normpath(pattern)}", hint)
    files = {match for match in matches if match.is_file() and match.name not in ORDER_FILES}
    selected = _in_series_order(files)
    unselected = files - {entry.path for entry in selected}
    left_out += sorted(file for file in unselected if _seems_a_patch(file))
    return selected or list(_expand_all(matches, left_out))


def _in_series_order(files: set[Path]) -> list[Listed]:
    """In each folder, the files that its series has. If it has none of them, all of them by name."""
    selected: list[Listed] = []
    for folder in sorted({file.parent for file in files}):
        in_series = [entry for entry in _existing_entries(folder) if entry.path in files]
        selected += in_series or [Listed(file, file.name) for file in sorted(files) if file.parent == folder]
    return selected


def _glob(pattern: Path) -> list[Path]:
    # The folder that the command runs in may have brackets in its own name.
    start = next(folder for folder in pattern.absolute().parents if folder.is_dir())
    matches = glob.glob(str(pattern.absolute().relative_to(start)), root_dir=start)
    return [start / match for match in sorted(matches) if (start / match).exists()]


def _expand_folder(folder: Path) -> list[Listed]:
    entries = _existing_entries(folder)
    if not entries and not read_order(folder):
        inner = sorted(
            path.name for path in folder.iterdir() if path.is_dir() and not path.name.startswith(".")
        )
        hint = "name the patch files one by one"
        if inner:
            hint = f"name one of its folders, such as {inner[-1]}"
        raise BadInput(f"{os.path.normpath(folder)} holds no series file and no *.patch or *.diff file", hint)
    return entries


def _existing_entries(folder: Path) -> list[Listed]:
    order = read_order(folder)
    if order:
        for at, entry in order.entries:
            if not entry.path.is_file():
                where = f"{order.path.name}:{at + 1}"
                raise BadInput(
                    f'{where}: there is no patch "{entry.name}" in {os.path.normpath(folder)}',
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
    """`text`, compressed if the file's suffix asks for that."""
    codec = _codec(path)
    if codec is None:
        return text
    if codec.__name__ == "gzip":
        return bytes(codec.compress(text, mtime=0))
    return bytes(codec.compress(text))


def _codec(path: Path) -> ModuleType | None:
    name = CODECS.get(path.suffix.lower())
    return importlib.import_module(name) if name else None
