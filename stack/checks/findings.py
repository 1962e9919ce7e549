"""What a check finds. These are stored in run records: a new field needs a default."""

import fnmatch
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from stack.edits import Confidence
from stack.git.objects import Oid
from stack.languages.recipes import Recipe
from stack.manifest.checks import CheckSettings, Ignore
from stack.manifest.patterns import covers
from stack.rules import SEVERITIES, Rule, Severity
from stack.testing.records import IMPORTED, CommandRun, Judged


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
    is_guarded: bool = False  # the code allows for it, so it counts only where the bump brought it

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
class UpstreamCheck:
    """A lint rule that the new release has and the old one had not. Older records list tests too."""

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
    tests: tuple[Judged, ...] = ()  # those that fail or are missing
    suggested: str | None = None  # where the manifest has no command: the one that the files suggest, or ""
    is_stepwise: bool = False  # only what differs from an earlier tip was read. No release rests on that.

    @property
    def is_tested(self) -> bool:
        """Whether something ran and passed, and no test runner came back with nothing."""
        if any(run.name == IMPORTED and run.proves for run in self.commands):
            return True
        runners = [run for run in self.commands if run.passed is not None]
        return any(run.proves for run in self.commands) and all(run.proves for run in runners)

    @property
    def doubts(self) -> list[Finding]:
        """What is for a person to decide."""
        return [
            finding for finding in self.findings if finding.severity == "warning" and not finding.inherited
        ]

    def waiver_of(self, test: Judged) -> str | None:
        """The reason for which the manifest ignores it."""
        for entry in self.ignored:
            if entry.finding.identity == finding_of(test).identity:
                return entry.reason
        return None

    @property
    def new_errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error" and not finding.inherited]


def finding_of(test: Judged) -> Finding:
    failure, cause = test.failure, test.cause
    rule = Rule.MISSING_TEST if test.verdict == "missing" else Rule.COMMAND
    symbol, message = test.command, failure.message.partition("\n")[0]
    if failure.kind != "whole":
        symbol = test.command if failure.kind == "diagnostic" else failure.id
        message = f"{symbol}: {message}"
    finding = Finding.of(rule, failure.path, failure.line, symbol, message, scope=test.command)
    removal = Removal(cause.commit, cause.subject) if cause and not cause.since else None
    end_column = failure.column and failure.column + 1
    return replace(
        finding, commit=test.commit, removed_by=removal, column=failure.column, end_column=end_column
    )


def apply_ignores(result: CheckResult, ignores: Sequence[Ignore]) -> CheckResult:
    kept, ignored = [], []
    for finding in result.findings:
        if reason := next((entry.reason for entry in ignores if _matches(entry, finding)), None):
            ignored.append(Ignored(finding, reason))
        else:
            kept.append(finding)
    return replace(result, findings=tuple(kept), ignored=(*result.ignored, *ignored))


def _matches(entry: Ignore, finding: Finding) -> bool:
    names = [finding.symbol]
    if finding.rule.is_from_running:
        # A test also goes by its last name and by its command.
        names += [finding.symbol.rpartition("::")[2], finding.symbol.partition("[")[0], finding.scope]
    symbol = entry.symbol
    return (
        entry.rule in (None, finding.rule)
        and (symbol is None or any(name == symbol or fnmatch.fnmatchcase(name, symbol) for name in names))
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


def finished(result: CheckResult, settings: CheckSettings) -> CheckResult:
    findings = (replace(finding, homes=(), chain=(), is_guarded=False) for finding in result.findings)
    ordered = sorted(
        findings, key=lambda f: (f.inherited, SEVERITIES.index(f.severity), f.path, f.line, f.symbol)
    )
    return apply_ignores(replace(result, findings=tuple(ordered)), settings.ignore)
