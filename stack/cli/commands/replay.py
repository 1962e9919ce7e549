"""`replay`, `continue`, `skip` and `abort`."""

import shlex

import click

from stack.bump.project import Project
from stack.bump.records.store import current_run
from stack.bump.replay import replay
from stack.bump.resolver.command import choose
from stack.bump.resolver.unattended import carry_on
from stack.bump.review.compare import find_decisions
from stack.cli import output
from stack.cli.app import App, json_option, pass_app, reason_option
from stack.cli.result import Result
from stack.cli.runs import concluded, leave_worktree, likely_option, resolver_option, run_options
from stack.report.findings import findings_document, findings_view
from stack.report.run_json import run_document
from stack.report.screen import Line, Next, View


@click.command("replay")
@click.argument("new")
@click.option("--from", "source", metavar="RANGE|BRANCH", help="Replay this stack, not the nearest one.")
@likely_option
@click.option(
    "--fix", is_flag=True, help="Repair broken references along the way, in the patches that own them."
)
@resolver_option
@click.option("--no-auto", is_flag=True, help="Use no resolvers and no remembered resolutions in this run.")
@click.option("--no-check", is_flag=True, help="Run no checks in this run.")
@json_option
@pass_app
def replay_command(
    app: App,
    new: str,
    source: str | None,
    likely: bool,
    fix: bool,
    resolver: str | None,
    no_auto: bool,
    no_check: bool,
) -> Result:
    """Replay the stack onto NEW, a tag, branch or commit, as a candidate branch.

    Production stays where it is. Exits 3 at a conflict that needs you, and 1 if the checks find new errors.
    """
    with output.progress() as progress:
        run = replay.start(app.project, new, source, run_options(no_auto, likely, no_check, fix), progress)
        choose(app.project, run, resolver)
        run = carry_on(app.project, run, progress)
    return concluded(app.project, run)


@click.command("continue")
@click.option("--note", metavar="TEXT", help="What you decided, for the report and for later bumps.")
@click.option(
    "--force",
    is_flag=True,
    help="Go on despite new errors, files that undo upstream's changes, or a rule's command that fails.",
)
@json_option
@pass_app
def continue_command(app: App, note: str | None, force: bool) -> Result:
    """Take the files in the conflict work tree as the resolution, and go on.

    Edited files need no `git add`; new files do. Leftover markers and new errors are refused with exit 1.
    """
    project = app.project
    was_inside = leave_worktree(project)
    with output.progress() as progress:
        before = current_run(project)
        result = replay.resume(project, note, force, progress)
        if not isinstance(result, replay.Rejected) and result != before:
            result = carry_on(project, result, progress)
    if not isinstance(result, replay.Rejected):
        _notice_if_worktree_is_gone(project, was_inside)
        return concluded(project, result, resolved=before.stop.picks[0] if before and before.stop else None)
    document = run_document(result.run, project, find_decisions(project, result.run))
    return Result(_rejected_view(project, result), document | findings_document(result.checks), 1)


def _rejected_view(project: Project, rejected: replay.Rejected) -> View:
    yield Line(("The resolution has new errors", "bad"), ", so the replay is still at this stop.")
    names = {finding.commit: "this pick" for finding in rejected.checks.findings if finding.commit}
    yield from findings_view(rejected.checks, names)
    yield Next(
        ("patchstack continue", f"after repairing them in {project.worktree}"),
        ("patchstack continue --force", "to repair them later"),
    )


@click.command("skip")
@reason_option
@json_option
@pass_app
def skip_command(app: App, reason: str) -> Result:
    """Leave the conflicted pick out of the candidate, and go on."""
    was_inside = leave_worktree(app.project)
    with output.progress() as progress:
        run = carry_on(app.project, replay.skip(app.project, reason, progress), progress)
    _notice_if_worktree_is_gone(app.project, was_inside)
    return concluded(app.project, run)


@click.command("abort")
@json_option
@pass_app
def abort_command(app: App) -> Result:
    """End the run in progress. Resolutions stay in memory, and unfinished edits are kept under a ref."""
    was_inside = leave_worktree(app.project)
    run = replay.abort(app.project)
    _notice_if_worktree_is_gone(app.project, was_inside)
    if run.is_fixup:
        said = "Ended the fixup. No branch has changed, and your edit is where you made it."
        step = ("patchstack fixup --dry-run", "who owns its lines")
    else:
        said = f"Ended the replay onto {run.onto.ref}. No branch has changed."
        step = (f"patchstack replay {shlex.quote(run.onto.ref)}", "start again")
    return Result(
        [Line(said), Next(step, ("patchstack undo", "go back to the stop"))], {"aborted": run.onto.ref}
    )


def _notice_if_worktree_is_gone(project: Project, was_inside: bool) -> None:
    if was_inside and not project.worktree.exists():
        output.notice(
            f"the work tree is gone; leave it with: cd {shlex.quote(str(project.manifest.path.parent))}"
        )
