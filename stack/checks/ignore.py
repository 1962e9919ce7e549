"""Setting aside the findings that the manifest excuses."""

import fnmatch
from collections.abc import Sequence
from dataclasses import replace

from stack.checks.findings import CheckResult, Finding, Ignored
from stack.manifest.checks import Ignore
from stack.manifest.patterns import covers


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
