"""The file of a decision in its four versions, and where the decision lies in each."""

import functools
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from stack.bump.records.run import Run
from stack.bump.resolver.related import enclosing
from stack.bump.review.decision import Decision
from stack.compare.lines import file_entry, text_of
from stack.compare.upstream import between
from stack.git.diffs import changed_lines, deltas
from stack.git.objects import Oid, is_binary
from stack.git.repo import Repo
from stack.languages.known import read_source
from stack.text import split_lines


class Row(NamedTuple):
    """Lines that stand side by side, from 0."""

    production: int | None
    upstream: int | None
    result: int | None


class _Alignment:
    """Of one version with the result."""

    def __init__(self, text: bytes, result: bytes) -> None:
        self.beside: list[int | None] = []  # for each line of the result
        self.before: dict[int, range] = {}  # the lines that have no partner, by the result's next line
        line = 0
        for delta in deltas(text, result):
            self.beside += range(line, delta.old_start)
            paired = min(delta.old_end - delta.old_start, delta.new_end - delta.new_start)
            self.beside += range(delta.old_start, delta.old_start + paired)
            self.beside += [None] * (delta.new_end - delta.new_start - paired)
            self.before[delta.new_end] = range(delta.old_start + paired, delta.old_end)
            line = delta.old_end
        self.beside += range(line, len(split_lines(text)))


class Code:
    def __init__(self, repo: Repo, run: Run, path: str) -> None:
        old, old_path = run.production, path
        if repo.entry(old.tip.commit, path) is None and repo.entry(run.onto.commit, path):
            old_path = between(repo, old.base.commit, run.onto.commit).former_paths.get(path, path)

        def text(commit: Oid, name: str) -> bytes:
            content = text_of(repo, file_entry(repo, commit, name)) or b""
            return b"" if is_binary(content) else content

        self.path = path
        self.exists = repo.entry(run.stop.head if run.stop else run.head, path) is not None
        self.old_base, self.production = text(old.base.commit, old_path), text(old.tip.commit, old_path)
        self.upstream, self.result = (
            text(run.onto.commit, path),
            text(run.stop.head if run.stop else run.head, path),
        )
        self.lines = split_lines(self.result)

    @functools.cached_property
    def forks_lines(self) -> set[int]:
        return changed_lines(self.upstream, self.result)

    def span_of(self, decision: Decision) -> range | None:
        """Its lines in the result. None for what has none, such as a mode or a deleted file."""
        difference = decision.difference
        if not self.lines:
            return None
        if difference is None:
            line = min(decision.line, len(self.lines)) - 1
            return range(line, line + 1)
        if difference.is_whole_file:
            found = deltas(self.upstream, self.result) or deltas(self.production, self.result)
            return range(found[0].new_start, found[-1].new_end) if found else None
        own = split_lines(difference.result)
        span = range(difference.line - 1, difference.line - 1 + len(own))
        return span if self.lines[span.start : span.stop] == own else None

    def function_around(self, span: range) -> range:
        lines = span or range(max(span.start - 1, 0), span.start)
        function = enclosing(read_source(self.path, self.result), lines)
        return range(function.start, min(function.stop, len(self.lines)))

    @functools.cached_property
    def _alignments(self) -> tuple[_Alignment, _Alignment]:
        return _Alignment(self.production, self.result), _Alignment(self.upstream, self.result)

    def rows(self, lines: range) -> Iterator[Row]:
        production, upstream = self._alignments
        for line in range(lines.start, lines.stop + 1):
            old, new = production.before.get(line, range(0)), upstream.before.get(line, range(0))
            yield from (Row(*pair, None) for pair in zip_longest(old, new))
            if line < lines.stop:
                yield Row(production.beside[line], upstream.beside[line], line)
