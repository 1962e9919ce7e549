"""`verify`: account for every commit of the old stack."""

import click

from stack.bump.candidate import current_candidate
from stack.bump.review.compare import find_decisions
from stack.bump.review.ledger import account_run
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.discovery import discovery, range_of
from stack.cli.result import Result
from stack.cli.runs import next_steps
from stack.compare.fates import account
from stack.compare.records import Ledger
from stack.errors import BadInput
from stack.progress import Progress
from stack.report.ledger import ledger_document, ledger_view
from stack.report.screen import Next, View
from stack.text import short


@click.command("verify")
@click.argument("old", metavar="[OLD_RANGE", required=False)
@click.argument("new", metavar="NEW_RANGE]", required=False)
@click.option("--full", is_flag=True, help="Show every line that did not survive.")
@json_option
@pass_app
def verify_command(app: App, old: str | None, new: str | None, full: bool) -> Result:
    """Account for every commit of the old stack: kept, folded, upstream, dropped or lost.

    With no ranges, it compares production with the latest candidate. With no manifest, it compares
    the branch with what it was before its last rebase. Two ranges or branches compare any two stacks by
    their content. It exits 1 if a patch is lost.
    """
    with output.progress() as progress:
        ledger = _account(app, old, new, progress)
    view = _view(app, ledger, full, has_run=old is None and app.has_stack)
    return Result(view, ledger_document(ledger), 1 if ledger.lost else 0)


def _account(app: App, old: str | None, new: str | None, progress: Progress) -> Ledger:
    if old is None and not app.has_stack:
        return account(app.repo, *discovery(app, progress).before_and_after_a_rebase(), progress)
    if old is None:
        run = current_candidate(app.project)
        return account_run(app.project, run, find_decisions(app.project, run), progress)
    if new is None:
        raise BadInput(
            "verify compares two ranges, and one was given", "patchstack verify OLD_BASE..OLD NEW_BASE..NEW"
        )
    return account(app.repo, range_of(app, old, progress), range_of(app, new, progress), progress)


def _view(app: App, ledger: Ledger, in_full: bool, has_run: bool) -> View:
    yield from ledger_view(ledger, in_full)
    if has_run:
        yield from next_steps(app.project, about="lost")
    elif ledger.lost:
        commit = short(ledger.lost[0].commit)
        yield Next(
            (f"git show {commit}", "to see what it did"),
            (f"git cherry-pick {commit}", f"on {ledger.new.tip.ref}, to bring it back"),
        )
