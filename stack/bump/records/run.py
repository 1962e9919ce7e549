"""The record of one replay. It is stored under refs/patchstack/: a new field needs a default."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from stack.checks.findings import CheckResult, Evidence, Finding, Fix, Removal
from stack.compare.records import Verdict
from stack.conflicts.records import COMMAND, Conflict
from stack.git.objects import Commit, Oid
from stack.git.revisions import Range, Revision
from stack.manifest.checks import CheckSettings
from stack.manifest.model import Patch
from stack.rules import Rule

Outcome = Literal["clean", "auto", "reused", "manual", "conflict", "empty", "dropped", "folded", "pending"]
# A pick comes from the source, from production if the source lacked it, or from a repair on the candidate.
Origin = Literal["source", "production", "repair"]

_NOTHING_LEFT = "nothing is left of it on the new base"


@dataclass(frozen=True)
class MadeRepair:
    """What a machine did about one finding."""

    by: str  # the kind of repair, or COMMAND
    likely: bool
    path: str
    rule: Rule
    symbol: str
    broken: str
    cause: Removal | None
    how: str
    evidence: tuple[Evidence, ...] = ()

    @classmethod
    def of(cls, finding: Finding, fix: Fix) -> "MadeRepair":
        cause = fix.broken_by or finding.removed_by
        is_likely = fix.confidence != "sure"
        place = finding.path, finding.rule, finding.symbol
        return cls(fix.kind, is_likely, *place, finding.message, cause, fix.summary, fix.evidence[:1])

    @property
    def identity(self) -> tuple[str, str, str]:
        """That of its finding."""
        return self.path, self.rule, self.symbol


@dataclass(frozen=True)
class Step:
    id: str
    commit: Oid
    subject: str
    origin: Origin = "source"
    outcome: Outcome = "pending"
    new_commit: Oid | None = None  # the picks of one fold group share theirs
    fold: str | None = None  # the id of the patch that it is part of
    reason: str | None = None  # why it is dropped or was skipped
    skipped: bool = False
    edited: bool = False  # its new commit was changed by hand after the replay
    unedited: Oid | None = None  # the new commit before that
    note: str | None = None
    upstream: Verdict = field(default_factory=Verdict)
    conflicts: tuple[Conflict, ...] = ()
    accepted: str | None = None  # a digest of the likely resolutions, once a person has accepted them
    rejected: bool = False  # a person turned them down, so that none is applied to it again
    avoidable: bool = False  # in a forecast: likely resolutions would spare its stop
    split_into: tuple[str, ...] = ()  # the patches that were given its hunks; its new commit has the rest
    split_with: str | None = None  # the patch whose commit that was: itself, or the one it is folded into
    part_of: str | None = None  # for a repair, the patch that it was split from
    refitted: bool = False  # its new commit was written around a repair, where git's merge would stop
    mends: tuple[MadeRepair, ...] = ()  # for a repair that a machine made

    @classmethod
    def of(cls, name: str, commit: Commit, origin: Origin = "source") -> "Step":
        return cls(name, commit.oid, commit.subject, origin)

    @property
    def by_hand(self) -> bool:
        """Whether a person resolved one of its conflicts, this time or earlier."""
        return any(conflict.by_hand for conflict in self.conflicts)

    @property
    def by_command(self) -> bool:
        """Whether the resolver command settled one of its conflicts."""
        return any(conflict.resolver == COMMAND for conflict in self.conflicts)

    @property
    def lasting_note(self) -> str | None:
        """The command's note is about its resolution, and goes when that does."""
        is_commands = any(c.resolver == COMMAND and c.evidence == self.note for c in self.conflicts)
        return None if is_commands else self.note

    @property
    def review(self) -> Literal["pending", "accepted"] | None:
        """None where the candidate has nothing of it that a machine only thought likely."""
        if self.reason or self.outcome in ("pending", "conflict"):
            return None
        is_resolved = any(conflict.is_likely and conflict.certain for conflict in self.conflicts)
        if not is_resolved and not any(mend.likely for mend in self.mends):
            return None
        return "accepted" if self.accepted else "pending"

    @property
    def adopted(self) -> tuple[Conflict, ...]:
        """The resolutions of other picks that its text holds. No new pick of it makes them void."""
        return tuple(conflict for conflict in self.conflicts if conflict.made_in)

    def adopting(self, other: "Step") -> "Step":
        """Answerable for another pick's likely resolutions too."""
        likely = (replace(c, made_in=c.made_in or other.id) for c in other.conflicts if c.is_likely)
        new = tuple(conflict for conflict in likely if conflict not in self.conflicts)
        mends = tuple(mend for mend in other.mends if mend.likely and mend not in self.mends)
        if not new and not mends:
            return self
        return replace(self, conflicts=(*new, *self.conflicts), mends=(*mends, *self.mends), accepted=None)

    @property
    def is_gone(self) -> bool:
        """Whether the replay left nothing of it."""
        return self.outcome in ("dropped", "empty")

    @property
    def is_split_away(self) -> bool:
        """Whether other patches were given all of it."""
        return bool(self.split_into) and self.outcome == "folded" and not self.new_commit

    @property
    def is_upstream(self) -> bool:
        """Whether it came out empty by itself, and the new base has it."""
        return (
            self.outcome == "empty" and self.upstream.verdict == "yes" and not (self.by_hand or self.review)
        )

    @property
    def open_conflicts(self) -> list[Conflict]:
        return [conflict for conflict in self.conflicts if conflict.ended == "open" and conflict.certain]

    def outdated_by(self, listed: Mapping[str, Patch]) -> str | None:
        """For a part that is folded in: its patch, or its owner, if the manifest now drops that."""
        names = (self.part_of, self.fold) if self.part_of and self.outcome == "folded" else ()
        return next((name for name in names if name and name in listed and listed[name].drop), None)

    def ended(self, is_empty: bool) -> "Step":
        """With the outcome that it has once its fold group is picked."""
        endings = {conflict.ended for conflict in self.conflicts if conflict.certain}
        in_order: dict[Outcome, bool] = {
            "conflict": "open" in endings,
            "folded": self.fold is not None or (is_empty and bool(self.split_into)),
            "empty": is_empty,
            "manual": "manual" in endings,
            "reused": "reused" in endings,
            "auto": "auto" in endings,
            "clean": True,
        }
        outcome = next(outcome for outcome, holds in in_order.items() if holds)
        return replace(self, outcome=outcome, new_commit=None if is_empty else self.new_commit).judged(
            self.upstream
        )

    def judged(self, verdict: Verdict) -> "Step":
        """Coming out empty is evidence, but no proof: a merge driver or an earlier pick may be the cause."""
        evidence = tuple(said for said in verdict.evidence if said != _NOTHING_LEFT)
        is_empty = self.outcome == "empty" and not self.by_hand and verdict.verdict != "no"
        return replace(self, upstream=replace(verdict, evidence=(_NOTHING_LEFT,) * is_empty + evidence))

    def reset(self) -> "Step":
        pick = replace(self, outcome="pending", new_commit=None, edited=False, unedited=None)
        return replace(pick, conflicts=self.adopted, refitted=False, note=self.lasting_note)


