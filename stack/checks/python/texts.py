"""Which blobs hold a word. They are read in one go, and searched end to end or by their lists of words."""

import bisect
import functools
import hashlib
import itertools
from array import array
from collections.abc import Iterable, Iterator, Sequence

from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.storage.cache import Cache

_LETTERS = frozenset(
    b"_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + bytes(range(128, 256))
)
_SPACED = bytes(byte if byte in _LETTERS else ord(" ") for byte in range(256))
_WORTH_CACHING = 200  # blobs
_SEARCHES_BEFORE_LISTING = 20


class Batch:
    def __init__(self, repo: Repo, cache: Cache, oids: Sequence[Oid]) -> None:
        self._repo, self._cache, self.oids = repo, cache, oids
        self._kind = "holders-" + hashlib.sha256(" ".join(oids).encode()).hexdigest()[:20]
        self._found: dict[tuple[bytes, bool], list[Oid]] = {}
        self._listed: dict[bytes, list[int]] = {}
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
        self._searches += 1
        word = max(phrase.translate(_SPACED).split(), key=len, default=b"")
        is_listed = word and self._searches > _SEARCHES_BEFORE_LISTING
        text, starts, ends = self._content
        if not is_listed:
            found = _scan(text, starts, ends, phrase, [(0, len(text))])
        elif word == phrase:
            found = iter(self._having(word))
        else:
            found = _scan(text, starts, ends, phrase, ((starts[n], ends[n]) for n in self._having(word)))
        return itertools.islice(found, 1 if only_first else None)

    def _having(self, word: bytes) -> list[int]:
        if word not in self._listed:
            text, starts, ends = self._words
            self._listed[word] = list(_scan(text, starts, ends, b" %s " % word, [(0, len(text))]))
        return self._listed[word]

    @functools.cached_property
    def _words(self) -> tuple[bytearray, list[int], list[int]]:
        """Each blob's words, once each. That is a fifth of its text."""
        text, starts, ends = bytearray(), [], []
        for position in range(len(self.oids)):
            starts.append(len(text))
            text += b" %s " % b" ".join(set(self.read(position).translate(_SPACED).split()))
            ends.append(len(text))
        return text, starts, ends


def _scan(
    text: bytearray, starts: list[int], ends: list[int], phrase: bytes, spans: Iterable[tuple[int, int]]
) -> Iterator[int]:
    """The positions of the blobs that have the phrase, as whole words, within these spans of the text."""
    import stringzilla  # type: ignore[import-not-found]

    find, size = stringzilla.Str(memoryview(text)).find, len(phrase)
    opens, closes = phrase[0] in _LETTERS, phrase[-1] in _LETTERS
    for start, end in spans:
        while start < end and (at := find(phrase, start, end)) >= 0:
            position = bisect.bisect(starts, at) - 1
            is_whole = not (opens and text[at - 1] in _LETTERS) and not (
                closes and text[at + size] in _LETTERS
            )
            if is_whole and at < ends[position]:
                yield position
                start = ends[position]
            else:
                start = at + 1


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
