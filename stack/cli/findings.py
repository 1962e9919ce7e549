"""A check's result in the terminal."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from stack.checks.findings import CheckResult, CommandRun, Finding, Severity
from stack.cli import output
from stack.git.objects import Oid
from stack.report.findings import origin_notes
from stack.text import counted

_STYLES: dict[Severity, output.Style] = {"error": "bad", "warning": "warn", "note": "dim"}
_OUTPUT_LINES = 20
_LINES_LISTED = 8


def show_findings(result: CheckResult, names: Mapping[Oid, str]) -> None:
    """The verdict, then the findings, worst first. `names` says what to call a pick."""
    _show_verdict(result)
    for inherited in (False, True):
        groups = _grouped(finding for finding in result.findings if finding.inherited == inherited)
        if groups:
            output.say()
        if groups and inherited:
            output.say(("Inherited from the previous stack; these fail nothing:", "bold"))
        for finding, lines in groups.items():
            if not _is_unused_loss(finding):
                _show_finding(finding, lines, names)
    _show_lost([finding for finding in result.findings if _is_unused_loss(finding)])
    if result.ignored:
        output.say()
        reasons = [entry.reason for entry in result.ignored]
        for reason in dict.fromkeys(reasons):
            output.say((f"{counted(reasons.count(reason), 'finding')} ignored: {reason}", "dim"))
    for run in result.commands:
        if run.exit_code != 0:
            _show_output(run)


def _show_verdict(result: CheckResult) -> None:
    new = [finding.severity for finding in result.findings if not finding.inherited]
    inherited = [finding.severity for finding in result.findings if finding.inherited]
    unread = sum(finding.rule == "not-checked" for finding in result.findings)
    passed = sum(run.exit_code == 0 for run in result.commands)
    details = [
        counted(number, noun) + ending
        for number, noun, ending in (
            (new.count("warning"), "warning", ""),
            (new.count("note"), "note", ""),
            (len(inherited), "inherited finding", ""),
            (unread, "file", " not checked"),
            (passed, "command", " passed"),
        )
        if number
    ]
    verdict: output.Part
    if result.new_errors:
        verdict = (counted(len(result.new_errors), "new error"), "bad")
    else:
        verdict = ("no new broken references" if "error" in inherited else "no broken references", "good")
    reach = f" in {counted(result.python_files, 'Python file')}" if not result.new_errors else ""
    output.say(("Check: ", "bold"), verdict, reach, f" ({', '.join(details)})" if details else "")
    if result.other_files and not result.python_files and not result.commands:
        output.say(
            (
                "Only Python is analysed. For other languages, list a build or test under checks.commands.",
                "dim",
            )
        )


def _grouped(findings: Iterable[Finding]) -> dict[Finding, list[int]]:
    """Findings that differ only in their line are one thing to repair."""
    groups: dict[Finding, list[int]] = {}
    for finding in findings:
        groups.setdefault(replace(finding, line=0, scope=""), []).append(finding.line)
    return groups


def _show_finding(finding: Finding, lines: list[int], names: Mapping[Oid, str]) -> None:
    first, *others = dict.fromkeys(lines)
    place = f"{finding.path}:{first}" if first else finding.path
    listed = ", ".join(map(str, others[:_LINES_LISTED])) + (", ..." if others[_LINES_LISTED:] else "")
    # An inherited error must not read, or be searched for, as one that needs repair now.
    label = f"inherited {finding.severity}" if finding.inherited else finding.severity
    output.say(
        (f"{label}: ", "dim" if finding.inherited else _STYLES[finding.severity]),
        (place and f"{place} ", "name"),
        (f"[{finding.rule}]", "dim"),
    )
    also = f" (also on {'lines' if others[1:] else 'line'} {listed})" if others else ""
    output.paragraph(finding.message + also, "    ")
    for note in origin_notes(finding, names):
        output.say("    ", (output.fit(note, output.width() - 4), "dim"))


def _is_unused_loss(finding: Finding) -> bool:
    return (finding.rule, finding.severity) == ("lost-definition", "note")


def _show_lost(lost: Sequence[Finding]) -> None:
    """These all say the same, so each file gets one entry."""
    if lost:
        output.say()
        output.say(
            ("Added by the previous stack, and now gone with all callers ", "bold"),
            ("[lost-definition]", "dim"),
        )
    for path in dict.fromkeys(finding.path for finding in lost):
        output.say(("note: ", "dim"), (path, "name"))
        output.paragraph(", ".join(finding.symbol for finding in lost if finding.path == path), "    ")


def _show_output(run: CommandRun) -> None:
    lines = run.output.splitlines()
    if not lines:
        return
    part = f"The last {_OUTPUT_LINES} lines" if len(lines) > _OUTPUT_LINES else "The output"
    output.say()
    output.say((f'{part} of "{run.name}":', "bold"))
    for line in lines[-_OUTPUT_LINES:]:
        output.say("    ", line)
