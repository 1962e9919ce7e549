"""The protocol: what can be asked of one version of one file, in any language.

A language is a subclass. It says how its comments and strings look and which lines name a scope, and it
overrides what it can answer better. Nothing here needs the file to parse. Lines are numbered from 0.
"""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, cast

from stack.languages.lexing import (
    NEVER,
    WORD,
    Token,
    TokenForms,
    TokenKind,
    before_comment,
    lexer,
    up_to_bracket,
    up_to_long_text,
)

NAME = rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*"
_SEARCHES_BEFORE_INDEX = 200
_UNFINISHED = re.compile(rb"(?:[\\,(\[&|^=?.%]|\s[-+*/<>]|\b(?:and|or|not))\s*$")
_CARRYING_ON = re.compile(rb"\s*(?:[)\].?:|]|&&|[-+*/&^]\s|(?:and|or)\b)")
_COMMENT_SIGN = re.compile(rb"[#/;]")

# What evaluating a member does: read variables, hand a definition to a decorator or base class, or call.
Effect = Literal["none", "reads", "registers", "calls"]


class Place(NamedTuple):
    """Where a line stands. The same words in another place are another line."""

    scope: tuple[str, ...] = ()  # the definitions or sections around it, with any that it opens
    depth: int = 0  # how many blocks lie between it and its scope
    block: bytes = b""  # the line that opens the innermost of those


@dataclass(frozen=True)
class Definition:
    name: str
    scope: tuple[str, ...]
    lines: range


@dataclass(frozen=True)
class Import:
    name: str  # what it binds
    origin: tuple[str, ...]  # the module, and the name in it if it takes one
    lines: range
    is_plain: bool = True  # False under a condition, in a try block or in a function


@dataclass(frozen=True)
class Member:
    """A definition, field, named argument or entry of a table."""

    name: str
    claim: str | None = None  # what a sibling must not have too, such as an enum's value
    is_ordered: bool = False  # its position among its siblings means something
    is_required: bool = False  # a field or parameter with no default
    is_definition: bool = False
    effect: Effect = "none"
    table: str | None = None  # for an entry, the name of its table: empty if that has none


