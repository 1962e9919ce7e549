"""A check's result: on the screen, as JSON, and as GitHub annotations."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import filterfalse
from typing import Any

from stack.checks.findings import CheckResult, Finding, Fix, UpstreamCheck
from stack.git.objects import Oid
from stack.report.screen import DiffLines, Line, Part, Style, View, Wrapped
from stack.report.tests import failures_view, new_failures, others_view, tests_document, tests_view
from stack.rules import SEVERITIES, Rule, Severity
from stack.text import counted, printable, short, some

_STYLES: dict[Severity, Style] = {"error": "bad", "warning": "warn", "note": "dim"}
_FAILURES_SHOWN = 20
_LINES_LISTED = 8
_EDITS_SHOWN = 4
_UPSTREAM_CHECKS_SHOWN = 5


def findings_view(result: CheckResult, names: Mapping[Oid, str], with_inherited: bool = False) -> View:
    """The verdict, then the findings, worst first. `names` says what to call a pick."""
    yield from check_view(result)
    new = [finding for finding in result.findings if not finding.inherited and not is_shown_as_test(finding)]
    inherited = [finding for finding in result.findings if finding.inherited]
    if new or new_failures(result):
        yield Line()
        yield from failures_view(result, _FAILURES_SHOWN)
        yield from listed_findings(filterfalse(_is_unused_loss, new), names)
    if inherited and with_inherited:
        yield Line()
        yield Line(("Inherited from the previous stack; these fail nothing:", "bold"))
        yield from listed_findings(filterfalse(_is_unused_loss, inherited), names)
    yield from _lost_view([finding for finding in result.findings if _is_unused_loss(finding)])
    if inherited and not with_inherited:
        hidden = counted(len(inherited), "inherited finding")
        yield Line((f"To list the {hidden}, add --inherited to patchstack check.", "dim"))
    yield from _upstream_checks_view(result.upstream_checks)
    if result.ignored:
        yield Line()
        for reason, number in Counter(entry.reason for entry in result.ignored).items():
            yield Line((f"{counted(number, 'finding')} ignored: {reason}", "dim"))
    yield from others_view(result)


def _upstream_checks_view(added: Sequence[UpstreamCheck]) -> View:
    if added:
        yield Line()
        yield Line(("Lint rules that upstream added, and that bear on the stack's files", "bold"))
    for check in added[:_UPSTREAM_CHECKS_SHOWN]:
        yield Line("  ", (check.name, "name"), (f"  {some(check.files, 2)}", "dim"))
    if rest := added[_UPSTREAM_CHECKS_SHOWN:]:
        yield Line((f"  and {len(rest)} more, which --json lists", "dim"))


def is_shown_as_test(finding: Finding) -> bool:
    """One that a later pick repairs is not among the tip's tests."""
    return finding.rule.is_from_running and not finding.repaired_by


def check_view(result: CheckResult) -> View:
    """What reading found, and what running did. A check with no manifest, or of one edit, runs nothing."""
    read = replace(result, findings=tuple(filterfalse(is_shown_as_test, result.findings)))
    verdict, rest = _verdict(read)
    style: Style = "good" if has_read(read) else "warn"
    yield Line(("Check: ", "bold"), (verdict, "bad" if read.new_errors else style), rest)
    if result.unread_files:
        yield Wrapped(files_unread(result), "  ", "dim")
    if result.commands or result.suggested is not None:
        yield from tests_view(result)


def has_read(result: CheckResult) -> bool:
    return bool(result.python_files or result.parsed_files)


def _verdict(result: CheckResult) -> tuple[str, str]:
    """The result in a few words, and the rest of that sentence."""
    counts = _other_counts(result)
    details = f" ({', '.join(counts)})" if counts else ""
    if result.new_errors:
        return counted(len(result.new_errors), "new error"), details
    if not has_read(result):
        return "no rule reads these files", details
    verdict = "no broken references"
    if any(finding.inherited and finding.severity == "error" for finding in result.findings):
        verdict = "no new broken references"
    return verdict, f" in {files_read(result)}{details}"


def _other_counts(result: CheckResult) -> list[str]:
    """All that is counted besides the new errors."""
    new = Counter(finding.severity for finding in result.findings if not finding.inherited)
    counts = []
    if new["warning"]:
        counts.append(counted(new["warning"], "warning"))
    if new["note"]:
        counts.append(counted(new["note"], "note"))
    if inherited := sum(finding.inherited for finding in result.findings):
        counts.append(counted(inherited, "inherited finding"))
    if unread := sum(finding.rule is Rule.NOT_CHECKED for finding in result.findings):
        counts.append(f"{counted(unread, 'file')} not checked")
    return counts


def files_read(result: CheckResult) -> str:
    counts = [counted(number, f"{language} file") for language, number in result.parsed_files]
    if result.python_files or not counts:
        counts.insert(0, counted(result.python_files, "Python file"))
    return ", ".join(counts)


def files_unread(result: CheckResult) -> str:
    total = counted(sum(number for _, number in result.unread_files), "changed file")
    kinds = ", ".join(f"{number} {kind}" for kind, number in result.unread_files)
    return f"No rule read {total}: {kinds}."


