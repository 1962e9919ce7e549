"""`fetch` and `publish`."""

from pathlib import Path

import click

from stack.bump.records.store import current_run
from stack.bump.release.fetching import clone_if_missing, fetch
from stack.bump.release.pushing import fork_remote, publish
from stack.bump.release.saved import fetch_and_take
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.result import Result
from stack.report.remotes import fetched_document, fetched_view, published_document, published_view


@click.command("fetch")
@click.option("--take", metavar="CANDIDATE", help="Go on with this published run, and not with your own.")
@json_option
@pass_app
def fetch_command(app: App, take: str | None) -> Result:
    """Get upstream's tags, production and what colleagues have published. Clones first if need be."""
    with output.progress() as progress:
        cloned = clone_if_missing(app.manifest, progress)
        fetched = fetch(app.project, take, progress)
    return Result(fetched_view(fetched, app.repo.path, cloned), fetched_document(fetched, cloned))


@click.command("publish")
@click.option(
    "--pull-request", is_flag=True, help="Also make the fork's pull request and issue match the run."
)
@click.option(
    "--from",
    "saved",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Fetch, and publish what bump --save kept there.",
)
@json_option
@pass_app
def publish_command(app: App, pull_request: bool, saved: Path | None) -> Result:
    """Push the candidate branch, its run record and the remembered resolutions to the fork.

    CI can then test the candidate, and a colleague can take over with `fetch`, even in the middle of a run.
    With --pull-request it exits as bump does, so that a job stays red until a person has settled it.
    """
    folder = saved and app.path(saved)
    with output.progress() as progress:
        if folder:
            clone_if_missing(app.manifest, progress)
        if pull_request:
            from stack.cli.pull_request import publish_with_pull_request

            return publish_with_pull_request(app.project, folder, progress)
        if folder:
            fetch_and_take(app.project, folder, progress)
        if folder and current_run(app.project) is None:
            remote, push = fork_remote(app.project), None
        else:
            remote, push = publish(app.project, progress)
    return Result(published_view(remote, push), published_document(remote, push))
