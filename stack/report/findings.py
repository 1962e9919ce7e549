"""A check's result: on the screen, as JSON, and as GitHub annotations."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from stack.checks.findings import CheckResult, CommandRun, Finding, Fix, UpstreamCheck
from stack.git.objects import Oid
from stack.report.screen import DiffLines, Line, Style, View, Wrapped
from stack.rules import SEVERITIES, Rule, Severity
from stack.text import counted, printable, short, some

_STYLES: dict[Severity, Style] = {"error": "bad", "warning": "warn", "note": "dim"}
_OUTPUT_LINES = 20
_LINES_LISTED = 8
_EDITS_SHOWN = 4
_UPSTREAM_CHECKS_SHOWN = 5


def findings_view(result: CheckResult, names: Mapping[Oid, str], with_inherited: bool = False) -> View:
    """The verdict, then the findings, worst first. `names` says what to call a pick."""
    yield from check_view(result)
    for inherited in (False, True) if with_inherited else (False,):
        groups = _grouped(finding for finding in result.findings if finding.inherited == inherited)
        if groups:
            yield Line()
        if groups and inherited:
            yield Line(("Inherited from the previous stack; these fail nothing:", "bold"))
        for finding, alike in groups.items():
            if not _is_unused_loss(finding):
                yield from _show_finding(finding, alike, names)
    yield from _show_lost([finding for finding in result.findings if _is_unused_loss(finding)])
    if not with_inherited and (old := sum(finding.inherited for finding in result.findings)):
        yield Line(
            (f"To list the {counted(old, 'inherited finding')}, add --inherited to patchstack check.", "dim")
        )
    yield from _show_upstream_checks(result.upstream_checks)
    if result.ignored:
        yield Line()
        reasons = [entry.reason for entry in result.ignored]
        for reason in dict.fromkeys(reasons):
            yield Line((f"{counted(reasons.count(reason), 'finding')} ignored: {reason}", "dim"))
    for run in result.commands:
        if run.exit_code != 0:
            yield from _show_output(run)


def _show_upstream_checks(added: Sequence[UpstreamCheck]) -> View:
    if added:
        yield Line()
        yield Line(("Tests and lint rules that upstream added, and that bear on the stack's files", "bold"))
    for each in added[:_UPSTREAM_CHECKS_SHOWN]:
        yield Line(f"  {each.kind} ", (each.name, "name"), (f"  {some(each.files, 2)}", "dim"))
    if rest := added[_UPSTREAM_CHECKS_SHOWN:]:
        yield Line((f"  and {len(rest)} more, which --json lists", "dim"))


def check_view(result: CheckResult) -> View:
    verdict, rest = _verdict(result)
    yield Line(("Check: ", "bold"), (verdict, "bad" if result.new_errors else "good"), rest)
    if result.unread_files:
        advice = "" if result.commands else " To check them, list a build or test under checks.commands."
        yield Wrapped(files_unread(result) + advice, "", "dim")


def _verdict(result: CheckResult) -> tuple[str, str]:
    """The result in a few words, and the rest of that sentence."""
    new = [finding.severity for finding in result.findings if not finding.inherited]
    inherited = [finding.severity for finding in result.findings if finding.inherited]
    unread = sum(finding.rule is Rule.NOT_CHECKED for finding in result.findings)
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
    rest = f" ({', '.join(details)})" if details else ""
    if result.new_errors:
        return counted(len(result.new_errors), "new error"), rest
    return f"no {'new ' * ('error' in inherited)}broken references", f" in {files_read(result)}{rest}"


def files_read(result: CheckResult) -> str:
    kinds = [("Python", result.python_files)] if result.python_files or not result.parsed_files else []
    return ", ".join(counted(number, f"{name} file") for name, number in (*kinds, *result.parsed_files))


def files_unread(result: CheckResult) -> str:
    total = counted(sum(number for _, number in result.unread_files), "changed file")
    return f"No rule read {total}: {', '.join(f'{number} {kind}' for kind, number in result.unread_files)}."


def listed_findings(findings: Iterable[Finding], names: Mapping[Oid, str]) -> View:
    for finding, alike in _grouped(findings).items():
        yield from _show_finding(finding, alike, names)


def _grouped(findings: Iterable[Finding]) -> dict[Finding, list[Finding]]:
    groups: dict[Finding, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.without_place, []).append(finding)
    return groups


def _show_finding(finding: Finding, alike: list[Finding], names: Mapping[Oid, str]) -> View:
    first, *others = dict.fromkeys(each.line for each in alike)
    place = f"{finding.path}:{first}" if first else finding.path
    listed = ", ".join(map(str, others[:_LINES_LISTED])) + (", ..." if others[_LINES_LISTED:] else "")
    # An inherited error must not read, or be searched for, as one that needs repair now.
    label = f"inherited {finding.severity}" if finding.inherited else finding.severity
    yield Line(
        (f"{label}: ", "dim" if finding.inherited else _STYLES[finding.severity]),
        (place and f"{place} ", "name"),
        (f"[{finding.rule}]", "dim"),
    )
    also = f" (also on {'lines' if others[1:] else 'line'} {listed})" if others else ""
    yield Wrapped(finding.message + also, "    ")
    for note in origin_notes(finding, names):
        yield Line("    ", (note, "dim"), cut=True)
    for fix in dict.fromkeys(fix for each in alike for fix in (each.fix, *each.candidates) if fix):
        yield from _show_fix(fix)


def _show_fix(fix: Fix) -> View:
    label = "candidate" if fix.confidence == "guess" else f"{fix.confidence} repair"
    yield Line("    ", (f"{label}: ", "good" if fix.confidence == "sure" else "warn"), fix.summary)
    for edit in fix.edits[:_EDITS_SHOWN] if fix.confidence != "guess" else ():
        sides = (("-", edit.old), ("+", edit.new))
        marked = (f"{sign}{line}\n" for sign, side in sides for line in side.split("\n") if line)
        yield DiffLines("".join(marked), "      ", cut=True)
    if rest := fix.edits[_EDITS_SHOWN:]:
        yield Line((f"      and {counted(len(rest), 'more edit')}", "dim"))
    yield Wrapped(fix.reason, "      ", "dim", label="why: ")
    for each in fix.evidence:
        place = f"{each.path}:{each.line}" if each.line else each.path
        yield Line((f"      learned from {short(each.commit)} {place}", "dim"))
        yield DiffLines(each.hunk, "        ", cut=True)


def _is_unused_loss(finding: Finding) -> bool:
    return finding.rule is Rule.LOST_DEFINITION and finding.severity == "note"


def _show_lost(lost: Sequence[Finding]) -> View:
    """These all say the same, so each file gets one entry."""
    if lost:
        yield Line()
        yield Line(
            ("Added by the previous stack, and now gone with all callers ", "bold"),
            ("[lost-definition]", "dim"),
        )
    for path in dict.fromkeys(finding.path for finding in lost):
        yield Line(("note: ", "dim"), (path, "name"))
        yield Wrapped(", ".join(finding.symbol for finding in lost if finding.path == path), "    ")


def _show_output(run: CommandRun) -> View:
    lines = run.output.splitlines()
    if not lines:
        return
    part = f"The last {_OUTPUT_LINES} lines" if len(lines) > _OUTPUT_LINES else "The output"
    yield Line()
    yield Line((f'{part} of "{run.name}":', "bold"))
    for line in lines[-_OUTPUT_LINES:]:
        yield Line("    ", line)


def finding_document(finding: Finding) -> dict[str, Any]:
    document = asdict(finding)
    del document["homes"], document["chain"]
    for fix in filter(None, (document["fix"], *document["candidates"])):
        del fix["recipe"], fix["blob"]
    return document


def findings_document(result: CheckResult) -> dict[str, Any]:
    return {
        "findings": [finding_document(finding) for finding in result.findings],
        "ignored": [{**finding_document(entry.finding), "reason": entry.reason} for entry in result.ignored],
        "commands": [asdict(run) for run in result.commands],
        "upstream_checks": [asdict(each) for each in result.upstream_checks],
        "summary": {
            "new_errors": len(result.new_errors),
            **{f"{level}s": sum(f.severity == level for f in result.findings) for level in SEVERITIES},
            "inherited": sum(finding.inherited for finding in result.findings),
            "python_files": result.python_files,
            "other_files": result.other_files,
            "parsed_files": dict(result.parsed_files),
            "unread_files": dict(result.unread_files),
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
        # GitHub keeps only ten annotations of a kind, and its log has only their messages.
        where = f"{finding.path}:{finding.line or 1}: " if finding.path else ""
        repair = [f"{finding.fix.confidence} repair: {finding.fix.summary}"] if finding.fix else []
        message = "\n".join([where + finding.message, *origin_notes(finding, names), *repair])
        yield f"::{level} {fields}::{_escaped(message)}"


def _escaped(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
