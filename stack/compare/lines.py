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
from stack.git.objects import FILE, FOLDER, SUBMODULE, Entry, Oid, is_binary
from stack.git.repo import Repo
from stack.languages.known import language_of, read_source
from stack.languages.lexing import WORD
from stack.languages.source import Place, Source
from stack.text import decode

Sign: TypeAlias = Literal["+", "-"]
Key: TypeAlias = tuple[str, Sign, bytes]

_NOT_WORD = bytes(byte for byte in range(256) if not WORD.match(bytes([byte])))
_TEST_PATH = re.compile(
    r"(^|/)(tests?|testing|__tests__|spec|t)/|(^|/)(test_|conftest\.)|[_.](test|spec)s?\.\w+$"
)
PROSE = (".md", ".mdx", ".rst", ".adoc", "CHANGELOG", "ChangeLog", "CHANGES", "NEWS")
# A release gathers the fragments in these folders into its changelog.
_FRAGMENT = re.compile(
    r"(?i)(^|/)\.?(news(fragments)?|change(log|s|set)s?|release[-_]?notes)(\.d)?/(?!.*\.(py|go|rs|[jt]sx?)$)"
)
_HEAVIEST = 40
_DISTINCTIVE = 16
_NEIGHBOUR_REACH = 4
_ANCHOR_REACH = 40


class Anchor(NamedTuple):
    """The nearest line of code above or below a hunk, which the hunk does not change."""

    text: bytes
    place: Place


@dataclass(eq=False, slots=True)
class DiffLine:
    file: str  # one name for a file through all its renames
    sign: Sign
    text: bytes  # with its spacing normalized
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
        """Whether it is in effect at the stack's tip, as it is or rewritten."""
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
    def is_news(self) -> bool:
        return bool(_FRAGMENT.search(self.file))

    @property
    def is_incidental(self) -> bool:
        """Whether it is prose or part of an import."""
        if self.file.endswith(PROSE) or self.is_news:
            return True
        pattern = language_of(self.file).IMPORT
        return bool(pattern.match(self.text) or pattern.match(self.place.block))

    @property
    def is_fact(self) -> bool:
        """Whether it describes a change that is not text, such as a mode."""
        return not self.number

    @property
    def distinctive(self) -> bool:
        """Unlikely to be written twice by chance."""
        return self.weight >= _DISTINCTIVE

    def shares_a_neighbour(self, other: "DiffLine") -> bool:
        return self.before == other.before or self.after == other.after


@dataclass(eq=False, slots=True)
class DiffHunk:
    change: Change
    edit: Delta | None = None  # None for a fact, which is a change that is not text
    removed: list[DiffLine] = field(default_factory=list)
    added: list[DiffLine] = field(default_factory=list)
    above: Anchor | None = None
    below: Anchor | None = None

    @property
    def path(self) -> str:
        return self.change.path

    @property
    def lines(self) -> list[DiffLine]:
        return self.removed + self.added

    @property
    def anchors(self) -> list[Anchor]:
        return [anchor for anchor in (self.above, self.below) if anchor]

    @property
    def deletes(self) -> bool:
        """Whether the hunk mainly takes lines out, rather than putting others in their place."""
        added = sum(line.is_code for line in self.added)
        removed = sum(line.is_code for line in self.removed)
        return removed > 2 * added or not self.added

    @property
    def significant_lines(self) -> list[DiffLine]:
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


def proof(lines: Iterable[DiffLine]) -> list[DiffLine]:
    """The lines that can prove a change. Comments count only where it has no code, and then blank lines."""
    listed = list(lines)
    return code_lines(listed) or [line for line in listed if line.has_words] or listed


def significant_lines_of(hunks: Iterable[DiffHunk]) -> list[DiffLine]:
    lines = []
    for hunk in hunks:
        lines += hunk.significant_lines
    return proof(lines)


def lines_in(hunks: Iterable[DiffHunk]) -> list[DiffLine]:
    lines = []
    for hunk in hunks:
        lines += hunk.lines
    return lines


def added_lines(lines: Iterable[DiffLine]) -> list[DiffLine]:
    return [line for line in lines if line.sign == "+"]


def removed_lines(lines: Iterable[DiffLine]) -> list[DiffLine]:
    return [line for line in lines if line.sign == "-"]


def code_lines(lines: Iterable[DiffLine]) -> list[DiffLine]:
    return [line for line in lines if line.is_code]


def texts_of(lines: Iterable[DiffLine]) -> set[bytes]:
    return {line.text for line in lines}


def deciding(lines: Sequence[DiffLine]) -> Sequence[DiffLine]:
    """Tests, prose and imports often stay or go alone, so they decide only where nothing else does."""
    untested = [line for line in lines if not line.is_test]
    return [line for line in untested if not line.is_incidental] or untested or lines


def weight(lines: Iterable[DiffLine]) -> int:
    return sum(line.weight for line in lines)


def has_words(text: bytes) -> bool:
    return bool(WORD.search(text))


def words_in(text: bytes) -> set[bytes]:
    return set(WORD.findall(text))


def words(lines: Iterable[DiffLine]) -> set[bytes]:
    """A comment at the end of a line of code is left out."""
    found = set()
    for line in lines:
        found.update(WORD.findall(line.code or line.text))
    return found


