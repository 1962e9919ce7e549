"""`downstream update` and `downstream check`."""

import shlex
from itertools import chain

import click

from stack.bump.downstream import Readiness, check_release, plan_release
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.result import Result
from stack.downstream.update import apply_update
from stack.report.downstream import downstream_document, update_document
from stack.report.downstream_view import downstream_view, update_view
from stack.report.screen import Next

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
def update(app: App, new: str, branch: str | None, dry_run: bool) -> Result:
    """Point the downstream's pins at the release NEW.

    Shows the diff and rewrites only the pinned values, in every file or in none. It commits nothing.
    """
    planned = plan_release(app.project, new, branch)
    if not dry_run:
        apply_update(planned)
    has_stale_pins = any(not pin.ok for pin in planned.pins)
    following = "update" if dry_run and has_stale_pins else "check"
    view = chain(update_view(planned, new, dry_run), [Next(_command(following, new, branch))])
    return Result(view, update_document(planned, written=bool(planned.rewrites) and not dry_run))


@downstream_command.command("check")
@click.argument("new")
@_branch_option
@json_option
@pass_app
def check(app: App, new: str, branch: str | None) -> Result:
    """Hold the downstream's pins, assumptions, dependencies and code against the release NEW.

    Also says whether a source build is still needed. Changes nothing. Exits 1 on a stale pin, a broken or
    unavailable assumption, a newly broken use of the fork, or a new dependency conflict or unread file of
    requirements that the manifest does not acknowledge.
    """
    with output.progress() as progress:
        ready = check_release(app.project, new, branch, progress)
    view = chain(downstream_view(ready), [Next(*_next_steps(ready, new, branch))])
    return Result(view, downstream_document(ready), 0 if ready.ok else 1)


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
    if found.unjudged:
        conditions.append("the unread files are listed, or named under dependencies.acknowledged")
    if ready.broken_references:
        conditions.append("the broken references are mended, or listed under checks.ignore")
    if conditions:
        steps.append((_command("check", new, branch), f"once {' and '.join(conditions)}"))
    return steps
