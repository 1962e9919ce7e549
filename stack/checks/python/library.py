"""The facts about blobs: from memory, else from the cache, else by reading them."""

import contextlib
import functools
import gc
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, TypeVar

import msgspec

from stack.git.file_log import StatusLog, status_log
from stack.git.history import rev_list
from stack.git.objects import Entry, Oid
from stack.git.repo import Repo
from stack.languages.python.binding import read_scopes
from stack.languages.python.facts import EagerImport, Outline, Uses
from stack.languages.python.layout import LINKS, SUFFIXES, Layout
from stack.languages.python.outline import read_outline
from stack.languages.python.syntax import parse
from stack.languages.python.uses import read_uses
from stack.languages.python.words import base_words, defined_names, eager_imports, has_line
from stack.progress import Progress, silent
from stack.storage.cache import Cache, cache_of
from stack.storage.workers import is_helper, shared_out

Fact = TypeVar("Fact")
Item = TypeVar("Item")
Result = TypeVar("Result")

_USES_KEPT = 32  # files
_OUTLINES_KEPT = 400
_LAYOUTS_KEPT = 4
_HISTORIES_KEPT = 2
# How far back upstream's history is searched when no previous stack says where to stop.
_MOST_COMMITS = 3000
_FILES_WORTH_A_HELPER = 6
_LONG_TO_PARSE = 300_000  # bytes


class _Shelf(Generic[Fact]):
    """The facts of one kind. Decoded they take far more memory, so only the last `kept` stay so."""

    def __init__(self, kind: type[Fact], cache: Cache, kept: int) -> None:
        self._kind = kind.__name__
        self._cache = cache
        self.encoded: dict[str, bytes] = {}
        decoder, encoded = msgspec.msgpack.Decoder(kind), self.encoded
        self.get = functools.lru_cache(kept)(lambda oid: decoder.decode(zlib.decompress(encoded[oid])))

    def load_cached(self, oids: Iterable[Oid]) -> list[Oid]:
        """Returns the blobs that the cache lacks."""
        wanted = [oid for oid in dict.fromkeys(oids) if oid not in self.encoded]
        self.encoded.update(self._cache.get(self._kind, wanted))
        return [oid for oid in wanted if oid not in self.encoded]

    def add(self, encoded: Mapping[str, bytes]) -> None:
        self.encoded.update(encoded)
        self._cache.put(self._kind, encoded)


