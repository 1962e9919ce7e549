"""Searching source as text, to choose what to parse. Comments and strings count, so a hit may be false."""

import re

from stack.languages.lexing import WORD
from stack.languages.python.facts import EagerImport, imported
from stack.languages.python.source import Python

_CLASS_HEADER = re.compile(rb"class +\w+ *(?:\[[^\]]{0,500}\] *)?\(((?:[^:#]|#.*){0,2000}+)")
_DEFINITION = re.compile(rb"\n(?:def|class) ")
_DEFINED_NAME = re.compile(rb"(?:def|class) (\w+)[(:\[]")
_PLACEHOLDER = b"_0_"
_PARTS = re.compile(rb"([\w\x80-\xff]+)")
_LONGEST_LINE = 300


def eager_imports(source: bytes) -> list[EagerImport]:
    """The imports at the margin, which no condition or function holds back."""
    last = max(source.rfind(b"\nfrom "), source.rfind(b"\nimport "), 0)
    if below := _DEFINITION.search(source, last):
        # The rest has none. The quotes end any long string that the cut leaves open.
        source = source[: below.start()] + b"\n\"\"\"\n'''"
    imports = []
    for found in Python(source).imports():
        if found.is_plain:
            imports.append(EagerImport(imported(*found.origin), found.lines.start + 1))
    return imports


def base_words(source: bytes) -> list[bytes]:
    """The words in class headers, and the words that those are aliases of."""
    words = set(WORD.findall(b" ".join(_CLASS_HEADER.findall(source))))
    for word in list(words)[:100]:
        if (at := source.find(b" as " + word)) > 0:
            words.update(WORD.findall(source, max(at - 100, 0), at)[-1:])
        if (at := source.find(b"\n%s = " % word)) >= 0:
            words.update(WORD.findall(source[at + 1 : at + 200].partition(b"\n")[0]))
    return list(words)


def defined_names(source: bytes) -> list[str]:
    """Of functions and classes, at any depth."""
    names = []
    for match in _DEFINED_NAME.finditer(source):
        line_start = source.rfind(b"\n", 0, match.start()) + 1
        if source[line_start : match.start()].strip() in (b"", b"async"):
            names.append(match[1].decode())
    return names


def line_pattern(pattern: str) -> re.Pattern[bytes]:
    """A pattern for `has_line`, in which WORD stands for the word that is looked for."""
    return re.compile(pattern.encode().replace(b"WORD", _PLACEHOLDER))


def has_line(source: bytes, word: str, pattern: re.Pattern[bytes]) -> bool:
    """Whether a line that holds the word matches: far quicker than a new pattern on the whole file."""
    needle = word.encode("utf-8", "surrogateescape")
    if not needle:
        return False
    at = source.find(needle)
    while at >= 0:
        start = source.rfind(b"\n", 0, at) + 1
        end = source.find(b"\n", at)
        if end < 0:
            end = len(source)
        line = source[max(start, at - _LONGEST_LINE) : min(end, at + _LONGEST_LINE)]
        # Only whole words, or a short one would be found inside the pattern's own keywords.
        parts = _PARTS.split(line)
        for index, part in enumerate(parts):
            if part == needle:
                parts[index] = _PLACEHOLDER
        if pattern.search(b"".join(parts)):
            return True
        at = source.find(needle, end)
    return False


IMPORTING = line_pattern(r"^\s*(from|import)\s.*\bWORD\b|^\s*WORD( as \w+)?\s*(,|\)|$)|\.WORD\.")
