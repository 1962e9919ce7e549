"""The trees that one language is checked against: the base, and what came before it."""

import functools
from collections.abc import Iterator

from stack.checks.parsed.library import Library
from stack.checks.parsed.tree import Tree
from stack.git.history import rev_list
from stack.git.objects import Oid

# Upstream as it was so many commits ago stands in for a previous stack.
_LOOKS_BACK = (1, 30, 300, 3000)
_KEPT = 8


class Trees:
    def __init__(self, library: Library, base: Oid, previous: tuple[Oid, Oid] | None) -> None:
        self.library, self.repo, self.previous_range = library, library.repo, previous
        self.at = functools.lru_cache(_KEPT)(lambda commit: Tree(library, commit, self.repo.files(commit)))
        self.base = self.at(base)

    @property
    def previous(self) -> Tree | None:
        return self.at(self.previous_range[1]) if self.previous_range else None

    def earlier(self) -> Iterator[Tree]:
        return map(self.at, self._earlier)

    @functools.cached_property
    def _earlier(self) -> list[Oid]:
        if self.previous_range:
            return [self.previous_range[1], self.base.commit, self.previous_range[0]]
        line = rev_list(self.repo, "--first-parent", f"--max-count={_LOOKS_BACK[-1]}", self.base.commit)
        return list(dict.fromkeys(line[min(back, len(line)) - 1] for back in _LOOKS_BACK))
