"""Where things stand."""

from dataclasses import dataclass

from stack.bump.candidate import with_hand_work
from stack.bump.production import Production
from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.store import list_runs
from stack.bump.release import gate
from stack.bump.release.gate import Ruling
from stack.bump.release.upstream import newest_release
from stack.bump.replay.prepare import survey_production
from stack.bump.replay.replay import run_with_worktree
from stack.progress import Progress
from stack.text import counted


@dataclass(frozen=True)
class Status:
    production: Production
    run: Run | None
    problems: tuple[str, ...]
    remedy: str | None  # the command for the first problem
    newest: str | None  # a release that is newer than the base
    ruling: Ruling | None  # what the gate says of the run


def read_status(project: Project, progress: Progress) -> Status:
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
    if run and run.release == "rolled-back":
        problems.append((f"It was rolled back from {run.branch}.", f"patchstack replay {run.onto.ref}"))
    ruling = gate.ask(project, run, progress, check=False) if run else None
    if run and run.release == "promoted" and ruling:
        problems += [
            (f"{each.message}.", each.hint)
            for each in ruling.objections
            if each.reason in ("source", "published")
        ]
    return Status(
        production=found,
        run=run,
        problems=tuple(text for text, _ in problems),
        remedy=problems[0][1] if problems else None,
        newest=newest_release(project).tag,
        ruling=ruling,
    )
