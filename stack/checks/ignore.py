"""Setting aside the findings that the manifest excuses."""

import fnmatch
from collections.abc import Sequence
from dataclasses import replace

from stack.checks.findings import CheckResult, Finding, Ignored
from stack.manifest.checks import Ignore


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
        and (entry.path is None or _covers(entry.path, finding.path))
    )


def _covers(pattern: str, path: str) -> bool:
    """A pattern covers what it matches and all that lies below. `**/` also stands for no folder at all."""
    if not pattern or path == pattern:
        return bool(path)
    patterns = (pattern, pattern.replace("**/", ""))
    return any(fnmatch.fnmatchcase(path, each + below) for each in patterns for below in ("", "/*"))
