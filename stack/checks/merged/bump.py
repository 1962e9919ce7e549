"""The four trees of a bump."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from stack.checks.findings import Finding
from stack.compare.lines import text_of
from stack.compare.upstream import Upstream, between
from stack.git.diffs import Change, many_changes
from stack.git.file_log import blame
from stack.git.history import first_parent_commits
from stack.git.objects import Commit, Entry, Oid
from stack.git.repo import Repo
from stack.rules import Rule
from stack.storage.cache import cache_of

_LARGEST = 1_000_000

Found = TypeVar("Found")


class Versions(NamedTuple):
    """Of one file. One that is missing, binary or huge is empty."""

    path: str
    old_base: bytes
    old_tip: bytes
    base: bytes
    tip: bytes


@dataclass
class Bump:
    repo: Repo
    old_base: Oid
    old_tip: Oid
    base: Oid
    tip: Oid
    changed: Sequence[Change]  # by the new stack

    @property
    def upstream(self) -> Upstream:
        return between(self.repo, self.old_base, self.base)

    @functools.cached_property
    def picks(self) -> list[Commit]:
        return first_parent_commits(self.repo, self.base, self.tip)

    @functools.cached_property
    def changed_before(self) -> list[Change]:
        """By the old stack."""
        return many_changes(self.repo, self.old_base, self.old_tip)

    def text(self, commit: Oid, path: str) -> bytes:
        return self._text_of(self.repo.entry(commit, path))

    def _text_of(self, entry: Entry | None) -> bytes:
        if not (entry and entry.is_file and self.repo.has(entry.oid)) or self.repo.size(entry.oid) > _LARGEST:
            return b""
        return text_of(self.repo, entry) or b""

    @functools.cached_property
    def _changed_by_both(self) -> dict[str, list[Entry | None]]:
        """By the fork's path, the file in each of the four trees."""
        old_paths = {change.path: change.path for change in self.changed_before if change.new}
        old_paths |= {change.path: change.old_path for change in self.changed if change.new}
        found = {}
        for path, upstreams_path in sorted(old_paths.items()):
            old, new = self.upstream.entries(upstreams_path)
            if new and old != new:
                before = self.repo.entry(self.old_tip, path) or self.repo.entry(self.old_tip, upstreams_path)
                found[path] = [old, before, new, self.repo.entry(self.tip, path)]
        return found

    def in_each_file(
        self, look: Callable[[Repo, Versions], Iterable[Found]], kind: type[list[Found]]
    ) -> Iterator[tuple[str, Found]]:
        """What `look` finds in the files that both sides changed. After an edit, only that file is read."""

        def look_at(path: str) -> list[Found]:
            return list(look(self.repo, Versions(path, *map(self._text_of, self._changed_by_both[path]))))

        for path, entries in self._changed_by_both.items():
            question = look.__name__, path, entries
            for found in cache_of(self.repo).remembered(question, kind, functools.partial(look_at, path)):
                yield path, found

    def placed(self, finding: Finding, *other_lines: int) -> Finding:
        """With the pick that wrote its line, or one of the others."""
        authors = blame(self.repo, self.base, self.tip, finding.path)
        picks = {commit.oid for commit in self.picks}
        written = (authors.get(line) for line in (finding.line, *other_lines))
        return replace(finding, commit=next((oid for oid in written if oid in picks), None))

    def finding(self, rule: Rule, path: str, line: int, symbol: str, message: str) -> Finding:
        return self.placed(Finding.of(rule, path, line, symbol, message))
