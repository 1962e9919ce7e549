"""`status`: where things stand, and what to type next."""

from contextlib import nullcontext

import click

from stack.bump.records.store import current_run
from stack.bump.status import Status, read_status
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.pins import pins_line, stale_places, with_update
from stack.cli.result import Result
from stack.cli.runs import stop_of
from stack.git.objects import Oid
from stack.progress import silent
from stack.report.picks import picks_view
from stack.report.run_json import status_document
from stack.report.screen import Columns, Line, Next, Part, View
from stack.report.standing import standing_view
from stack.text import counted, short


@click.command("status")
@json_option
@pass_app
def status_command(app: App) -> Result:
    """Say where production, the manifest and the latest run stand, and what to type next."""
    return _status(app)


def _status(app: App) -> Result:
    project = app.project
    # Without a run nothing is slow, so no progress bar is started.
    reporting = output.progress() if current_run(project) else nullcontext(silent)
    with reporting as progress:
        status = read_status(project, progress)
    stale = stale_places(project)
    return Result(_view(app, status, stale), status_document(status, project) | {"stale_pins": stale})


@pass_app
def front_door(app: App) -> Result:
    """For `patchstack` with no command."""
    if app.has_stack:
        return _status(app)
    steps = Next(
        ("patchstack plan", "in your fork's clone: what the next bump will take"),
        ("patchstack demo", "a whole bump on a small example"),
        ("patchstack --help", "all commands"),
    )
    return Result([Line("No stack.yaml describes a fork here yet."), steps], {})


def _view(app: App, status: Status, stale: list[str]) -> View:
    production, ruling, run = status.production, status.ruling, status.ruling.run
    carried = [patch for patch in production.patches if patch.id in production.branch_order]
    size = counted(sum(app.project.is_patch(patch.commit) for patch in carried), "patch", "patches")
    where = f"{size} on {production.stack.base.ref}, at {short(production.stack.tip.commit)}"
    yield Line(("Production ", "bold"), (app.project.stack.branch, "name"), f": {where}")
    if production.gone:
        yield Line("  ", (production.rewritten_message, "warn"))
    elif production.gained:
        gained = counted(len(production.gained), "commit")
        yield Line("  ", (f"it has {gained} that the manifest lacks", "warn"))
    yield from pins_line(stale)
    if run is None or run.release == "promoted":
        yield _patches(app, status)
        yield with_update(app.project, stale, list(ruling.steps))
        return
    yield Line()
    picks = []
    if not run.stop:
        picks = [pick for pick in run.picks if not (pick.is_gone or pick.part_of)]
    details = list(picks_view(picks, ruling.decisions))
    yield from standing_view(ruling, stop_of(app.project, run), details)


def _patches(app: App, status: Status) -> Columns:
    rows: list[list[Part]] = []
    for patch in status.production.patches:
        if not app.project.is_patch(patch.commit):
            continue
        said: Part = app.repo.commit(Oid(patch.commit)).subject
        if patch.drop:
            said = (f"drop: {patch.drop}", "warn")
        elif patch.fold:
            said = (f"fold into {patch.fold}", "warn")
        rows.append([(patch.id, "name"), said])
    return Columns(rows)
