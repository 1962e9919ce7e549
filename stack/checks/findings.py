"""What a check finds. These are stored in run records: a new field needs a default."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

from stack.git.objects import Oid

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)


@dataclass(frozen=True)
class Removal:
    """The upstream commit that took a name away."""

    commit: Oid
    subject: str


@dataclass(frozen=True)
class Finding:
    severity: Severity
    rule: str
    path: str  # empty for a failed command
    line: int  # 0 where there is none
    symbol: str
    message: str
    commit: Oid | None = None  # the pick that brought it
    inherited: bool = False  # the previous stack had it too
    scope: str = ""  # the class or function around it
    removed_by: Removal | None = None
    moved_to: str | None = None  # the module or class that has the name now
    repaired_by: Oid | None = None  # where every pick is checked, the later pick that ends it
    column: int = 0  # of the name at fault, in characters from 1; 0 where no name on the line is
    end_column: int = 0  # just past it

    @property
    def without_place(self) -> "Finding":
        """Findings that differ only in where they stand in a file are one thing to repair."""
        return replace(self, line=0, scope="", column=0, end_column=0)


@dataclass(frozen=True)
class Ignored:
    finding: Finding
    reason: str


@dataclass(frozen=True)
class CommandRun:
    """One of the manifest's commands, run on one commit."""

    name: str
    run: str
    commit: Oid
    exit_code: int | None  # None where it ran out of time
    seconds: float
    output: str


@dataclass(frozen=True)
class UpstreamCheck:
    """A test or lint rule that the new release has and the old one had not."""

    kind: Literal["test", "lint"]
    name: str
    files: tuple[str, ...]  # those of the stack that it bears on


@dataclass(frozen=True)
class CheckResult:
    findings: tuple[Finding, ...] = ()
    ignored: tuple[Ignored, ...] = ()
    commands: tuple[CommandRun, ...] = ()
    python_files: int = 0  # that the stack changes or affects
    other_files: int = 0  # that the stack changes: searched for conflict markers only
    upstream_checks: tuple[UpstreamCheck, ...] = ()

    @property
    def new_errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error" and not finding.inherited]
