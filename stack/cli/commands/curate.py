"""drop, fold, move, edit and fixup."""

from typing import TYPE_CHECKING, Any

import click

from stack.bump.curate import intents
from stack.bump.records.run import Run
from stack.bump.replay.replay import run_with_worktree
from stack.cli import output
from stack.cli.app import App, json_option, pass_app, reason_option
from stack.cli.runs import conclude, leave_worktree
from stack.cli.terminal import say, show
from stack.errors import BadInput
from stack.report.screen import Next

if TYPE_CHECKING:
    from stack.bump.curate.split import Absorbed


@click.command("drop")
@click.argument("patch", metavar="ID")
@reason_option
@json_option
@pass_app
def drop_command(app: App, patch: str, reason: str, as_json: bool) -> int:
    """Leave the patch ID out of the next stack. This is recorded as `drop:` in the manifest."""
    run = intents.drop(app.project, patch, reason)
    return _recorded(f"{patch} will be dropped.", {"id": patch, "drop": reason}, run, as_json)


_dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Show where each hunk would go, and change nothing."
)


@click.command("fold")
@click.argument("patch", metavar="ID")
@click.option("--into", metavar="ID", help="The patch that all of it becomes part of.")
@_dry_run_option
@json_option
@pass_app
def fold_command(app: App, patch: str, into: str | None, dry_run: bool, as_json: bool) -> int:
    """Make the patch ID part of others.

    Each hunk goes to the earlier patch that owns its lines, and one with no single owner stays in ID. That
    changes the candidate now; with no bump under way, it makes one on the same base. Exits 1 if no hunk
    can go.

    With --into, it is recorded as `fold:` in the manifest, for the next stack.
    """
    if into is None:
        from stack.bump.curate.fixup import fold_by_owner

        leave_worktree(app.project)
        with output.progress() as progress:
            result = fold_by_owner(app.project, patch, dry_run, progress)
        return _absorbed(app, result, dry_run, as_json, {"id": patch, "fold": None})
    if dry_run:
        raise BadInput("--dry-run shows a split, and --into makes none", "give one of the two")
    run = intents.fold(app.project, patch, into)
    now = (f"patchstack replay {app.project.stack.base.ref}", "or fold it now, on the same base")
    return _recorded(f"{patch} will be folded into {into}.", {"id": patch, "fold": into}, run, as_json, now)


@click.command("move")
@click.argument("patch", metavar="ID")
@click.option("--after", required=True, metavar="ID", help="The patch that it will follow.")
@json_option
@pass_app
def move_command(app: App, patch: str, after: str, as_json: bool) -> int:
    """Give the patch ID another place in the next stack, by moving its line in the manifest."""
    run = intents.move(app.project, patch, after)
    return _recorded(f"{patch} will come after {after}.", {"id": patch, "after": after}, run, as_json)


def _recorded(
    sentence: str, document: dict[str, str], run: Run | None, as_json: bool, *steps: tuple[str, str]
) -> int:
    if as_json:
        output.emit(document)
        return 0
    say(sentence)
    if run is None:
        show(Next("patchstack replay NEW", *steps))
    elif run.stop:
        show(Next(("patchstack continue", "applies it to the run in progress")))
    else:
        show(Next(("patchstack sync", f"applies it to {run.branch}")))
    return 0


@click.command("edit")
@json_option
@pass_app
def edit_command(app: App, as_json: bool) -> int:
    """Check out the candidate, for a repair by hand that `fixup` then folds in.

    This switches the fork's clone to that branch, unless a work tree has it already. With no bump under
    way, the branch is production. At a stop, it names the conflict work tree.
    """
    from stack.bump.curate.tidy import check_out

    run_with_worktree(app.project)
    branch, folder = check_out(app.project)
    if as_json:
        output.emit({"branch": branch, "folder": str(folder)})
        return 0
    say(f"{branch or 'The stopped pick'} is checked out in {folder}.")
    show(Next(("patchstack fixup", "once you have edited the files there")))
    return 0


@click.command("fixup")
@click.argument("patch", metavar="[ID]", required=False)
@click.option("--note", metavar="TEXT", help="Why the repair was needed, for the report.")
@_dry_run_option
@json_option
@pass_app
def fixup_command(app: App, patch: str | None, note: str | None, dry_run: bool, as_json: bool) -> int:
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
    return _absorbed(app, result, dry_run, as_json, {})


def _absorbed(app: App, result: "Absorbed", dry_run: bool, as_json: bool, more: dict[str, Any]) -> int:
    from stack.bump.replay.explain import rivals_of
    from stack.report.shares import shares_document, shares_view

    run, can_go = result.run, any(share.into for share in result.shares)
    document = {**more, "dry_run": dry_run, "hunks": shares_document(result.shares)}
    if not as_json:
        show(shares_view(result.shares, is_done=run is not None))
    if run:
        rivals = [pick.id for pick in rivals_of(app.project, run)] if as_json else []
        return conclude(app.project, run, as_json, {**document, "conflicts_with": rivals})
    if as_json:
        output.emit(document)
    elif not can_go:
        command = f"fold {more['id']} --into ID" if more else "fixup ID"
        show(Next((f"patchstack {command}", "name the patch yourself")))
    return 0 if can_go else 1
