"""log and undo."""

import click

from stack.bump.records.operations import read_log
from stack.bump.release.undo import undo
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.runs import leave_worktree
from stack.cli.terminal import say, show
from stack.report.refs import changes_document, changes_view
from stack.report.screen import Next
from stack.text import local_time, utc_time


@click.command("log")
@json_option
@pass_app
def log_command(app: App, as_json: bool) -> int:
    """List every operation that moved a ref or changed the manifest, newest first."""
    log = read_log(app.project)
    undone = {record for operation in log.values() for record in operation.undoes}
    if as_json:
        operations = [
            {
                "id": record,
                "summary": operation.summary,
                "date": utc_time(operation.time),
                "refs": changes_document(operation.refs),
                "pushed": changes_document(operation.pushed.refs if operation.pushed else ()),
                "manifest": operation.manifest is not None,
                "undone": record in undone,
            }
            for record, operation in log.items()
        ]
        output.emit({"operations": operations})
        return 0
    if not log:
        say("No operation has changed anything yet.")
    records = tuple(app.project.ref(name) for name in ("runs/", "memory"))
    for record, operation in log.items():
        remarks = "  (changed the manifest)" * bool(operation.manifest) + "  (undone)" * (record in undone)
        say((local_time(operation.time), "dim"), "  ", (operation.summary, "bold"), (remarks, "dim"))
        show(changes_view(change for change in operation.refs if not change.ref.startswith(records)))
        if operation.pushed:
            show(changes_view(operation.pushed.refs, f"{operation.pushed.remote}: "))
    return 0


@click.command("undo")
@json_option
@pass_app
def undo_command(app: App, as_json: bool) -> int:
    """Reverse the last operation, in this clone only. Undoing again goes further back.

    Exits 1 if a ref or the manifest's stack has changed since.
    """
    leave_worktree(app.project)
    undone = undo(app.project)
    for ref in undone.kept:
        output.notice(f"what was undone is kept under {ref}")
    if undone.remote:
        output.notice(f"that was pushed, and {undone.remote} stays as it is; see: patchstack rollback --help")
    if as_json:
        output.emit({"undone": undone.operation.summary, "refs": changes_document(undone.refs)})
        return 0
    say("Undid: ", (undone.operation.summary, "bold"))
    show(changes_view(undone.refs))
    show(Next("patchstack status"))
    return 0
