"""`drop`, `fold`, `move`, `edit` and `fixup`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from stack.bump.curate import intents
from stack.bump.records.run import Run
from stack.bump.records.store import current_run
from stack.bump.replay.replay import run_with_worktree
from stack.cli import output
from stack.cli.app import App, json_option, pass_app, reason_option
from stack.cli.result import Result
from stack.cli.runs import concluded, leave_worktree
from stack.errors import BadInput
from stack.progress import Progress
from stack.report.screen import Line, Next

if TYPE_CHECKING:
    from stack.bump.curate.split import Absorbed


_dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Show where each hunk would go, and change nothing."
)


@click.command("drop")
@click.argument("patch", metavar="ID")
@reason_option
@json_option
@pass_app
def drop_command(app: App, patch: str, reason: str) -> Result:
    """Leave the patch ID out of the next stack. This is recorded as `drop:` in the manifest.

    A finished candidate is brought in line at once. Exits 3 if that stops at a conflict.
    """
    change = partial(intents.drop, app.project, patch, reason)
    return _record_intent(app, change, f"{patch} is dropped.", {"id": patch, "drop": reason})


@click.command("fold")
@click.argument("patch", metavar="ID")
@click.option("--into", metavar="ID", help="The patch that all of it becomes part of.")
@_dry_run_option
@json_option
@pass_app
def fold_command(app: App, patch: str, into: str | None, dry_run: bool) -> Result:
    """Make the patch ID part of others.

    Each hunk goes to the earlier patch that owns its lines, and one with no single owner stays in ID. That
    changes the candidate now; with no bump under way, it makes one on the same base. Exits 1 if no hunk
    can go.

    With --into, it is recorded as `fold:` in the manifest, and a finished candidate follows at once.
    """
    if into is None:
        from stack.bump.curate.fixup import fold_by_owner

        leave_worktree(app.project)
        with output.progress() as progress:
            result = fold_by_owner(app.project, patch, dry_run, progress)
        return _split_result(app, result, dry_run, folded=patch)
    if dry_run:
        raise BadInput("--dry-run shows a split, and --into makes none", "give one of the two")
    change = partial(intents.fold, app.project, patch, into)
    now = (f"patchstack replay {app.project.stack.base.ref}", "or fold it now, on the same base")
    return _record_intent(app, change, f"{patch} is folded into {into}.", {"id": patch, "fold": into}, now)


@click.command("move")
@click.argument("patch", metavar="ID")
@click.option("--after", required=True, metavar="ID", help="The patch that it will follow.")
@json_option
@pass_app
def move_command(app: App, patch: str, after: str) -> Result:
    """Give the patch ID another place in the next stack, by moving its line in the manifest.

    A finished candidate follows at once.
    """
    change = partial(intents.move, app.project, patch, after)
    return _record_intent(app, change, f"{patch} comes after {after}.", {"id": patch, "after": after})


def _record_intent(
    app: App,
    change: Callable[[Progress], Run | None],
    sentence: str,
    document: dict[str, str],
    *steps: tuple[str, str],
) -> Result:
    """Make the `change` to the manifest, and say when it takes effect."""
    before = current_run(app.project)
    with output.progress() as progress:
        run = change(progress)
    if run is None:
        return Result(
            [Line(f"In the next stack, {sentence}"), Next("patchstack replay NEW", *steps)], document
        )
    if before and before.stop:
        step = ("patchstack continue", "applies it to the run in progress")
        return Result([Line(f"Once the replay goes on, {sentence}"), Next(step)], document)
    result = concluded(app.project, run, [Line(sentence)], document)
    # The intent is recorded, whatever the checks then say of the candidate.
    return replace(result, exit_code=3 if run.stop else 0)


@click.command("edit")
@json_option
@pass_app
def edit_command(app: App) -> Result:
    """Check out the candidate, for a repair by hand that `fixup` then folds in.

    This switches the fork's clone to that branch, unless a work tree has it already. With no bump under
    way, the branch is production. At a stop, it names the conflict work tree.
    """
    from stack.bump.curate.tidy import check_out

    run_with_worktree(app.project)
    branch, folder = check_out(app.project)
    said = Line(f"{branch or 'The stopped pick'} is checked out in {folder}.")
    step = ("patchstack fixup", "once you have edited the files there")
    return Result([said, Next(step)], {"branch": branch, "folder": str(folder)})


@click.command("fixup")
@click.argument("patch", metavar="[ID]", required=False)
@click.option("--note", metavar="TEXT", help="Why the repair was needed, for the report.")
@_dry_run_option
@json_option
@pass_app
def fixup_command(app: App, patch: str | None, note: str | None, dry_run: bool) -> Result:
    """Fold a repair into the patches that own its lines, or all of it into the patch ID.

    The repair is what is staged where the candidate is checked out; else the edits to tracked files there;
    else the last commit that you made on top of it. At a stop, it is your edits outside the conflicts. With
    no bump under way, it is the edit where production is checked out, and makes a candidate on the same base.

    With no ID, a hunk that has no single owner stays where it is. Exits 1 if no hunk can go.
    """
    from stack.bump.curate.fixup import fixup

    leave_worktree(app.project)
    with output.progress() as progress:
        result = fixup(app.project, patch, (note or "").strip() or None, dry_run, progress)
    return _split_result(app, result, dry_run, folded=None)


def _split_result(app: App, result: "Absorbed", dry_run: bool, folded: str | None) -> Result:
    """Where the hunks went: those of the patch that is `folded`, or else those of a fixup."""
    from stack.bump.replay.overlaps import rivals_of
    from stack.report.shares import shares_document, shares_view

    document: dict[str, Any] = {"dry_run": dry_run, "hunks": shares_document(result.shares)}
    command = "patchstack fixup ID"
    if folded is not None:
        document = {"id": folded, "fold": None, **document}
        command = f"patchstack fold {folded} --into ID"
    view = shares_view(result.shares, is_done=result.run is not None)
    if result.run:
        rivals = [pick.id for pick in rivals_of(app.project, result.run)]
        return concluded(app.project, result.run, view, {**document, "conflicts_with": rivals})
    if any(share.into for share in result.shares):
        return Result(view, document)
    return Result([*view, Next((command, "name the patch yourself"))], document, 1)
