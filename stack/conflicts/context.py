"""What a resolver gets to see: a hunk, in its file, in its pick. Each part is read only once."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from stack.compare.copies import Copy, find_copy
from stack.compare.upstream import Upstream
from stack.conflicts.draft import Draft, Spot, read_versions
from stack.git.diffs import Change, Delta, deltas
from stack.git.markers import Hunk
from stack.git.objects import Commit, Oid
from stack.languages.known import language_of, read_source
from stack.languages.source import NAME, Source, word

Side = Literal["upstream", "base", "fork"]


class PickContext:
    def __init__(
        self, upstream: Upstream, change: Commit, onto_tree: Oid, merged_tree: Oid, drafts: Sequence[Draft]
    ) -> None:
        self.upstream, self.repo, self.change = upstream, upstream.repo, change
        self.onto_tree, self.merged_tree = onto_tree, merged_tree
        self.files = {draft.path: FileContext(self, draft) for draft in drafts}

    @property
    def drafts(self) -> list[Draft]:
        return [file.draft for file in self.files.values()]

    def hunk_at(self, spot: Spot) -> "HunkContext":
        path, index = spot
        return HunkContext(self.files[path], index)

    def use_drafts(self, drafts: Sequence[Draft]) -> None:
        """Go on from another state of the same files."""
        for draft in drafts:
            self.files[draft.path].draft = draft

    def read(self, tree: Oid, path: str) -> bytes | None:
        """A file's text. In the merged tree, what only the fork's side of an open hunk has is left out."""
        file = self.files.get(path)
        if tree == self.merged_tree and file and file.draft.hunks:
            return file.as_it_stands("upstream")
        return self.repo.file(tree, path)


class FileContext:
    def __init__(self, pick: PickContext, draft: Draft) -> None:
        self.pick, self.draft, self.path = pick, draft, draft.path
        self.language = language_of(draft.path)
        self._filled: dict[Side, tuple[Source, list[range]]] = {}
        self._deltas: dict[tuple[Side, Side], list[Delta]] = {}
        self._words: dict[Side, Counter[bytes]] = {}

    @cached_property
    def versions(self) -> Hunk:
        """The three whole versions."""
        return read_versions(self.pick.repo, self.draft.conflict)

    def version(self, side: Side) -> Source:
        return read_source(self.path, getattr(self.versions, side))

    def deltas(self, old: Side, new: Side) -> list[Delta]:
        if (old, new) not in self._deltas:
            self._deltas[old, new] = deltas(getattr(self.versions, old), getattr(self.versions, new))
        return self._deltas[old, new]

    def words(self, side: Side) -> Counter[bytes]:
        if side not in self._words:
            self._words[side] = Counter(re.findall(NAME, getattr(self.versions, side)))
        return self._words[side]

    def count(self, side: Side, phrase: bytes) -> int:
        """How often a whole version has a name, or a run of code."""
        words = self.words(side)
        if phrase not in words and not re.fullmatch(NAME, phrase):
            words[phrase] = len(word(phrase).findall(getattr(self.versions, side)))
        return words[phrase]

    def filled(self, side: Side) -> tuple[Source, list[range]]:
        """The merged file with one side of every hunk, and the lines of each."""
        if side not in self._filled:
            text, spans = self.draft.filled([getattr(hunk, side) for hunk in self.draft.hunks])
            self._filled[side] = read_source(self.path, text), spans
        return self._filled[side]

    def as_it_stands(self, side: Side) -> bytes:
        """With the resolutions so far, and one side of the hunks that are open."""
        parts = []
        for segment in self.draft.segments():
            parts.append(segment if isinstance(segment, bytes) else getattr(segment, side))
        return b"".join(parts)

    @cached_property
    def copy(self) -> Copy:
        """What upstream's file has of the pick's change to it."""
        conflict = self.draft.conflict
        change = Change(self.path, self.path, conflict.base, conflict.fork)
        return find_copy(self.pick.upstream, change, conflict.upstream)


@dataclass(frozen=True)
class HunkContext:
    file: FileContext
    index: int

    @property
    def hunk(self) -> Hunk:
        return self.file.draft.hunks[self.index].sides

    def within(self, side: Side) -> tuple[Source, range]:
        """The merged file with this side of the hunk, and its lines there."""
        source, spans = self.file.filled(side)
        return source, spans[self.index]


def import_line_numbers(source: Source) -> set[int]:
    numbers: set[int] = set()
    for statement in source.imports():
        numbers.update(statement.lines)
    return numbers
