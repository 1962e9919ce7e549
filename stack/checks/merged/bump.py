"""The four trees of a bump."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from stack.checks.findings import Finding
from stack.compare.lines import text_of
from stack.compare.upstream import Upstream, between
from stack.git.diffs import Change, many_changes
from stack.git.file_log import blame
from stack.git.history import first_parent_commits
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.rules import Rule

_LARGEST = 1_000_000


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
        entry = self.repo.entry(commit, path)
        if not (entry and entry.is_file and self.repo.has(entry.oid)) or self.repo.size(entry.oid) > _LARGEST:
            return b""
        return text_of(self.repo, entry) or b""

    @functools.cached_property
    def changed_by_both(self) -> list[Versions]:
        return list(self._changed_by_both())

    def _changed_by_both(self) -> Iterator[Versions]:
        paths = {change.path for change in (*self.changed, *self.changed_before) if change.new}
        for path in sorted(paths):
            old, new = self.upstream.entries(path)
            if new and old != new:
                commits = (self.old_base, self.old_tip, self.base, self.tip)
                yield Versions(path, *(self.text(commit, path) for commit in commits))

    def placed(self, finding: Finding, *other_lines: int) -> Finding:
        """With the pick that wrote its line, or one of the others."""
        authors = blame(self.repo, self.base, self.tip, finding.path)
        picks = {commit.oid for commit in self.picks}
        written = (authors.get(line) for line in (finding.line, *other_lines))
        return replace(finding, commit=next((oid for oid in written if oid in picks), None))

    def finding(self, rule: Rule, path: str, line: int, symbol: str, message: str) -> Finding:
        return self.placed(Finding.of(rule, path, line, symbol, message))
