"""status."""

from contextlib import nullcontext

import click

from stack.bump.records.store import current_run
from stack.bump.status import Status, read_status
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.runs import stop_of
from stack.cli.terminal import say, show
from stack.git.objects import Oid
from stack.progress import silent
from stack.report.run import run_view, status_document
from stack.report.screen import Columns, Next, Part
from stack.text import counted, short


@click.command("status")
@json_option
@pass_app
def status_command(app: App, as_json: bool) -> int:
    """Say where production, the manifest and the latest run stand, and what to type next."""
    project = app.project
    # Only a run has anything slow to be asked about it.
    with output.progress() if current_run(project) else nullcontext(silent) as progress:
        status = read_status(project, progress)
    if as_json:
        output.emit(status_document(status, project))
        return 0
    production, run = status.production, status.run
    size = counted(len(production.branch_order), "patch", "patches")
    where = f"{size} on {production.stack.base.ref}, at {short(production.stack.tip.commit)}"
    say(("Production ", "bold"), (project.stack.branch, "name"), f": {where}")
    for problem in status.problems:
        say("  ", (problem, "warn"))
    if run and run.release != "promoted":
        say()
        show(run_view(project, run, stop_of(project, run), status.remedy, status.ruling))
        return 0
    _show_patches(app, status)
    show(Next(status.remedy or (f"patchstack plan {status.newest or 'NEW'}", "forecast the next bump")))
    return 0


def _show_patches(app: App, status: Status) -> None:
    rows: list[list[Part]] = []
    for patch in status.production.patches:
        intent = f"drop: {patch.drop}" if patch.drop else f"fold into {patch.fold}" if patch.fold else ""
        subject = app.repo.commit(Oid(patch.commit)).subject
        rows.append([(patch.id, "name"), (intent, "warn") if intent else subject])
    show(Columns(rows))
