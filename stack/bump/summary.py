"""Everything that a report tells, gathered once for all its formats."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from stack.bump.downstream import NotChecked, Readiness, check_run
from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.store import list_runs
from stack.bump.release import gate
from stack.bump.release.points import Point, list_points, point_name
from stack.bump.release.ruling import Ruling
from stack.bump.replay.sources import ancestry
from stack.compare.records import Ledger
from stack.conflicts.records import Conflict, follow_up_diffs
from stack.edits import FileEdit
from stack.git.history import first_parent_commits
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.progress import Progress, silent


@dataclass(frozen=True)
class Summary:
    name: str
    run: Run
    sources: tuple[Run, ...]  # the unreleased runs that it was made from, whose decisions it carries
    subjects: Mapping[Oid, str]  # of the candidate's commits, and of the upstream commits behind conflicts
    follow_ups: Mapping[Conflict, Mapping[str, str]]  # by path, a resolution's edits outside its hunks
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
    conflicts = [conflict for each in (run, *sources) for pick in each.picks for conflict in pick.conflicts]
    named = {oid for conflict in conflicts for oid in conflict.all_causes}
    named.update(pick.new_commit for pick in run.picks if pick.new_commit)
    production = run.production if run.release else project.production()
    ruling = gate.about_run(project, run, progress)
    return Summary(
        name=project.stack.name,
        run=run,
        sources=sources,
        subjects={oid: repo.commit(oid).subject for oid in named},
        follow_ups={conflict: _edits(repo, conflict) for conflict in conflicts},
        not_carried=tuple(first_parent_commits(repo, run.production.tip.commit, production.tip.commit)),
        ruling=ruling,
        ledger=gate.ledger_of(project, ruling, progress),
        downstream=check_run(project, run),
        points=tuple(list_points(project)),
        next_point=None
        if run.release
        else point_name(repo, project.stack.rollback_name(production.base.ref), production.tip.commit),
    )


def _edits(repo: Repo, conflict: Conflict) -> dict[str, str]:
    """A file that had no hunks to resolve, and that is neither side's now, counts as edited too."""
    if not conflict.hunks and conflict.result not in (None, conflict.upstream, conflict.fork):
        own = FileEdit(conflict.path, conflict.fork or conflict.upstream, conflict.result)
        conflict = replace(conflict, follow_ups=(own, *conflict.follow_ups))
    return follow_up_diffs(repo, conflict)
