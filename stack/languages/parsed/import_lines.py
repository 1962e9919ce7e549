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
_NARROWEST = 80
_LINE_LENGTH = 100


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
    pattern = re.compile(rb"[ \t]*(?://[^\n]*|\r?)\n|" + language.IMPORT_STATEMENT)
    statements = []
    at = 0
    while match := pattern.match(text, at):
        statement = _parse_statement(match[0])
        if statement is None:
            return None
        statements.append(statement)
        at = match.end()
    return statements if at == len(text) else None


def _parse_statement(text: bytes) -> Statement | None:
    """None where its lists are nested more deeply than is followed here."""
    if b"//" in text or b"/*" in text:
        return Statement(text, head=text)
    parts = _LIST.fullmatch(text) or _ONE_NAME.fullmatch(text)
    if not parts:
        return Statement(text, head=text)
    head, listed, tail = parts.groups()
    if _ITEM.sub(b"", listed).replace(b",", b""):
        return None
    names = tuple(b" ".join(name.split()) for name in _ITEM.findall(listed) if name.strip())
    if not names:
        return Statement(text, head=text)
    return Statement(text, head, names, tail)


def bound_by(language: type[Parsed], statement: Statement, name: bytes = b"") -> set[bytes]:
    """What one of its names binds, or what the statement does apart from its list."""
    if name == b"self" and statement.head.endswith(b"::"):
        return set(re.findall(rb"\w+", statement.head)[-1:])
    if name:
        return {re.findall(rb"[\w$]+|\*", part)[-1] for part in name.split(b",") if part.strip(b" }")}
    defined = language(language.AROUND_IMPORTS % statement.text).facts.defined
    bound = set(map(str.encode, defined))
    for listed in statement.names:
        bound -= bound_by(language, statement, listed)
    return bound


def with_names(versions: Sequence[Statement], names: Sequence[bytes]) -> bytes:
    """The statement with these names, in the style of its versions."""
    for version in versions:
        if set(version.names) == set(names):
            return version.text
    first = versions[0]
    if len(names) == 1 and names[0] != b"self":
        without_braces = first.head + names[0] + first.tail
        if _ONE_NAME.fullmatch(without_braces):
            return without_braces
    for version in versions:
        lines = split_lines(version.text)
        if len(lines) > 2:
            return _on_several_lines(first, _rows_like(lines, names))
    if any(b"{ " in version.text for version in versions):
        return first.head + b"{ " + b", ".join(names) + b" }" + first.tail
    one_line = first.head + b"{" + b", ".join(names) + b"}" + first.tail
    if len(one_line) <= _LINE_LENGTH:
        return one_line
    return _on_several_lines(first, _filled_rows(names, indent(first.text) + b"    ", _LINE_LENGTH))


def _rows_like(model: Sequence[bytes], names: Sequence[bytes]) -> list[bytes]:
    """One name on each row, or as many as fit if the `model` statement's lines have several."""
    margin = indent(model[1])
    if any(line.count(b",") > 1 for line in model):
        return _filled_rows(names, margin, max(_NARROWEST, *map(len, model)))
    return [margin + name + b"," for name in names]


def _filled_rows(names: Sequence[bytes], margin: bytes, width: int) -> list[bytes]:
    text = as_name(b" ".join(name + b"," for name in names))
    return [margin + row.encode() for row in textwrap.wrap(text, width - len(margin), break_long_words=False)]


def _on_several_lines(statement: Statement, rows: Sequence[bytes]) -> bytes:
    lines = [statement.head + b"{", *rows, indent(statement.text) + b"}" + statement.tail]
    return line_end(statement.text).join(lines)
