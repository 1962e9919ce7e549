"""Names and numbers that one scope of a file has twice."""

import functools
import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from stack.languages.parsed.source import Parsed
from stack.languages.source import Source, as_name
from stack.languages.text import Json, Keys, Sections, Toml, Writing

_KEY = re.compile(rb"""\s*(?:"([^"]+)"|'([^']+)'|([\w.$/-]+))\s*[:=](?:\s|$|["'\d[{])""")
_NUMBERED = re.compile(
    rb"""\s*(?:[\w.<>,]+ +)*(\w+)(?:\s*: *\w+)? *= *(-?\d\w*|1 *<< *\d+|"[^"]*"|'[^']*')\s*(?:[,;[]|$)"""
)
_TYPED_CONSTANT = re.compile(rb"""\s*\w+ +(\w+) *= *(-?\d\w*|"[^"]*")\s*$""")
_DEFINED_NUMBER = re.compile(rb"\s*#\s*define\s+(\w+_)[^\W_]+\s+\(?(\d\w*|1\w* *<< *\d+)\)?\s*$")
_NUMBERED_CONSTANT = re.compile(rb"([A-Z]\w*_)[A-Z\d]+ *= *(\d\w*|1 *<< *\d+)\s*$")
_NAMED_ITEM = re.compile(rb"""\s*- +(?:name|id): +["']?([\w./-]+)["']?\s*$""")
_NUMBERING = re.compile(rb"\b(?:enum|message|oneof)\b|(?:Enum|Flag)\b")
_ENTRY = re.compile(
    rb"""\s*(?:- +["']?([^\s"':{[]+)["']?|(?:"([^"]+)"|'([^']+)'|([A-Za-z_][\w.:]+)),?)\s*$"""
)
_REQUIREMENT = re.compile(rb"([A-Za-z][\w.-]+)(?:\[[\w,-]*\])? *(?:[<>=~!]=?[\w.*,<>=! ]*)?")
_MAY_BE_NUMBERED = re.compile(rb"""= *(?:-?\d|["'])|define""")
_MAY_REPEAT = ("_", "init")


class Repeat(NamedTuple):
    what: str  # such as: the key "port"
    symbol: str
    line: int  # from 0
    first_line: int


class _Claim(NamedTuple):
    scope: Hashable
    kind: str
    symbol: bytes
    line: int


@functools.lru_cache(maxsize=8)
def repeats(source: Source) -> list[Repeat]:
    """Python's definitions are left to its own checker."""
    first: dict[tuple[Hashable, str, bytes], int] = {}
    found = []
    for scope, kind, symbol, line in (*_definitions(source), *_by_line(source)):
        first_line = first.setdefault((scope, kind, symbol), line)
        if first_line != line:
            found.append(Repeat(f'the {kind} "{as_name(symbol)}"', as_name(symbol), line, first_line))
    return found


def _definitions(source: Source) -> Iterator[_Claim]:
    if not isinstance(source, Parsed):
        return
    for name, definitions in source.facts.defined.items():
        for defined in definitions if definitions[1:] and name not in _MAY_REPEAT else ():
            if defined.function is not None or defined.is_alias or defined.owner == "?":
                continue
            overload = defined.parameters if source.has_implicit_receiver and defined.takes else None
            conditions = tuple(part for part in source.place(defined.line).scope if part.startswith("#"))
            # A declaration stands beside its definition.
            is_declaration = bool(defined.takes) and source.code(defined.last_line).rstrip().endswith(b";")
            scope = (source.parent(defined.line), defined.owner, conditions, overload, is_declaration)
            yield _Claim(scope, "name", name.encode(), defined.line)


def _by_line(source: Source) -> Iterator[_Claim]:
    if isinstance(source, Writing):
        yield from _requirements(source)
        return
    has_keys = isinstance(source, Keys | Sections)
    section = 0
    for line, text in enumerate(source.lines):
        if isinstance(source, Sections) and text.startswith(b"["):
            section = line
        if len(text) > 300 or (not has_keys and not _may_claim(text)) or source.is_in_long_text(line):
            continue
        if text.startswith(b"---"):
            section = line  # another YAML document
        code = source.code(line)
        if has_keys and (item := _NAMED_ITEM.match(code)):
            yield _Claim((section, source.parent(line)), "entry", item[1], line)
        elif has_keys and (key := _KEY.match(code)):
            yield _Claim((section, source.parent(line)), "key", key[key.lastindex or 0], line)
        elif claim := _number(source, line, code) or _entry(source, line, code):
            yield claim


def _requirements(source: Source) -> Iterator[_Claim]:
    """Of a text file that is a list for pip. One with a marker may stand beside another of its name."""
    listed = [(line, text.partition(b"#")[0].strip()) for line, text in enumerate(source.lines)]
    if any(b"==" in text or b">=" in text for _, text in listed):
        for line, text in listed:
            if requirement := _REQUIREMENT.fullmatch(text):
                yield _Claim(None, "entry", requirement[1].lower(), line)


def _may_claim(text: bytes) -> bool:
    return b"(" not in text.partition(b"#")[0] and bool(_MAY_BE_NUMBERED.search(text) or _ENTRY.match(text))


def _number(source: Source, line: int, code: bytes) -> _Claim | None:
    if defined := _DEFINED_NUMBER.match(code) or _NUMBERED_CONSTANT.match(code):
        return _Claim(defined[1], "value", defined[2], line)
    numbered = _NUMBERED.match(code)
    parent = source.parent(line) if numbered else None
    if numbered is None or parent is None:
        return None
    header = source.code(parent)
    if header.startswith(b"const (") and (typed := _TYPED_CONSTANT.match(code)):
        return _Claim(typed[1], "value", typed[2], line)
    if not _NUMBERING.search(header):
        return None
    # The fields of a oneof are numbered with those of its message.
    return _Claim(source.parent(parent) if b"oneof" in header else parent, "value", numbered[2], line)


def _entry(source: Source, line: int, code: bytes) -> _Claim | None:
    entry = _ENTRY.match(code)
    parent = source.parent(line) if entry else None
    if entry is None or parent is None:
        return None
    text = entry[entry.lastindex or 0]
    if not (entry[1] or source.code(parent).rstrip().endswith((b"[", b"{"))):
        return None
    # Outside data, a line with no comma is a part of an expression. An option or a keyword may well repeat.
    if not (isinstance(source, Toml | Json) or entry[1] or code.rstrip().endswith(b",")):
        return None
    if (
        text.startswith(b"-")
        or text in source.reserved
        or text.lower() in (b"true", b"false", b"none", b"null")
    ):
        return None
    requirement = _REQUIREMENT.fullmatch(text)
    if requirement and isinstance(source, Toml):
        text = requirement[1]
    elif not requirement and len(text.split()) > 2:
        return None  # a line of prose or of output names nothing
    return _Claim(parent, "entry", text, line)
