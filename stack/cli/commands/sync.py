"""`sync`: take in the commits that production has gained."""

from collections.abc import Mapping, Sequence
from itertools import chain

import click

from stack.bump.replay.sync import sync
from stack.bump.status import unreleased_run
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.result import Result
from stack.cli.runs import concluded, next_steps
from stack.manifest.model import Patch
from stack.report.screen import Columns, Line, Part, View
from stack.text import counted, short


@click.command("sync")
@click.option("--rewritten", is_flag=True, help="Production was rewritten on purpose: list it as it is now.")
@json_option
@pass_app
def sync_command(app: App, rewritten: bool) -> Result:
    """Add production's new commits to the manifest, and bring the candidate in line with it.

    The candidate gets the new commits, and any drop, fold or move that was recorded after it was made.
    Exits 3 at a conflict, like a replay, and 1 if production was rewritten.
    """
    with output.progress() as progress:
        synced = sync(app.project, rewritten, progress)
    lists = {"added": synced.added, "changed": synced.changed, "removed": synced.removed}
    document = {}
    for change, patches in lists.items():
        document[change] = [{"id": patch.id, "commit": patch.commit} for patch in patches]
    run = synced.run or unreleased_run(app.project)
    if run:
        return concluded(app.project, run, _view(lists), document)
    return Result(chain(_view(lists), next_steps(app.project)), document)


def _view(lists: Mapping[str, Sequence[Patch]]) -> View:
    counts = []
    rows: list[list[Part]] = []
    for change, patches in lists.items():
        if patches:
            counts.append(f"{counted(len(patches), 'patch', 'patches')} {change}")
        rows += [[change, (patch.id, "name"), short(patch.commit)] for patch in patches]
    if counts:
        yield Line(f"Manifest: {', '.join(counts)}.")
    else:
        yield Line("The manifest lists all of production.")
    yield Columns(rows)
