"""`review`: the decisions of a bump."""

import posixpath
from collections.abc import Sequence

import click

from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.store import list_runs
from stack.bump.review import review
from stack.bump.review.compare import find_decisions
from stack.bump.review.decision import Decision, Decisions
from stack.bump.review.entries import Review
from stack.cli import editor, output
from stack.cli.app import App, json_option, pass_app
from stack.cli.result import Result
from stack.cli.runs import concluded, next_steps
from stack.errors import BadInput, StackError
from stack.files import remove_folder
from stack.report.review import WHOLE, entries_view, summary_view
from stack.report.review_json import decision_document, review_document
from stack.report.screen import Line, Next, View
from stack.text import counted, some


@click.command("review")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Also show what is sure or accepted.")
@click.option("--accept", is_flag=True, help="Accept these decisions.")
@click.option("--accept-all", is_flag=True, help="Accept all that wait. Any that you have not seen is shown.")
@click.option(
    "--reject", is_flag=True, help="Stop at these hunks or picks again, or take these repairs back."
)
@click.option("--note", metavar="TEXT", help="Say why, for the report. It goes with the other options too.")
@click.option(
    "--edit", is_flag=True, help="Correct one decision in your editor, and fold that into its patch."
)
@click.option("--web", is_flag=True, help="Serve the review as a page, on this machine only, until Ctrl-C.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="For --web. Any free one unless given."
)
@json_option
@pass_app
def review_command(
    app: App,
    ids: tuple[str, ...],
    everything: bool,
    accept: bool,
    accept_all: bool,
    reject: bool,
    note: str | None,
    edit: bool,
    web: bool,
    port: int,
) -> Result:
    """Show the decisions that wait for review, the riskiest first. With an ID, show all of that one.

    A decision is any difference from git's own merge. An ID is a decision's or a pick's. Promote refuses
    until all are accepted, and an acceptance lapses if the text changes. With --reject it exits 3 at the
    stop, like replay.
    """
    project = app.project
    if accept + accept_all + reject + everything + edit + web > 1 or ((accept_all or web) and ids):
        raise BadInput(
            "that asks for two things at once", "give ID --accept, ID --reject, ID --edit, or one without ID"
        )
    if (accept or reject or edit or note is not None) and not ids:
        raise BadInput("no pick is named", "give its ID, which patchstack review shows; or use --accept-all")
    if web:
        return _serve(app, port)
    if edit:
        return _edit(project, ids, note or "")
    if reject:
        with output.progress() as progress:
            run = review.reject(project, ids, note or "", progress)
        return concluded(project, run)
    if note is not None:
        review.note_decisions(project, ids, note)
    if accept or accept_all:
        return _accept(project, ids)
    run = review.run_to_review(project)
    decisions = find_decisions(project, run)
    shown = list(decisions.all) if everything and not ids else review.chosen(run, decisions, ids)
    review.note_shown(project, shown)
    document = review_document(project.repo, _runs(project, run), shown, ())
    return Result(_view(project, run, decisions, shown, is_named=bool(ids)), document, is_paged=True)


def _runs(project: Project, run: Run) -> list[Run]:
    return [*(other for other in list_runs(project) if other.branch != run.branch), run]


def _view(
    project: Project, run: Run, decisions: Decisions, shown: Sequence[Decision], is_named: bool
) -> View:
    reviewing = Review(project, run)
    entries = reviewing.entries(shown)
    yield from summary_view(shown, entries, () if is_named else decisions.all)
    if is_named:
        entries = [entry for decision in shown for entry in reviewing.entries([decision])]
    yield from entries_view(reviewing, entries, WHOLE if is_named else None)
    pending = [decision for decision in shown if decision.state == "pending"]
    if not pending or any(decision.state == "rejected" for decision in shown):
        yield from next_steps(project)
        return
    named = " ".join(decision.id for decision in pending)
    accept = f"patchstack review {named} --accept" if is_named else "patchstack review --accept-all"
    one = f"patchstack review {'ID' if pending[1:] else named}"
    yield Next(
        (accept, "if you agree"),
        (f"{one} --edit", "or --accept, --reject, --note TEXT; with none, all of it is shown"),
        ("patchstack review --web", "the same in a browser"),
    )


def _accept(project: Project, ids: Sequence[str]) -> Result:
    accepted = review.accept(project, ids)
    run = review.run_to_review(project)
    waiting = find_decisions(project, run).waiting
    document = review_document(project.repo, _runs(project, run), waiting, accepted.decisions)
    document["unseen"] = [decision_document(decision) for decision in accepted.unseen]
    return Result(_accepted_view(project, run, accepted, waiting), document)


def _accepted_view(
    project: Project, run: Run, accepted: review.Accepted, waiting: Sequence[Decision]
) -> View:
    if accepted.unseen:
        reviewing = Review(project, run)
        yield Line((f"You had not been shown {counted(len(accepted.unseen), 'decision')}:", "warn"))
        yield from entries_view(reviewing, reviewing.entries(accepted.unseen))
        yield Line()
    if accepted.decisions:
        picks = some(review.picks_of(accepted.decisions), 5)
        yield Line((f"Accepted {counted(len(accepted.decisions), 'decision')}", "good"), f" in {picks}")
    if waiting:
        yield Line(f"Still to review: {counted(len(waiting), 'decision')}")
    else:
        yield Line(("Nothing waits for review.", "good"))
    yield from next_steps(project)


def _edit(project: Project, ids: Sequence[str], note: str) -> Result:
    from stack.bump.review.correct import correct, file_to_correct

    run = review.run_to_review(project)
    run, decision, text = file_to_correct(project, review.chosen(run, find_decisions(project, run), ids))
    # An edit that was refused is still there, and is opened again.
    draft = (
        project.repo.state_dir
        / "edits"
        / f"{run.head[:10]}-{decision.id}"
        / posixpath.basename(decision.path)
    )
    if not draft.is_file():
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(text)
    editor.edit(project.repo, draft, decision.line)
    edited, said = draft.read_bytes(), "Nothing was changed."
    if edited != text:
        try:
            with output.progress() as progress:
                run = correct(project, run.head, decision, edited, note, progress)
        except StackError:
            output.notice(f"your edit is kept in {draft}")
            raise
        said = f"Your edit of {decision.path} is folded in."
    remove_folder(draft.parent)
    return concluded(project, run, [Line(said)], {"edited": edited != text})


def _serve(app: App, port: int) -> Result:
    from stack.cli.web.server import serve

    if app.wants_json:
        raise BadInput("--web prints an address and then serves, so it has no JSON", "leave out --json")
    review.run_to_review(app.project)
    serve(app.project, port)
    return Result(next_steps(app.project), {})
