"""`forget`: list and remove remembered resolutions."""

from collections.abc import Sequence
from typing import Any

import click

from stack.bump.records.forget import forget, forget_all
from stack.bump.records.store import current_run, load_memory
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.terminal import say, show
from stack.conflicts.memory import Resolution, decided_hunks
from stack.errors import BadInput
from stack.report.screen import Columns, Next
from stack.text import counted


@click.command("forget")
@click.argument("targets", metavar="[KEY|ID|PATH]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Remove every entry.")
@json_option
@pass_app
def forget_command(app: App, targets: tuple[str, ...], everything: bool, as_json: bool) -> int:
    """Remove remembered resolutions, so that the next replay asks again.

    Name an entry by its KEY, or all those of the patch ID or of the file PATH. With no argument,
    list the entries and change nothing.
    """
    if targets and everything:
        raise BadInput("--all leaves nothing to name", "give either --all or the entries to remove")
    project = app.project
    removed = forget_all(project) if everything else forget(project, targets) if targets else []
    remaining = load_memory(project).entries
    if as_json:
        output.emit({"forgotten": list(map(_entry, removed)), "entries": list(map(_entry, remaining))})
    elif removed:
        _show(f"Forgot {counted(len(removed), 'resolution')}:", removed)
        if run := current_run(project):
            restart = (
                [("patchstack abort", "what this run has resolved stays until then")] if run.stop else []
            )
            show(Next(*restart, (f"patchstack replay {run.onto.ref}", "asks again")))
    elif remaining:
        _show(f"{counted(len(remaining), 'resolution')} remembered, newest first:", remaining)
        show(
            Next(
                (f"patchstack forget {remaining[0].key}", "or name a patch or a path"),
                "patchstack forget --all",
            )
        )
    else:
        say("No resolution is remembered.")
    return 0


def _show(title: str, entries: Sequence[Resolution]) -> None:
    say(title)
    show(
        Columns(
            ([(entry.key, "name"), entry.patch, _extent(entry), entry.conflict.path] for entry in entries),
            cut_last=False,
        )
    )


def _extent(entry: Resolution) -> str:
    conflict = entry.conflict
    if not conflict.is_textual:
        return conflict.kind
    return counted(len(decided_hunks(conflict)), "hunk") if decided_hunks(conflict) else "an edit"


def _entry(entry: Resolution) -> dict[str, Any]:
    conflict = entry.conflict
    return {
        "key": entry.key,
        "patch": entry.patch,
        "path": conflict.path,
        "kind": conflict.kind,
        "hunks": len(decided_hunks(conflict)),
    }