class Library:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.cache = cache = cache_of(repo)
        self.progress: Progress = silent
        self._outlines = _Shelf(Outline, cache, _OUTLINES_KEPT)
        self._uses = _Shelf(Uses, cache, _USES_KEPT)
        self.read = repo.read
        self.history = functools.lru_cache(_HISTORIES_KEPT)(self._read_history)
        self._derived: dict[tuple[str, Oid], Any] = {}
        self._searched: dict[tuple[Oid, str, re.Pattern[bytes]], bool] = {}
        self._layouts: dict[object, Layout] = {}

    def layout(self, files: Mapping[str, Entry], roots: Sequence[str]) -> Layout:
        """Trees with the same paths share one."""
        links = [path for path, entry in files.items() if entry.mode in LINKS]
        key = hash(frozenset(files)), frozenset(links), tuple(roots)
        self._layouts[key] = self._layouts.pop(key) if key in self._layouts else Layout(files, roots)
        if len(self._layouts) > _LAYOUTS_KEPT:
            del self._layouts[next(iter(self._layouts))]
        return self._layouts[key]

    def _read_history(self, since: Oid | None, base: Oid) -> StatusLog:
        """The changes to Python files on the way to `base`."""

        def read_log() -> bytes:
            oldest = since or rev_list(self.repo, "--first-parent", f"--max-count={_MOST_COMMITS}", base)[-1]
            return status_log(self.repo, oldest, base, SUFFIXES)

        return StatusLog(
            self.cache.remembered(("history", since, base), bytes, read_log), self.repo.oid_length
        )

    def outline(self, oid: Oid) -> Outline:
        if oid not in self._outlines.encoded:
            self.load_outlines([oid])
        return self._outlines.get(oid)

    def uses(self, oid: Oid) -> Uses:
        if oid not in self._uses.encoded:
            self.load_uses([oid])
        return self._uses.get(oid)

    def has_line(self, oid: Oid, word: str, pattern: re.Pattern[bytes]) -> bool:
        key = oid, word, pattern
        if key not in self._searched:
            self._searched[key] = has_line(self.read(oid), word, pattern)
        return self._searched[key]

    def base_words(self, oids: Collection[Oid]) -> dict[Oid, list[bytes]]:
        return self._from_text(base_words, list[bytes], oids)

    def defined_names(self, oid: Oid) -> list[str]:
        return self._from_text(defined_names, list[str], [oid])[oid]

    def eager_imports(self, oids: Collection[Oid]) -> dict[Oid, list[EagerImport]]:
        return self._from_text(eager_imports, list[EagerImport], oids)

    def _from_text(
        self, read: Callable[[bytes], Fact], kind: type[Fact], oids: Collection[Oid]
    ) -> dict[Oid, Fact]:
        """Facts that take no parsing."""
        name, known = read.__name__, self._derived
        wanted = [oid for oid in oids if (name, oid) not in known]
        stored = self.cache.get(name, wanted)
        for oid in wanted:
            if oid in stored:
                known[name, oid] = msgspec.msgpack.decode(stored[oid], type=kind)
            else:
                known[name, oid] = read(self.read(oid))
                self.cache.put_later(name, oid, msgspec.msgpack.encode(known[name, oid]))
        return {oid: known[name, oid] for oid in oids}

    def load_outlines(self, oids: Iterable[Oid]) -> None:
        self._read("Reading definitions", self._outlines.load_cached(oids), _encode_outline, self._outlines)

    def load_uses(self, oids: Iterable[Oid]) -> None:
        self._read(
            "Reading references", self._uses.load_cached(oids), _encode_all, self._outlines, self._uses
        )

    def _read(
        self,
        task: str,
        oids: list[Oid],
        encode: Callable[[bytes], tuple[bytes, ...]],
        *shelves: _Shelf[Outline] | _Shelf[Uses],
    ) -> None:
        # A few large files are worth a helper too.
        is_long = len(oids) < 2 * _FILES_WORTH_A_HELPER and sum(map(self.repo.size, oids)) > _LONG_TO_PARSE
        worth_a_helper = 1 if is_long else _FILES_WORTH_A_HELPER
        results = self.for_each(task, lambda oid: encode(self.read(oid)), oids, worth_a_helper)
        for position, shelf in enumerate(shelves):
            shelf.add({oid: result[position] for oid, result in zip(oids, results, strict=True)})

    def for_each(
        self,
        task: str,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        worth_a_helper: int = _FILES_WORTH_A_HELPER,
    ) -> list[Result]:
        """On several cores, and with progress."""

        def show(done: int) -> None:
            self.progress(task, done, len(items))

        return shared_out(self.repo, work, items, worth_a_helper, show)


@contextlib.contextmanager
def open_library(repo: Repo, progress: Progress = silent) -> Iterator[Library]:
    """The repository's one library, since a bump checks dozens of trees that share nearly all their blobs."""
    if Library not in repo.memo:
        repo.memo[Library] = Library(repo)
        repo.closing.callback(repo.memo.pop, Library)
    library: Library = repo.memo[Library]

    def show(task: str, done: int, total: int) -> None:
        if not is_helper():
            progress(task, done, total)

    library.progress = show
    # Parse trees and facts are millions of objects, which the collector would scan again and again.
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield library
    finally:
        library.cache.flush()
        # A checker's hundreds of megabytes are held by cycles. All of it is still in the first generation.
        gc.collect(0)
        if collecting:
            gc.enable()


def _encode_outline(source: bytes) -> tuple[bytes, ...]:
    return _encode(source, with_uses=False)


def _encode_all(source: bytes) -> tuple[bytes, ...]:
    return _encode(source, with_uses=True)


def _encode(source: bytes, with_uses: bool) -> tuple[bytes, ...]:
    module = parse(source)
    if isinstance(module, str):
        return _encode_facts(Outline(unreadable=module), Uses())
    try:
        scopes = read_scopes(module)
        outline = read_outline(scopes, source)
        uses = read_uses(scopes, outline) if with_uses else Uses()
        return _encode_facts(outline, uses)
    except RecursionError:
        return _encode_facts(Outline(unreadable="depth"), Uses())


def _encode_facts(outline: Outline, uses: Uses) -> tuple[bytes, ...]:
    return tuple(zlib.compress(msgspec.msgpack.encode(fact), level=1) for fact in (outline, uses))
