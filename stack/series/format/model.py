"""What a patch file says."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from stack.errors import BadInput

MAX_PATCH_BYTES = 64_000_000
MAX_PATCH_LINES = 1_000_000
MAX_FILE_BYTES = 128_000_000  # one file, before or after a patch
MAX_SERIES_BYTES = 512_000_000  # all patches of a series, and again all files that they change


class File(NamedTuple):
    """A file as git sees it. The content of a symlink is its target."""

    mode: str
    content: bytes


@dataclass(frozen=True)
class PatchHunk:
    old_start: int
    new_start: int
    old: tuple[bytes, ...]  # with their line ends
    new: tuple[bytes, ...]
    ends_in_context: bool
    line: int  # of its header in the patch file
    padded: bool = False  # the patch ends early, and the lines that it lacks are taken to be empty
    heading: bytes = b""  # what follows its line numbers: usually the function that it is in

    def reversed(self) -> "PatchHunk":
        return replace(self, old_start=self.new_start, new_start=self.old_start, old=self.new, new=self.old)


@dataclass(frozen=True)
class BinaryData:
    is_delta: bool
    size: int
    deflated: bytes


@dataclass(frozen=True)
class BinaryChange:
    old_id: str  # blob ids, which stand in for context
    new_id: str
    forward: BinaryData | None
    backward: BinaryData | None

    def reversed(self) -> "BinaryChange":
        return BinaryChange(self.new_id, self.old_id, self.backward, self.forward)


@dataclass(frozen=True)
class FileDiff:
    """The change to one file. The two paths differ only for a rename or a copy."""

    old_path: str
    path: str
    creates: bool = False
    deletes: bool = False
    copies: bool = False
    old_mode: str | None = None
    new_mode: str | None = None
    hunks: tuple[PatchHunk, ...] = ()
    binary: BinaryChange | None = None
    span: tuple[int, int] = (0, 0)  # its lines in the patch's body

    @property
    def starts_from_nothing(self) -> bool:
        """`diff -u` marks a new file only by a single hunk that has no old lines."""
        return self.creates or [(hunk.old_start, hunk.old) for hunk in self.hunks] == [(0, ())]

    @property
    def removes_old_path(self) -> bool:
        return self.deletes or (self.old_path != self.path and not self.copies)

    def reversed(self) -> "FileDiff":
        if self.copies:
            raise BadInput(f"the copy to {self.path} cannot be reversed", "write the reversed patch out")
        return FileDiff(
            old_path=self.path,
            path=self.old_path,
            creates=self.deletes,
            deletes=self.creates,
            old_mode=self.new_mode or self.old_mode,
            new_mode=self.old_mode,
            hunks=tuple(hunk.reversed() for hunk in self.hunks),
            binary=self.binary.reversed() if self.binary else None,
            span=self.span,
        )


@dataclass(frozen=True)
class PatchFile:
    """One patch. A mailbox gives one for each of its mails."""

    name: str
    sha256: str
    preamble: bytes  # headers and message
    diffs: tuple[FileDiff, ...]
    unstripped: tuple[FileDiff, ...] = ()  # the reading at -p0, where the paths leave that open
    saved_with_crlf: bool = False
    notes: bytes = b""  # from the "---" line to the diff
    body: bytes = b""
    cover: bytes = b""  # the cover letter before it in a mailbox
    source: Path | None = None
    unread: tuple[tuple[str, str], ...] = ()  # a message and a hint for each change outside any diff
    is_reversed: bool = False

    @property
    def text(self) -> bytes:
        return self.cover + self.preamble + self.notes + self.body

    def reversed(self) -> "PatchFile":
        return replace(
            self,
            is_reversed=not self.is_reversed,
            diffs=tuple(diff.reversed() for diff in self.diffs[::-1]),
            unstripped=tuple(diff.reversed() for diff in self.unstripped[::-1]),
        )


def all_diffs(patches: Iterable[PatchFile]) -> Iterator[FileDiff]:
    for patch in patches:
        yield from patch.diffs
