"""Following a run of lines from one version of a file to another."""

import bisect
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from stack.git.diffs import Delta


class Span(NamedTuple):
    """`lines[start:end]`. An empty span is the gap before `start`."""

    start: int
    end: int

    def meets(self, start: int, end: int) -> bool:
        """Whether they overlap or are adjacent, which is when git calls two changes a conflict."""
        return start <= self.end and self.start <= end

    def forward(self, edits: Sequence[Delta]) -> "Span":
        """Where these lines are after the edits, grown to hold whatever replaced some of them."""
        start, end = self
        for edit in edits[self._reach(edits, attrgetter("old_start"), attrgetter("old_end"))]:
            shift = edit.new_end - edit.old_end
            # Lines inserted at either end join the span.
            if edit.old_end <= self.start and edit.old_start < self.start:
                start = self.start + shift
            elif edit.old_start <= self.start:
                start = edit.new_start
            if edit.old_end <= self.end:
                end = self.end + shift
            elif edit.old_start < self.end or self.start == self.end:
                end = edit.new_end
        return Span(start, max(start, end))

    def backward(self, edits: Sequence[Delta]) -> "Span":
        """Where these lines were before the edits."""
        inverted = []
        for edit in edits[self.reach_back(edits)]:
            inverted.append(Delta(edit.new_start, edit.new_end, edit.old_start, edit.old_end))
        return self.forward(inverted)

    def reach_back(self, edits: Sequence[Delta]) -> slice:
        """The edits whose new lines bear on this span: those that meet it, and the last before it."""
        return self._reach(edits, attrgetter("new_start"), attrgetter("new_end"))

    def _reach(
        self, edits: Sequence[Delta], start_of: Callable[[Delta], int], end_of: Callable[[Delta], int]
    ) -> slice:
        first = bisect.bisect_left(edits, self.start, key=end_of)
        return slice(max(first - 1, 0), bisect.bisect_right(edits, self.end, key=start_of))
