"""Which blobs hold a word. They are read in one go and searched end to end; many searches get an index."""

import bisect
import functools
import hashlib
import os
import tempfile
import weakref
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.storage.cache import Cache

_LETTERS = frozenset(
    b"_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + bytes(range(128, 256))
)
_SEPARATORS = bytes(set(range(256)) - _LETTERS)
_SPACED = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
_WORTH_CACHING = 200  # blobs
_READ_AT_ONCE = 20  # blobs
_SEARCHES_BEFORE_INDEX = 60
_HASH_MASK = 0xFFFF


class Spool:
    """A nameless temporary file. A large project's sources would be a third of a check's memory."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, texts: Iterable[bytes]) -> list[int]:
        """Where each text starts, and where the last ends. Each gets a line end, which keeps words apart."""
        bounds = [self._file.tell()]
        for text in texts:
            bounds.append(bounds[-1] + self._file.write(text + b"\n"))
        self._file.flush()
        return bounds

    def read(self, start: int, end: int) -> bytes:
        return os.pread(self._file.fileno(), end - start, start)


class Batch:
    """Blobs that are read, and searched, together."""

    def __init__(self, repo: Repo, cache: Cache, spool: Spool, oids: Sequence[Oid]) -> None:
        self._repo, self._cache, self._spool, self.oids = repo, cache, spool, oids
        self._kind = "holders-" + hashlib.sha256(" ".join(oids).encode()).hexdigest()[:20]
        self._found: dict[tuple[bytes, bool], list[Oid]] = {}
        self._searches = 0
        self.is_read = False

    @functools.cached_property
    def _bounds(self) -> list[int]:
        self.is_read = True
        return self._spool.add(self._repo.read_many(self.oids))

    def read(self, position: int) -> bytes:
        return self._spool.read(self._bounds[position], self._bounds[position + 1] - 1)

    def holders(self, phrase: bytes, only_first: bool) -> list[Oid]:
        if (phrase, only_first) not in self._found:
            positions = self._positions(phrase, only_first)
            self._found[phrase, only_first] = [self.oids[position] for position in positions]
        return self._found[phrase, only_first]

    def _positions(self, phrase: bytes, only_first: bool) -> Iterable[int]:
        if len(self.oids) < _WORTH_CACHING:
            return self._search(phrase, only_first)
        key = f"{phrase.hex()}:{only_first:d}"
        if not self.is_read:
            stored = self._cache.get(self._kind, [key]).get(key)
            if stored is not None:
                return array("I", stored)
        positions = array("I", self._search(phrase, only_first))
        self._cache.put_later(self._kind, key, positions.tobytes())
        return positions

    def _search(self, phrase: bytes, only_first: bool) -> Iterator[int]:
        import stringzilla  # type: ignore[import-not-found]

        bounds, size = self._bounds, len(phrase)
        starts_word, ends_word = phrase[0] in _LETTERS, phrase[-1] in _LETTERS
        for offset, end in self._spans(phrase):
            text = self._spool.read(offset, end)
            find, start = stringzilla.Str(text).find, 0
            while start < len(text) and (at := find(phrase, start, len(text) - 1)) >= 0:
                if (starts_word and text[at - 1] in _LETTERS) or (ends_word and text[at + size] in _LETTERS):
                    start = at + 1
                    continue
                position = bisect.bisect(bounds, offset + at) - 1
                yield position
                if only_first:
                    return
                start = bounds[position + 1] - offset

    def _spans(self, phrase: bytes) -> Iterable[tuple[int, int]]:
        """The runs of whole blobs that may hold the phrase."""
        bounds = self._bounds
        self._searches += 1
        words = phrase.translate(_SPACED).split()
        if not words or self._searches <= _SEARCHES_BEFORE_INDEX or len(self.oids) <= _READ_AT_ONCE:
            return pairwise([*bounds[:-1:_READ_AT_ONCE], bounds[-1]])
        fewest = min((self._index.get(hash(word) & _HASH_MASK, ()) for word in words), key=len)
        return [(bounds[position], bounds[position + 1]) for position in dict.fromkeys(fewest)]

    @functools.cached_property
    def _index(self) -> dict[int, "array[int]"]:
        """The blobs by the hashes of their words. The words themselves would take far more memory."""
        index: dict[int, array[int]] = defaultdict(lambda: array("I"))
        for position in range(len(self.oids)):
            for word in set(self.read(position).translate(_SPACED).split()):
                index[hash(word) & _HASH_MASK].append(position)
        return index


class Texts:
    """Trees share most of their blobs, so each is read and searched once for all of them."""

    def __init__(self, repo: Repo, cache: Cache) -> None:
        self._repo, self._cache, self._spool = repo, cache, Spool()
        self._places: dict[Oid, tuple[Batch, int]] = {}

    def cover(self, oids: Iterable[Oid]) -> list[Batch]:
        """The batches that hold these blobs."""
        wanted = list(dict.fromkeys(oids))
        if fresh := [oid for oid in wanted if oid not in self._places]:
            batch = Batch(self._repo, self._cache, self._spool, fresh)
            self._places |= {oid: (batch, position) for position, oid in enumerate(fresh)}
        return list(dict.fromkeys(self._places[oid][0] for oid in wanted))

    def read(self, oid: Oid) -> bytes:
        batch, position = self._places.get(oid, (None, 0))
        return batch.read(position) if batch and batch.is_read else self._repo.read(oid)
