"""What is recorded about a conflict. These are stored in run records: a new field needs a default."""

import hashlib
from dataclasses import dataclass, replace
from typing import Literal

from stack.edits import FileEdit, diff_of
from stack.git.diffs import unified
from stack.git.markers import Hunk, render
from stack.git.objects import FOLDER, SUBMODULE, Entry, Oid
from stack.git.repo import Repo
from stack.text import decode

MEMORY = "memory"  # the resolver's name where a person's earlier resolution was reused
RULE = "rule"  # and where the manifest says which side to take
COMMAND = "command"  # and where the user's resolver command did it


Ending = Literal["open", "auto", "reused", "manual", "skipped"]


@dataclass(frozen=True)
class HeldBack:
    """A resolver's answer that was not applied, because of what it would do to the file."""

    resolver: str
    resolution: bytes
    objection: str


@dataclass(frozen=True)
class HunkRecord:
    upstream: bytes
    base: bytes
    fork: bytes
    line: int  # where it starts, from 1, in the file that has upstream's side of every hunk
    symbol: str | None = None  # the function or class around it
    resolver: str | None = None  # None where a person is needed
    resolution: bytes | None = None  # what took its place, where that can be told
    causes: tuple[Oid, ...] = ()
    settled_line: int = 0  # where it starts in the file as it is checked out at a stop
    held_back: HeldBack | None = None
    likely: bool = False  # the resolution waits for review
    evidence: str = ""

    @property
    def sides(self) -> Hunk:
        return Hunk(self.upstream, self.base, self.fork)


@dataclass(frozen=True)
class Conflict:
    """One file of one pick. A conflict that git leaves no markers for has no hunks."""

    path: str
    kind: str
    base: Entry | None
    upstream: Entry | None
    fork: Entry | None
    hunks: tuple[HunkRecord, ...] = ()
    ended: Ending = "open"
    result: Entry | None = None  # the file once it was resolved; None while open, or where it was deleted
    causes: tuple[Oid, ...] = ()  # for a conflict with no hunks
    certain: bool = True
    depends_on: str | None = None  # in a forecast, the earlier pick whose resolution decides it
    remembered: tuple[str, ...] = ()  # the keys of the memory entries that were reused
    follow_ups: tuple[FileEdit, ...] = ()  # edits outside the hunks that came with the resolution
    resolver: str | None = None  # where one answered for the whole file
    likely: bool = False
    evidence: str = ""
    unused: tuple[str, ...] = ()  # imports and helpers that nothing in the resolved file uses any more
    followed: str = ""  # the evidence of the likely resolution that a person took at the stop
    is_accepted: bool = False  # only in records from before reviews were stored by themselves

    @property
    def is_likely(self) -> bool:
        """Whether any of it rests on a likely resolution."""
        return self.likely or any(hunk.likely for hunk in self.hunks)

    def settled_whole(self, resolver: str, evidence: str, result: Entry | None, likely: bool) -> "Conflict":
        """`result` stands for the file, whatever its hunks are."""
        hunks = []
        for hunk in self.hunks:
            texts = {self.upstream: hunk.upstream, self.fork: hunk.fork}
            hunks.append(
                replace(hunk, resolver=resolver, resolution=texts.get(result), likely=likely, held_back=None)
            )
        return replace(
            self,
            hunks=tuple(hunks),
            ended="auto",
            result=result,
            follow_ups=(),
            remembered=(),
            resolver=resolver,
            likely=likely,
            evidence=evidence,
        )

    def credited_to_command(self, note: str) -> "Conflict":
        """What `close_conflicts` took for a person's work."""
        hunks = (h if h.resolver else replace(h, resolver=COMMAND, likely=True) for h in self.hunks)
        return replace(self, hunks=tuple(hunks), ended="auto", resolver=COMMAND, likely=True, evidence=note)

    def as_a_persons(self) -> "Conflict":
        """The command's work once it is accepted, in the form that the memory keeps."""
        hunks = (replace(h, resolver=None, likely=False) if h.resolver == COMMAND else h for h in self.hunks)
        return replace(self, hunks=tuple(hunks), ended="manual", resolver=None, likely=False, evidence="")

    @property
    def all_causes(self) -> list[Oid]:
        """An upstream commit is listed once for each hunk that it caused."""
        return [*self.causes, *(oid for hunk in self.hunks for oid in hunk.causes)]

    @property
    def by_hand(self) -> bool:
        return self.ended in ("manual", "reused")

    @property
    def blobs(self) -> set[Oid]:
        """The objects that a stored record of it must keep from gc."""
        edited = (side for edit in self.follow_ups for side in (edit.before, edit.after))
        entries = (self.base, self.upstream, self.fork, self.result, *edited)
        return {entry.oid for entry in entries if entry and entry.mode not in (FOLDER, SUBMODULE)}

    @property
    def has_one_path(self) -> bool:
        """Whether the sides agree on where the file belongs, so that either can be taken as it is."""
        return self.kind in ("content", "add-add", "binary", "too-large", "modify-delete", "submodule")

    @property
    def is_textual(self) -> bool:
        """Whether resolving its hunks is all that there is to do."""
        modes = {side.mode for side in (self.upstream, self.fork) if side}
        return bool(self.hunks) and (self.kind == "content" or (self.kind == "add-add" and len(modes) == 1))


def hunk_diff(hunk: HunkRecord) -> str:
    """Empty where the hunk is open, or what replaced it cannot be told."""
    return "" if hunk.resolution is None else decode(unified(render([hunk.sides]), hunk.resolution))


def follow_up_diffs(repo: Repo, conflict: Conflict) -> dict[str, str]:
    """By path, the edits outside the hunks that came with a person's resolution."""
    return {edit.path: diff_of(repo, edit) for edit in conflict.follow_ups}


def hunk_key(path: str, sides: Hunk) -> str:
    return hashlib.sha256(ascii((path, sides.upstream, sides.base, sides.fork)).encode()).hexdigest()[:12]
