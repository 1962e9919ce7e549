"""`bump`: everything up to review, unattended."""

from itertools import chain

import click

from stack.bump.overnight import bump
from stack.bump.release.fetching import clone_if_missing
from stack.bump.setup.init import Asked, initialise
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.result import Result
from stack.cli.runs import leave_worktree, resolver_option, stop_of
from stack.report.bumped import bumped_document, bumped_view
from stack.report.first_manifest import found_view
from stack.report.screen import Drawn, Line


@click.command("bump")
@click.argument("new", required=False)
@resolver_option
@click.option("--publish", is_flag=True, help="Push the candidate and its records to the fork.")
@json_option
@pass_app
def bump_command(app: App, new: str | None, resolver: str | None, publish: bool) -> Result:
    """Fetch, replay onto NEW or the newest release, repair, check and verify. Production stays where it is.

    With no manifest, it first writes one, as init does. It uses likely resolutions, repairs and the resolver
    command; what they decide waits for review. Exits 3 at a conflict that needs you, and 1 if there are new
    errors or a patch is lost.
    """
    opening: list[Drawn] = []
    with output.progress() as progress:
        if not app.has_stack:
            manifest, found = initialise(
                app.repo, app.first_manifest_path, app.optional_manifest, Asked(), output.notice, progress
            )
            app.use(manifest)
            opening = [*found_view(found), Line(f"Wrote {manifest.path.name}."), Line()]
        clone_if_missing(app.manifest, progress)
        leave_worktree(app.project)
        bumped = bump(app.project, new, resolver, publish, progress)
    project = app.project
    run, exit_code = None, 0
    if bumped.summary:
        ruling = bumped.summary.ruling
        run, exit_code = ruling.run, ruling.exit_code(is_unattended=True)
    view = chain(opening, bumped_view(project, bumped, stop_of(project, run)))
    return Result(view, bumped_document(project, bumped), exit_code)
