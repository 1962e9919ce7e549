"""A change as lines that can be looked for in another change, or in a tree.

What is not text (a mode, a rename, a binary file, a file's existence) becomes a line that describes it, so
that one comparison serves for everything.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from stack.git.diffs import Change, Delta, deltas
from stack.git.objects import FILE, SUBMODULE, Entry, is_binary
from stack.git.repo import Repo
from stack.languages.known import language_of, read_source
from stack.languages.source import Place, Source
from stack.text import decode

Sign: TypeAlias = Literal["+", "-"]
Key: TypeAlias = tuple[str, Sign, bytes]

_WORD = re.compile(rb"[\w\x80-\xff]+")
_NOT_WORD = bytes(byte for byte in range(256) if not _WORD.match(bytes([byte])))
_TEST_PATH = re.compile(
    r"(^|/)(tests?|testing|__tests__|spec|t)/|(^|/)(test_|conftest\.)|[_.](test|spec)s?\.\w+$"
)
_PROSE = (".md", ".mdx", ".rst", ".adoc", "CHANGELOG", "ChangeLog", "CHANGES", "NEWS")
_HEAVIEST = 40
_DISTINCTIVE = 16
_NEIGHBOUR_REACH = 4
_ANCHOR_REACH = 40


class Anchor(NamedTuple):
    """The nearest line of code above or below a hunk, which the hunk does not change."""

    text: bytes
    place: Place


@dataclass(eq=False, slots=True)
class Line:
    file: str  # one name for a file through all its renames
    sign: Sign
    text: bytes  # with its spacing evened out
    shown: bytes
    number: int
    weight: int  # its letters and digits, up to a limit: how much finding it elsewhere proves
    code: bytes  # without its comment
    hunk: "DiffHunk"
    place: Place = field(default=Place())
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
    def is_code(self) -> bool:
        return has_words(self.code)

    @property
    def is_test(self) -> bool:
        return is_test(self.file)

    @property
    def is_incidental(self) -> bool:
        language = language_of(self.file)
        return self.file.endswith(_PROSE) or any(map(language.IMPORT.match, (self.text, self.place.block)))

    @property
    def is_fact(self) -> bool:
        return not self.number

    @property
    def distinctive(self) -> bool:
        """Unlikely to be written twice by chance."""
        return self.weight >= _DISTINCTIVE

    def shares_a_neighbour(self, other: "Line") -> bool:
        return self.before == other.before or self.after == other.after


@dataclass(eq=False, slots=True)
class DiffHunk:
    change: Change
    edit: Delta | None = None  # None for a fact
    removed: list[Line] = field(default_factory=list)
    added: list[Line] = field(default_factory=list)
    above: Anchor | None = None
    below: Anchor | None = None

    @property
    def path(self) -> str:
        return self.change.path

    @property
    def lines(self) -> list[Line]:
        return self.removed + self.added

    @property
    def anchors(self) -> list[Anchor]:
        return [anchor for anchor in (self.above, self.below) if anchor]

    @property
    def deletes(self) -> bool:
        """Whether taking lines out is the point of it, rather than putting others in their place."""
        added, removed = (sum(line.is_code for line in side) for side in (self.added, self.removed))
        return removed > 2 * added or not self.added

    @property
    def significant_lines(self) -> list[Line]:
        """The lines that show the hunk to be in effect.

        That a replaced line is gone shows nothing: anyone may have changed it, to anything.
        """
        return self.lines if self.deletes else self.added

    @property
    def diff(self) -> str:
        if self.edit is None:
            return "(a change of mode, or to a file without lines)\n"
        old_start, old_end, new_start, new_end = self.edit
        old_size, new_size = old_end - old_start, new_end - new_start
        header = f"@@ -{old_start + bool(old_size)},{old_size} +{new_start + bool(new_size)},{new_size} @@\n"
        return header + "".join(f"{line.sign}{decode(line.shown)}\n" for line in self.lines)


def proof(lines: Iterable[Line]) -> list[Line]:
    """The lines that can prove a change. Comments count only where it has no code, and then blank lines."""
    listed = list(lines)
    return [line for line in listed if line.is_code] or [line for line in listed if line.has_words] or listed


def deciding(lines: Sequence[Line]) -> Sequence[Line]:
    """Tests, prose and imports often stay or go alone, so they decide only where nothing else does."""
    untested = [line for line in lines if not line.is_test]
    return [line for line in untested if not line.is_incidental] or untested or lines


def weight(lines: Iterable[Line]) -> int:
    return sum(line.weight for line in lines)


def has_words(text: bytes) -> bool:
    return bool(_WORD.search(text))


def words_in(text: bytes) -> set[bytes]:
    return set(_WORD.findall(text))


def words(lines: Iterable[Line]) -> set[bytes]:
    """A comment at the end of a line of code is left out."""
    return {word for line in lines for word in _WORD.findall(line.code or line.text)}


def word_counts(text: bytes) -> Counter[bytes]:
    return Counter(_WORD.findall(text))


def normalized(text: bytes) -> bytes:
    return b" ".join(text.split())


def read_hunks(repo: Repo, change: Change, file: str, whole: bool = False) -> list[DiffHunk]:
    """With `whole`, a file's deletion is one fact, whatever the file held."""
    if whole and change.new is None:
        return [_fact(change, file, "the file", None)]
    old, new = text_of(repo, change.old), text_of(repo, change.new)
    hunks = list(_facts(change, file, old is None or new is None, bool(old or new)))
    if old is None or new is None or old == new:
        return hunks
    before, after = read_source(change.old_path, old), read_source(change.path, new)
    for edit in deltas(old, new):
        hunk = DiffHunk(change, edit)
        hunk.removed = _lines(file, "-", hunk, before, range(edit.old_start, edit.old_end))
        hunk.added = _lines(file, "+", hunk, after, range(edit.new_start, edit.new_end))
        hunk.above = _anchor(before, range(edit.old_start - 1, max(edit.old_start - _ANCHOR_REACH, -1), -1))
        hunk.below = _anchor(
            before, range(edit.old_end, min(edit.old_end + _ANCHOR_REACH, len(before.lines)))
        )
        hunks.append(hunk)
    return hunks


