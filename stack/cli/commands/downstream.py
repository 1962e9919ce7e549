"""`downstream update` and `downstream check`."""

import shlex

import click

from stack.bump.downstream import Readiness, check_release, plan_release
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.terminal import say, show
from stack.downstream.update import apply_update
from stack.report import downstream as report
from stack.report.screen import DiffLines, Next
from stack.text import counted

_branch_option = click.option(
    "--branch",
    metavar="NAME",
    help="The branch to pin. The default is the candidate before promotion, and production after it.",
)


@click.group("downstream")
def downstream_command() -> None:
    """Update and check the project that uses the fork, as the manifest's downstream section describes it."""


@downstream_command.command("update")
@click.argument("new")
@_branch_option
@click.option("--dry-run", is_flag=True, help="Show the diff and change nothing.")
@json_option
@pass_app
def update(app: App, new: str, branch: str | None, dry_run: bool, as_json: bool) -> int:
    """Point the downstream's pins at the release NEW.

    Shows the diff and rewrites only the pinned values, in every file or in none. It commits nothing.
    """
    planned = plan_release(app.project, new, branch)
    if not dry_run:
        apply_update(planned)
    if as_json:
        output.emit(report.update_document(planned, written=bool(planned.rewrites) and not dry_run))
        return 0
    stale = sum(not pin.ok for pin in planned.pins)
    if not planned.pins:
        say("The manifest lists no pins, so there is nothing to update.")
    elif not stale:
        say((f"Every pin is up to date for {new}.", "good"))
    else:
        what = f"{counted(stale, 'pin')} in {counted(len(planned.rewrites), 'file')} for {new}"
        did = "Would update" if dry_run else "Updated"
        say((f"{did} {what}.", "bold"))
        say()
        show(DiffLines(planned.diff))
    following = "update" if dry_run and stale else "check"
    show(Next(_command(following, new, branch)))
    return 0


@downstream_command.command("check")
@click.argument("new")
@_branch_option
@json_option
@pass_app
def check(app: App, new: str, branch: str | None, as_json: bool) -> int:
    """Hold the downstream's pins, assumptions, dependencies and code against the release NEW.

    Also says whether a source build is still needed. Changes nothing. Exits 1 on a stale pin, a broken or
    unavailable assumption, a broken use of the fork, or a new dependency conflict that the manifest does not
    acknowledge.
    """
    with output.progress() as progress:
        found = check_release(app.project, new, branch, progress)
    if as_json:
        output.emit(report.downstream_document(found))
    else:
        show(report.downstream_view(found))
        for note in found.declared.notes:
            output.notice(note)
        show(Next(*_next_steps(found, new, branch)))
    return 0 if found.ok else 1


def _command(name: str, new: str, branch: str | None) -> str:
    words = ["patchstack", "downstream", name, new]
    if branch:
        words += ["--branch", branch]
    return shlex.join(words)


def _next_steps(ready: Readiness, new: str, branch: str | None) -> list[tuple[str, str]]:
    found = ready.declared
    if ready.ok:
        return [("patchstack status", "")]
    steps = []
    stale = []
    for pin in found.pins:
        stale += [line for line in pin.lines if not line.ok]
    if any(line.wanted is None for line in stale):
        steps.append((shlex.join(["patchstack", "replay", new]), "to make the commit to pin"))
    if stale:
        steps.append((_command("update", new, branch), "to rewrite the pins"))
    conditions = []
    if any(result.status != "holds" for result in found.assumptions):
        conditions.append("the assumptions are mended")
    if any(row.fails for row in found.disagreements):
        conditions.append("new conflicts are mended, or listed under dependencies.acknowledged")
    if ready.broken_references:
        conditions.append("the broken references are mended, or listed under checks.ignore")
    if conditions:
        steps.append((_command("check", new, branch), f"once {' and '.join(conditions)}"))
    return steps
