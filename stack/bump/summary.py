"""Everything that a report tells, gathered once for all its formats."""

from collections.abc import Callable
from dataclasses import dataclass

from stack.bump.downstream import NotChecked, Readiness, check_run
from stack.bump.production import production_commits
from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.step import folded_into
from stack.bump.records.store import list_runs
from stack.bump.release import gate
from stack.bump.release.points import Point, list_points, point_name
from stack.bump.release.ruling import Ruling
from stack.bump.replay.sources import ancestry
from stack.compare.interdiff import interdiff
from stack.compare.records import Ledger
from stack.git.history import first_parent_commits
from stack.git.objects import Commit, Oid
from stack.progress import Progress, silent


@dataclass(frozen=True)
class Summary:
    name: str
    run: Run
    sources: tuple[Run, ...]  # the unreleased runs that it was made from, whose decisions it carries
    subject_of: Callable[[Oid], str]
    interdiffs: Callable[[], dict[str, str]]  # by id, for each patch that has changed
    not_carried: tuple[Commit, ...]  # what production has gained since the run took in its commits
    ruling: Ruling
    ledger: Ledger | None  # None until the run is done
    downstream: Readiness | NotChecked | None
    points: tuple[Point, ...]
    next_point: str | None  # the name under which promoting would freeze production


def gather(project: Project, run: Run, progress: Progress = silent) -> Summary:
    repo = project.repo
    runs = list_runs(project)
    sources = tuple(ancestry(run, runs)[1:])
    production = run.production if run.release else project.production()
    ruling = gate.about_run(project, run, progress)
    return Summary(
        name=project.stack.name,
        run=run,
        sources=sources,
        subject_of=lambda oid: repo.commit(oid).subject,
        interdiffs=lambda: _interdiffs(project, run),
        not_carried=tuple(first_parent_commits(repo, run.production.tip.commit, production.tip.commit)),
        ruling=ruling,
        ledger=gate.ledger_of(project, ruling, progress),
        downstream=check_run(project, run),
        points=tuple(list_points(project)),
        next_point=None
        if run.release
        else point_name(repo, project.stack.rollback_name(production.base.ref), production.tip.commit),
    )


def _interdiffs(project: Project, run: Run) -> dict[str, str]:
    picks = {pick.id: pick for pick in run.all_picks}
    old: dict[str, list[Oid]] = {}
    for name, commit in production_commits(project, run).items():
        old.setdefault(folded_into(picks, picks[name]).id if name in picks else name, []).append(commit)
    found = {}
    for commit, name in run.ids_by_commit.items():
        if name in old and (text := interdiff(project.repo, old[name], commit)):
            found[name] = text
    return found
