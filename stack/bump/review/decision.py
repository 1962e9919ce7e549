"""One thing that somebody decided in a bump."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, get_args

from stack.bump.records.reviews import Reviews
from stack.bump.records.step import MadeRepair, Step
from stack.bump.review.differences import Difference
from stack.checks.findings import Finding
from stack.compare.lines import has_words, is_test
from stack.conflicts.records import COMMAND
from stack.git.objects import Oid
from stack.testing.selection import is_test_file
from stack.text import decode

# From the least to the most in need of a person.
State = Literal["sure", "accepted", "pending", "rejected"]
STATES: tuple[State, ...] = get_args(State)
Kind = Literal["resolution", "repair", "edit", "drop", "fold", "doubt"]

PERSON, REPAIR, GIT, CHECK, UNKNOWN = "person", "repair", "git", "check", "unknown"


@dataclass(frozen=True)
class Decision:
    """A difference from git's merge, a drop, a fold or a doubt. Its id comes from its content alone.

    That of a whole candidate has `parts`: what the records say was done to its lines, step by step.
    """

    id: str
    kind: Kind
    by: str  # a resolver's name, "command", or one of the constants above
    state: State
    branch: str  # the candidate on which it was made
    pick: str | None  # the patch that it is in
    step: str | None = None  # the pick or the repair that made it
    difference: Difference | None = None
    evidence: str = ""  # a machine's reason, or a person's note
    causes: tuple[Oid, ...] = ()
    repairs: tuple[MadeRepair, ...] = ()
    is_guess: bool = False  # some of its text is from a machine that was not sure, or from nobody knows whom
    may_lose: bool = False  # a note or a review vouches for what it throws away
    lost: tuple[bytes, ...] = ()
    parts: tuple["Decision", ...] = ()
    findings: tuple[Finding, ...] = ()  # for a doubt
    note: str = ""  # from its review

    @property
    def path(self) -> str:
        if self.findings:
            return self.findings[0].path
        return self.difference.path if self.difference else ""

    @property
    def line(self) -> int:
        if self.findings:
            return self.findings[0].line or 1
        return self.difference.line if self.difference else 0

    @property
    def changes_a_test(self) -> bool:
        """Whether the resolver command, with no conflict to settle there, edited or removed a test."""
        difference = self.difference
        if (
            difference is None
            or difference.is_conflict
            or not any(leaf.by == COMMAND for leaf in self.leaves)
        ):
            return False
        return is_test(difference.path) or is_test_file(difference.path)

    @property
    def lines(self) -> set[bytes]:
        return self.difference.lines if self.difference else set()

    @property
    def discarded(self) -> list[str]:
        """What is lost, and the fork's version of a line where upstream's was taken."""
        lines = list(self.lost)
        if self.difference and self.difference.result == self.difference.sides.upstream:
            sides = self.difference.sides
            kept = {*sides.base.splitlines(), *sides.upstream.splitlines()}
            lines += [line for line in sides.fork.splitlines() if has_words(line) and line not in kept]
        return [decode(line) for line in dict.fromkeys(lines)]

    @property
    def waits(self) -> bool:
        return self.state in ("pending", "rejected")

    @property
    def leaves(self) -> list["Decision"]:
        """The parts, of every bump on the way, that have none themselves."""
        return [leaf for part in self.parts for leaf in part.leaves] or [self]

    def is_of(self, name: str) -> bool:
        """Whether that pick had a hand in it. A sure part has none in a decision that is not."""
        counting = [leaf for leaf in self.leaves if leaf.state != "sure" or self.state == "sure"]
        return any(name in (leaf.pick, leaf.step) for leaf in (self, *counting))

    def rejections(self, reviews: Reviews) -> list[str]:
        """Those that stand. What a person has written since is theirs, even if it reads the same."""
        return reviews.rejections(set(self._guess_ids()))

    def _guess_ids(self) -> Iterator[str]:
        if self.is_guess:
            yield self.id
        for part in self.parts:
            yield from part._guess_ids()

    def reviewed(self, reviews: Reviews) -> "Decision":
        note = reviews.note_of(self.id)
        decision = replace(self, note=note) if note else self
        if self.rejections(reviews):
            return replace(decision, state="rejected")
        is_own_with_a_reason = note and self.by == PERSON and not self.is_guess
        if self.state != "sure" and (is_own_with_a_reason or reviews.is_accepted(self.id)):
            return replace(decision, state="accepted", may_lose=True)
        return decision


@dataclass(frozen=True)
class Decisions:
    all: tuple[Decision, ...] = ()

    @property
    def waiting(self) -> list[Decision]:
        return [decision for decision in self.all if decision.waits]

    def review_of(self, step: Step) -> Literal["pending", "accepted"] | None:
        """None where nothing of that step needed a review."""
        accepted = False
        for decision in self.all:
            for leaf in decision.leaves:
                if leaf.step == step.id and leaf.state != "sure":
                    if decision.waits:
                        return "pending"
                    accepted |= leaf.is_guess
        return "accepted" if accepted else None
