"""The parts of a linear stack, and their changes as counted lines."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from stack.compare.lines import text_of
from stack.git.diffs import Change, deltas
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.text import split_lines


@dataclass(frozen=True)
class LinearPatch:
    """One patch. Its change is the difference from the tree of the step before."""

    source: Commit  # a merge stands for what only it did
    tree: Oid
    entangled: tuple[Commit, ...] = ()  # the commits whose lines a merge's step holds as well

    @property
    def is_merge(self) -> bool:
        return len(self.source.parents) > 1


@dataclass(frozen=True)
class LeftOut:
    commit: Commit
    reason: str


class ChangedLine(NamedTuple):
    """A line that is added or removed. With no text, it is the file as a whole."""

    path: str
    is_added: bool
    text: bytes = b""

    @property
    def opposite(self) -> "ChangedLine":
        return ChangedLine(self.path, not self.is_added, self.text)


def changed_lines(repo: Repo, files: Iterable[Change]) -> Counter[ChangedLine]:
    found: Counter[ChangedLine] = Counter()
    for file in files:
        old_text, new_text = text_of(repo, file.old) or b"", text_of(repo, file.new) or b""
        old, new = split_lines(old_text), split_lines(new_text)
        for delta in deltas(old_text, new_text):
            for text in old[delta.old_start : delta.old_end]:
                found[ChangedLine(file.path, False, text)] += 1
            for text in new[delta.new_start : delta.new_end]:
                found[ChangedLine(file.path, True, text)] += 1
    return found
