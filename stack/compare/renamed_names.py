"""Telling a rename throughout the project from an edit that only looks like one."""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import islice
from typing import NamedTuple

from stack.git.objects import Oid
from stack.git.occurrences import occurrences
from stack.git.repo import Repo
from stack.languages.known import read_source
from stack.languages.source import as_name

_FEWEST_REPLACED = 2  # a definition and one use
_BEYOND_DOUBT = 5
_REPLACED_FOR_EACH_LEFT = 5  # a few are left where upstream keeps an alias
_FILES_COUNTED = 300
_MOST_UPCOMING = 100


class Rename(NamedTuple):
    """Identifiers, or ways to reach one attribute, such as `settings().port` and `config().net.port`."""

    old: bytes
    new: bytes


class Renames:
    """Counting a name takes a search of the new release, so only candidates are counted, and only once."""

    def __init__(self, repo: Repo, old_base: Oid, new_base: Oid) -> None:
        self._repo = repo
        self._old_base = old_base
        self._new_base = new_base
        self._counts: dict[tuple[bytes, tuple[str, ...]], Counter[str]] = {}
        self._known: dict[tuple[Rename, tuple[str, ...]], bool] = {}

    def confirmed(
        self, candidates: Collection[Rename], suffixes: tuple[str, ...], upcoming: Iterable[Rename]
    ) -> bool:
        """Whether upstream made all of these renames throughout the files with these suffixes.

        If that takes a search, the names of `upcoming` questions are counted in the same one.
        """
        names = {name for rename in candidates for name in rename if (name, suffixes) not in self._counts}
        if names:
            names |= {name for rename in islice(upcoming, _MOST_UPCOMING) for name in rename}
            for name, count in occurrences(self._repo, self._new_base, names, suffixes=suffixes).items():
                self._counts[name, suffixes] = count
        for rename in candidates:
            if (rename, suffixes) not in self._known:
                counts = (self._counts[name, suffixes] for name in rename)
                self._known[rename, suffixes] = self._was_renamed(rename, *counts)
        return all(self._known[rename, suffixes] for rename in candidates)

    def _was_renamed(self, rename: Rename, old_now: Counter[str], new_now: Counter[str]) -> bool:
        needed = max(_FEWEST_REPLACED, _REPLACED_FOR_EACH_LEFT * old_now.total())
        if new_now.total() < needed:
            return False
        paths = [path for path, _ in new_now.most_common(_FILES_COUNTED)]
        then = occurrences(self._repo, self._old_base, rename, paths=paths)
        replaced = ((then[rename.old] - old_now) & (new_now - then[rename.new])).total()
        if replaced < needed or replaced >= _BEYOND_DOUBT:
            return replaced >= needed
        # A few uses prove little: the name must have been the project's own, and the new one must be new.
        sources = (
            read_source(path, self._repo.file(self._old_base, path) or b"") for path in then[rename.old]
        )
        defined = (definition.name for source in sources for definition in source.definitions())
        return not then[rename.new] and as_name(rename.old) in defined
