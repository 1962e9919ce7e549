"""What the blobs of one language hold. Each is parsed only on demand."""

import contextlib
import hashlib
import string
from collections.abc import Collection, Iterable

import msgspec

from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.languages.known import language_of
from stack.languages.parsed.facts import Facts
from stack.languages.parsed.source import Parsed
from stack.languages.source import as_name
from stack.storage.cache import Cache
from stack.storage.words import Words

MAX_BYTES = 2_000_000
_LETTERS = f"{string.ascii_letters}{string.digits}_$".encode() + bytes(range(128, 256))
_SEPARATORS = bytes(set(range(256)) - set(_LETTERS))
_WORDS_ONLY = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))


def words_in(text: bytes) -> list[bytes]:
    return text.translate(_WORDS_ONLY).split()


class Library:
    def __init__(self, repo: Repo, cache: Cache, language: type[Parsed]) -> None:
        self.repo, self.cache, self.language = repo, cache, language
        self.sizes: dict[Oid, int] = {}  # of the blobs that the repository has
        self._types: dict[Oid, set[str]] = {}
        self._tried: dict[Oid, bytes] = {}
        self._facts: dict[tuple[Oid, type], Facts] = {}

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
        found = words.may_hold(name.encode()) if name else set()
        for oid in self._tried.keys() & oids:
            if name.encode() in words_in(self._tried[oid]):
                found.add(oid)
        return found

    def may_declare(self, oid: Oid, name: str) -> bool:
        """Whether the blob may give a type members or bases."""
        if oid not in self._types:
            matches = self.language.TYPE.finditer(self.read(oid))
            self._types[oid] = {as_name(found[found.lastindex or 0]) for found in matches}
        return name in self._types[oid]

    def has_facts(self, path: str, oid: Oid) -> bool:
        return (oid, language_of(path)) in self._facts

    def facts(self, path: str, oid: Oid) -> Facts:
        dialect = language_of(path)
        assert issubclass(dialect, Parsed)
        if (oid, dialect) not in self._facts:
            self._facts[oid, dialect] = self._load(dialect, oid) if self.is_readable(oid) else Facts()
        return self._facts[oid, dialect]

    def _load(self, dialect: type[Parsed], oid: Oid) -> Facts:
        kind = f"parsed-{dialect.__name__}-{dialect.build()}"
        with contextlib.suppress(KeyError, msgspec.DecodeError):
            return msgspec.msgpack.decode(self.cache.get(kind, [oid])[oid], type=Facts)
        facts = dialect(self.read(oid)).facts
        if oid not in self._tried:
            self.cache.put_later(kind, oid, msgspec.msgpack.encode(facts))
        return facts
