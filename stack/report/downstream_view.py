"""`downstream update` and `downstream check` on the screen."""

from dataclasses import replace

from stack.bump.downstream import Readiness
from stack.downstream.check import DownstreamCheck
from stack.downstream.dependencies import Disagreement
from stack.downstream.update import Update
from stack.report.downstream import install_verdict, movement, places, summary, with_remark
from stack.report.findings import listed_findings
from stack.report.screen import Columns, DiffLines, Line, Notice, Part, Style, View, Wrapped
from stack.text import counted, short, some


def update_view(update: Update, release: str, dry_run: bool) -> View:
    stale = sum(not pin.ok for pin in update.pins)
    if not update.pins:
        yield Line("The manifest lists no pins, so there is nothing to update.")
    elif not stale:
        yield Line((f"Every pin is up to date for {release}.", "good"))
    else:
        verb = "Would update" if dry_run else "Updated"
        files = counted(len(update.rewrites), "file")
        yield Line((f"{verb} {counted(stale, 'pin')} in {files} for {release}.", "bold"))
        yield Line()
        yield DiffLines(update.diff)


def downstream_view(ready: Readiness) -> View:
    style: Style = "good"
    if not ready.ok:
        style = "bad"
    elif ready.unread:
        style = "warn"
    yield Wrapped(summary(ready), style=style)
    yield from _references_view(ready)
    yield from _pins_view(ready.declared)
    yield from _assumptions_view(ready.declared)
    yield from _disagreements_view(ready.declared)
    yield from _changes_view(ready.declared)
    yield from _install_view(ready.declared)
    for note in ready.declared.notes:
        yield Notice(note)


def _references_view(ready: Readiness) -> View:
    if ready.references is None:
        return
    result, target = ready.references.result, ready.declared.target
    fork = target.branch
    if ready.references.is_foreseen:
        fork = f"the fork as foreseen on {target.new.ref}"
    yield Line()
    yield Line((f"Uses of the fork in {counted(result.python_files, 'Python file')}, against {fork}", "bold"))
    findings = []
    for finding in result.findings:
        if finding.inherited:
            finding = replace(finding, inherited=False, message=f"{finding.message} (so with production too)")
        findings.append(finding)
    yield from listed_findings(findings, {})
    if not result.findings:
        yield Line("  None is broken.")


def _section(title: str, rows: list[list[Part]]) -> View:
    if rows:
        yield Line()
        yield Line((title, "bold"))
        yield Columns(rows, cut_last=False)


def _pins_view(found: DownstreamCheck) -> View:
    rows: list[list[Part]] = []
    for result in found.pins:
        for line in result.lines:
            status: Part = ("ok", "good") if line.ok else ("stale", "bad")
            rows.append([status, f"{result.pin.file}:{line.number}", line.found])
            if not line.ok:
                wanted = line.wanted or f"the tip of {found.target.branch}, which does not exist yet"
                rows.append(["", ("should be", "dim"), wanted])
    yield from _section("Pins", rows)


def _assumptions_view(found: DownstreamCheck) -> View:
    rows: list[list[Part]] = []
    for result in found.assumptions:
        style: Style = "good" if result.status == "holds" else "bad"
        rows.append([(result.status, style), result.assumption.name, result.message])
        if commit := result.broken_by:
            rows.append(["", ("broken by", "dim"), f"{short(commit.oid)} {commit.subject}"])
    yield from _section("Assumptions", rows)


def _disagreements_view(found: DownstreamCheck) -> View:
    rows: list[list[Part]] = []
    for row in found.disagreements:
        versions = f"{row.ours} at {places(row)}; upstream {movement(row)}"
        rows.append([(row.status, _style(row)), row.name, with_remark(versions, row)])
    yield from _section("Dependencies", rows)


def _style(row: Disagreement) -> Style:
    if row.fails:
        return "bad"
    if row.is_conflict and not row.acknowledged:
        return "warn"
    return "dim"


def _changes_view(found: DownstreamCheck) -> View:
    rows: list[list[Part]] = []
    for row in found.changes:
        name = f"{row.name} (extra {row.extra})" if row.extra else row.name
        rows.append([row.status, name, movement(row)])
    yield from _section(f"Upstream's requirements, {found.target.old.ref} to {found.target.new.ref}", rows)


def _install_view(found: DownstreamCheck) -> View:
    install = found.install
    yield Line()
    yield Line((install_verdict(found), "bold"))
    yield Columns(([patch.id, some(patch.paths)] for patch in install.forcing), cut_last=False)
    for source in install.sources:
        yield Line(
            f"  the VCS source of {source.name or 'the fork'} can go: {source.place.file}:{source.place.line}"
        )
    if install.never_installed and not install.forcing:
        yield Line("  These tests and documents are part of no install:")
        rows = ([patch.id, some(patch.paths)] for patch in install.never_installed)
        yield Columns(rows, indent="    ", cut_last=False)
