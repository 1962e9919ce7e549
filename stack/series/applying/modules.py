"""Patches must not start to import a module of their own package that is not there."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from stack.errors import Refused
from stack.series.applying.folder import Folder
from stack.series.format.model import File

_AT_THE_MARGIN = re.compile(rb"^(?:from +(\.*)([\w.]*) +import\b|import +([\w.]+))", re.MULTILINE)


class MissingModule(Refused):
    def __init__(self, importer: str, stem: str) -> None:
        super().__init__(
            f"{importer} would import {stem}.py, which neither the target nor the patches have",
            "nothing was changed; git add the new file and make the patch again, and do not exclude it",
        )
        self.stem = stem


def require_modules(folder: Folder, files: Mapping[str, File | None]) -> None:
    """`files` are the changed ones."""
    for path, file in files.items():
        if file is None or not path.endswith(".py"):
            continue
        before = folder.resolved(path)
        known = set(_imported(path, before.content)) if before else set()
        for stem in _imported(path, file.content):
            is_own = stem.partition("/")[0] == path.partition("/")[0] and "/" in stem
            if is_own and stem not in known and not _exists(folder, files, stem):
                raise MissingModule(path, stem)


def _imported(path: str, text: bytes) -> Iterator[str]:
    for found in _AT_THE_MARGIN.finditer(text):
        if text.count(b'"""', 0, found.start()) % 2:
            continue  # an example in a docstring
        dots, name = found[1] or b"", (found[2] or found[3] or b"").decode()
        start = path.rsplit("/", len(dots))[0] if dots else ""
        if name:
            yield posixpath.join(start, *name.split("."))


def _exists(folder: Folder, files: Mapping[str, File | None], stem: str) -> bool:
    """As a source, a package or a compiled module. A module above it may also make it up, as `six` does."""
    if any(file and path.startswith((f"{stem}.", f"{stem}/")) for path, file in files.items()):
        return True
    parent, name = posixpath.split(stem)
    for path in (folder.root / parent).glob(f"{name}*"):
        if path.name.partition(".")[0] == name and f"{parent}/{path.name}" not in files:
            return True
    return folder.resolved(f"{parent}.py") is not None
