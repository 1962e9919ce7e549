"""What a check finds. These are stored in run records: a new field needs a default."""

from dataclasses import dataclass
from typing import Literal

from stack.git.objects import Oid

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Finding:
    severity: Severity
    rule: str
    path: str
    line: int
    symbol: str
    message: str
    commit: Oid | None = None  # the pick that brought it
    inherited: bool = False


@dataclass(frozen=True)
class CheckResult:
    findings: tuple[Finding, ...] = ()

    @property
    def new_errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error" and not finding.inherited]
