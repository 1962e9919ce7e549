"""The release gate's answer. Every next step and exit code of a bump comes from it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from stack.bump.records.run import Run
from stack.bump.review.decision import Decisions
from stack.checks.findings import CheckResult
from stack.compare.records import Ledger
from stack.errors import Refused
from stack.git.objects import Oid

Reason = Literal[
    "unfinished",
    "production",
    "release",
    "source",
    "published",
    "manifest",
    "review",
    "unchecked",
    "errors",
    "lost",
]


class Hint(NamedTuple):
    command: str
    why: str = ""


@dataclass(frozen=True)
class Objection:
    reason: Reason
    message: str
    steps: tuple[Hint, ...]  # the first can be typed now, and gets somewhere

    @classmethod
    def of(cls, reason: Reason, message: str, *steps: Hint | str) -> "Objection":
        return cls(reason, message, tuple(Hint(step) if isinstance(step, str) else step for step in steps))

    @property
    def hint(self) -> str:
        return "; ".join(f"{command} ({why})" if why else command for command, why in self.steps)


@dataclass(frozen=True)
class Ruling:
    commit: Oid  # what may be released, if nothing objects
    compared: Oid  # the production that it was held against, and so the only one that it may replace
    objections: tuple[Objection, ...] = ()
    run: Run | None = None  # with any checks that were made for this ruling
    checks: CheckResult | None = None
    decisions: Decisions = field(default_factory=Decisions)
    ledger: Ledger | None = None
    steps: tuple[Hint, ...] = ()  # what to type next

    @property
    def reasons(self) -> set[Reason]:
        return {objection.reason for objection in self.objections}

    @property
    def is_ready(self) -> bool:
        return self.run is not None and not self.objections

    @property
    def refusal(self) -> Refused | None:
        if not self.objections:
            return None
        return Refused(self.objections[0].message, self.objections[0].hint)

    def exit_code(self, is_unattended: bool = False) -> int:
        """Review that is due fails nothing. With nobody to read the screen, a loss does."""
        if self.run and self.run.stop:
            return 3
        failing = {"errors", "lost", "release"} if is_unattended else {"errors"}
        return 1 if self.reasons & failing else 0
