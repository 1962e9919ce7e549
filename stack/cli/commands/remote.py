"""`fetch` and `publish`."""

import click

from stack.bump.release.fetching import clone_if_missing, fetch
from stack.bump.release.pushing import publish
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
@json_option
@pass_app
def publish_command(app: App) -> Result:
    """Push the candidate branch, its run record and the remembered resolutions to the fork.

    CI can then test the candidate, and a colleague can take over with `fetch`, even in the middle of a run.
    """
    with output.progress() as progress:
        remote, push = publish(app.project, progress)
    return Result(published_view(remote, push), published_document(remote, push))
