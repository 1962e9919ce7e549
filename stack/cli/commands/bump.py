"""`bump`: everything up to review, unattended."""

import contextlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import click

from stack.bump.overnight import Bumped, bump
from stack.bump.project import Project
from stack.bump.release.fetching import clone_if_missing
from stack.bump.release.saved import save_bump, save_error
from stack.bump.setup.init import Asked, initialise
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.result import Result
from stack.cli.runs import leave_worktree, resolver_option, stop_of
from stack.errors import StackError
from stack.files import replace_file
from stack.progress import Progress
from stack.report.bumped import bumped_document, bumped_view
from stack.report.first_manifest import found_view
from stack.report.screen import Drawn, Line, Verbatim


@click.command("bump")
@click.argument("new", required=False)
@resolver_option
@click.option("--publish", is_flag=True, help="Push the candidate and its records to the fork.")
@click.option("--no-fetch", is_flag=True, help="Go by the last patchstack fetch.")
@click.option(
    "--save",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also keep the result and its review page here, for publish --from.",
)
@json_option
@pass_app
def bump_command(
    app: App, new: str | None, resolver: str | None, publish: bool, no_fetch: bool, save: Path | None
) -> Result:
    """Fetch, replay onto NEW or the newest release, repair, check and verify. Production stays where it is.

    With no manifest, it first writes one, as init does. It uses likely resolutions, repairs and the resolver
    command; what they decide waits for review. Exits 3 at a conflict that needs you, and 1 if there are new
    errors or a patch is lost.
    """
    with output.progress() as progress, _saving_errors(save and app.path(save)):
        opening = [] if app.has_stack else _first_manifest(app, progress)
        clone_if_missing(app.manifest, progress)
        project = app.project
        leave_worktree(project)
        bumped = bump(project, new, resolver, progress, fetching=not no_fetch, publishing=publish)
        if save:
            _save(project, bumped, app.path(save))
    run, exit_code = None, 0
    if bumped.summary:
        ruling = bumped.summary.ruling
        run, exit_code = ruling.run, ruling.exit_code(is_unattended=True)
    view = chain(opening, bumped_view(project, bumped, stop_of(project, run)))
    return Result(view, bumped_document(project, bumped), exit_code)


def _first_manifest(app: App, progress: Progress) -> list[Drawn]:
    path, existing = app.first_manifest_path, app.optional_manifest
    manifest, found = initialise(app.repo, path, existing, Asked(), output.notice, progress)
    app.use(manifest)
    return [*found_view(found), Line(f"Wrote {path.name}."), Line()]


@contextlib.contextmanager
def _saving_errors(folder: Path | None) -> Iterator[None]:
    if folder:
        save_error(folder, StackError("the bump did not finish", "see its log"))
    try:
        yield
    except StackError as error:
        if folder:
            save_error(folder, error)
        raise


def _save(project: Project, bumped: Bumped, folder: Path) -> None:
    from stack.report.description.facts import facts_of
    from stack.report.page.read_only import read_only_page

    if bumped.summary:
        page = read_only_page(project, facts_of(project, bumped.summary))
        replace_file(folder / "review.html", Verbatim.of(page).content)
    save_bump(project, folder)
