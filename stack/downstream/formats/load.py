"""Choosing the reader for a file, and following the files that it names."""

import posixpath
import re
from collections.abc import Callable

from stack.downstream import timeout
from stack.downstream.formats.declared import Declared, FileReference, Reader
from stack.downstream.formats.pyproject import read_lock, read_pyproject, read_uv_toml
from stack.downstream.formats.requirements import read_requirements
from stack.downstream.formats.shell import read_shell
from stack.downstream.textfile import TextFile
from stack.manifest.fields import Position

MAX_INCLUDE_DEPTH = 20

# By file name; the first match wins.
_READERS: list[tuple[str, Reader]] = [
    (r"(uv|poetry|pdm)\.lock|pylock\.(.+\.)?toml", read_lock),
    (r"\.?uv\.toml", read_uv_toml),
    (r".*\.toml", read_pyproject),
    (r".*\.(txt|in)", read_requirements),
    (r".*(dockerfile|containerfile).*|.*\.(sh|bash|docker)", read_shell),
    (r".*(requirements|constraints).*|.*\.pip", read_requirements),
]


def load(path: str, asked_at: Position, read: Callable[[str, Position], TextFile]) -> Declared:
    reader = _reader_for(path, asked_at)
    seen: set[str] = set()

    def follow(path: str, asked_at: Position, reader: Reader, depth: int) -> Declared:
        if depth > MAX_INCLUDE_DEPTH:
            raise asked_at.error(f"includes are more than {MAX_INCLUDE_DEPTH} deep", "include fewer files")
        if path in seen:
            return Declared()
        seen.add(path)

        def open_file(named: str, place: Position) -> Declared:
            if reader is read_pyproject:
                seen.intersection_update({path})  # two extras may share a file
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(path), named))
            return follow(beside, place, read_requirements, depth + 1)

        file = read(path, asked_at)
        found = reader(file, open_file)
        found.files.append(path)
        if depth == 0 and _says_nothing(found, reader):
            if re.search(r"(?m)^\s*[^#\s]", file.text):
                found.elsewhere.append(
                    FileReference((), f"{file.name} holds no requirement that was understood", ())
                )
            else:
                found.notes.append(f"{file.name} is empty")
        return found

    with timeout.within(
        timeout.PARSE_SECONDS, asked_at, f"reading {path}", "check that it is the right file"
    ):
        return follow(posixpath.normpath(path), asked_at, reader, 0)


def _reader_for(path: str, asked_at: Position) -> Reader:
    name = posixpath.basename(path).lower()
    for pattern, reader in _READERS:
        if re.fullmatch(pattern, name):
            return reader
    raise asked_at.error(
        f"cannot read requirements from a file such as {path}",
        "list a pyproject.toml, uv.toml, lock, requirements file (*.txt), Dockerfile or shell script",
    )


def _says_nothing(found: Declared, reader: Reader) -> bool:
    # A requirements file's references do not count: they may lead to nothing that can be listed.
    if found.elsewhere and reader is not read_requirements:
        return False
    return not (found.entries or found.sources or found.excluded or found.notes or found.project)
