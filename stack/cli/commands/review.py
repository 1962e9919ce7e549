"""`review`: the decisions of a bump."""

from collections.abc import Sequence

import click

from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.store import list_runs
from stack.bump.review import review
from stack.bump.review.compare import find_decisions
from stack.bump.review.decision import Decision
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.result import Result
from stack.cli.runs import concluded, next_steps
from stack.errors import BadInput
from stack.report.review import decision_document, decisions_view, review_document, review_view
from stack.report.screen import Line, Next, View
from stack.text import counted, some


@click.command("review")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Also show what is sure or accepted.")
@click.option("--accept", is_flag=True, help="Accept these decisions.")
@click.option("--accept-all", is_flag=True, help="Accept all that wait. Any that you have not seen is shown.")
@click.option("--reject", is_flag=True, help="Stop at these picks again, or take these repairs back.")
@json_option
@pass_app
def review_command(
    app: App, ids: tuple[str, ...], everything: bool, accept: bool, accept_all: bool, reject: bool
) -> Result:
    """Show the decisions that wait for review: each as a diff, with its evidence.

    A decision is any difference from git's own merge. An ID is a decision's or a pick's. Promote refuses
    until all are accepted, and an acceptance lapses if the text changes. With --reject it exits 3 at the
    stop, like replay.
    """
    project = app.project
    if accept + accept_all + reject + everything > 1 or (accept_all and ids):
        raise BadInput(
            "that asks for two things at once", "give ID --accept, ID --reject, --accept-all or --all"
        )
    if (accept or reject) and not ids:
        raise BadInput("no pick is named", "give its ID, which patchstack review shows; or use --accept-all")
    if reject:
        with output.progress() as progress:
            run = review.reject(project, ids, progress)
        return concluded(project, run)
    accepted = review.accept(project, ids) if accept or accept_all else None
    run = review.run_to_review(project)
    decisions = find_decisions(project, run)
    runs = [*(other for other in list_runs(project) if other.branch != run.branch), run]
    if accepted:
        document = review_document(project.repo, runs, decisions.waiting, accepted.decisions)
        document["unseen"] = [decision_document(decision) for decision in accepted.unseen]
        return Result(_accepted_view(project, accepted, decisions.waiting), document)
    shown = list(decisions.all) if everything and not ids else review.chosen(run, decisions, ids)
    review.note_shown(project, shown)
    return Result(_view(project, run, shown, are_all=not ids), review_document(project.repo, runs, shown, ()))


def _view(project: Project, run: Run, decisions: Sequence[Decision], are_all: bool) -> View:
    yield from review_view(project.repo, run, decisions)
    pending = [decision for decision in decisions if decision.state == "pending"]
    if not pending or any(decision.state == "rejected" for decision in decisions):
        yield from next_steps(project)
        return
    named = " ".join(decision.id for decision in pending)
    accept = "patchstack review --accept-all" if are_all else f"patchstack review {named} --accept"
    reject = f"patchstack review {'ID' if pending[1:] else named} --reject"
    yield Next((accept, "if you agree"), (reject, "take it back, or resolve it yourself"))


def _accepted_view(project: Project, accepted: review.Accepted, waiting: Sequence[Decision]) -> View:
    if accepted.unseen:
        yield Line((f"You had not been shown {counted(len(accepted.unseen), 'decision')}:", "warn"))
        yield from decisions_view(project.repo, accepted.unseen)
        yield Line()
    if accepted.decisions:
        picks = some(review.picks_of(accepted.decisions), 10)
        yield Line((f"Accepted {counted(len(accepted.decisions), 'decision')}", "good"), f" in {picks}")
    if waiting:
        yield Line(f"Still to review: {counted(len(waiting), 'decision')}")
    else:
        yield Line(("Nothing waits for review.", "good"))
    yield from next_steps(project)
