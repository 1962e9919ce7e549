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


class Changed(NamedTuple):
    """A line that comes or goes. With no text, it is the file as a whole."""

    path: str
    comes: bool
    text: bytes = b""


def changed_lines(repo: Repo, files: Iterable[Change]) -> Counter[Changed]:
    found: Counter[Changed] = Counter()
    for file in files:
        old, new = (split_lines(text_of(repo, side) or b"") for side in (file.old, file.new))
        for delta in deltas(b"".join(old), b"".join(new)):
            found.update(Changed(file.path, False, text) for text in old[delta.old_start : delta.old_end])
            found.update(Changed(file.path, True, text) for text in new[delta.new_start : delta.new_end])
    return found
