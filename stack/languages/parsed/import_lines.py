"""Includes, imports and `use` lists as statements that keep their text."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from stack.languages.parsed.source import Parsed
from stack.languages.source import NAME, as_name, indent, line_end
from stack.text import split_lines

_LIST = re.compile(rb"([^{]*)\{(.*)\}([^}]*)", re.DOTALL)
_ONE_NAME = re.compile(rb"(.*::)(%s(?: as \w+)?)(;\s*)" % NAME, re.DOTALL)
_ITEM = re.compile(rb"(?:[^,{}]|\{[^{}]*\})+")
_NARROWEST, _LINE_LENGTH = 80, 100


@dataclass(frozen=True)
class Statement:
    """`head` and `tail` stand around its names. One with no list of names, or a comment, is all head."""

    text: bytes
    head: bytes
    names: tuple[bytes, ...] = ()
    tail: bytes = b""

    @property
    def key(self) -> bytes:
        return b" ".join((self.head + self.tail).split())


def parse_statements(language: type[Parsed], text: bytes) -> list[Statement] | None:
    """None unless the text has nothing but whole imports, and blank and comment lines."""
    found, at = [], 0
    pattern = re.compile(rb"[ \t]*(?://[^\n]*|\r?)\n|" + language.IMPORT_STATEMENT)
    while match := pattern.match(text, at):
        at, whole = match.end(), match[0]
        parts = (
            None if b"//" in whole or b"/*" in whole else _LIST.fullmatch(whole) or _ONE_NAME.fullmatch(whole)
        )
        names = (
            tuple(b" ".join(name.split()) for name in _ITEM.findall(parts[2]) if name.strip())
            if parts
            else ()
        )
        if parts and b"".join(_ITEM.sub(b"", parts[2]).split(b",")):
            return None  # nested more deeply than is followed here
        found.append(
            Statement(whole, parts[1], names, parts[3]) if parts and names else Statement(whole, whole)
        )
    return found if at == len(text) else None


def bound_by(language: type[Parsed], statement: Statement, name: bytes = b"") -> set[bytes]:
    """What one of its names binds, or what the statement does apart from its list."""
    if name == b"self" and statement.head.endswith(b"::"):
        return set(re.findall(rb"\w+", statement.head)[-1:])
    if name:
        return {re.findall(rb"[\w$]+|\*", part)[-1] for part in name.split(b",") if part.strip(b" }")}
    defined = language(language.AROUND_IMPORTS % statement.text).facts.defined
    listed = {each for name in statement.names for each in bound_by(language, statement, name)}
    return {each.encode() for each in defined} - listed


def with_names(versions: Sequence[Statement], names: Sequence[bytes]) -> bytes:
    """In the style of its versions."""
    for version in versions:
        if set(version.names) == set(names):
            return version.text
    first = versions[0]
    if (
        len(names) == 1
        and _ONE_NAME.fullmatch(alone := first.head + names[0] + first.tail)
        and names[0] != b"self"
    ):
        return alone
    space = b" " if any(b"{ " in version.text for version in versions) else b""
    one_line = first.head + b"{%s%s%s}" % (space, b", ".join(names), space) + first.tail
    tall = next((lines for version in versions if len(lines := split_lines(version.text)) > 2), None)
    if not tall and (space or len(one_line) <= _LINE_LENGTH):
        return one_line
    margin, end = indent(tall[1]) if tall else indent(first.text) + b"    ", line_end(first.text)
    rows = [name + b"," for name in names]
    if not tall or any(line.count(b",") > 1 for line in tall):
        width = max(_NARROWEST, *map(len, tall)) if tall else _LINE_LENGTH
        filled = textwrap.wrap(as_name(b" ".join(rows)), width - len(margin), break_long_words=False)
        rows = [row.encode() for row in filled]
    body = b"".join(margin + row + end for row in rows)
    return first.head + b"{" + end + body + indent(first.text) + b"}" + first.tail
