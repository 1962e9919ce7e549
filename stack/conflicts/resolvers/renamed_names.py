"""Telling a rename throughout the project from an edit that only looks like one."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from stack.conflicts.source import defines
from stack.git.objects import Oid
from stack.git.occurrences import occurrences
from stack.git.repo import Repo

_FEWEST_REPLACED = 2  # a definition and one use
_BEYOND_DOUBT = 5
_REPLACED_FOR_EACH_LEFT = 5  # a few are left where upstream keeps an alias
_FILES_COUNTED = 300


class Rename(NamedTuple):
    """Identifiers, or ways to reach one attribute, such as `settings().port` and `config().net.port`."""

    old: bytes
    new: bytes


class Renames:
    """Each question costs a search of the new release, so only candidates are counted, and only once."""

    def __init__(self, repo: Repo, old_base: Oid, new_base: Oid) -> None:
        self._repo = repo
        self._old_base = old_base
        self._new_base = new_base
        self._known: dict[tuple[Rename, tuple[str, ...]], bool] = {}

    def confirmed(self, candidates: Collection[Rename], suffixes: tuple[str, ...]) -> bool:
        """Whether upstream made all of these renames throughout the files with these suffixes."""
        if any(self._known.get((rename, suffixes)) is False for rename in candidates):
            return False
        unknown = [rename for rename in candidates if (rename, suffixes) not in self._known]
        names = {name for rename in unknown for name in rename}
        now = occurrences(self._repo, self._new_base, names, suffixes=suffixes)
        for rename in unknown:
            self._known[rename, suffixes] = self._was_renamed(rename, now[rename.old], now[rename.new])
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
        sources = (self._repo.file(self._old_base, path) or b"" for path in then[rename.old])
        return not then[rename.new] and any(defines(source, rename.old) for source in sources)