def as_one_fact(change: Change, file: str) -> list[DiffHunk]:
    """As for a binary file: only its content as a whole counts."""
    return list(_facts(change, file, opaque=True, has_text=False))


def text_of(repo: Repo, entry: Entry | None) -> bytes | None:
    """None for what has no lines."""
    if entry is None:
        return b""
    content = None if entry.mode == SUBMODULE else repo.read(entry.oid)
    return None if content is None or is_binary(content) else content


def _fact(change: Change, file: str, old: str | None, new: str | None) -> DiffHunk:
    hunk = DiffHunk(change)

    def side(sign: Sign, fact: str | None) -> list[Line]:
        text = f"({fact})".encode("utf-8", "surrogateescape")
        # No line of text holds a NUL near its start, so none is taken for a fact.
        return [Line(file, sign, b"\0" + text, text, 0, _DISTINCTIVE - 1, text, hunk)] if fact else []

    hunk.removed, hunk.added = side("-", old), side("+", new)
    return hunk


def _facts(change: Change, file: str, opaque: bool, has_text: bool) -> Iterator[DiffHunk]:
    old, new = change.old, change.new
    if change.old_path != change.path:
        yield _fact(change, file, f"file named {change.old_path}", f"file named {change.path}")
    modes = [f"mode {side.mode}" if side and side.mode != FILE else None for side in (old, new)]
    if modes[0] != modes[1]:
        yield _fact(change, file, *modes)
    if opaque and (old and old.oid) != (new and new.oid):
        yield _fact(change, file, *(f"content {side.oid}" if side else None for side in (old, new)))
    elif not (old and new) and not has_text:
        yield _fact(change, file, *("empty file" if side else None for side in (old, new)))


def _lines(file: str, sign: Sign, hunk: DiffHunk, source: Source, numbers: range) -> list[Line]:
    lines = []
    nearest = neighbour(source, numbers.start, -1) if numbers else b""
    for number in numbers:
        raw = source.lines[number]
        size = min(len(raw.translate(None, _NOT_WORD)) + 1, _HEAVIEST)
        code = source.code(number).strip()
        lines.append(
            Line(
                file, sign, normalized(raw), raw, number + 1, size, code, hunk, source.place(number), nearest
            )
        )
        nearest = lines[-1].text if size > 1 else nearest
    nearest = neighbour(source, numbers.stop - 1, 1) if numbers else b""
    for line in reversed(lines):
        line.after, nearest = nearest, line.text if line.has_words else nearest
    return lines


def neighbour(source: Source, number: int, step: Literal[1, -1]) -> bytes:
    """The nearest line with words on one side."""
    lines = source.lines
    near = (
        lines[number + 1 : number + 1 + _NEIGHBOUR_REACH]
        if step > 0
        else lines[max(number - _NEIGHBOUR_REACH, 0) : number][::-1]
    )
    return normalized(next(filter(_WORD.search, near), b""))


def _anchor(source: Source, numbers: range) -> Anchor | None:
    number = next((number for number in numbers if has_words(source.code(number))), None)
    return None if number is None else Anchor(normalized(source.lines[number]), source.place(number))


def is_test(path: str) -> bool:
    return bool(_TEST_PATH.search(path))


def essence_of(hunks: Iterable[DiffHunk]) -> list[Line]:
    return proof(line for hunk in hunks for line in hunk.significant_lines)
