"""Which blobs hold a word. They are read in one go and searched end to end, until an index pays."""

import bisect
import functools
import hashlib
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.storage.cache import Cache

_LETTERS = frozenset(
    b"_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + bytes(range(128, 256))
)
_SPACED = bytes(byte if byte in _LETTERS else ord(" ") for byte in range(256))
_WORTH_CACHING = 200  # blobs
_SEARCHES_BEFORE_INDEX = 60
_HASH_MASK = 0xFFFF


class Batch:
    def __init__(self, repo: Repo, cache: Cache, oids: Sequence[Oid]) -> None:
        self._repo, self._cache, self.oids = repo, cache, oids
        self._kind = "holders-" + hashlib.sha256(" ".join(oids).encode()).hexdigest()[:20]
        self._found: dict[tuple[bytes, bool], list[Oid]] = {}
        self._searches = 0
        self.is_read = False

    @functools.cached_property
    def _content(self) -> tuple[bytearray, list[int], list[int]]:
        self.is_read = True
        return self._repo.read_many(self.oids)

    def read(self, position: int) -> bytes:
        text, starts, ends = self._content
        return bytes(memoryview(text)[starts[position] : ends[position]])

    def holders(self, phrase: bytes, only_first: bool) -> list[Oid]:
        if (phrase, only_first) not in self._found:
            key, is_large = f"{phrase.hex()}:{only_first:d}", len(self.oids) >= _WORTH_CACHING
            stored = self._cache.get(self._kind, [key]).get(key) if is_large and not self.is_read else None
            positions = array("I", self._search(phrase, only_first) if stored is None else stored)
            if stored is None and is_large:
                self._cache.put_later(self._kind, key, positions.tobytes())
            self._found[phrase, only_first] = [self.oids[position] for position in positions]
        return self._found[phrase, only_first]

    def _search(self, phrase: bytes, only_first: bool) -> Iterator[int]:
        import stringzilla  # type: ignore[import-not-found]

        text, starts, ends = self._content
        find, size = stringzilla.Str(memoryview(text)).find, len(phrase)
        opens, closes = phrase[0] in _LETTERS, phrase[-1] in _LETTERS
        for start, end in self._spans(phrase):
            while start < end and (at := find(phrase, start, end)) >= 0:
                position = bisect.bisect(starts, at) - 1
                is_whole = not (opens and text[at - 1] in _LETTERS) and not (
                    closes and text[at + size] in _LETTERS
                )
                if is_whole and at < ends[position]:
                    yield position
                    if only_first:
                        return
                    start = ends[position]
                else:
                    start = at + 1

    def _spans(self, phrase: bytes) -> list[tuple[int, int]]:
        """The parts of the text that may hold the phrase."""
        text, starts, ends = self._content
        self._searches += 1
        words = phrase.translate(_SPACED).split()
        if not words or self._searches <= _SEARCHES_BEFORE_INDEX:
            return [(0, len(text))]
        fewest = min((self._index.get(hash(word) & _HASH_MASK, ()) for word in words), key=len)
        return [(starts[position], ends[position]) for position in dict.fromkeys(fewest)]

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
        self._repo, self._cache = repo, cache
        self._places: dict[Oid, tuple[Batch, int]] = {}

    def cover(self, oids: Iterable[Oid]) -> list[Batch]:
        """The batches that hold these blobs."""
        wanted = list(dict.fromkeys(oids))
        if fresh := [oid for oid in wanted if oid not in self._places]:
            batch = Batch(self._repo, self._cache, fresh)
            self._places |= {oid: (batch, position) for position, oid in enumerate(fresh)}
        return list(dict.fromkeys(self._places[oid][0] for oid in wanted))

    def read(self, oid: Oid) -> bytes:
        batch, position = self._places.get(oid, (None, 0))
        return batch.read(position) if batch and batch.is_read else self._repo.read(oid)
