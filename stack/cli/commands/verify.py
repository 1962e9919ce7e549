"""`verify`: account for every commit of the old stack."""

import click

from stack.bump.candidate import current_candidate
from stack.bump.review.ledger import account_run
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.terminal import show
from stack.compare.fates import account
from stack.compare.records import Ledger
from stack.errors import BadInput
from stack.git.revisions import resolve_range
from stack.progress import Progress
from stack.report.ledger import ledger_document, ledger_view
from stack.report.screen import Next
from stack.text import short


@click.command("verify")
@click.argument("old", metavar="[OLD_RANGE", required=False)
@click.argument("new", metavar="NEW_RANGE]", required=False)
@click.option("--full", is_flag=True, help="Show every line that did not survive.")
@json_option
@pass_app
def verify_command(app: App, old: str | None, new: str | None, full: bool, as_json: bool) -> int:
    """Account for every commit of the old stack: kept, folded, upstream, dropped or lost.

    With no ranges, it compares production with the latest candidate. With two, it compares any two stacks
    by their content, and needs no manifest. It exits 1 if a patch is lost.
    """
    with output.progress() as progress:
        ledger = _account(app, old, new, progress)
    if as_json:
        output.emit(ledger_document(ledger))
    else:
        show(ledger_view(ledger, full))
        _show_next_step(ledger, has_run=old is None)
    return 1 if ledger.lost else 0


def _account(app: App, old: str | None, new: str | None, progress: Progress) -> Ledger:
    if old is None:
        return account_run(app.project, current_candidate(app.project), progress)
    if new is None:
        raise BadInput(
            "verify compares two ranges, and one was given", "patchstack verify OLD_BASE..OLD NEW_BASE..NEW"
        )
    return account(app.repo, resolve_range(app.repo, old), resolve_range(app.repo, new), progress)


def _show_next_step(ledger: Ledger, has_run: bool) -> None:
    if not ledger.lost:
        if has_run:
            show(Next(("patchstack report", "to write the pull request's description")))
        return
    first = ledger.lost[0]
    restore = (f"git cherry-pick {short(first.commit)}", f"on {ledger.new.tip.ref}, to bring it back")
    if not has_run:
        show(Next((f"git show {short(first.commit)}", "to see what it did"), restore))
    elif first.id:
        show(
            Next(
                restore,
                (f"patchstack drop {first.id} --reason TEXT", "if it is meant to go"),
                (f"patchstack note {first.id} TEXT", "if you wrote it anew at a stop or in a fixup"),
            )
        )
    else:
        show(Next(("patchstack sync", "to take in what production has gained")))
