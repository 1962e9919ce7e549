"""Searching source as text, to choose what to parse. Comments and strings count, so a hit is a candidate."""

import bisect
import itertools
import re
from collections.abc import Mapping

from stack.languages.python.facts import Words

_WORD_BYTES = b"._0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + bytes(range(128, 256))
_BLANK_THE_REST = bytes(byte if byte in _WORD_BYTES else 32 for byte in range(256))
_CLASS_HEADER = re.compile(rb"class +\w+ *(?:\[[^\]]{0,500}\] *)?\(((?:[^:#]|#.*){0,2000}+)")
_WORD = re.compile(rb"[\w\x80-\xff]+")
_PLACEHOLDER = b"_0_"
_PARTS = re.compile(rb"([\w\x80-\xff]+)")
_LONGEST_LINE = 300


def read_words(source: bytes) -> Words:
    dotted = b" ".join(set(source.translate(_BLANK_THE_REST).split()))
    attributes = set(
        b".".join([word.partition(b".")[2] for word in dotted.split() if b"." in word]).split(b".")
    )
    names = sorted(set(dotted.replace(b".", b" ").split()), key=len)
    return Words(
        names={length: b" ".join(words) for length, words in itertools.groupby(names, len)},
        attributes=b" %s " % b" ".join(attributes),
        bases=_base_words(source),
        has_star=b"import *" in source,
    )


def _base_words(source: bytes) -> list[bytes]:
    """The words in class headers, and the words that those are aliases of."""
    words = set(_WORD.findall(b" ".join(_CLASS_HEADER.findall(source))))
    for word in list(words)[:100]:
        if (at := source.find(b" as " + word)) > 0:
            words.update(_WORD.findall(source, max(at - 100, 0), at)[-1:])
        if (at := source.find(b"\n%s = " % word)) >= 0:
            words.update(_WORD.findall(source[at + 1 : at + 200].partition(b"\n")[0]))
    return list(words)


def mentions(words: Words, word: str) -> bool:
    needle = word.encode("utf-8", "surrogateescape")
    return needle in words.names.get(len(needle), b"")


class WordIndex:
    """`mentions` for all files at once: the words of one length lie end to end, and one scan finds a word."""

    def __init__(self, words: Mapping[str, Words]) -> None:
        self._paths = list(words)
        self._names = [each.names for each in words.values()]
        self._by_length: dict[int, tuple[bytes, list[int]]] = {}

    def mentioning(self, word: str) -> list[str]:
        needle = word.encode("utf-8", "surrogateescape")
        size = len(needle)
        if size not in self._by_length:
            parts = [names.get(size, b"") for names in self._names]
            ends = list(itertools.accumulate([len(part) + 1 for part in parts]))
            self._by_length[size] = b" ".join(parts), ends
        text, ends = self._by_length[size]
        found = []
        at = text.find(needle) if needle else -1
        while at >= 0:
            position = bisect.bisect(ends, at)
            found.append(self._paths[position])
            at = text.find(needle, ends[position])
        return found


def line_pattern(pattern: str) -> re.Pattern[bytes]:
    """A pattern for `has_line`, in which WORD stands for the word that is looked for."""
    return re.compile(pattern.encode().replace(b"WORD", _PLACEHOLDER))


def has_line(source: bytes, word: str, pattern: re.Pattern[bytes]) -> bool:
    """Whether a line that holds the word matches: far quicker than a new pattern on the whole file."""
    needle = word.encode("utf-8", "surrogateescape")
    at = source.find(needle) if needle else -1
    while at >= 0:
        start, end = source.rfind(b"\n", 0, at) + 1, source.find(b"\n", at) % (len(source) + 1)
        line = source[max(start, at - _LONGEST_LINE) : min(end, at + _LONGEST_LINE)]
        # Only whole words, or a short one would be found inside the pattern's own keywords.
        if pattern.search(
            b"".join([_PLACEHOLDER if part == needle else part for part in _PARTS.split(line)])
        ):
            return True
        at = source.find(needle, end)
    return False


IMPORTING = line_pattern(r"^\s*(from|import)\s.*\bWORD\b|^\s*WORD( as \w+)?\s*(,|\)|$)|\.WORD\.")
