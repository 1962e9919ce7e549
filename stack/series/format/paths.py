"""Paths as diffs write them, and which of them are safe to follow."""

import os
import re
from collections.abc import Iterable

STATE_FOLDER = ".patchstack-applied"
WORK_FOLDER = ".patchstack-staging"

QUOTED = rb'"(?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*+"'
_LETTERS = dict(zip(b'abtnvfr"\\', b'\a\b\t\n\v\f\r"\\', strict=True))
_ESCAPES = {byte: b"\\%c" % letter for letter, byte in _LETTERS.items()}
_LONGEST_PATH = 4096
_DEEPEST_PATH = 100


def unquote(name: bytes) -> bytes:
    """A name in git's C-style quotes as its bytes; any other name as it is."""
    if not re.fullmatch(QUOTED, name):
        return name
    return re.sub(rb"\\([0-7]{3}|.)", _unescape, name[1:-1])


def _unescape(escape: re.Match[bytes]) -> bytes:
    code = escape[1]
    if len(code) == 3:
        return bytes([int(code, 8)])
    return bytes([_LETTERS[code[0]]])


def quote(path: str) -> bytes:
    """Unlike git, this also quotes a name with a space, which GNU patch cannot find in a header otherwise."""
    name = os.fsencode(path)
    escaped = re.sub(rb'[^ -~]|["\\]', lambda odd: _ESCAPES.get(odd[0][0], b"\\%03o" % odd[0][0]), name)
    if escaped == name and b" " not in name:
        return name
    return b'"%s"' % escaped


def parents(path: str) -> list[str]:
    """The folders above a path, outermost first."""
    return [path[:at] for at, letter in enumerate(path) if letter == "/"]


def all_parents(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        folders.update(parents(path))
    return folders


def escape_route(path: str) -> str | None:
    """Why a path is not simply a file below the target, if it is not."""
    parts = path.split("/")
    if path.startswith("/"):
        return "is absolute"
    if ".." in parts:
        return 'leaves the target through ".."'
    if "" in parts or "." in parts or "\0" in path:
        return "names no file"
    if len(path) > _LONGEST_PATH or len(parts) > _DEEPEST_PATH:
        return f"has more than {_LONGEST_PATH:,} characters or {_DEEPEST_PATH} folders"
    return None


def reserved_folder(path: str) -> str | None:
    """The part of a path that belongs to git or to patchstack, in any spelling that a file system accepts."""
    reserved = (".git", "git~1", STATE_FOLDER, WORK_FOLDER)
    for part in path.split("/"):
        if part.lower().rstrip(". ") in reserved:
            return part
    return None
