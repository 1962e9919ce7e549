"""`forget`: list and remove remembered resolutions."""

import click

from stack.bump.records.forget import forget, forget_all
from stack.bump.records.store import current_run, load_memory
from stack.cli.app import App, json_option, pass_app
from stack.cli.result import Result
from stack.errors import BadInput
from stack.report.memory import forgotten_view, memory_document, memory_view


@click.command("forget")
@click.argument("targets", metavar="[KEY|ID|PATH]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Remove every entry.")
@json_option
@pass_app
def forget_command(app: App, targets: tuple[str, ...], everything: bool) -> Result:
    """Remove remembered resolutions, so that the next replay asks again.

    Name an entry by its KEY, or all those of the patch ID or of the file PATH. With no argument,
    list the entries and change nothing.
    """
    if targets and everything:
        raise BadInput("--all leaves nothing to name", "give either --all or the entries to remove")
    project = app.project
    forgotten = []
    if everything:
        forgotten = forget_all(project)
    elif targets:
        forgotten = forget(project, targets)
    remaining = load_memory(project).entries
    document = memory_document(forgotten, remaining)
    if app.wants_json:
        return Result((), document)
    if forgotten:
        return Result(forgotten_view(forgotten, current_run(project)), document)
    return Result(memory_view(remaining), document)
