"""A check's result as JSON and as GitHub annotations."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from stack.checks.findings import SEVERITIES, CheckResult, Finding
from stack.git.objects import Oid
from stack.text import printable, short


def findings_document(result: CheckResult) -> dict[str, Any]:
    return {
        "findings": [asdict(finding) for finding in result.findings],
        "ignored": [{**asdict(entry.finding), "reason": entry.reason} for entry in result.ignored],
        "commands": [asdict(run) for run in result.commands],
        "summary": {
            "new_errors": len(result.new_errors),
            **{f"{level}s": sum(f.severity == level for f in result.findings) for level in SEVERITIES},
            "inherited": sum(finding.inherited for finding in result.findings),
            "python_files": result.python_files,
            "other_files": result.other_files,
        },
    }


def origin_notes(finding: Finding, names: Mapping[Oid, str]) -> list[str]:
    """Where a finding comes from, as short phrases. `names` says what to call a pick."""
    notes = []
    if finding.commit:
        notes.append(f"brought by {names.get(finding.commit) or short(finding.commit)}")
    if finding.repaired_by:
        notes.append(f"repaired by {names.get(finding.repaired_by) or short(finding.repaired_by)}")
    if finding.removed_by:
        notes.append(f"removed upstream by {short(finding.removed_by.commit)} {finding.removed_by.subject}")
    return notes


def github_annotations(result: CheckResult, names: Mapping[Oid, str]) -> Iterator[str]:
    """One workflow command for each finding. What fails nothing is never shown as an error."""
    for finding in result.findings:
        level = (
            "notice" if finding.severity == "note" else "warning" if finding.inherited else finding.severity
        )
        place = {"file": finding.path, "line": str(finding.line or 1)} if finding.path else {}
        title = f"{finding.rule} (inherited)" if finding.inherited else finding.rule
        fields = ",".join(
            f"{key}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
            for key, value in {**place, "title": title}.items()
        )
        message = "\n".join([finding.message, *origin_notes(finding, names)])
        yield f"::{level} {fields}::{_escaped(message)}"


def _escaped(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
