"""`downstream update` and `downstream check`."""

import shlex

import click

from stack.bump.downstream import check_release, plan_release
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.output import Part, Style
from stack.downstream.check import DownstreamCheck
from stack.downstream.dependencies import Disagreement
from stack.downstream.update import apply_update
from stack.report import downstream as report
from stack.text import counted, short

_branch_option = click.option(
    "--branch",
    metavar="NAME",
    help="The branch to pin. The default is the candidate before promotion, and production after it.",
)


@click.group("downstream")
def downstream_command() -> None:
    """Update and check the project that uses the fork, as the manifest's downstream section describes it."""


@downstream_command.command("update")
@click.argument("new")
@_branch_option
@click.option("--dry-run", is_flag=True, help="Show the diff and change nothing.")
@json_option
@pass_app
def update(app: App, new: str, branch: str | None, dry_run: bool, as_json: bool) -> int:
    """Point the downstream's pins at the release NEW.

    Shows the diff and rewrites only the pinned values, in every file or in none. It commits nothing.
    """
    planned = plan_release(app.project, new, branch)
    if not dry_run:
        apply_update(planned)
    if as_json:
        output.emit(report.update_document(planned, written=bool(planned.rewrites) and not dry_run))
        return 0
    stale = sum(not pin.ok for pin in planned.pins)
    if not planned.pins:
        output.say("The manifest lists no pins, so there is nothing to update.")
    elif not stale:
        output.say((f"Every pin is up to date for {new}.", "good"))
    else:
        what = f"{counted(stale, 'pin')} in {counted(len(planned.rewrites), 'file')} for {new}"
        output.say((f"Would update {what}." if dry_run else f"Updated {what}.", "bold"))
        output.say()
        output.diff(planned.diff)
    output.next_step(_command("update" if dry_run and stale else "check", new, branch))
    return 0


@downstream_command.command("check")
@click.argument("new")
@_branch_option
@json_option
@pass_app
def check(app: App, new: str, branch: str | None, as_json: bool) -> int:
    """Hold the downstream's pins, assumptions and dependencies against the release NEW.

    Also says whether a source build is still needed. Changes nothing. Exits 1 on a stale pin, a broken or
    unavailable assumption, or a new dependency conflict that the manifest does not acknowledge.
    """
    found = check_release(app.project, new, branch)
    if as_json:
        output.emit(report.downstream_document(found))
    else:
        output.paragraph(report.summary(found), style="good" if found.ok else "bad")
        for show in (_show_pins, _show_assumptions, _show_disagreements, _show_changes, _show_install):
            show(found)
        for note in found.notes:
            output.notice(note)
        output.next_step(*_next_steps(found, new, branch))
    return 0 if found.ok else 1


def _command(name: str, new: str, branch: str | None) -> str:
    return shlex.join(["patchstack", "downstream", name, new, *(["--branch", branch] if branch else [])])


def _section(title: str, rows: list[list[Part]]) -> None:
    if rows:
        output.say()
        output.say((title, "bold"))
        output.table(rows, cut_last=False)


def _show_pins(found: DownstreamCheck) -> None:
    rows: list[list[Part]] = []
    for result in found.pins:
        for line in result.lines:
            status: Part = ("ok", "good") if line.ok else ("stale", "bad")
            rows.append([status, f"{result.pin.file}:{line.number}", line.found])
            if not line.ok:
                wanted = line.wanted or f"the tip of {found.target.branch}, which does not exist yet"
                rows.append(["", ("should be", "dim"), wanted])
    _section("Pins", rows)


def _show_assumptions(found: DownstreamCheck) -> None:
    rows: list[list[Part]] = []
    for result in found.assumptions:
        style: Style = "good" if result.status == "holds" else "bad"
        rows.append([(result.status, style), result.assumption.name, result.message])
        if commit := result.broken_by:
            rows.append(["", ("broken by", "dim"), f"{short(commit.oid)} {commit.subject}"])
    _section("Assumptions", rows)


def _show_disagreements(found: DownstreamCheck) -> None:
    rows: list[list[Part]] = []
    for row in found.disagreements:
        versions = f"{row.ours} at {report.places(row)}; upstream {report.movement(row)}"
        rows.append(
            [(row.status, _style(row)), row.name, "; ".join(filter(None, (versions, report.remark(row))))]
        )
    _section("Dependencies", rows)


def _style(row: Disagreement) -> Style:
    return "bad" if row.fails else "warn" if row.is_conflict and not row.acknowledged else "dim"


def _show_changes(found: DownstreamCheck) -> None:
    _section(
        f"Upstream's requirements, {found.target.old.ref} to {found.target.new.ref}",
        [
            [row.status, row.name + (f" (extra {row.extra})" if row.extra else ""), report.movement(row)]
            for row in found.changes
        ],
    )


def _show_install(found: DownstreamCheck) -> None:
    install = found.install
    output.say()
    output.say((report.install_verdict(found), "bold"))
    output.table(([patch.id, report.some_paths(patch)] for patch in install.forcing), cut_last=False)
    for source in install.sources:
        output.say(
            f"  the VCS source of {source.name or 'the fork'} can go: {source.place.file}:{source.place.line}"
        )
    if install.never_installed and not install.forcing:
        output.say("  These tests and documents are part of no install:")
        rows = ([patch.id, report.some_paths(patch)] for patch in install.never_installed)
        output.table(rows, indent="    ", cut_last=False)


def _next_steps(found: DownstreamCheck, new: str, branch: str | None) -> list[tuple[str, str]]:
    if found.ok:
        return [("patchstack status", "")]
    steps = []
    stale = [line for pin in found.pins for line in pin.lines if not line.ok]
    if any(line.wanted is None for line in stale):
        steps.append((shlex.join(["patchstack", "replay", new]), "to make the commit to pin"))
    if stale:
        steps.append((_command("update", new, branch), "to rewrite the pins"))
    chores = []
    if any(result.status != "holds" for result in found.assumptions):
        chores.append("the assumptions are mended")
    if any(row.fails for row in found.disagreements):
        chores.append("new conflicts are mended, or listed under dependencies.acknowledged")
    if chores:
        steps.append((_command("check", new, branch), f"once {' and '.join(chores)}"))
    return steps
