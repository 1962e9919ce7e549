"""Whether upstream took a change to one file, perhaps in a revised form."""

from dataclasses import dataclass

from stack.compare.lines import (
    DiffLine,
    added_lines,
    code_lines,
    line_counts,
    lines_in,
    read_hunks,
    removed_lines,
    text_of,
    texts_of,
)
from stack.compare.presence import PresenceJudge
from stack.compare.upstream import Upstream
from stack.git.diffs import Change
from stack.git.objects import Entry

_FEWEST_LINES = 3
_SMALLEST_SHARE = 1 / 3


@dataclass(frozen=True)
class Copy:
    added: int  # how many different distinctive lines the change adds
    found: int  # how many of them upstream added too
    standing: tuple[DiffLine, ...]  # what it deletes and upstream still has, if moved or reworded
    unchanged: frozenset[bytes]  # the text of those that are there word for word

    @property
    def is_revised(self) -> bool:
        if self.found < max(_FEWEST_LINES, _SMALLEST_SHARE * self.added):
            return False
        return not any(line.distinctive and line.text in self.unchanged for line in self.standing)


def find_copy(upstream: Upstream, change: Change, theirs: Entry | None) -> Copy:
    """`theirs` is the file that the change is picked onto, which also holds the picks before it."""
    hunks = read_hunks(upstream.repo, change, change.path)
    judge = PresenceJudge(upstream)
    presence = judge.presence_in_file(hunks, change.old, theirs)
    lines = lines_in(hunks)
    added = added_lines(lines)
    removed = texts_of(removed_lines(lines))
    distinctive = [line for line in added if line.distinctive and line.is_code and line.text not in removed]
    found = [line for line in distinctive if line in presence.nearby]
    if len(found) >= _FEWEST_LINES and judge.shares_only_boilerplate(added, found):
        found = []
    standing = tuple(code_lines(presence.standing))
    unchanged: frozenset[bytes] = frozenset()
    if standing:
        there = line_counts(text_of(upstream.repo, theirs))
        own = line_counts(text_of(upstream.repo, change.new))
        unchanged = frozenset(line.text for line in standing if there[line.text] > own[line.text])
    return Copy(len(texts_of(distinctive)), len(texts_of(found)), standing, unchanged)
