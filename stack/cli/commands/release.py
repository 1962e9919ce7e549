"""tag, promote and rollback."""

import shlex
import time

import click

from stack.bump.project import Project
from stack.bump.release import release
from stack.bump.release.gate import Ruling
from stack.bump.release.points import list_points
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.terminal import say, show
from stack.errors import BadInput, Refused
from stack.report.findings import findings_view
from stack.report.ledger import differences_view, ledger_document, ledger_view
from stack.report.refs import changes_document, changes_view
from stack.report.screen import Columns, Next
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
def tag_command(app: App, name: str | None, production: bool, force: bool, as_json: bool) -> int:
    """Make a rollback point: an annotated tag that holds the base, the patches and the check result.

    An existing tag is never moved: on another commit, the new tag gets -2, -3 and so on.
    """
    project = app.project
    with output.progress() as progress:
        tagged = (
            release.tag_production(project, name)
            if production
            else release.tag_candidate(project, name, force, progress)
        )
    record = tagged.record
    if as_json:
        facts = {"base": record.base.ref, "check": record.check, "forced": record.forced}
        output.emit({"tag": tagged.name, "commit": tagged.commit, "reused": tagged.reused, **facts})
        return 0
    result = record.check + (", forced" if record.forced else "")
    what = f"{counted(len(record.patches), 'patch', 'patches')} on {record.base.ref}, {result}"
    say(
        "Already tagged " if tagged.reused else "Tagged ",
        (tagged.name, "name"),
        f" at {short(tagged.commit)}: {what}",
    )
    show(
        Next(
            (f"patchstack rollback {shlex.quote(tagged.name)}", "returns here")
            if production
            else "patchstack promote"
        )
    )
    return 0


@click.command("promote")
@click.argument("candidate", required=False)
@_push_option
@_dry_run_option
@json_option
@pass_app
def promote_command(app: App, candidate: str | None, push: bool, dry_run: bool, as_json: bool) -> int:
    """Freeze production as a rollback point and move it to the candidate, in one transaction.

    CANDIDATE is needed where two could be meant. Stale checks are run first. Exits 1 if the release gate
    objects: to new errors, a lost patch, a stray file, or a production, source or manifest that has moved on.
    """
    project = app.project
    with output.progress() as progress:
        result = release.promote(project, candidate, push, dry_run, progress)
    if isinstance(result, Ruling):
        raise _refusal(result, as_json)
    _show_release(project, result, dry_run, as_json)
    if not as_json:
        if result.ledger:
            show(differences_view(result.ledger))
        again = "patchstack promote" + (f" {shlex.quote(candidate)}" if candidate else "")
        steps = [(again + " --push" * push, "do it")] if dry_run else []
        if not dry_run and not push and project.manifest.fork:
            steps.append((f"{again} --push", "nothing has been pushed yet"))
        if not dry_run and project.manifest.downstream:
            steps.append((f"patchstack downstream update {shlex.quote(result.base.ref)}", "repoint the pins"))
        if not dry_run and result.way_back:
            steps.append((f"patchstack rollback {shlex.quote(result.way_back)}", "if it goes wrong"))
        show(Next(*steps or [("patchstack status", "")]))
    return 0


def _refusal(ruling: Ruling, as_json: bool) -> Refused:
    first, *others = ruling.objections
    if not as_json and first.reason == "errors" and ruling.run:
        show(findings_view(ruling.run.checks, ruling.run.ids_by_commit))
    if not as_json and first.reason == "lost" and ruling.ledger:
        show(ledger_view(ruling.ledger))
    for other in others if first.reason in ("errors", "lost") else ():
        output.notice(f"also, {other.message}")
    return Refused(first.message, first.hint)


@click.command("rollback")
@click.argument("point", required=False)
@_push_option
@click.option(
    "--force", is_flag=True, help="Go to a point that has never been production, whatever the gate says."
)
@_dry_run_option
@json_option
@pass_app
def rollback_command(
    app: App, point: str | None, push: bool, force: bool, dry_run: bool, as_json: bool
) -> int:
    """Return production and the manifest to POINT, keeping the current tip under a ref.

    POINT is a tag, a branch or a range. Without one, the rollback points are listed.
    """
    project = app.project
    if point is None:
        if push:
            raise BadInput("--push needs a POINT", "patchstack rollback lists them")
        _list_points(project, as_json)
        return 0
    with output.progress() as progress:
        result = release.rollback(project, point, push, force, dry_run, progress)
    _show_release(project, result, dry_run, as_json)
    if not as_json:
        again = f"patchstack rollback {shlex.quote(point)}" + " --force" * force
        if dry_run:
            show(Next((again + " --push" * push, "do it")))
        elif project.manifest.fork and not push:
            show(Next((f"{again} --push", "nothing has been pushed yet")))
        else:
            show(Next("patchstack status"))
    return 0


def _show_release(project: Project, result: release.Release, dry_run: bool, as_json: bool) -> None:
    pushed = result.push.refs if result.push else ()
    if as_json:
        output.emit(
            {
                "branch": project.stack.branch,
                "base": result.base.ref,
                "tip": result.tip,
                "dry_run": dry_run,
                "previous": result.way_back,
                "refs": changes_document(result.refs),
                "pushed": changes_document(pushed),
                "losing": [{"commit": commit.oid, "subject": commit.subject} for commit in result.losing],
                "ledger": result.ledger and ledger_document(result.ledger),
            }
        )
        return
    verb = "is already" if result.way_back is None else "would be" if dry_run else "is now"
    say((project.stack.branch, "name"), f" {verb} at {short(result.tip)}, on {result.base.ref}.")
    show(changes_view(result.refs))
    if result.push:
        say(f"{'Would push' if dry_run else 'Pushed'} to {result.push.remote}:")
        show(changes_view(pushed))
    if result.losing:
        say(f"Production loses {counted(len(result.losing), 'commit')}, kept under {result.way_back}:")
        show(
            Columns(
                [("goes", "bad") if c.oid in result.wholly else "goes back", (short(c.oid), "dim"), c.subject]
                for c in result.losing
            )
        )
        if len(result.wholly) < len(result.losing):
            say(("A patch that goes back stays in production, as it was at that point.", "dim"))


def _list_points(project: Project, as_json: bool) -> None:
    points = list_points(project)
    if as_json:
        output.emit(
            {
                "points": [
                    {
                        "name": point.name,
                        "commit": point.commit,
                        "base": point.base.ref,
                        "date": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(point.time)),
                        "size": point.size,
                        "check": point.record.check if point.record else "unchecked",
                        "forced": bool(point.record and point.record.forced),
                    }
                    for point in points
                ]
            }
        )
    elif points:
        say(f"{counted(len(points), 'rollback point')}, newest first:")
        show(
            Columns(
                (
                    [
                        (p.name, "name"),
                        p.base.ref,
                        output.local_time(p.time),
                        counted(p.size, "patch", "patches"),
                        p.check,
                    ]
                    for p in points
                ),
                cut_last=False,
            )
        )
        show(Next("patchstack rollback POINT"))
    else:
        say("There is no rollback point yet.")
        show(Next(("patchstack tag --production", "freeze production as it stands")))
