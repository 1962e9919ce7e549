"""The one kind of edit. Whatever writes code returns it, and it may span files."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from stack.git.diffs import changes, deltas, unified
from stack.git.objects import FILE, SUBMODULE, SYMLINK, Entry, Oid, is_binary
from stack.git.repo import Repo
from stack.text import decode, short, split_lines

# sure is applied unasked; likely on request, and then waits for review; a guess is only ever offered.
Confidence = Literal["sure", "likely", "guess"]
CONFIDENCES: tuple[Confidence, ...] = get_args(Confidence)


@dataclass(frozen=True)
class FileEdit:
    """A file before and after, with None where there is none. Run records and the memory store these."""

    path: str
    before: Entry | None
    after: Entry | None


@dataclass(frozen=True)
class Proposal:
    by: str  # the resolver that proposes it
    confidence: Confidence
    evidence: str
    resolution: bytes | None = None  # what takes the place of the hunk that it answers, if it answers one
    files: tuple[FileEdit, ...] = ()  # all else that it changes


@dataclass(frozen=True)
class Splice:
    """Whole lines of a file, and what replaces them."""

    path: str
    line: int  # from 1
    old: bytes
    new: bytes

    @property
    def span(self) -> slice:
        return slice(self.line - 1, self.line - 1 + len(split_lines(self.old)))


def is_at_least(confidence: Confidence, least: Confidence) -> bool:
    return CONFIDENCES.index(confidence) <= CONFIDENCES.index(least)


def tree_edits(repo: Repo, old: Oid, new: Oid) -> tuple[FileEdit, ...]:
    return tuple(FileEdit(change.path, change.old, change.new) for change in changes(repo, old, new))


def texts_of(repo: Repo, edit: FileEdit) -> tuple[bytes, bytes]:
    """What is no file reads as empty."""
    old, new = (repo.content(side) for side in (edit.before, edit.after))
    return old, new


def diff_of(repo: Repo, edit: FileEdit) -> str:
    """What no line of a diff can show is said in brackets."""
    old, new = texts_of(repo, edit)
    lines = "(binary)" if is_binary(old) or is_binary(new) else decode(unified(old, new))
    sides = [side for side in (edit.before, edit.after) if side]
    is_plain = all(side.is_file and side.mode == sides[0].mode for side in sides)
    if edit.before == edit.after or (lines and is_plain):
        return lines
    return f"({_described(repo, edit.before)} became {_described(repo, edit.after)})\n{lines}"


def _described(repo: Repo, entry: Entry | None) -> str:
    if entry is None:
        return "nothing"
    if entry.is_file:
        return "a file" if entry.mode == FILE else "an executable file"
    if entry.mode == SYMLINK:
        return f"a link to {decode(repo.read(entry.oid))!r}"
    return f"a submodule at {short(entry.oid)}" if entry.mode == SUBMODULE else "a folder"


def splices_of(repo: Repo, edit: FileEdit) -> list[Splice]:
    """An insertion takes in the line before it, so that its place can be found again in an edited file."""
    old, new = texts_of(repo, edit)
    before, after = split_lines(old), split_lines(new)
    found = []
    for start, end, new_start, new_end in deltas(old, new):
        if start == end and start:
            start, new_start = start - 1, new_start - 1
        found.append(
            Splice(edit.path, start + 1, b"".join(before[start:end]), b"".join(after[new_start:new_end]))
        )
    return found


def spliced(text: bytes, splices: Iterable[Splice]) -> bytes:
    lines = split_lines(text)
    for splice in sorted(splices, key=lambda splice: -splice.line):
        lines[splice.span] = [splice.new]
    return b"".join(lines)


def rewritten(repo: Repo, path: str, before: Entry | None, text: bytes) -> FileEdit:
    return FileEdit(path, before, Entry(before.mode if before else FILE, repo.write("blob", text)))
