"""Where things stand."""

from dataclasses import dataclass

from stack.bump.candidate import candidate_tip, with_hand_work
from stack.bump.picking.prepare import survey_production
from stack.bump.picking.replay import run_with_worktree, with_current_intents
from stack.bump.production import Survey, release_pattern
from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.store import list_runs
from stack.git.history import newest_tag
from stack.text import counted


@dataclass(frozen=True)
class Status:
    production: Survey
    run: Run | None
    problems: tuple[str, ...]
    remedy: str | None  # the command for the first problem
    newest: str | None  # a release that is newer than the base


def read_status(project: Project) -> Status:
    run = run_with_worktree(project)
    found = survey_production(project, list_runs(project))
    problems = []
    if found.gone:
        lacks = counted(len(found.gone), "commit")
        problems.append(
            (f"It was rewritten: it lacks {lacks} of the manifest.", "patchstack sync --rewritten")
        )
    elif found.gained:
        problems.append(
            (f"It has {counted(len(found.gained), 'commit')} that the manifest lacks.", "patchstack sync")
        )
    if run and run.state == "done" and run.release != "promoted":
        run = with_hand_work(project, run)
        problems += _candidate_problems(project, run, found)
    pattern = release_pattern(project)
    newest = newest_tag(project.repo, pattern) if pattern else None
    return Status(
        production=found,
        run=run,
        problems=tuple(text for text, _ in problems),
        remedy=problems[0][1] if problems else None,
        newest=newest if newest != found.stack.base.ref else None,
    )


def _candidate_problems(project: Project, run: Run, found: Survey) -> list[tuple[str, str]]:
    again = f"patchstack replay {run.onto.ref}"
    if candidate_tip(project, run) is None:
        return [(f"The candidate branch {run.branch} was deleted.", again)]
    if run.release == "rolled-back":
        return [(f"It was rolled back from {run.branch}.", again)]
    if run.production.tip.commit != found.stack.tip.commit:
        return [(f"It has moved since {run.branch} was made.", "patchstack sync")]
    if with_current_intents(project, run) != run:
        return [(f"A drop, fold or move has not reached {run.branch} yet.", "patchstack sync")]
    return []
