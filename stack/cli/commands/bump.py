"""`bump`: everything up to review, unattended."""

import click

from stack.bump.overnight import bump
from stack.bump.release.fetching import clone_if_missing
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.runs import leave_worktree, resolver_option
from stack.cli.terminal import show
from stack.report.bumped import bumped_document, bumped_view


@click.command("bump")
@click.argument("new", required=False)
@resolver_option
@click.option("--publish", is_flag=True, help="Push the candidate and its records to the fork.")
@json_option
@pass_app
def bump_command(app: App, new: str | None, resolver: str | None, publish: bool, as_json: bool) -> int:
    """Fetch, replay onto NEW or the newest release, repair, check and verify. Production stays where it is.

    It uses likely resolutions, repairs and the resolver command; what they decide waits for review. Exits 3
    at a conflict that needs you, and 1 if there are new errors or a patch is lost.
    """
    with output.progress() as progress:
        clone_if_missing(app.manifest, progress)
        leave_worktree(app.project)
        bumped = bump(app.project, new, resolver, publish, progress)
    if as_json:
        output.emit(bumped_document(app.project, bumped))
    else:
        show(bumped_view(app.project, bumped))
    if bumped.summary is None:
        return 0
    reasons = {objection.reason for objection in bumped.summary.ruling.objections}
    return 3 if bumped.summary.run.stop else int(bool(reasons & {"errors", "lost", "stray", "release"}))