def lead_id(picks: Mapping[str, Step], pick: Step) -> str:
    """The patch at the end of a chain of folds."""
    while pick.fold:
        pick = picks[pick.fold]
    return pick.id


def folded_into(picks: Mapping[str, Step], pick: Step) -> Step:
    """The pick whose commit a folded one is part of."""
    # The record of an earlier replay may fold one way and this one the other, so the walk is bounded.
    for _ in picks:
        if pick.outcome != "folded" or not pick.fold or pick.fold not in picks:
            break
        pick = picks[pick.fold]
    return pick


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


@dataclass(frozen=True)
class Uncommitted:
    """The edit that a fixup is folding in, as two commits on the candidate. Its checkout still holds it."""

    taken: Oid
    seen: Oid  # with the hunks that stay, too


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
    has_unreviewed_source: bool = False  # when it was made; the source's record knows the rest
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
    def unreviewed(self) -> list[Step]:
        return [pick for pick in self.picks if pick.review == "pending"]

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
        picks = {each.id: each for each in self.picks}
        return self.stop is not None and lead_id(picks, pick) == lead_id(picks, picks[self.stop.picks[0]])

    @property
    def ids_by_commit(self) -> dict[Oid, str]:
        return {
            pick.new_commit: pick.id for pick in self.picks if pick.new_commit and pick.outcome != "folded"
        }

    @property
    def size(self) -> int:
        """How many commits the candidate has."""
        return len({pick.new_commit for pick in self.picks if pick.new_commit})
