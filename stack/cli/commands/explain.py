"""`explain`: the facts about a conflict, and applying a suggestion."""

from itertools import chain

import click

from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.step import Step
from stack.bump.replay.choices import apply_choices, read_choices
from stack.bump.replay.explain import Explanation, explain
from stack.bump.replay.replay import run_with_worktree
from stack.bump.resolver.brief import KILOBYTES, Brief
from stack.bump.resolver.stop_brief import stop_brief, surroundings
from stack.cli.app import App, json_option, pass_app
from stack.cli.result import Result
from stack.errors import BadInput, near_miss
from stack.report.explanation import changed_files_view, explanation_view, remaining_work_view
from stack.report.explanation_json import brief_document, explanation_document, section_document
from stack.report.links import upstream_links
from stack.report.screen import Verbatim
from stack.report.surroundings import surroundings_view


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
    app: App, patch_id: str | None, choices: tuple[str, ...], full: bool, size: int | None
) -> Result:
    """Explain the conflicts that the replay stopped at.

    For each one: what the pick does, what upstream did and in which commit, where moved code now
    lives, which later picks change the same lines, and suggestions. Then the functions as production has
    them, the rest of the pick in those files, and upstream's new callers and copies.
    With the ID of any pick of the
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
    around = []
    if run.stop and explanation.stopped and not (brief or choices):
        around = surroundings(project, run, run.stop, explanation)
    if app.wants_json:
        from stack.bump.review.compare import find_decisions

        review = find_decisions(project, run).review_of(explanation.pick)
        document = explanation_document(explanation, run, project.worktree, links, review)
        document["changed"] = changed
        document["surroundings"] = [section_document(section) for section in around]
        if brief:
            document["brief"] = brief_document(brief)
        return Result((), document)
    if brief:
        return Result([Verbatim.of(brief.text)], {})
    if choices:
        view = changed_files_view(changed)
    else:
        view = explanation_view(explanation, links, with_resolutions=patch_id is not None)
    offer_resolutions = not (patch_id or choices)
    remaining = remaining_work_view(explanation, project.worktree, offer_resolutions)
    return Result(chain(view, surroundings_view(around), remaining), {})


def _brief(project: Project, run: Run, explanation: Explanation, size: int | None) -> Brief:
    if not (run.stop and explanation.stopped):
        name = explanation.pick.id
        raise BadInput(
            f'a brief is about a stop, and the run is not stopped at "{name}"', f"patchstack explain {name}"
        )
    return stop_brief(project, run, run.stop, size or KILOBYTES)


def _chosen_pick(run: Run, patch_id: str | None) -> Step:
    if patch_id is not None:
        ids = [pick.id for pick in run.picks]
        if patch_id not in ids:
            raise BadInput(f'the run has no pick "{patch_id}"', near_miss(patch_id, ids, "patchstack status"))
        return run.pick(patch_id)
    if run.stop:
        return run.pick(run.stop.picks[0])
    conflicted = [pick.id for pick in run.picks if pick.conflicts]
    hint = "patchstack status"
    if conflicted:
        hint = f"name a pick to see how it was resolved: patchstack explain {conflicted[0]}"
    raise BadInput("the run is not stopped at a conflict", hint)
