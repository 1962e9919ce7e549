"""A conflicted file while its hunks are being cleared."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from stack.conflicts.records import Conflict, HeldBack, HunkRecord
from stack.git.markers import Hunk, Segment, render
from stack.git.merge import Unmerged
from stack.git.repo import Repo
from stack.languages.known import read_source
from stack.text import split_lines


class Draft:
    def __init__(self, file: Unmerged) -> None:
        self.path = file.path
        self._segments = file.segments
        self.hunks = list(_record_hunks(file))
        self.conflict = Conflict(file.path, file.kind, file.base, file.upstream, file.fork, tuple(self.hunks))

    @property
    def open(self) -> list[int]:
        """The indexes of the hunks that nothing has cleared."""
        return [index for index, hunk in enumerate(self.hunks) if hunk.resolver is None]

    def clear(self, index: int, resolver: str, resolution: bytes | None) -> None:
        self.hunks[index] = replace(self.hunks[index], resolver=resolver, resolution=resolution)

    def hold_back(self, index: int, objection: str) -> None:
        """Open a hunk again, and keep the resolver's answer for a person to weigh."""
        hunk = self.hunks[index]
        held = HeldBack(hunk.resolver or "", hunk.resolution or b"", objection)
        self.hunks[index] = replace(hunk, resolver=None, resolution=None, held_back=held)

    def around(self, index: int) -> tuple[list[Segment], list[Segment]]:
        """The segments before and after a hunk."""
        at = [n for n, segment in enumerate(self._segments) if isinstance(segment, Hunk)][index]
        segments = self.segments()
        return segments[:at], segments[at + 1 :]

    def segments(self) -> list[Segment]:
        """The file, with the cleared hunks applied."""
        resolutions = (hunk.resolution for hunk in self.hunks)
        return [
            s if isinstance(s, bytes) or (text := next(resolutions)) is None else text for s in self._segments
        ]

    def placed_hunks(self) -> tuple[HunkRecord, ...]:
        """The hunks, each with its line in the rendered file."""
        hunks, placed, line = iter(self.hunks), [], 1
        for original, segment in zip(self._segments, self.segments(), strict=True):
            if isinstance(original, Hunk):
                placed.append(replace(next(hunks), settled_line=line))
            line += render([segment]).count(b"\n")
        return tuple(placed)


def _record_hunks(file: Unmerged) -> Iterator[HunkRecord]:
    # Each hunk is read with the side that shows best where it stands: what was there before, if anything.
    shown = [s if isinstance(s, bytes) else s.base or s.fork or s.upstream for s in file.segments]
    source = read_source(file.path, b"".join(shown))
    line = shown_line = 0
    for segment, text in zip(file.segments, shown, strict=True):
        if isinstance(segment, Hunk):
            inside = range(shown_line, min(shown_line + len(split_lines(text)), len(source.lines)))
            first = next(
                (n for n in inside if source.code(n).strip()), min(shown_line, len(source.lines) - 1)
            )
            yield HunkRecord(segment.upstream, segment.base, segment.fork, line + 1, source.symbol(first))
        line += (segment if isinstance(segment, bytes) else segment.upstream).count(b"\n")
        shown_line += text.count(b"\n")


def upstream_text(segments: Iterable[Segment]) -> bytes:
    """The text, with upstream's side of each hunk."""
    return b"".join(segment if isinstance(segment, bytes) else segment.upstream for segment in segments)


def read_versions(repo: Repo, conflict: Conflict) -> Hunk:
    """The three whole versions of a conflicted file. One that is no file reads as empty."""
    stages = (conflict.upstream, conflict.base, conflict.fork)
    return Hunk(*(repo.read(stage.oid) if stage and stage.is_file else b"" for stage in stages))


def settled_span(hunk: HunkRecord) -> slice:
    """The lines that a hunk takes up in the settled file: its resolution, or its markers and sides."""
    text = render([hunk.sides]) if hunk.resolution is None else hunk.resolution
    return slice(hunk.settled_line - 1, hunk.settled_line - 1 + len(split_lines(text)))


def with_texts(settled: bytes, hunks: tuple[HunkRecord, ...], texts: list[bytes | None]) -> bytes:
    """The settled file with a new text in the place of each hunk. None leaves a hunk as it is."""
    lines = split_lines(settled)
    for hunk, text in reversed(list(zip(hunks, texts, strict=True))):
        if text is not None:
            lines[settled_span(hunk)] = [text]
    return b"".join(lines)
