"""One step of a run, which users know as a pick. Run records store these: a new field needs a default."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from stack.checks.findings import Evidence, Finding, Fix, Removal
from stack.compare.records import Verdict
from stack.conflicts.records import COMMAND, Conflict
from stack.git.objects import Commit, Oid
from stack.manifest.model import Patch
from stack.rules import Rule

Action = Literal["pick", "drop", "fold", "part", "repair"]
Outcome = Literal["clean", "auto", "reused", "manual", "conflict", "empty", "dropped", "folded", "pending"]
# A step comes from the source, from production if the source lacked it, or from a repair on the candidate.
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
    is_accepted: bool = False  # only in records from before reviews were stored by themselves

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
    """A patch, what is to be done with it, and the result. Only its own methods make a changed copy."""

    id: str
    commit: Oid
    subject: str
    origin: Origin = "source"

    # The action.
    reason: str | None = None  # why it is dropped or was skipped
    skipped: bool = False
    fold: str | None = None  # the id of the patch that it is part of
    part_of: str | None = None  # for a repair, the patch that it was split from
    split_into: tuple[str, ...] = ()  # the patches that were given its hunks; its new commit has the rest
    split_with: str | None = None  # the patch whose commit that was: itself, or the one it is folded into
    mends: tuple[MadeRepair, ...] = ()  # for a repair that a machine made
    is_carried: bool = False  # a repair whose text was written elsewhere, by somebody unknown to this step
    rejected: bool = False  # a person turned its resolutions down, so it gets no likely ones again
    rejected_hunks: tuple[str, ...] = ()  # where that was only for these, by their keys

    # The result.
    outcome: Outcome = "pending"
    new_commit: Oid | None = None  # the steps of one fold group share theirs
    conflicts: tuple[Conflict, ...] = ()
    upstream: Verdict = field(default_factory=Verdict)
    note: str | None = None
    edited: bool = False  # its new commit was changed by hand after the replay
    unedited: Oid | None = None  # the new commit before that
    refitted: bool = False  # its new commit was written around a repair, where git's merge would stop
    avoidable: bool = False  # in a forecast: likely resolutions would spare its stop

    @classmethod
    def of(cls, name: str, commit: Commit, origin: Origin = "source") -> "Step":
        return cls(name, commit.oid, commit.subject, origin)

    @classmethod
    def carried_repair(cls, name: str, commit: Commit, fold: str | None = None) -> "Step":
        return cls(name, commit.oid, commit.subject, "repair", fold=fold, is_carried=True)

    @property
    def action(self) -> Action:
        if self.reason:
            return "drop"
        if self.origin == "repair":
            return "part" if self.part_of else "repair"
        return "fold" if self.fold or self.split_into else "pick"

    @property
    def by_hand(self) -> bool:
        """Whether a person resolved one of its conflicts, this time or earlier."""
        return any(conflict.by_hand for conflict in self.conflicts)

    @property
    def by_command(self) -> bool:
        """Whether the resolver command settled one of its conflicts."""
        return any(conflict.resolver == COMMAND for conflict in self.conflicts)

    @property
    def has_guess(self) -> bool:
        """Whether it was picked with something that a machine only thought likely."""
        if self.reason or self.outcome in ("pending", "conflict"):
            return False
        is_resolved = any(conflict.is_likely and conflict.certain for conflict in self.conflicts)
        return is_resolved or any(repair.likely for repair in self.mends)

    @property
    def lasting_note(self) -> str | None:
        """The command's note is about its resolution, and goes when that does."""
        for conflict in self.conflicts:
            if conflict.resolver == COMMAND and conflict.evidence == self.note:
                return None
        return self.note

    @property
    def persons_note(self) -> str | None:
        """A machine's repair has a note too, which only says what it does."""
        return None if self.mends else self.lasting_note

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
        by_itself = not (self.by_hand or self.has_guess)
        return self.outcome == "empty" and self.upstream.verdict == "yes" and by_itself

    @property
    def open_conflicts(self) -> list[Conflict]:
        return [conflict for conflict in self.conflicts if conflict.ended == "open" and conflict.certain]

    def outdated_by(self, listed: Mapping[str, Patch]) -> str | None:
        """For a part that is folded in: its patch, or its owner, if the manifest now drops that."""
        if not self.part_of or self.outcome != "folded":
            return None
        for name in (self.part_of, self.fold):
            if name and name in listed and listed[name].drop:
                return name
        return None

    # What a person decides.

    def with_intent(self, reason: str | None, fold: str | None) -> "Step":
        return replace(self, reason=reason, fold=fold)

    def dropped(self, reason: str) -> "Step":
        return replace(self, reason=reason, outcome="dropped", new_commit=None, fold=None)

    def skipped_for(self, reason: str) -> "Step":
        conflicts = [replace(c, ended="skipped") if c.ended == "open" else c for c in self.conflicts]
        return replace(self, reason=reason, skipped=True, conflicts=tuple(conflicts))

    def noted(self, note: str | None) -> "Step":
        return replace(self, note=note)

    def turned_down(self, hunks: Collection[str] = ()) -> "Step":
        """With no hunks, all of it."""
        is_partly = bool(hunks) and (bool(self.rejected_hunks) or not self.rejected)
        return replace(
            self, rejected=True, rejected_hunks=(*self.rejected_hunks, *hunks) if is_partly else ()
        )

    def resolved(self, conflicts: Iterable[Conflict], note: str | None) -> "Step":
        return replace(self, conflicts=tuple(conflicts), note=note or self.note, outcome="manual")

    def renamed(self, new_name: Callable[[str], str]) -> "Step":
        fold, whole = self.fold and new_name(self.fold), self.part_of and new_name(self.part_of)
        return replace(self, id=new_name(self.id), fold=fold, part_of=whole)

    # What is done to its commit outside a replay.

    def found_as(self, commit: Oid) -> "Step":
        """On a branch that was rewritten by hand."""
        if commit == self.new_commit:
            return self
        return replace(self, new_commit=commit, edited=True, unedited=self.unedited or self.new_commit)

    def taken_off(self) -> "Step":
        """It keeps its place, so that `verify` asks what became of it."""
        return replace(self, new_commit=None, outcome="pending") if self.new_commit else self

    def split(self, lead: str, into: tuple[str, ...], rest: Oid | None) -> "Step":
        outcome = self.outcome if rest else "folded"
        unedited = rest if self.edited else None
        return replace(
            self, split_into=into, split_with=lead, outcome=outcome, new_commit=rest, unedited=unedited
        )

    def made_whole(self) -> "Step":
        return replace(self if self.reason else self.reset(), split_with=None, split_into=())

    def reduced_to(self, rest: Oid) -> "Step":
        """For a repair whose other hunks have gone to their owners."""
        return replace(self, commit=rest, new_commit=rest, unedited=None)

    def with_repairs(self, made: Iterable[MadeRepair]) -> "Step":
        return replace(self, mends=tuple(made))

    # What a replay does.

    def with_conflicts(self, conflicts: Iterable[Conflict]) -> "Step":
        return replace(self, conflicts=tuple(conflicts))

    def stopped(self) -> "Step":
        return replace(self, outcome="conflict")

    def foreseen(self, is_avoidable: bool) -> "Step":
        return replace(self, avoidable=is_avoidable)

    def committed_as(self, commit: Oid | None, is_refitted: bool = False) -> "Step":
        return replace(self, new_commit=commit, refitted=self.refitted or is_refitted)

    def placed_as(self, commit: Oid) -> "Step":
        """For a commit that is on the candidate as it is, and needs no picking."""
        return replace(self, new_commit=commit, outcome="folded" if self.fold else "clean")

    def ended(self, is_empty: bool) -> "Step":
        """With the outcome that it has once its fold group is picked."""
        new_commit = None if is_empty else self.new_commit
        return replace(self, outcome=self._outcome(is_empty), new_commit=new_commit).judged(self.upstream)

    def _outcome(self, is_empty: bool) -> Outcome:
        endings = {conflict.ended for conflict in self.conflicts if conflict.certain}
        if "open" in endings:
            return "conflict"
        if self.fold is not None or (is_empty and self.split_into):
            return "folded"
        if is_empty:
            return "empty"
        costliest_first: tuple[Outcome, ...] = ("manual", "reused", "auto")
        return next((outcome for outcome in costliest_first if outcome in endings), "clean")

    def judged(self, verdict: Verdict) -> "Step":
        """Coming out empty is evidence, but no proof: a merge driver or an earlier pick may be the cause."""
        evidence = tuple(said for said in verdict.evidence if said != _NOTHING_LEFT)
        if self.outcome == "empty" and not self.by_hand and verdict.verdict != "no":
            evidence = (_NOTHING_LEFT, *evidence)
        return replace(self, upstream=replace(verdict, evidence=evidence))

    def reset(self) -> "Step":
        """To be picked afresh."""
        step = replace(self, outcome="pending", new_commit=None, edited=False, unedited=None)
        return replace(step, conflicts=(), refitted=False, note=self.lasting_note)

    def with_texts(self, change: Callable[[str], str]) -> "Step":
        """With each text that a person wrote about it changed."""
        return replace(self, note=self.note and change(self.note), reason=self.reason and change(self.reason))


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
