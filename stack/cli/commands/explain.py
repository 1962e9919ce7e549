"""`explain`: the facts about a conflict, and applying a suggestion."""

import shlex
from collections.abc import Sequence

import click

from stack.bump.picking.explain import Explanation, Question, apply_choices, explain
from stack.bump.picking.replay import run_with_worktree
from stack.bump.project import Project
from stack.bump.records.run import Pick, Run
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.terminal import say, show
from stack.errors import BadInput, near_miss
from stack.report.explanation import explanation_document, explanation_view
from stack.report.links import upstream_links
from stack.report.screen import Next


@click.command("explain")
@click.argument("patch_id", metavar="[ID]", required=False)
@click.option(
    "--apply",
    "choices",
    metavar="N[:NAME]",
    multiple=True,
    help="Resolve conflict N in the work tree with its first suggestion, or with the one named. "
    "The names upstream and fork take that side. May be repeated.",
)
@json_option
@pass_app
def explain_command(app: App, patch_id: str | None, choices: tuple[str, ...], as_json: bool) -> int:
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
        changed = apply_choices(project, run.stop, _read_choices(explanation, choices))
        explanation = explain(project, run, explanation.pick)
    links = upstream_links(project.repo, project.manifest)
    if as_json:
        output.emit(explanation_document(explanation, run, project.worktree, links) | {"changed": changed})
        return 0
    for path in changed:
        say(("Changed ", "good"), path)
    if not choices:
        show(explanation_view(explanation, links, with_resolutions=patch_id is not None))
    if explanation.stopped:
        _show_next_steps(project, explanation, offer_resolutions=not (patch_id or choices))
    return 0


def _chosen_pick(run: Run, patch_id: str | None) -> Pick:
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


def _read_choices(explanation: Explanation, choices: Sequence[str]) -> list[tuple[Question, str]]:
    questions = {str(question.number): question for question in explanation.questions}
    chosen: dict[str, tuple[Question, str]] = {}
    for choice in choices:
        number, _, name = (part.strip() for part in choice.partition(":"))
        if number not in questions:
            raise BadInput(f'this stop has no conflict "{number}"', "patchstack explain shows their numbers")
        if number in chosen:
            raise BadInput(f"conflict {number} is given twice", "give --apply once for each conflict")
        question = questions[number]
        names = [*(suggestion.name for suggestion in question.suggestions), *question.sides]
        if not (name in names if name else question.suggestions):
            offered = " or ".join(f"--apply {number}:{known}" for known in names)
            raise BadInput(
                f'conflict {number} has no suggestion "{name}"'
                if name
                else f"conflict {number} has no suggestion",
                f"resolve it by hand, or use {offered}" if offered else "resolve it by hand",
            )
        chosen[number] = question, name or names[0]
    return list(chosen.values())


def _show_next_steps(project: Project, explanation: Explanation, offer_resolutions: bool) -> None:
    waiting = [question for question in explanation.questions if not question.answered]
    steps: list[tuple[str, str]] = []
    if waiting:
        say()
        say(f"Still open: {', '.join(str(question.number) for question in waiting)}. Edit the files in")
        say("  ", (shlex.quote(str(project.worktree)), "name"))
    if suggested := next((question for question in waiting if question.suggestions), None):
        choice = f"{suggested.number}:{suggested.suggestions[0].name}"
        steps.append((f"patchstack explain --apply {choice}", "if you agree with it"))
    cleared = any(
        c.ended != "open" or any(hunk.resolver for hunk in c.hunks) for c in explanation.pick.conflicts
    )
    if cleared and offer_resolutions:
        steps.append((f"patchstack explain {explanation.pick.id}", "see what was cleared"))
    steps.append(("patchstack continue", "once all are resolved" if waiting else ""))
    show(Next(*steps))
