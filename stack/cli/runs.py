"""What the commands that work on a run share: their options, and how they end."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import click

from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.store import current_run
from stack.bump.release import gate
from stack.bump.release.ruling import Reason
from stack.bump.replay.prepare import RunOptions
from stack.bump.status import current_ruling
from stack.cli import output
from stack.cli.result import Result
from stack.errors import BadInput
from stack.report.run_json import ruling_document
from stack.report.screen import Drawn, Next, View
from stack.report.standing import standing_view


def concluded(
    project: Project,
    run: Run,
    before: Iterable[Drawn] = (),
    more: Mapping[str, Any] | None = None,
    resolved: str | None = None,
) -> Result:
    """Ask the release gate about the run. The command adds `before` to the view, and `more` to the JSON."""
    with output.progress() as progress:
        ruling = gate.about_run(project, run, progress)
        # The end of a stop can bring a later run back to the front.
        if (latest := current_run(project)) and latest.branch != run.branch:
            ruling = replace(ruling, steps=current_ruling(project, progress).steps)
    view = chain(before, standing_view(ruling, stop_of(project, run), resolved=resolved))
    return Result(view, {**ruling_document(ruling, project), **(more or {})}, ruling.exit_code())


def next_steps(project: Project, about: Reason | None = None) -> View:
    """Only what to type next. The steps for an objection `about` that reason are preferred."""
    with output.progress() as progress:
        ruling = current_ruling(project, progress)
    matching = [objection for objection in ruling.objections if objection.reason == about]
    if matching and "production" not in ruling.reasons:
        yield Next(*matching[0].steps)
    else:
        yield Next(*ruling.steps)


def leave_worktree(project: Project) -> bool:
    """Step out of the work tree, which may be removed: programs fail to start in a deleted folder."""
    inside = Path.cwd().is_relative_to(project.worktree.resolve())
    if inside:
        os.chdir(project.manifest.path.parent)
    return inside


def stop_of(project: Project, run: Run | None) -> View:
    """The conflicts that the run is stopped at, if any."""
    if run is None or run.stop is None:
        return
    from stack.bump.replay.explain import explain
    from stack.report.explanation import stop_view
    from stack.report.links import upstream_links

    explanation = explain(project, run, run.pick(run.stop.picks[0]))
    yield from stop_view(explanation, upstream_links(project.repo, project.manifest))


likely_option = click.option(
    "--likely", is_flag=True, help="Also apply likely resolutions. They wait for patchstack review."
)


resolver_option = click.option(
    "--resolver",
    metavar="CMD",
    help="Hand each stop that is left to this shell command, in place of resolve.command. '' for none.",
)


def run_options(no_auto: bool, likely: bool, no_check: bool, fix: bool = False) -> RunOptions:
    if no_auto and likely:
        raise BadInput("--likely asks for more resolutions, and --no-auto for none", "give one of the two")
    if no_check and fix:
        raise BadInput("--fix repairs what the checks find, and --no-check runs none", "give one of the two")
    return RunOptions(not no_auto, likely, not no_check, fix)
