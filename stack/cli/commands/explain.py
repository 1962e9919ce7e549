"""`explain`: the facts about a conflict, and applying a suggestion."""

import shlex

import click

from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.step import Step
from stack.bump.replay.choices import apply_choices, read_choices
from stack.bump.replay.explain import Explanation, explain
from stack.bump.replay.replay import run_with_worktree
from stack.bump.resolver.brief import KILOBYTES, Brief
from stack.bump.resolver.stop_brief import stop_brief
from stack.bump.review.compare import find_decisions
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.terminal import say, show
from stack.errors import BadInput, near_miss
from stack.report.explanation import explanation_view
from stack.report.explanation_json import brief_document, explanation_document
from stack.report.links import upstream_links
from stack.report.screen import Next
from stack.text import counted, some

_FILES_LISTED = 20


@click.command("explain")
@click.argument("patch_id", metavar="[ID]", required=False)
@click.option(
    "--apply",
    "choices",
    metavar="WHICH[:CHOICE]",
    multiple=True,
    help="Resolve conflicts in the work tree. WHICH is a number, a range such as 4-13, a path or glob, a "
    "cause's commit, or all. CHOICE is a suggestion's name, likely, upstream or fork; without one, the first "
    "suggestion. May be repeated.",
)
@click.option("--full", is_flag=True, help="Print the brief: all that is needed to resolve the stop.")
@click.option(
    "--size", metavar="KB", type=click.IntRange(min=5), help=f"The brief's limit; {KILOBYTES} unless given."
)
@json_option
@pass_app
def explain_command(
    app: App, patch_id: str | None, choices: tuple[str, ...], full: bool, size: int | None, as_json: bool
) -> int:
    """Explain the conflicts that the replay stopped at.

    For each one: what the pick does, what upstream did and in which commit, where moved code now
    lives, which later picks change the same lines, and suggestions. With the ID of any pick of the
    current run, it also shows each resolution made in that pick as a diff.
    """
    project = app.project
    run = run_with_worktree(project)
    if run is None:
        raise BadInput("there is no run to explain", "patchstack replay NEW")
    explanation = explain(project, run, _chosen_pick(run, patch_id))
    changed: list[str] = []
    if choices:
        if not (run.stop and explanation.stopped):
            raise BadInput(f'the run is not stopped at "{explanation.pick.id}"', "patchstack status")
        changed = apply_choices(project, run.stop, read_choices(project, explanation, choices))
        explanation = explain(project, run, explanation.pick)
    links = upstream_links(project.repo, project.manifest)
    brief = _brief(project, run, explanation, size) if full or size else None
    if as_json:
        review = find_decisions(project, run).review_of(explanation.pick)
        document = explanation_document(explanation, run, project.worktree, links, review) | {
            "changed": changed
        }
        output.emit(document | ({"brief": brief_document(brief)} if brief else {}))
        return 0
    if brief:
        output.write_document(brief.text)
        return 0
    for path in changed[:_FILES_LISTED]:
        say(("Changed ", "good"), path)
    if rest := changed[_FILES_LISTED:]:
        say(f"and {counted(len(rest), 'more file')}")
    if not choices:
        show(explanation_view(explanation, links, with_resolutions=patch_id is not None))
    if explanation.stopped:
        _show_next_steps(project, explanation, offer_resolutions=not (patch_id or choices))
    return 0


def _brief(project: Project, run: Run, explanation: Explanation, size: int | None) -> Brief:
    if not (run.stop and explanation.stopped):
        name = explanation.pick.id
        raise BadInput(
            f'a brief is about a stop, and the run is not stopped at "{name}"', f"patchstack explain {name}"
        )
    return stop_brief(project, run, run.stop, explanation, size or KILOBYTES)


def _chosen_pick(run: Run, patch_id: str | None) -> Step:
    ids = [pick.id for pick in run.picks]
    if patch_id is None and run.stop:
        return run.pick(run.stop.picks[0])
    if patch_id is None:
        conflicted = next((pick.id for pick in run.picks if pick.conflicts), None)
        hint = f"name a pick to see how it was resolved: patchstack explain {conflicted}"
        raise BadInput("the run is not stopped at a conflict", hint if conflicted else "patchstack status")
    if patch_id not in ids:
        raise BadInput(f'the run has no pick "{patch_id}"', near_miss(patch_id, ids, "patchstack status"))
    return run.pick(patch_id)


def _show_next_steps(project: Project, explanation: Explanation, offer_resolutions: bool) -> None:
    waiting = [question for question in explanation.questions if not question.answered]
    steps: list[tuple[str, str]] = []
    if waiting:
        say()
        numbers = dict.fromkeys(str(question.number) for question in waiting)
        say(f"Still open: {some(numbers, 30)}. Edit the files in")
        say("  ", (shlex.quote(str(project.worktree)), "name"))
    if sum(edit.confidence == "likely" for question in waiting for edit in question.suggestions) > 1:
        steps.append(("patchstack explain --apply all:likely", "if you agree with the likely ones"))
    elif suggested := next((question for question in waiting if question.suggestions), None):
        choice = f"{suggested.number}:{suggested.suggestions[0].by}"
        steps.append((f"patchstack explain --apply {choice}", "if you agree with it"))
    cleared = any(
        c.ended != "open" or any(hunk.resolver for hunk in c.hunks) for c in explanation.pick.conflicts
    )
    if cleared and offer_resolutions:
        steps.append((f"patchstack explain {explanation.pick.id}", "see what was cleared"))
    steps.append(("patchstack continue", "once all are resolved" if waiting else ""))
    show(Next(*steps))
