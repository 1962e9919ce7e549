"""The record of one replay. It is stored under refs/patchstack/: a new field needs a default."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from stack.bump.records.step import Step, lead_id
from stack.checks.findings import CheckResult
from stack.git.objects import Oid
from stack.git.revisions import Range, Revision
from stack.manifest.checks import CheckSettings


@dataclass(frozen=True)
class SourceStack:
    """A stack that could be replayed."""

    stack: Range
    drift: int
    kind: Literal["production", "candidate", "given"]


@dataclass(frozen=True)
class Stop:
    """A conflict that waits for a person. Its files are the open conflicts of the first pick named."""

    picks: tuple[str, ...]  # more than one for a fold group
    change: Oid  # the commit being picked: the source's, or one that combines a fold group
    head: Oid  # what it is being picked onto
    tree: Oid  # the merge, with markers around what no resolver cleared
    is_obsolete: bool = False  # its tests pass on the bare release


@dataclass(frozen=True)
class Uncommitted:
    """The edit that a fixup is folding in, as two commits on the candidate. Its checkout still holds it."""

    taken: Oid
    seen: Oid  # with the hunks that stay, too


@dataclass(frozen=True)
class HandEdit:
    """What a person committed on the candidate with plain git: from one tip of it to the next."""

    before: Oid
    after: Oid
    steps: tuple[str, ...]  # those that it added or amended


@dataclass(frozen=True)
class Run:
    source: SourceStack
    onto: Revision
    branch: str  # the candidate
    production: Range  # as it stood when the run last took in its commits
    picks: tuple[Step, ...]  # in the order of replay
    state: Literal["forecast", "stopped", "done"] = "forecast"
    sources: tuple[SourceStack, ...] = ()  # all that could have been replayed, nearest first
    left_out: tuple[Step, ...] = ()  # dropped, folded or found upstream on the way to the source
    auto: bool = True
    likely: bool = False
    check: bool = True
    fix: bool = False
    stop: Stop | None = None
    tip: Oid | None = None  # the candidate, once done
    checked: Oid | None = None  # the tip that `checks` is about
    checked_with: str = ""  # a digest of the settings that it was checked with
    checks: CheckResult = field(default_factory=CheckResult)
    note: str | None = None
    release: Literal["promoted", "rolled-back"] | None = None
    sequence: int = 0  # the highest is the latest run
    replaces: Oid | None = None  # while stopped, the record that `abort` returns to
    listed: tuple[tuple[str, Oid], ...] = ()  # the manifest's ids and commits, in the order last applied
    uncommitted: Uncommitted | None = None  # until the run is done
    is_fixup: bool = False  # while stopped: a fixup of a finished stack led to that, and no replay
    hand_edits: tuple[HandEdit, ...] = ()
    follows: Oid | None = None  # the record of the promoted run onto this same release

    @property
    def head(self) -> Oid:
        """The candidate's commit. With no pick made, that is the release itself."""
        return self.tip or self.onto.commit

    @property
    def candidate(self) -> Range:
        return Range(self.onto, Revision(self.branch, self.head))

    @property
    def all_picks(self) -> tuple[Step, ...]:
        return (*self.left_out, *self.picks)

    @property
    def patches(self) -> list[Step]:
        """The picks without the repairs, which nobody counts as picks."""
        return [pick for pick in self.picks if pick.origin != "repair"]

    @property
    def declined(self) -> set[tuple[str, str, str]]:
        """The findings whose repair a person has rejected or dropped."""
        return {made.identity for pick in self.all_picks if pick.reason for made in pick.mends}

    def is_checked(self, settings: CheckSettings) -> bool:
        """Whether `checks` is about this very tip, and was made with these settings."""
        return self.state == "done" and self.checked == self.tip and self.checked_with == settings.digest

    def with_checks(self, result: CheckResult, settings: CheckSettings) -> "Run":
        return replace(self, checks=result, checked=self.tip, checked_with=settings.digest)

    def with_picks(self, changed: Iterable[Step]) -> "Run":
        by_id = {pick.id: pick for pick in changed}
        return replace(self, picks=tuple(by_id.get(pick.id, pick) for pick in self.picks))

    def pick(self, patch_id: str) -> Step:
        return next(pick for pick in self.picks if pick.id == patch_id)

    def is_in_stopped_group(self, pick: Step) -> bool:
        """Whether it is part of the commit that the stop is about."""
        if self.stop is None:
            return False
        picks = {pick.id: pick for pick in self.picks}
        return lead_id(picks, pick) == lead_id(picks, picks[self.stop.picks[0]])

    @property
    def ids_by_commit(self) -> dict[Oid, str]:
        return {
            pick.new_commit: pick.id for pick in self.picks if pick.new_commit and pick.outcome != "folded"
        }

    @property
    def size(self) -> int:
        """How many commits the candidate has."""
        return len({pick.new_commit for pick in self.picks if pick.new_commit})
