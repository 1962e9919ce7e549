"""`log` and `undo`."""

import click

from stack.bump.records.operations import read_log
from stack.bump.release.undo import undo
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.result import Result
from stack.cli.runs import leave_worktree
from stack.report.operations import log_document, log_view, undone_document, undone_view


@click.command("log")
@json_option
@pass_app
def log_command(app: App) -> Result:
    """List every operation that moved a ref or changed the manifest, newest first."""
    log = read_log(app.project)
    return Result(log_view(app.project, log), log_document(log))


@click.command("undo")
@json_option
@pass_app
def undo_command(app: App) -> Result:
    """Reverse the last operation, in this clone only. Undoing again goes further back.

    Exits 1 if a ref or the manifest's stack has changed since.
    """
    leave_worktree(app.project)
    undone = undo(app.project)
    for ref in undone.kept:
        output.notice(f"what was undone is kept under {ref}")
    if undone.remote:
        output.notice(f"that was pushed, and {undone.remote} stays as it is; see: patchstack rollback --help")
    return Result(undone_view(undone), undone_document(undone))
