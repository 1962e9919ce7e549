"""`tag`, `promote` and `rollback`."""

import shlex
from collections.abc import Sequence

import click

from stack.bump.project import Project
from stack.bump.release import gate, release
from stack.bump.release.points import list_points
from stack.bump.release.ruling import Ruling
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.pins import pins_line, stale_places, with_update
from stack.cli.result import Result
from stack.cli.runs import next_steps
from stack.cli.terminal import show
from stack.errors import BadInput, Refused
from stack.progress import silent
from stack.report.findings import findings_view
from stack.report.ledger import ledger_view
from stack.report.release import points_document, points_view, release_document, release_view
from stack.report.screen import Line, Next, View
from stack.text import counted, short

_push_option = click.option(
    "--push", is_flag=True, help="Also push to the fork, if its production is the one that this replaces."
)
_dry_run_option = click.option("--dry-run", is_flag=True, help="Only show the ref changes.")


@click.command("tag")
@click.argument("name", required=False)
@click.option("--production", is_flag=True, help="Freeze production as it stands, not the candidate.")
@click.option("--force", is_flag=True, help="Tag a candidate that promote would refuse; the tag says so.")
@json_option
@pass_app
def tag_command(app: App, name: str | None, production: bool, force: bool) -> Result:
    """Make a rollback point: an annotated tag that holds the base, the patches and the check result.

    An existing tag is never moved: on another commit, the new tag gets -2, -3 and so on.
    """
    project = app.project
    with output.progress() as progress:
        if production:
            tagged = release.tag_production(project, name)
        else:
            tagged = release.tag_candidate(project, name, force, progress)
    record = tagged.record
    document = {
        "tag": tagged.name,
        "commit": tagged.commit,
        "reused": tagged.reused,
        "base": record.base.ref,
        "check": record.check,
        "forced": record.forced,
    }
    return Result(_tagged_view(project, tagged), document)


def _tagged_view(project: Project, tagged: release.Tagged) -> View:
    record = tagged.record
    result = f"{record.check}, forced" if record.forced else record.check
    what = f"{counted(len(record.patches), 'patch', 'patches')} on {record.base.ref}, {result}"
    verb = "Already tagged " if tagged.reused else "Tagged "
    yield Line(verb, (tagged.name, "name"), f" at {short(tagged.commit)}: {what}")
    if record.kind == "production":
        yield Next((f"patchstack rollback {shlex.quote(tagged.name)}", "returns here"))
    else:
        yield from next_steps(project)


@click.command("promote")
@click.argument("candidate", required=False)
@_push_option
@_dry_run_option
@json_option
@pass_app
def promote_command(app: App, candidate: str | None, push: bool, dry_run: bool) -> Result:
    """Freeze production as a rollback point and move it to the candidate, in one transaction.

    CANDIDATE is needed where two could be meant. Stale checks are run first. Exits 1 if the release gate
    objects: to a decision that waits for review, new errors, a lost patch, or a production, source or
    manifest that has moved on.
    """
    project = app.project
    with output.progress() as progress:
        result = release.promote(project, candidate, push, dry_run, progress)
    if isinstance(result, Ruling):
        raise _refusal(app, result)
    again = "patchstack promote"
    if candidate:
        again += f" {shlex.quote(candidate)}"
    steps = _steps_to_finish(project, again, push, dry_run)
    if not dry_run and project.manifest.downstream:
        steps.append((f"patchstack downstream update {shlex.quote(result.base.ref)}", "repoint the pins"))
    if not dry_run and result.way_back:
        steps.append((f"patchstack rollback {shlex.quote(result.way_back)}", "if it goes wrong"))
    return _released(app, result, dry_run, steps)


def _refusal(app: App, ruling: Ruling) -> Refused:
    first, *others = ruling.objections
    if not app.wants_json and first.reason == "errors" and ruling.run:
        show(findings_view(ruling.run.checks, ruling.run.ids_by_commit))
    if not app.wants_json and first.reason == "lost" and ruling.ledger:
        show(ledger_view(ruling.ledger))
    for other in others:
        if other.reason != "unchecked":
            output.notice(f"also, {other.message}")
    return Refused(first.message, first.hint)


def _steps_to_finish(project: Project, command: str, push: bool, dry_run: bool) -> list[tuple[str, str]]:
    if dry_run:
        return [(f"{command} --push" if push else command, "do it")]
    if project.manifest.fork and not push:
        return [(f"{command} --push", "nothing has been pushed yet")]
    return []


@click.command("rollback")
@click.argument("point", required=False)
@_push_option
@click.option(
    "--force", is_flag=True, help="Go to a point that has never been production, whatever the gate says."
)
@_dry_run_option
@json_option
@pass_app
def rollback_command(app: App, point: str | None, push: bool, force: bool, dry_run: bool) -> Result:
    """Return production and the manifest to POINT, keeping the current tip under a ref.

    POINT is a tag, a branch or a range. Without one, the rollback points are listed.
    """
    project = app.project
    if point is None:
        if push:
            raise BadInput("--push needs a POINT", "patchstack rollback lists them")
        points = list_points(project)
        return Result(points_view(points), points_document(points))
    with output.progress() as progress:
        result = release.rollback(project, point, push, force, dry_run, progress)
    again = f"patchstack rollback {shlex.quote(point)}"
    if force:
        again += " --force"
    return _released(app, result, dry_run, _steps_to_finish(project, again, push, dry_run))


def _released(app: App, result: release.Release, dry_run: bool, steps: Sequence[tuple[str, str]]) -> Result:
    project = app.project
    ledger = None
    if result.ruling and app.wants_json:
        ledger = gate.ledger_of(project, result.ruling, silent)
    stale = [] if dry_run else stale_places(project)
    following = with_update(project, stale, list(steps)) if steps or stale else Next("patchstack status")
    view = [*release_view(project.stack.branch, result, dry_run), *pins_line(stale), following]
    document = release_document(project.stack.branch, result, dry_run, ledger)
    return Result(view, document | {"stale_pins": stale})
