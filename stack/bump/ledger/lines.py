"""A change as lines that can be looked for in another change.

What is not text (a mode, a rename, a binary file, a file's existence) becomes a line that describes it, so
that one comparison serves for everything.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from stack.git.diffs import Change, edits
from stack.git.objects import FILE, SUBMODULE, Entry, is_binary
from stack.git.repo import Repo

Sign: TypeAlias = Literal["+", "-"]
Key: TypeAlias = tuple[str, Sign, bytes]

_WORD = re.compile(rb"[\w\x80-\xff]+")
_NOT_WORD = bytes(byte for byte in range(256) if not _WORD.match(bytes([byte])))
_HEAVIEST = 40
_DISTINCTIVE = 16
_NEIGHBOUR_REACH = 4


@dataclass(eq=False, slots=True)
class Line:
    file: str  # one name for a file through all its renames
    sign: Sign
    text: bytes  # with its spacing evened out
    shown: bytes
    number: int
    weight: int  # its letters and digits, up to a limit: how much finding it elsewhere proves
    before: bytes = b""  # the nearest lines that have words
    after: bytes = b""
    live: bool = True  # the stack's tip still differs from its base by this line
    rewritten: bool = False  # a later commit put something else in its place
    key: Key = field(init=False)

    def __post_init__(self) -> None:
        self.key = self.file, self.sign, self.text

    @property
    def opposite(self) -> Key:
        return self.file, "-" if self.sign == "+" else "+", self.text

    @property
    def stands(self) -> bool:
        return self.live or self.rewritten

    @property
    def has_words(self) -> bool:
        return self.weight > 1

    @property
    def distinctive(self) -> bool:
        """Unlikely to be written twice by chance."""
        return self.weight >= _DISTINCTIVE

    def shares_a_neighbour(self, other: "Line") -> bool:
        return self.before == other.before or self.after == other.after


@dataclass(eq=False, slots=True)
class Hunk:
    path: str
    removed: list[Line] = field(default_factory=list)
    added: list[Line] = field(default_factory=list)

    @property
    def lines(self) -> list[Line]:
        return self.removed + self.added

    @property
    def essence(self) -> list[Line]:
        """The lines that show the hunk to be in effect.

        That a replaced line is gone shows nothing: anyone may have changed it, to anything.
        """
        added, removed = (sum(line.has_words for line in side) for side in (self.added, self.removed))
        return self.lines if removed > 2 * added or not added else self.added


def weight(lines: Iterable[Line]) -> int:
    return sum(line.weight for line in lines)


def words(lines: Iterable[Line]) -> set[bytes]:
    return {word for line in lines for word in _WORD.findall(line.text)}


def word_counts(text: bytes) -> Counter[bytes]:
    return Counter(_WORD.findall(text))


def read_hunks(repo: Repo, change: Change, file: str) -> list[Hunk]:
    old, new = _text(repo, change.old), _text(repo, change.new)
    hunks = list(_facts(change, file, old is None or new is None, bool(old or new)))
    if old is None or new is None or old == new:
        return hunks
    before, after = old.split(b"\n"), new.split(b"\n")
    for edit in edits(old, new):
        removed = _lines(file, "-", before, edit.old_start, edit.old_end)
        hunks.append(Hunk(change.path, removed, _lines(file, "+", after, edit.new_start, edit.new_end)))
    return hunks


def _text(repo: Repo, entry: Entry | None) -> bytes | None:
    if entry is None:
        return b""
    content = None if entry.mode == SUBMODULE else repo.read(entry.oid)
    return None if content is None or is_binary(content) else content


def _facts(change: Change, file: str, opaque: bool, has_text: bool) -> Iterator[Hunk]:
    def hunk(old: str | None, new: str | None) -> Hunk:
        def side(sign: Sign, fact: str | None) -> list[Line]:
            text = f"({fact})".encode("utf-8", "surrogateescape")
            # No line of text holds a NUL near its start, so none is taken for a fact.
            return [Line(file, sign, b"\0" + text, text, 0, _DISTINCTIVE - 1)] if fact else []

        return Hunk(change.path, side("-", old), side("+", new))

    old, new = change.old, change.new
    if change.old_path != change.path:
        yield hunk(f"file named {change.old_path}", f"file named {change.path}")
    modes = [f"mode {side.mode}" if side and side.mode != FILE else None for side in (old, new)]
    if modes[0] != modes[1]:
        yield hunk(*modes)
    if opaque and (old and old.oid) != (new and new.oid):
        yield hunk(*(f"content {side.oid}" if side else None for side in (old, new)))
    elif not (old and new) and not has_text:
        yield hunk(*("empty file" if side else None for side in (old, new)))


def _lines(file: str, sign: Sign, content: list[bytes], start: int, end: int) -> list[Line]:
    if start == end:
        return []
    lines = []
    nearest = _first_with_words(reversed(content[max(start - _NEIGHBOUR_REACH, 0) : start]))
    for number, raw in enumerate(content[start:end], start + 1):
        size = min(len(raw.translate(None, _NOT_WORD)) + 1, _HEAVIEST)
        lines.append(Line(file, sign, b" ".join(raw.split()), raw, number, size, nearest))
        nearest = lines[-1].text if size > 1 else nearest
    nearest = _first_with_words(content[end : end + _NEIGHBOUR_REACH])
    for line in reversed(lines):
        line.after, nearest = nearest, line.text if line.has_words else nearest
    return lines


def _first_with_words(raw_lines: Iterable[bytes]) -> bytes:
    return b" ".join(next(filter(_WORD.search, raw_lines), b"").split())
