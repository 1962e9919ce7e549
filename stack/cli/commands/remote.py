"""fetch and publish."""

import click

from stack.bump.release.fetching import clone_if_missing, fetch
from stack.bump.release.pushing import publish
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.terminal import say, show
from stack.report.refs import changes_document, changes_view
from stack.report.screen import Next, Wrapped
from stack.text import counted

_TAGS_SHOWN = 8


@click.command("fetch")
@click.option("--take", metavar="CANDIDATE", help="Go on with this published run, and not with your own.")
@json_option
@pass_app
def fetch_command(app: App, take: str | None, as_json: bool) -> int:
    """Get upstream's tags, production and what colleagues have published. Clones first if need be."""
    with output.progress() as progress:
        cloned = clone_if_missing(app.manifest, progress)
        fetched = fetch(app.project, take, progress)
    if as_json:
        output.emit({"cloned": cloned, "tags": fetched.tags, "refs": changes_document(fetched.refs)})
        return 0
    if cloned:
        say(f"Cloned into {app.repo.path}.")
    if fetched.tags:
        more = ", ..." if len(fetched.tags) > _TAGS_SHOWN else ""
        show(
            Wrapped(f"{counted(len(fetched.tags), 'new tag')}: {', '.join(fetched.tags[:_TAGS_SHOWN])}{more}")
        )
    elif not cloned:
        say("No new tags.")
    show(changes_view(fetched.refs))
    show(Next("patchstack status"))
    return 0


@click.command("publish")
@json_option
@pass_app
def publish_command(app: App, as_json: bool) -> int:
    """Push the candidate branch, its run record and the remembered resolutions to the fork.

    CI can then test the candidate, and a colleague can take over with `fetch`, even in the middle of a run.
    """
    with output.progress() as progress:
        remote, push = publish(app.project, progress)
    if as_json:
        output.emit({"remote": remote, "pushed": changes_document(push.refs if push else ())})
    elif push:
        say(f"Pushed to {remote}:")
        show(changes_view(push.refs))
        show(Next(("patchstack fetch", "in another clone, to take over")))
    else:
        say(f"{remote} has it all already.")
    return 0