def word_counts(text: bytes) -> Counter[bytes]:
    return Counter(WORD.findall(text))


def normalized(text: bytes) -> bytes:
    return b" ".join(text.split())


def line_counts(content: bytes | None) -> Counter[bytes]:
    """How often a file has each normalized line."""
    return Counter(map(normalized, (content or b"").split(b"\n")))


def read_hunks(repo: Repo, change: Change, file: str, whole: bool = False) -> list[DiffHunk]:
    """With `whole`, a file's deletion is one fact, whatever the file held."""
    if whole and change.new is None:
        return [_fact(change, file, "the file", None)]
    old, new = text_of(repo, change.old), text_of(repo, change.new)
    hunks = list(_facts(change, file, opaque=old is None or new is None, has_text=bool(old or new)))
    if old is None or new is None or old == new:
        return hunks
    before, after = read_source(change.old_path, old), read_source(change.path, new)
    for edit in deltas(old, new):
        hunk = DiffHunk(change, edit)
        hunk.removed = _lines(file, "-", hunk, before, range(edit.old_start, edit.old_end))
        hunk.added = _lines(file, "+", hunk, after, range(edit.new_start, edit.new_end))
        upwards = range(edit.old_start - 1, max(edit.old_start - _ANCHOR_REACH, -1), -1)
        downwards = range(edit.old_end, min(edit.old_end + _ANCHOR_REACH, len(before.lines)))
        hunk.above = _anchor(before, upwards)
        hunk.below = _anchor(before, downwards)
        hunks.append(hunk)
    return hunks


def as_one_fact(change: Change, file: str) -> list[DiffHunk]:
    """As for a binary file: only its content as a whole counts."""
    return list(_facts(change, file, opaque=True, has_text=False))


def file_entry(repo: Repo, tree: Oid, path: str) -> Entry | None:
    """What a tree has under a path, unless that is a folder."""
    entry = repo.entry(tree, path)
    return entry if entry and entry.mode != FOLDER else None


def text_of(repo: Repo, entry: Entry | None) -> bytes | None:
    """None for a submodule, or a binary or huge file. A missing file is empty."""
    if entry is None:
        return b""
    if entry.mode == SUBMODULE or repo.is_huge(entry):
        return None
    content = repo.read(entry.oid)
    return None if is_binary(content) else content


def _fact(change: Change, file: str, old: str | None, new: str | None) -> DiffHunk:
    hunk = DiffHunk(change)

    def line(sign: Sign, fact: str) -> DiffLine:
        text = f"({fact})".encode("utf-8", "surrogateescape")
        # No line of text holds a NUL near its start, so none is taken for a fact.
        return DiffLine(
            file, sign, b"\0" + text, text, number=0, weight=_DISTINCTIVE - 1, code=text, hunk=hunk
        )

    if old:
        hunk.removed.append(line("-", old))
    if new:
        hunk.added.append(line("+", new))
    return hunk


def _facts(change: Change, file: str, opaque: bool, has_text: bool) -> Iterator[DiffHunk]:
    """The parts of a change that are not lines. The content of an `opaque` file is one of them."""
    old, new = change.old, change.new
    if change.old_path != change.path:
        yield _fact(change, file, f"file named {change.old_path}", f"file named {change.path}")
    if _mode_fact(old) != _mode_fact(new):
        yield _fact(change, file, _mode_fact(old), _mode_fact(new))
    if opaque and _content_fact(old) != _content_fact(new):
        yield _fact(change, file, _content_fact(old), _content_fact(new))
    elif not (old and new) and not has_text:
        yield _fact(change, file, "empty file" if old else None, "empty file" if new else None)


def _mode_fact(entry: Entry | None) -> str | None:
    return f"mode {entry.mode}" if entry and entry.mode != FILE else None


def _content_fact(entry: Entry | None) -> str | None:
    return f"content {entry.oid}" if entry else None


def _lines(file: str, sign: Sign, hunk: DiffHunk, source: Source, numbers: range) -> list[DiffLine]:
    if not numbers:
        return []
    lines = []
    before = neighbour(source, numbers.start, -1)
    for number in numbers:
        raw = source.lines[number]
        size = min(len(raw.translate(None, _NOT_WORD)) + 1, _HEAVIEST)
        code = source.code(number).strip()
        text = normalized(raw)
        lines.append(
            DiffLine(file, sign, text, raw, number + 1, size, code, hunk, source.place(number), before)
        )
        if size > 1:
            before = text
    after = neighbour(source, numbers.stop - 1, 1)
    for line in reversed(lines):
        line.after = after
        if line.has_words:
            after = line.text
    return lines


def neighbour(source: Source, number: int, step: Literal[1, -1]) -> bytes:
    """The nearest line with words on one side."""
    if step > 0:
        near = source.lines[number + 1 : number + 1 + _NEIGHBOUR_REACH]
    else:
        near = source.lines[max(number - _NEIGHBOUR_REACH, 0) : number][::-1]
    return normalized(next(filter(WORD.search, near), b""))


def _anchor(source: Source, numbers: range) -> Anchor | None:
    for number in numbers:
        if has_words(source.code(number)):
            return Anchor(normalized(source.lines[number]), source.place(number))
    return None


def is_test(path: str) -> bool:
    return bool(_TEST_PATH.search(path))
