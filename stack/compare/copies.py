"""Whether upstream took a change to one file, perhaps in a revised form."""

from collections import Counter
from dataclasses import dataclass

from stack.compare.lines import Line, normalized, read_hunks, text_of
from stack.compare.presence import Judge
from stack.compare.upstream import Upstream
from stack.git.diffs import Change
from stack.git.objects import Entry

_FEWEST = 3
_SMALLEST_SHARE = 1 / 3


@dataclass(frozen=True)
class Copy:
    added: int  # distinct telling lines that the change adds
    found: int  # how many of them upstream added too
    standing: tuple[Line, ...]  # what it deletes and upstream still has, if moved or reworded
    unchanged: frozenset[bytes]  # the text of those that are there word for word

    @property
    def is_revised(self) -> bool:
        is_enough = self.found >= max(_FEWEST, _SMALLEST_SHARE * self.added)
        return is_enough and not any(
            line.distinctive and line.text in self.unchanged for line in self.standing
        )


def find_copy(upstream: Upstream, change: Change, theirs: Entry | None) -> Copy:
    """`theirs` is the file that the change is picked onto, which also holds the picks before it."""
    hunks = read_hunks(upstream.repo, change, change.path)
    judge = Judge(upstream)
    presence = judge.presence_in_file(hunks, change.old, theirs)
    removed = {line.text for hunk in hunks for line in hunk.removed}
    telling = [
        line
        for hunk in hunks
        for line in hunk.added
        if line.distinctive and line.is_code and line.text not in removed
    ]
    found = [line for line in telling if line in presence.nearby]
    if len(found) >= _FEWEST and judge.shares_only_boilerplate(
        (n for hunk in hunks for n in hunk.added), found
    ):
        found = []
    standing = tuple(line for line in presence.standing if line.is_code)
    there, own = (
        Counter(map(normalized, (text_of(upstream.repo, entry) or b"").split(b"\n")))
        if standing
        else Counter()
        for entry in (theirs, change.new)
    )
    return Copy(
        len({line.text for line in telling}),
        len({line.text for line in found}),
        standing,
        frozenset(line.text for line in standing if there[line.text] > own[line.text]),
    )
