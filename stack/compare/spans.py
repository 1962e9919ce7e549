"""Following a run of lines from one version of a file to another."""

from collections.abc import Iterable
from typing import NamedTuple

from stack.git.diffs import Edit


class Span(NamedTuple):
    """`lines[start:end]`. An empty span is the gap before `start`."""

    start: int
    end: int

    def meets(self, start: int, end: int) -> bool:
        """Whether they overlap or are adjacent, which is when git calls two changes a conflict."""
        return start <= self.end and self.start <= end

    def forward(self, edits: Iterable[Edit]) -> "Span":
        """Where these lines are after the edits, grown to hold whatever replaced some of them."""
        start, end = self
        for edit in edits:
            if edit.old_start > self.end:
                break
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

    def backward(self, edits: Iterable[Edit]) -> "Span":
        """Where these lines were before the edits."""
        return self.forward(Edit(*edit[2:], *edit[:2]) for edit in edits)
