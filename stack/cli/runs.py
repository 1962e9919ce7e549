"""Ending a command that picks."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.replay.prepare import RunOptions
from stack.cli import output
from stack.cli.terminal import show
from stack.errors import BadInput
from stack.report.run import run_document, run_view
from stack.report.screen import View


def conclude(project: Project, run: Run, as_json: bool, more: Mapping[str, Any] | None = None) -> int:
    """Print the result of a command that picks, and give its exit code."""
    if as_json:
        output.emit({**run_document(run, project), **(more or {})})
    else:
        show(run_view(project, run, stop_of(project, run)))
    if run.stop:
        return 3
    return 1 if run.is_checked(project.manifest.checks) and run.checks.new_errors else 0


def leave_worktree(project: Project) -> bool:
    """Step out of the work tree, which may be removed: programs fail to start in a deleted folder."""
    inside = Path.cwd().is_relative_to(project.worktree.resolve())
    if inside:
        os.chdir(project.manifest.path.parent)
    return inside


def stop_of(project: Project, run: Run) -> View | None:
    if run.stop is None:
        return None
    from stack.bump.replay.explain import explain
    from stack.report.explanation import stop_view
    from stack.report.links import upstream_links

    return stop_view(
        explain(project, run, run.pick(run.stop.picks[0])), upstream_links(project.repo, project.manifest)
    )


likely_option = click.option(
    "--likely", is_flag=True, help="Also apply likely resolutions. They wait for patchstack review."
)


def run_options(no_auto: bool, likely: bool, no_check: bool, fix: bool = False) -> RunOptions:
    if no_auto and likely:
        raise BadInput("--likely asks for more resolutions, and --no-auto for none", "give one of the two")
    if no_check and fix:
        raise BadInput("--fix repairs what the checks find, and --no-check runs none", "give one of the two")
    return RunOptions(not no_auto, likely, not no_check, fix)


resolver_option = click.option(
    "--resolver",
    metavar="CMD",
    help="Hand each stop that is left to this shell command, in place of resolve.command. '' for none.",
)
