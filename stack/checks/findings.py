"""What a check finds. These are stored in run records: a new field needs a default."""

import fnmatch
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from stack.edits import Confidence
from stack.git.objects import Oid
from stack.languages.recipes import Recipe
from stack.manifest.checks import Ignore
from stack.manifest.patterns import covers
from stack.rules import Rule, Severity


@dataclass(frozen=True)
class Removal:
    """The upstream commit that took a name away."""

    commit: Oid
    subject: str


@dataclass(frozen=True)
class LineEdit:
    """Whole lines of a file, and what replaces them."""

    path: str
    line: int  # from 1
    old: str
    new: str


@dataclass(frozen=True)
class Evidence:
    """A change that a repair was learned from."""

    commit: Oid
    path: str
    line: int  # in the commit's version of the file, from 1; 0 for the whole file
    hunk: str  # the lines, marked as in a diff


@dataclass(frozen=True)
class Fix:
    """A repair that has passed the gate. Findings that it mends together share it."""

    confidence: Confidence
    edits: tuple[LineEdit, ...]
    evidence: tuple[Evidence, ...]
    kind: str
    summary: str  # what it does, in one sentence
    reason: str  # why it has this confidence
    broken_by: Removal | None  # upstream's commit; None where the stack broke it, or no history shows it
    blob: Oid  # the version of the file that it is for
    recipe: Recipe


@dataclass(frozen=True)
class Finding:
    severity: Severity
    rule: Rule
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
    fix: Fix | None = None  # sure or likely
    candidates: tuple[Fix, ...] = ()  # guesses, where there is no fix
    # What the rule knew, for finding the cause and a repair. A check's result has neither.
    homes: tuple[str, ...] = ()  # the files in which the name was looked for
    chain: tuple[str, ...] = ()  # of the reference at fault

    @classmethod
    def of(
        cls,
        rule: Rule,
        path: str,
        line: int,
        symbol: str,
        message: str,
        scope: str = "",
        severity: Severity | None = None,
    ) -> "Finding":
        return cls(severity or rule.severity, rule, path, line, symbol, message, scope=scope)

    @property
    def identity(self) -> tuple[str, str, str]:
        """What stays the same of it from one tree to the next."""
        return self.path, self.rule, self.symbol

    @property
    def sentence(self) -> str:
        """The message, after its place where it has one."""
        if not self.path:
            return self.message
        return f"{self.path}:{self.line}: {self.message}" if self.line else f"{self.path}: {self.message}"

    def excuses(self, other: "Finding") -> bool:
        """Whether a tree that has this one is no worse off for the other, which has the same identity."""
        became_an_error = self.severity != "error" and other.severity == "error"
        return not (self.rule.is_graded and became_an_error)

    @property
    def without_place(self) -> "Finding":
        """Findings that differ only in where they stand in a file are one thing to repair."""
        return replace(self, line=0, scope="", column=0, end_column=0, fix=None, candidates=())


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
    parsed_files: tuple[tuple[str, int], ...] = ()  # how many it changes in each other language that is read
    unread_files: tuple[tuple[str, int], ...] = ()  # the source among `other_files`, by suffix

    @property
    def new_errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error" and not finding.inherited]


def apply_ignores(result: CheckResult, ignores: Sequence[Ignore]) -> CheckResult:
    kept, ignored = [], []
    for finding in result.findings:
        if reason := next((entry.reason for entry in ignores if _matches(entry, finding)), None):
            ignored.append(Ignored(finding, reason))
        else:
            kept.append(finding)
    return replace(result, findings=tuple(kept), ignored=tuple(ignored))


def _matches(entry: Ignore, finding: Finding) -> bool:
    return (
        entry.rule in (None, finding.rule)
        and (entry.symbol is None or fnmatch.fnmatchcase(finding.symbol, entry.symbol))
        and (entry.path is None or covers(entry.path, finding.path))
    )


def not_checked(path: str, why: str, line: int = 1) -> Finding:
    return Finding.of(Rule.NOT_CHECKED, path, line, "", f"not checked: {why}")


def beyond(findings: Sequence[Finding], others: Iterable[Iterable[Finding]]) -> list[Finding]:
    """The findings that are more than any one of the other lists has of their kind."""
    if not findings:
        return []
    excused: Counter[tuple[str, str, str]] = Counter()
    for other in others:
        excused |= Counter(finding.identity for finding in other)
    left = []
    for finding in findings:
        excused[finding.identity] -= 1
        if excused[finding.identity] < 0:
            left.append(finding)
    return left
