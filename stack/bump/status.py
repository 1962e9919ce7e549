"""Where things stand."""

from dataclasses import dataclass

from stack.bump.candidate import with_hand_work
from stack.bump.production import Production
from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.store import list_runs
from stack.bump.release import gate
from stack.bump.release.ruling import Ruling
from stack.bump.replay.prepare import survey_production
from stack.bump.replay.replay import run_with_worktree
from stack.progress import Progress


@dataclass(frozen=True)
class Status:
    production: Production
    ruling: Ruling  # about the latest run, if there is one


def read_status(project: Project, progress: Progress) -> Status:
    return Status(survey_production(project, list_runs(project)), current_ruling(project, progress))


def current_ruling(project: Project, progress: Progress) -> Ruling:
    run = _latest_run(project)
    return gate.about_run(project, run, progress) if run else gate.about_production(project)


def unreleased_run(project: Project) -> Run | None:
    run = _latest_run(project)
    return run if run and not run.release else None


def _latest_run(project: Project) -> Run | None:
    run = run_with_worktree(project)
    if run and run.state == "done" and run.release != "promoted":
        return with_hand_work(project, run)
    return run