class Source:
    suffixes: ClassVar[tuple[str, ...]] = ()
    is_code: ClassVar[bool] = False  # its names are shared with other files of these suffixes
    reserved: ClassVar[frozenset[bytes]] = frozenset()
    definers: ClassVar[frozenset[bytes]] = frozenset()  # keywords before a name that is being defined
    exits: ClassVar[frozenset[bytes]] = frozenset(b"return break continue throw raise goto exit".split())
    has_macros: ClassVar[bool] = False
    BRACKETS: ClassVar[tuple[bytes, ...]] = (b"()", b"[]", b"{}")  # those that must match
    IMPORT: ClassVar[re.Pattern[bytes]] = re.compile(NEVER)  # the start of one
    COMMENT: ClassVar[bytes] = NEVER
    STRING: ClassVar[bytes] = NEVER
    LONG_COMMENT: ClassVar[bytes] = NEVER  # these two may span lines
    LONG_STRING: ClassVar[bytes] = NEVER

    def __init__(self, text: bytes) -> None:
        self.text = text
        self.lines = text.split(b"\n")
        self._parents: dict[int, int | None] = {}
        self._searches = 0
        self._long_starts: set[int] = set()
        self._places: dict[int, Place] = {}
        self._inside: dict[int | None, Place] = {None: Place()}  # the place of what each line encloses

    def definitions(self) -> list[Definition]:
        found = []
        for line in range(len(self.lines)):
            if self.is_statement(line) and (name := self.name_of(line)):
                found.append(Definition(name, self.place(line).scope[:-1], self.block_of(line)))
        return found

    def imports(self) -> list[Import]:
        return []

    def uses(self, name: str) -> bool:
        """Whether the code needs a name that stands by itself, other than to import or define it."""
        encoded = name.encode()
        for line in self.lines_with(encoded):
            if line not in self._import_lines and self._uses_on(line, encoded):
                return True
        return False

    def _uses_on(self, line: int, name: bytes) -> bool:
        previous = b""
        for token in self.tokens(self.code(line)):
            if token.text == name and previous != b"." and previous not in self.definers:
                return True
            previous = token.text
        return False

    @functools.cached_property
    def _import_lines(self) -> set[int]:
        lines: set[int] = set()
        for statement in self.imports():
            lines.update(statement.lines)
        return lines

    def lines_with(self, name: bytes) -> Iterator[int]:
        """The lines that have this whole word, be it in a comment or a string."""
        self._searches += 1
        if self._searches > _SEARCHES_BEFORE_INDEX and (parts := WORD.findall(name)):
            # Of a phrase, the rarest word narrows the search most.
            rarest = min((self._index.get(part, []) for part in parts), key=len)
            for line in rarest:
                if word(name).search(self.lines[line]):
                    yield line
            return
        line = counted = 0
        for found in word(name).finditer(self.text):
            passed = self.text.count(b"\n", counted, found.start())
            line += passed
            if passed or not counted:
                yield line
            counted = found.end()

    @functools.cached_property
    def _index(self) -> dict[bytes, list[int]]:
        found: dict[bytes, list[int]] = {}
        for number, line in enumerate(self.lines):
            for name in set(WORD.findall(line)):
                found.setdefault(name, []).append(number)
        return found

    def is_in_long_text(self, line: int) -> bool:
        """Whether a line begins inside a string or comment that began above."""
        return line in self._long and line not in self._long_starts

    def continues(self, line: int) -> bool:
        """Whether a line begins in the middle of a statement, as a term or an item does."""
        if self.is_in_long_text(line):
            return True
        above = self.first_code(reversed(range(line)))
        if _UNFINISHED.search(above[-80:]) or _CARRYING_ON.match(self.code(line)):
            return True
        parent = self.parent(line)
        if parent is None:
            return False
        depth = 0
        for number in range(parent, line):
            symbols = [token.text for token in self.tokens(self.code(number))]
            depth += symbols.count(b"(") + symbols.count(b"[") - symbols.count(b")") - symbols.count(b"]")
            if depth <= 0 or symbols[-1:] == [b"{"]:
                return False
        return depth > 0

    def members(self, lines: range) -> list[Member] | None:
        """What these lines add to the block or bracket around them. None unless all of it has a name."""
        return None

    def syntax(self) -> list[object] | None:
        """The syntax tree and the comments, without layout. None where no real parser reads the file."""
        return None

    def flaw(self) -> str | None:
        """Why the file cannot be right, as far as that shows without a compiler."""
        if self.is_code:
            symbols = b"".join(up_to_bracket(self._forms()).findall(self.text))
            if any(symbols.count(pair[0]) != symbols.count(pair[1]) for pair in self.BRACKETS):
                return "its brackets would not match"
        return None

    def name_of(self, line: int) -> str | None:
        """The scope that a line opens."""
        return None

    def runs_in_order(self, line: int) -> bool:
        """Whether it matters which of its neighbours a line comes before."""
        return False

    @classmethod
    def tokens(cls, text: bytes) -> list[Token]:
        """The tokens of any fragment."""
        matches = lexer(cls._forms()).finditer(text)
        return [Token(cast(TokenKind, found.lastgroup), found[0], found.start()) for found in matches]

    @classmethod
    def _forms(cls) -> TokenForms:
        return TokenForms(NAME, cls.COMMENT, cls.STRING, cls.LONG_COMMENT, cls.LONG_STRING)

    def code(self, line: int) -> bytes:
        """The line without its comment. Empty for one that is all comment or documentation."""
        raw, long = self.lines[line], self._long.get(line)
        if long is not None:
            return raw if long == "string" else b""
        if _COMMENT_SIGN.search(raw) and (found := before_comment(self.STRING, self.COMMENT).match(raw)):
            return found[0]
        return raw

    def first_code(self, lines: Iterable[int]) -> bytes:
        """The code of the first of these lines that has any."""
        for line in lines:
            code = self.code(line)
            if code.strip():
                return code
        return b""

    def is_statement(self, line: int) -> bool:
        """Whether a line's indentation tells where it belongs, and may enclose the lines below."""
        start = self.lines[line].lstrip()[:1]
        return (
            start not in (b"", b")", b"]", b"}", b"{")
            and line not in self._long
            and bool(self.code(line).strip())
        )

    def parent(self, line: int) -> int | None:
        """The line that opens the block or bracket around a line."""
        if line not in self._parents:
            self._parents[line] = self._find_parent(line)
        return self._parents[line]

    def enclosing(self, line: int) -> Iterator[int]:
        """The lines that open the blocks around a line, innermost first."""
        above = self.parent(line)
        while above is not None:
            yield above
            above = self.parent(above)

    def block_of(self, line: int) -> range:
        """A statement's lines, with all that it encloses."""
        width, end = len(indent(self.lines[line])), line
        for below in range(line + 1, len(self.lines)):
            if self.is_statement(below) and len(indent(self.lines[below])) <= width:
                break
            if self.code(below).strip() or below in self._long:
                end = below
        return range(line, end + 1)

    def place(self, line: int) -> Place:
        if line not in self._places:
            self._places[line] = self._find_place(line)
        return self._places[line]

    def _find_place(self, line: int) -> Place:
        headers = []
        above = self.parent(line)
        while above is not None and above not in self._inside:
            headers.append(above)
            above = self.parent(above)
        place = self._inside[above]
        for header in reversed(headers):
            if name := self.name_of(header):
                place = Place((*place.scope, name))
            else:
                place = Place(place.scope, place.depth + 1, b" ".join(self.lines[header].split()))
            self._inside[header] = place
        if line not in self._long and (name := self.name_of(line)):
            return Place((*place.scope, name))
        return place

    def symbol(self, line: int) -> str | None:
        """The dotted name of the definition or section around a line."""
        return ".".join(name for name in self.place(line).scope if not name.startswith("#")) or None

    def _find_parent(self, line: int) -> int | None:
        lines, start = self.lines, line
        while start in self._long and start not in self._long_starts:
            start -= 1
        while start + 1 < len(lines) and self._floats(start):
            start += 1
        margin = indent(lines[start])
        if lines[start].lstrip().startswith((b")", b"]", b"}")):
            margin += b" "  # a closing bracket is inside what it closes
        if not margin:
            return None
        width = len(margin)
        for above in reversed(range(min(start, line))):
            text = lines[above]
            # Most lines above are at least as deep, and this tells so at a glance.
            if text.startswith(margin):
                # A sibling has the same parent.
                if above in self._parents and text[width : width + 1].isalnum() and above not in self._long:
                    return self._parents[above]
            elif text and len(indent(text)) < width and self.is_statement(above):
                return above
        return None

    def _floats(self, line: int) -> bool:
        """Whether a line's indentation means nothing, so that it belongs with the next."""
        return not self.lines[line].strip()

    def _is_documentation(self, start: int, end: int) -> bool:
        """Whether the long string at these offsets is documentation."""
        return False

    @functools.cached_property
    def _long(self) -> dict[int, Literal["string", "comment"]]:
        """The lines that begin inside a long string or comment, and those that begin with such a comment."""
        found: dict[int, Literal["string", "comment"]] = {}
        text = self.text
        pattern = up_to_long_text(self._forms())
        line = counted = 0
        while (match := pattern.match(text, counted)) and match.lastgroup:
            start, end = match.span(match.lastgroup)
            line += text.count(b"\n", counted, start)
            last = line + text.count(b"\n", start, end)
            is_prose = match.lastgroup == "comment" or self._is_documentation(start, end)
            has_code_after = bool(text[end : end + 200].partition(b"\n")[0].strip())
            found.update(dict.fromkeys(range(line + 1, last + 1), "comment" if is_prose else "string"))
            if is_prose and has_code_after:
                found.pop(last, None)
            before = text[text.rfind(b"\n", 0, start) + 1 : start].strip()
            if is_prose and before.lower() in (b"", b"r", b"u") and not (last == line and has_code_after):
                found[line] = "comment"
                self._long_starts.add(line)
            line, counted = last, end
        return found


def indent(line: bytes) -> bytes:
    return line[: len(line) - len(line.lstrip(b" \t"))]


def shifted(line: bytes, was: bytes, now: bytes) -> bytes:
    """The line, with its indentation changed as much as a neighbour's did from `was` to `now`."""
    if not line.strip():
        return line
    if len(now) >= len(was):
        return now[len(was) :] + line
    return line.removeprefix(was[len(now) :])


def line_end(text: bytes) -> bytes:
    return b"\r\n" if b"\r\n" in text else b"\n"


@functools.lru_cache(maxsize=4096)
def word(phrase: bytes) -> re.Pattern[bytes]:
    """A pattern that finds a phrase, but not as part of a longer word."""
    letter = rb"[\w\x80-\xff]"
    literal = re.escape(phrase)
    pattern = literal
    if re.match(letter, phrase[-1:]):
        pattern += b"(?!%s)" % letter
    if re.match(letter, phrase):
        # The look-behind comes last so that the search can skip ahead to the literal.
        pattern += b"(?<!%s%s)" % (letter, literal)
    return re.compile(pattern)


def as_name(text: bytes) -> str:
    return text.decode("utf-8", "replace")
