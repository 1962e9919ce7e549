"""drop, fold, move and fixup."""

import click

from stack.bump import curate
from stack.bump.records.run import Run
from stack.cli import output
from stack.cli.app import App, json_option, pass_app, reason_option
from stack.cli.runs import conclude
from stack.cli.terminal import say, show
from stack.report.screen import Next


@click.command("drop")
@click.argument("patch", metavar="ID")
@reason_option
@json_option
@pass_app
def drop_command(app: App, patch: str, reason: str, as_json: bool) -> int:
    """Leave the patch ID out of the next stack. This is recorded as `drop:` in the manifest."""
    run = curate.drop(app.project, patch, reason)
    return _recorded(f"{patch} will be dropped.", {"id": patch, "drop": reason}, run, as_json)


@click.command("fold")
@click.argument("patch", metavar="ID")
@click.option("--into", required=True, metavar="ID", help="The patch that it becomes part of.")
@json_option
@pass_app
def fold_command(app: App, patch: str, into: str, as_json: bool) -> int:
    """Make the patch ID part of another in the next stack. This is recorded as `fold:` in the manifest."""
    run = curate.fold(app.project, patch, into)
    return _recorded(f"{patch} will be folded into {into}.", {"id": patch, "fold": into}, run, as_json)


@click.command("move")
@click.argument("patch", metavar="ID")
@click.option("--after", required=True, metavar="ID", help="The patch that it will follow.")
@json_option
@pass_app
def move_command(app: App, patch: str, after: str, as_json: bool) -> int:
    """Give the patch ID another place in the next stack, by moving its line in the manifest."""
    run = curate.move(app.project, patch, after)
    return _recorded(f"{patch} will come after {after}.", {"id": patch, "after": after}, run, as_json)


def _recorded(sentence: str, document: dict[str, str], run: Run | None, as_json: bool) -> int:
    if as_json:
        output.emit(document)
        return 0
    say(sentence)
    if run is None:
        show(Next("patchstack replay NEW"))
    elif run.stop:
        show(Next(("patchstack continue", "applies it to the run in progress")))
    else:
        show(Next(("patchstack sync", f"applies it to {run.branch}")))
    return 0


@click.command("fixup")
@click.argument("patch", metavar="ID")
@json_option
@pass_app
def fixup_command(app: App, patch: str, as_json: bool) -> int:
    """Fold a repair on the candidate into the patch ID, and replay what follows.

    The repair is what is staged where the candidate is checked out; else the edits to tracked files there;
    else the last commit that you made on top of it.
    """
    with output.progress() as progress:
        run = curate.fixup(app.project, patch, progress)
    return conclude(app.project, run, as_json)
