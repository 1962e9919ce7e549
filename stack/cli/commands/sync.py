"""sync."""

import click

from stack.bump.replay.sync import sync
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.runs import conclude
from stack.cli.terminal import say, show
from stack.report.screen import Columns, Next
from stack.text import counted, short


@click.command("sync")
@click.option("--rewritten", is_flag=True, help="Production was rewritten on purpose: list it as it is now.")
@json_option
@pass_app
def sync_command(app: App, rewritten: bool, as_json: bool) -> int:
    """Add production's new commits to the manifest, and bring the candidate in line with it.

    The candidate gets the new commits, and any drop, fold or move that was recorded after it was made.
    Exits 3 at a conflict, like a replay, and 1 if production was rewritten.
    """
    with output.progress() as progress:
        synced = sync(app.project, rewritten, progress)
    lists = {"added": synced.added, "changed": synced.changed, "removed": synced.removed}
    document = {key: [{"id": p.id, "commit": p.commit} for p in patches] for key, patches in lists.items()}
    if not as_json:
        counts = ", ".join(
            f"{counted(len(patches), 'patch', 'patches')} {key}" for key, patches in lists.items() if patches
        )
        say(f"Manifest: {counts}." if counts else "The manifest lists all of production.")
        show(
            Columns([key, (p.id, "name"), short(p.commit)] for key, patches in lists.items() for p in patches)
        )
    if synced.run:
        return conclude(app.project, synced.run, as_json, document)
    if as_json:
        output.emit(document)
    else:
        show(Next("patchstack status"))
    return 0
