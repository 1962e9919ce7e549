"""Which blobs have a word.

A release is read once, and every later search of any tree near it is a look-up.
"""

import hashlib
import zlib
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import msgspec

from stack.git.objects import Oid, is_binary
from stack.git.repo import Repo
from stack.storage.cache import cache_of
from stack.storage.workers import is_helper, shared_out

_LETTERS = b"_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + bytes(range(128, 256))
# A word keeps one of these before it, so that an attribute or a string is found without reading a file.
_MARKS = (b".", b'"', b"'")
_ANY_MARK = b"".join(_MARKS)
_SEPARATORS = bytes(set(range(256)).difference(_LETTERS, *_MARKS))
_SPACED = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
# Phrases that are indexed whole, since their words are in every file.
_PHRASES = (b"import *",)
_LARGEST_BLOB = 2_000_000
_WORTH_STORING = 300_000  # bytes
_BYTES_PER_SEGMENT = 10_000_000  # of text; this bounds the memory that building one takes
_BLOBS_PER_PAGE = 2
_FEWEST_PAGES = 64

# A page has, for each token, the positions of its blobs in the segment.
_decode_page = msgspec.msgpack.Decoder(dict[bytes, bytes]).decode


def tokens(text: bytes) -> list[bytes]:
    spaced = text.translate(_SPACED)
    for mark in _MARKS:
        spaced = spaced.replace(mark, b" " + mark)
    return spaced.split()


class _Segment:
    """The index of some blobs, in pages that are loaded on use. Decoded, they take ten times the memory."""

    def __init__(self, repo: Repo, oids: Sequence[Oid], is_stored: bool) -> None:
        self._repo, self.oids, self._is_stored = repo, oids, is_stored
        self._kind = "words-" + hashlib.sha256(" ".join(oids).encode()).hexdigest()[:20]
        self._size = len(oids) // _BLOBS_PER_PAGE + _FEWEST_PAGES
        self._pages: dict[str, bytes] = {}

    def holders(self, words: Iterable[Sequence[bytes]]) -> list[Oid]:
        """The blobs that have each of the words, in any of its forms."""
        found: set[int] | None = None
        for forms in words:
            positions = self._positions(forms)
            found = set(positions) if found is None else found.intersection(positions)
            if not found:
                break
        return [self.oids[position] for position in found or ()]

    def _positions(self, forms: Sequence[bytes]) -> Sequence[int]:
        number = str(self._page_of(forms[0]))
        if number not in self._pages:
            self._pages |= cache_of(self._repo).get(self._kind, [number]) or self.build()
        page = _decode_page(self._pages[number])
        return array("H", b"".join([page.get(form, b"") for form in forms]))

    def _page_of(self, token: bytes) -> int:
        return zlib.crc32(token.lstrip(_ANY_MARK)) % self._size

    def is_lacking(self) -> bool:
        """Whether it belongs in the cache, and is not there yet."""
        if self._pages or not self._is_stored:
            return False
        self._pages |= cache_of(self._repo).get(self._kind, ["0"])
        return not self._pages

    def build(self) -> dict[str, bytes]:
        positions: dict[bytes, bytearray] = defaultdict(bytearray)
        for position, text in enumerate(self._repo.read_many(self.oids)):
            if is_binary(text):
                continue
            packed = array("H", [position]).tobytes()
            for token in {*tokens(text), *filter(text.__contains__, _PHRASES)}:
                positions[token].extend(packed)
        pages: list[dict[bytes, bytearray]] = [{} for _ in range(self._size)]
        for token, found in positions.items():
            pages[self._page_of(token)][token] = found
        encoded = {str(number): msgspec.msgpack.encode(page) for number, page in enumerate(pages)}
        if self._is_stored:
            cache_of(self._repo).put(self._kind, encoded)
        return encoded

    def store(self) -> None:
        """Another process may have done so meanwhile."""
        if self.is_lacking():
            self.build()


class WordIndex:
    """A helper may be indexing the same blobs. Both then use the same segments, and share the work."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._segments: dict[Oid, _Segment | None] = {}  # None for a blob that is missing or too large
        self._stored: dict[Oid, list[Oid]] = {}  # the blobs of each stored segment, by its first

    def over(self, oids: Collection[Oid]) -> "Words":
        if fresh := [oid for oid in oids if oid not in self._segments]:
            self._add(fresh)
        segments = list(filter(None, dict.fromkeys(map(self._segments.get, oids))))
        unbuilt = [segment for segment in segments if segment.is_lacking()]
        if is_helper():
            unbuilt.reverse()
        shared_out(self._repo, _Segment.store, unbuilt, worth_a_helper=1)
        return Words(oids, segments)

    def _read_stored(self) -> None:
        for oids in cache_of(self._repo).recall("segments", list[list[Oid]]) or ():
            if oids[0] not in self._stored:
                self._stored[oids[0]] = oids
                self._segments.update(dict.fromkeys(oids, _Segment(self._repo, oids, is_stored=True)))

    def _add(self, fresh: Sequence[Oid]) -> None:
        self._read_stored()
        unknown = [oid for oid in dict.fromkeys(fresh) if oid not in self._segments]
        sizes = self._repo.sizes(unknown) if unknown else {}
        self._segments.update(dict.fromkeys(unknown))
        known = len(self._stored)
        for oids in _in_groups(sizes):
            is_stored = sum(sizes[oid] for oid in oids) >= _WORTH_STORING
            self._segments.update(dict.fromkeys(oids, _Segment(self._repo, oids, is_stored)))
            if is_stored:
                self._stored[oids[0]] = oids
        if len(self._stored) > known:
            cache_of(self._repo).keep("segments", list(self._stored.values()))


def _in_groups(sizes: Mapping[Oid, int]) -> list[list[Oid]]:
    groups: list[list[Oid]] = []
    room = 0
    for oid, size in sizes.items():
        if size > _LARGEST_BLOB:
            continue
        # A position has 16 bits.
        if not groups or size > room or len(groups[-1]) == 0xFFFF:
            groups.append([])
            room = _BYTES_PER_SEGMENT
        groups[-1].append(oid)
        room -= size
    return groups


class Words:
    """The index, for one set of blobs."""

    def __init__(self, oids: Collection[Oid], segments: Iterable[_Segment]) -> None:
        self._oids, self._segments = oids, list(segments)

    def may_hold(self, phrase: bytes) -> set[Oid]:
        """The blobs that have all the words of the phrase, even in a comment."""
        words = [[phrase]] if phrase in _PHRASES else _forms_of_words(phrase)
        if not words:
            return set(self._oids)
        found: set[Oid] = set()
        for segment in self._segments:
            found.update(filter(self._oids.__contains__, segment.holders(words)))
        return found

    def is_exact(self, phrase: bytes) -> bool:
        """Whether each blob that may hold the phrase does."""
        return phrase in _PHRASES or (tokens(phrase) == [phrase] and phrase not in _MARKS)


def _forms_of_words(phrase: bytes) -> list[list[bytes]]:
    """The longest first, since it is likely the rarest."""
    words = []
    for token in sorted(set(tokens(phrase)).difference(_MARKS), key=len, reverse=True):
        marks = () if token.startswith(_MARKS) else _MARKS
        words.append([token, *(mark + token for mark in marks)])
    return words


def words_of(repo: Repo, oids: Collection[Oid]) -> Words:
    """`oids` must be quick to test for membership. Blobs of over 2 MB are not searched."""
    if WordIndex not in repo.memo:
        repo.memo[WordIndex] = WordIndex(repo)
    index: WordIndex = repo.memo[WordIndex]
    return index.over(oids)