def listed_findings(findings: Iterable[Finding], names: Mapping[Oid, str]) -> View:
    """Findings that differ only in their line are shown as one."""
    groups: dict[Finding, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.without_place, []).append(finding)
    for finding, alike in groups.items():
        yield from _finding_view(finding, alike, names)


def _finding_view(finding: Finding, alike: list[Finding], names: Mapping[Oid, str]) -> View:
    first_line, *other_lines = dict.fromkeys(occurrence.line for occurrence in alike)
    place = f"{finding.path}:{first_line}" if first_line else finding.path
    label: Part = (f"{finding.severity}: ", _STYLES[finding.severity])
    if finding.inherited:
        # An inherited error must not read, or be searched for, as one that needs repair now.
        label = (f"inherited {finding.severity}: ", "dim")
    yield Line(label, (f"{place} " if place else "", "name"), (f"[{finding.rule}]", "dim"))
    yield Wrapped(finding.message + _also_on(other_lines), "    ")
    for note in origin_notes(finding, names):
        yield Line("    ", (note, "dim"), cut=True)
    fixes: list[Fix] = []
    for occurrence in alike:
        if occurrence.fix:
            fixes.append(occurrence.fix)
        fixes += occurrence.candidates
    for fix in dict.fromkeys(fixes):
        yield from _fix_view(fix)


def _also_on(lines: Sequence[int]) -> str:
    if not lines:
        return ""
    noun = "line" if len(lines) == 1 else "lines"
    listed = ", ".join(map(str, lines[:_LINES_LISTED]))
    if len(lines) > _LINES_LISTED:
        listed += ", ..."
    return f" (also on {noun} {listed})"


def _fix_view(fix: Fix) -> View:
    label = "candidate" if fix.confidence == "guess" else f"{fix.confidence} repair"
    style: Style = "good" if fix.confidence == "sure" else "warn"
    yield Line("    ", (f"{label}: ", style), fix.summary)
    if fix.confidence != "guess":
        for edit in fix.edits[:_EDITS_SHOWN]:
            yield DiffLines(_marked("-", edit.old) + _marked("+", edit.new), "      ", cut=True)
    if rest := fix.edits[_EDITS_SHOWN:]:
        yield Line((f"      and {counted(len(rest), 'more edit')}", "dim"))
    yield Wrapped(fix.reason, "      ", "dim", label="why: ")
    for evidence in fix.evidence:
        place = f"{evidence.path}:{evidence.line}" if evidence.line else evidence.path
        yield Line((f"      learned from {short(evidence.commit)} {place}", "dim"))
        yield DiffLines(evidence.hunk, "        ", cut=True)


def _marked(sign: str, text: str) -> str:
    return "".join(f"{sign}{line}\n" for line in text.split("\n") if line)


def _is_unused_loss(finding: Finding) -> bool:
    """Whether it is about a definition that is gone, and that nothing uses any more."""
    return finding.rule is Rule.LOST_DEFINITION and finding.severity == "note"


def _lost_view(lost: Sequence[Finding]) -> View:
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


def finding_document(finding: Finding) -> dict[str, Any]:
    document = asdict(finding)
    del document["homes"], document["chain"], document["is_guarded"]
    for fix in filter(None, (document["fix"], *document["candidates"])):
        del fix["recipe"], fix["blob"]
    return document


def findings_document(result: CheckResult) -> dict[str, Any]:
    severities = Counter(finding.severity for finding in result.findings)
    return {
        "findings": [finding_document(finding) for finding in result.findings],
        "ignored": [{**finding_document(entry.finding), "reason": entry.reason} for entry in result.ignored],
        "commands": [asdict(run) for run in result.commands],
        **tests_document(result),
        "upstream_checks": [asdict(check) for check in result.upstream_checks],
        "summary": {
            "new_errors": len(result.new_errors),
            **{f"{severity}s": severities[severity] for severity in SEVERITIES},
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
        how = "broken" if finding.rule.is_from_running else "removed"
        notes.append(f"{how} upstream by {short(finding.removed_by.commit)} {finding.removed_by.subject}")
    return notes


def github_annotations(result: CheckResult, names: Mapping[Oid, str]) -> Iterator[str]:
    """One workflow command for each finding. What fails nothing is never shown as an error."""
    for finding in result.findings:
        properties = {}
        lines = [finding.message, *origin_notes(finding, names)]
        if finding.path:
            properties = {"file": finding.path, "line": str(finding.line or 1)}
            # GitHub keeps only ten annotations of a kind, and its log has only their messages.
            lines[0] = f"{finding.path}:{finding.line or 1}: {finding.message}"
        if finding.fix:
            lines.append(f"{finding.fix.confidence} repair: {finding.fix.summary}")
        properties["title"] = f"{finding.rule} (inherited)" if finding.inherited else finding.rule
        fields = ",".join(f"{key}={_escaped_property(value)}" for key, value in properties.items())
        message = _escaped("\n".join(lines))
        yield f"::{_annotation_level(finding)} {fields}::{message}"


def _annotation_level(finding: Finding) -> str:
    if finding.severity == "note":
        return "notice"
    if finding.inherited:
        return "warning"
    return finding.severity


def _escaped_property(text: str) -> str:
    return _escaped(text).replace(":", "%3A").replace(",", "%2C")


def _escaped(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
