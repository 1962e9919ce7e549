"""A conflicted file while its hunks are being cleared."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

from stack.conflicts.records import Conflict, HeldBack, HunkRecord
from stack.edits import Proposal
from stack.git.markers import Hunk, Segment, render
from stack.git.merge import Unmerged
from stack.git.repo import Repo
from stack.languages.known import read_source
from stack.languages.source import Source
from stack.text import split_lines

Spot = tuple[str, int]  # a file, and the index of a hunk in it


class Draft:
    def __init__(self, conflict: Conflict, as_merged: Sequence[Segment]) -> None:
        self.path = conflict.path
        self.as_merged = as_merged
        self.hunks = list(conflict.hunks)
        self.conflict = conflict

    @classmethod
    def of(cls, file: Unmerged) -> Self:
        hunks = tuple(_record_hunks(file))
        return cls(Conflict(file.path, file.kind, file.base, file.upstream, file.fork, hunks), file.segments)

    @classmethod
    def at_stop(cls, conflict: Conflict, settled: bytes) -> Self:
        """From an open conflict, and its file as it is checked out."""
        lines, done = split_lines(settled), 0
        segments: list[Segment] = []
        for hunk in conflict.hunks:
            span = settled_span(hunk)
            segments += [b"".join(lines[done : span.start]), hunk.sides]
            done = span.stop
        return cls(conflict, [*segments, b"".join(lines[done:])])

    def copy(self) -> "Draft":
        return Draft(replace(self.conflict, hunks=tuple(self.hunks)), self.as_merged)

    @property
    def open(self) -> list[int]:
        """The indexes of the hunks that nothing has cleared."""
        return [index for index, hunk in enumerate(self.hunks) if hunk.resolver is None]

    @property
    def is_open(self) -> bool:
        return self.conflict.ended == "open" and (not self.hunks or bool(self.open))

    def clear(self, index: int, edit: Proposal) -> None:
        self.hunks[index] = replace(
            self.hunks[index],
            resolver=edit.by,
            resolution=edit.resolution,
            likely=edit.confidence == "likely",
            evidence=edit.evidence,
            held_back=None,
        )

    def hold_back(self, index: int, edit: Proposal, objection: str) -> None:
        held = HeldBack(edit.by, edit.resolution or b"", objection)
        self.hunks[index] = replace(self.hunks[index], held_back=held)

    def settle_whole(self, conflict: Conflict) -> None:
        self.conflict, self.hunks = conflict, list(conflict.hunks)

    def segments(self) -> list[Segment]:
        """The file, with the cleared hunks applied."""
        hunks = iter(self.hunks)
        segments = list(self.as_merged)
        for index, segment in enumerate(self.as_merged):
            if isinstance(segment, Hunk):
                resolution = next(hunks).resolution
                if resolution is not None:
                    segments[index] = resolution
        return segments

    def filled(self, texts: Sequence[bytes]) -> tuple[bytes, list[range]]:
        """The file with these texts in the place of its hunks, and the lines that each takes up."""
        upcoming = iter(texts)
        parts, spans = [], []
        line = 0
        for segment in self.as_merged:
            if isinstance(segment, Hunk):
                text = next(upcoming)
                spans.append(range(line, line + len(split_lines(text))))
            else:
                text = segment
            parts.append(text)
            line += text.count(b"\n")
        return b"".join(parts), spans

    def placed_hunks(self) -> tuple[HunkRecord, ...]:
        """The hunks, each with its line in the rendered file."""
        _, spans = self.filled([_settled_text(hunk) for hunk in self.hunks])
        placed = []
        for hunk, span in zip(self.hunks, spans, strict=True):
            placed.append(replace(hunk, settled_line=span.start + 1))
        return tuple(placed)


def _record_hunks(file: Unmerged) -> Iterator[HunkRecord]:
    texts = [_text_for_scope(segment) for segment in file.segments]
    source = read_source(file.path, b"".join(texts))
    upstream_line = source_line = 0
    for segment, text in zip(file.segments, texts, strict=True):
        if isinstance(segment, Hunk):
            symbol = _symbol_at(source, source_line, len(split_lines(text)))
            yield HunkRecord(segment.upstream, segment.base, segment.fork, upstream_line + 1, symbol)
            upstream_line += segment.upstream.count(b"\n")
        else:
            upstream_line += segment.count(b"\n")
        source_line += text.count(b"\n")


def _text_for_scope(segment: Segment) -> bytes:
    """Of a hunk, the side that shows best where it stands: what was there before, if anything."""
    if isinstance(segment, Hunk):
        return segment.base or segment.fork or segment.upstream
    return segment


def _symbol_at(source: Source, start: int, size: int) -> str | None:
    """The definition around the first of these lines that has code."""
    for line in range(start, min(start + size, len(source.lines))):
        if source.code(line).strip():
            return source.symbol(line)
    return source.symbol(min(start, len(source.lines) - 1))


def read_versions(repo: Repo, conflict: Conflict) -> Hunk:
    """The three whole versions of a conflicted file. One that is no file reads as empty."""
    return Hunk(repo.content(conflict.upstream), repo.content(conflict.base), repo.content(conflict.fork))


def _settled_text(hunk: HunkRecord) -> bytes:
    return render([hunk.sides]) if hunk.resolution is None else hunk.resolution


def settled_span(hunk: HunkRecord) -> slice:
    """The lines that a hunk takes up in the settled file: its resolution, or its markers and sides."""
    return slice(hunk.settled_line - 1, hunk.settled_line - 1 + len(split_lines(_settled_text(hunk))))


def with_texts(settled: bytes, hunks: tuple[HunkRecord, ...], texts: list[bytes | None]) -> bytes:
    """The settled file with a new text in the place of each hunk. None leaves a hunk as it is."""
    lines = split_lines(settled)
    for hunk, text in reversed(list(zip(hunks, texts, strict=True))):
        if text is not None:
            lines[settled_span(hunk)] = [text]
    return b"".join(lines)
