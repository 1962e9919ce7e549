"""TOML with line numbers, which tomllib does not keep."""

import functools
import re
import tomllib
from typing import Any, TypeVar

from stack.downstream.formats.declared import odd_character
from stack.downstream.textfile import TextFile
from stack.manifest.fields import Position

MAX_KEY_PARTS = 100

# tomllib needs memory for the square of a key's parts.
_LONG_KEY = re.compile(rf"""^[ \t\[]*+(?:[\w"' \t-]++\.){{{MAX_KEY_PARTS}}}""", re.MULTILINE)
_KEY = r"""(?:[\w.-]|"[^"\n]*"|'[^'\n]*')(?:[\w. \t-]|"[^"\n]*"|'[^'\n]*')*+"""
_TOKEN = re.compile(
    rf"""^[ \t]*\[\[?[ \t]*(?P<table>{_KEY})\]\]?[ \t]*(?:\#.*)?$ | ^[ \t]*(?P<key>{_KEY})= | \#.*
    | (?P<string>"{{3}}(?s:\\.|.)*?"{{3,5}} | '{{3}}(?s:.)*?'{{3,5}} | "(?:\\.|[^"\n])*+" | '[^'\n]*+')""",
    re.VERBOSE | re.MULTILINE,
)
_KINDS = {dict: "a table", list: "a list", str: "a string"}

Kind = TypeVar("Kind", dict[str, Any], list[Any], str)


class Toml:
    def __init__(self, file: TextFile) -> None:
        self._file = file
        if long_key := _LONG_KEY.search(file.plain):
            place = Position(file.name, file.plain.count("\n", 0, long_key.start()) + 1)
            raise place.error(
                f"a key has more than {MAX_KEY_PARTS} parts", "check that this is the right file"
            )
        try:
            self._document = tomllib.loads(file.plain)
        except RecursionError:
            raise Position(file.name, 1).error("nested too deeply to read", "check the brackets") from None
        except ValueError as error:
            cause, _, where = str(error).partition(" (at ")
            number = len(file.lines)
            if found := re.match(r"line (\d+)", where):
                number = min(int(found[1]), number)
            line = file.lines[number - 1].rstrip("\r\n")[:200]
            hint = odd_character(line) or f"check the quotes, commas and brackets at: {line.strip()}"
            raise Position(file.name, number).error(f"not valid TOML: {cause}", hint) from None

    def get(self, kind: type[Kind], *keys: str) -> Kind:
        """The value under `keys`, or an empty one where there is none."""
        value: object = self._document
        if keys:
            value = self.get(dict, *keys[:-1]).get(keys[-1], kind())
        if not isinstance(value, kind):
            raise self.place(*keys).error(f"{'.'.join(keys)} must be {_KINDS[kind]}", "mend that value")
        return value

    def place(self, *keys: str, string: str | None = None) -> Position:
        """Where a key, or a string under it, is written. In an inline table, the nearest known line."""
        for wanted in dict.fromkeys((string, None)):
            for depth in range(len(keys), 0, -1):
                if line := self._lines.get((".".join(keys[:depth]), wanted)):
                    return Position(self._file.name, line)
        return Position(self._file.name, 1)

    @functools.cached_property
    def _lines(self) -> dict[tuple[str, str | None], int]:
        lines: dict[tuple[str, str | None], int] = {}
        text, table, key = self._file.plain, "", ""
        line, counted_to = 1, 0
        for token in _TOKEN.finditer(text):
            line += text.count("\n", counted_to, token.start())
            counted_to = token.start()
            if token["string"]:
                lines.setdefault((key, _unquoted(token["string"])), line)
            elif name := re.sub(r"""["'\s]""", "", token["table"] or token["key"] or ""):
                if token["table"]:
                    table, key = f"{name}.", name
                else:
                    key = table + name
                lines.setdefault((key, None), line)
        return lines


def _unquoted(string: str) -> str:
    try:
        return str(tomllib.loads(f"value = {string}")["value"])
    except ValueError:
        return string
