"""The run that `replay` would make, as a forecast."""

from dataclasses import replace

from stack.bump.picking.arrange import changes_of, groups
from stack.bump.picking.forecast import forecast, foreseen
from stack.bump.picking.prepare import prepare_run
from stack.bump.project import Project
from stack.bump.records.run import Pick, Run
from stack.bump.records.store import load_memory
from stack.conflicts.upstream import judge_picks
from stack.git.merge import Merger
from stack.progress import Progress


def plan(project: Project, new: str, source: str | None, auto: bool, progress: Progress) -> Run:
    repo = project.repo
    run = prepare_run(project, new, source, auto, check=False)
    old_base, new_base = run.source.stack.base.commit, run.onto.commit
    with Merger(repo) as merger:
        steps = {
            change.picks[0]: change.commit for _, group in groups(run) for change in changes_of(merger, group)
        }
    outlooks = forecast(repo, old_base, new_base, steps, load_memory(project), auto, progress)

    picks = {pick.id: pick for pick in run.picks}
    for _, group in groups(run):
        picks |= {pick.id: pick for pick in foreseen(repo, group, outlooks)}

    judged = [repo.commit(pick.commit) for pick in picks.values() if pick.origin != "repair"]
    empty = [pick.commit for pick in picks.values() if pick.outcome == "empty" and not _was_decided(pick)]
    verdicts = judge_picks(repo, old_base, new_base, judged, empty, progress)
    final = tuple(replace(pick, upstream=verdicts.get(pick.commit, pick.upstream)) for pick in picks.values())
    return replace(run, picks=final, state="forecast", tip=None)


def _was_decided(pick: Pick) -> bool:
    """What a person resolved to nothing says nothing about upstream."""
    return any(conflict.ended == "reused" for conflict in pick.conflicts)
