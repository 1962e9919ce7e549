"""What the blobs of one language hold. Each is parsed only on demand."""

import functools
import hashlib
import string
from collections.abc import Collection, Iterable, Mapping
from itertools import islice

from stack.checks.parsed.stored import decode_facts, encoded_facts, stored_facts
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.languages.known import language_of
from stack.languages.parsed.facts import Defined, Facts
from stack.languages.parsed.source import Parsed, without_other_blocks
from stack.languages.source import as_name, word
from stack.storage.words import Words
from stack.storage.workers import shared_out

MAX_BYTES = 2_000_000
_LONG_TO_PARSE = 200_000  # bytes
_WORTH_NARROWING = 50_000  # bytes
_MOST_NARROWINGS = 3  # of one file, after which parsing it whole is cheaper
_SEARCHES_KEPT = 4096
_AROUND = 200  # bytes, within which a name is declared
_LETTERS = f"{string.ascii_letters}{string.digits}_$".encode() + bytes(range(128, 256))
_SEPARATORS = bytes(set(range(256)) - set(_LETTERS))
_WORDS_ONLY = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))

_Key = tuple[Oid, type[Parsed]]  # a blob, and the dialect that it is read as


def words_in(text: bytes) -> list[bytes]:
    return text.translate(_WORDS_ONLY).split()


class Library:
    def __init__(self, repo: Repo, language: type[Parsed]) -> None:
        self.repo, self.language = repo, language
        self.sizes: dict[Oid, int] = {}  # of the blobs that the repository has
        self._types: dict[Oid, set[str]] = {}
        self.parsed: set[Oid] = set()
        self._asked: dict[Oid, set[str]] = {}  # the names given to `definitions_of`
        self._tried: dict[Oid, bytes] = {}
        self._facts: dict[_Key, Facts] = {}
        self.lines_with = functools.lru_cache(_SEARCHES_KEPT)(self._lines_with)

    def measure(self, oids: Iterable[Oid]) -> None:
        if unknown := [oid for oid in oids if oid not in self.sizes]:
            self.sizes |= self.repo.sizes(unknown)

    def is_readable(self, oid: Oid) -> bool:
        return self.sizes.get(oid, MAX_BYTES + 1) <= MAX_BYTES

    def adopt(self, text: bytes) -> Oid:
        """An id for a text that is only being tried, and is not written to the repository."""
        oid = Oid(f"tried-{hashlib.sha256(text).hexdigest()}")
        self._tried[oid], self.sizes[oid] = text, len(text)
        return oid

    def read(self, oid: Oid) -> bytes:
        if oid in self._tried:
            return self._tried[oid]
        self.measure([oid])
        return self.repo.read(oid) if self.is_readable(oid) else b""

    def holders(self, words: Words, oids: Collection[Oid], name: str) -> set[Oid]:
        if not name:
            return set()
        found = words.may_hold(name.encode())
        for oid in self._tried.keys() & oids:
            if word(name.encode()).search(self._tried[oid]):
                found.add(oid)
        return found

    def may_declare(self, oid: Oid, name: str) -> bool:
        """Whether the blob may give a type members or bases."""
        if oid not in self._types:
            text = self.read(oid)
            # The pattern is slow, and most files only mention the name a few times.
            few = len(text) // (8 * _AROUND)
            places = list(islice(word(name.encode()).finditer(text), few + 1))
            if len(places) <= few:
                near = [text[max(found.start() - _AROUND, 0) : found.end() + _AROUND] for found in places]
                return any(name in self._types_in(part) for part in near)
            self._types[oid] = self._types_in(text)
        return name in self._types[oid]

    def _types_in(self, text: bytes) -> set[str]:
        return {as_name(found[found.lastindex or 0]) for found in self.language.TYPE.finditer(text)}

    def _lines_with(self, oid: Oid, phrase: str) -> list[int]:
        """Leaves out those that start as a comment."""
        text, lines = self.read(oid), []
        line = counted = 0
        for found in word(phrase.encode()).finditer(text):
            start = text.rfind(b"\n", 0, found.start()) + 1
            line += text.count(b"\n", counted, start)
            counted = start
            if not text[start : found.start()].lstrip().startswith((b"//", b"/*", b"* ")):
                lines.append(line)
        return lines

    def facts(self, path: str, oid: Oid) -> Facts:
        key = oid, _dialect(path)
        if key not in self._facts:
            self.load({path: oid})
        return self._facts.get(key) or Facts()

    def definitions_of(self, name: str, path: str, oid: Oid) -> list[Defined]:
        """For a version of a file that may be asked about one name only. Their lines mean nothing."""
        text, asked = self.read(oid), self._asked.setdefault(oid, set())
        if not word(name.encode()).search(text):
            return []
        asked.add(name)
        if oid in self.parsed or len(text) < _WORTH_NARROWING or len(asked) > _MOST_NARROWINGS:
            return self.facts(path, oid).defined.get(name, [])
        narrowed = _dialect(path)(without_other_blocks(text, name.encode()))
        return decode_facts(encoded_facts(self.repo, narrowed)).defined.get(name, [])

    def load(self, files: Mapping[str, Oid]) -> None:
        """Parse these side by side, which is quicker than one by one on use."""
        lacking = []
        for key in dict.fromkeys((oid, _dialect(path)) for path, oid in files.items()):
            if key in self._facts or not self.is_readable(key[0]):
                continue
            if stored := stored_facts(self.repo, *key):
                self._keep(key, stored)
            else:
                lacking.append(key)
        lacking.sort(key=lambda key: -self.sizes[key[0]])
        is_long = sum(self.sizes[oid] for oid, _ in lacking) > _LONG_TO_PARSE
        parsed = shared_out(self.repo, self._parse, lacking, 1 if is_long else len(lacking) + 1)
        for key, encoded in zip(lacking, parsed, strict=True):
            self._keep(key, encoded)

    def _keep(self, key: _Key, encoded: bytes) -> None:
        self._facts[key] = decode_facts(encoded)
        self.parsed.add(key[0])

    def _parse(self, key: _Key) -> bytes:
        oid, dialect = key
        return encoded_facts(self.repo, dialect(self.read(oid)))


@functools.cache
def _dialect(path: str) -> type[Parsed]:
    dialect = language_of(path)
    assert issubclass(dialect, Parsed)
    return dialect
