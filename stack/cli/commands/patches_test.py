"""`patches test`: every patch set against the releases that it claims, and the next."""

import click

from stack.bump.setup.patch_sets import try_patch_sets
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.result import Result
from stack.errors import BadInput
from stack.report.patches.trials import failing_sets, trials_document, trials_view


@click.command("test")
@json_option
@pass_app
def test_command(app: App) -> Result:
    """Try each of the manifest's patch sets on every tag that it claims, and on the next one.

    A patch applies as it is, replays with a three-way merge, conflicts, or is already upstream. It exits 1 if
    a set does not simply apply on a tag that it claims, or if the repository has no such tag.
    """
    sets = app.manifest.patch_sets
    if sets is None:
        raise BadInput(
            f"{app.manifest.path.name} has no patch_sets",
            'add them: patch_sets: {package: NAME, sets: [{versions: "==1.0", dir: patches/v1.0}]}',
        )
    with output.progress() as progress:
        trials = try_patch_sets(app.repo, sets, output.notice, progress)
    exit_code = 1 if failing_sets(trials) else 0
    return Result(trials_view(trials, app.folder), trials_document(sets.package, trials), exit_code)
