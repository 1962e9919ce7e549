"""The protocol: what can be asked of one version of one file, in any language.

A language is a subclass. It says how its comments and strings look and which lines name a scope, and it
overrides what it can answer better. Nothing here needs the file to parse. Lines are numbered from 0.
"""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, cast

NAME = rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*"
QUOTED = rb""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
NEVER = rb"(?!)"
_COMMENT_SIGN = re.compile(rb"[#/;]")

Kind = Literal["name", "number", "string", "comment", "symbol"]


class Token(NamedTuple):
    kind: Kind
    text: bytes
    start: int  # its offset in the text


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


class Source:
    suffixes: ClassVar[tuple[str, ...]] = ()
    is_code: ClassVar[bool] = False  # its names are shared with other files of these suffixes
    reserved: ClassVar[frozenset[bytes]] = frozenset()
    COMMENT: ClassVar[bytes] = NEVER
    STRING: ClassVar[bytes] = NEVER
    LONG_COMMENT: ClassVar[bytes] = NEVER  # these two may span lines
    LONG_STRING: ClassVar[bytes] = NEVER

    def __init__(self, text: bytes) -> None:
        self.text = text
        self.lines = text.split(b"\n")
        self._parents: dict[int, int | None] = {}
        self._long_starts: set[int] = set()
        self._places: dict[int, Place] = {}
        self._inside: dict[int | None, Place] = {None: Place()}

    def definitions(self) -> list[Definition]:
        named = ((n, self.name_of(n)) for n in range(len(self.lines)) if self.is_statement(n))
        return [Definition(name, self.place(n).scope[:-1], self.block_of(n)) for n, name in named if name]

    def imports(self) -> list[Import]:
        return []

    def uses(self) -> set[str]:
        """The names that the code mentions, other than as attributes or by importing them."""
        tokens = self.tokens(self.text)
        after = [b"", *(token.text for token in tokens)]
        return {
            as_name(t.text)
            for t, before in zip(tokens, after, strict=False)
            if t.kind == "name" and before != b"."
        }

    def name_of(self, line: int) -> str | None:
        """The scope that a line opens."""
        return None

    def runs_in_order(self, line: int) -> bool:
        """Whether it matters which of its neighbours a line comes before."""
        return False

    @classmethod
    def tokens(cls, text: bytes) -> list[Token]:
        """Of any fragment."""
        return [
            Token(cast(Kind, found.lastgroup), found[0], found.start())
            for found in _lexer(cls._forms()).finditer(text)
        ]

    @classmethod
    def _forms(cls) -> "_Forms":
        return _Forms(cls.COMMENT, cls.STRING, cls.LONG_COMMENT, cls.LONG_STRING)

    def code(self, line: int) -> bytes:
        """The line without its comment. Empty for one that is all comment or documentation."""
        raw, long = self.lines[line], self._long.get(line)
        if long is not None:
            return raw if long == "string" else b""
        found = _COMMENT_SIGN.search(raw) and _before_comment(self.STRING, self.COMMENT).match(raw)
        return found[0] if found else raw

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
        """Innermost first."""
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
        chain, above = [], self.parent(line)
        while above is not None and above not in self._inside:
            chain.append(above)
            above = self.parent(above)
        place = self._inside[above]
        for header in reversed(chain):
            name, text = self.name_of(header), b" ".join(self.lines[header].split())
            place = Place((*place.scope, name)) if name else Place(place.scope, place.depth + 1, text)
            self._inside[header] = place
        name = self.name_of(line) if line not in self._long else None
        return Place((*place.scope, name)) if name else place

    def symbol(self, line: int) -> str | None:
        """The dotted name of the definition or section around a line."""
        return ".".join(name for name in self.place(line).scope if not name.startswith("#")) or None

    def _find_parent(self, line: int) -> int | None:
        lines, start = self.lines, line
        while start in self._long and start not in self._long_starts:
            start -= 1
        while start + 1 < len(lines) and self._floats(start):
            start += 1
        width = len(indent(lines[start])) + lines[start].lstrip().startswith((b")", b"]", b"}"))
        # Most lines above are at least as deep, and this tells so at a glance.
        margin = indent(lines[start]) + b" " * (width - len(indent(lines[start])))
        for above in reversed(range(min(start, line) if width else 0)):
            text = lines[above]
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
        """Whether the long string at these offsets is one."""
        return False

    @functools.cached_property
    def _long(self) -> dict[int, Literal["string", "comment"]]:
        """The lines that begin inside a long string or comment, and those that begin with such a comment."""
        found: dict[int, Literal["string", "comment"]] = {}
        text, line, counted, pattern = self.text, 0, 0, _up_to_long_text(self._forms())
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


def as_name(text: bytes) -> str:
    return text.decode("utf-8", "replace")


class _Forms(NamedTuple):
    comment: bytes
    string: bytes
    long_comment: bytes
    long_string: bytes


@functools.cache
def _lexer(forms: _Forms) -> re.Pattern[bytes]:
    kinds = {
        "comment": forms.long_comment + b"|" + forms.comment,
        "string": forms.long_string + b"|" + forms.string,
        "number": rb"\d[\w.]*",
        "name": NAME,
        "symbol": rb"\S",
    }
    return re.compile(b"|".join(b"(?P<%s>%s)" % (kind.encode(), form) for kind, form in kinds.items()))


@functools.cache
def _before_comment(string: bytes, comment: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"""(?:(?!%s)(?:[^"'#/;]++|%s|.))*+""" % (comment, string))


@functools.cache
def _up_to_long_text(forms: _Forms) -> re.Pattern[bytes]:
    """One match passes over all the code before the next long string or comment."""
    long = (forms.long_comment, forms.long_string)
    if long == (NEVER, NEVER):
        return re.compile(NEVER)
    skipped = rb"""[^"'`#/]++|(?!%s|%s)(?:%s|%s|.)""" % (*long, forms.comment, forms.string)
    return re.compile(b"(?:%s)*+(?:(?P<comment>%s)|(?P<string>%s))" % (skipped, *long))
