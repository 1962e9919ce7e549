"""A file's vocabulary, taken from its bytes. Comments and strings count, so a hit is only a candidate."""

import itertools
import re

from stack.checks.python.facts import Words

_WORD_BYTES = b"._0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + bytes(range(128, 256))
_BLANK_THE_REST = bytes(byte if byte in _WORD_BYTES else 32 for byte in range(256))
_CLASS_HEADER = re.compile(rb"class +\w+ *(?:\[[^\]]{0,500}\] *)?\(((?:[^:#]|#.*){0,2000}+)")
_WORD = re.compile(rb"[\w\x80-\xff]+")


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
