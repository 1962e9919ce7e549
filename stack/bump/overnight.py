"""`bump`: every step from a new release up to review."""

from collections.abc import Mapping
from dataclasses import dataclass

from stack.bump.candidate import with_hand_work_if_on_base
from stack.bump.checking import check_and_record, find_causes
from stack.bump.project import Project
from stack.bump.records.operations import writing
from stack.bump.records.run import Run
from stack.bump.records.store import current_run
from stack.bump.release import gate
from stack.bump.release.fetching import fetch
from stack.bump.release.newest import newest_release
from stack.bump.release.pushing import fork_remote, publish, require_the_forks_production
from stack.bump.release.upstream import last_seen, moved_release
from stack.bump.replay import replay
from stack.bump.replay.prepare import RunOptions
from stack.bump.resolver.command import choose, typed_command
from stack.bump.resolver.unattended import carry_on
from stack.bump.summary import Summary, gather
from stack.errors import Refused
from stack.git.objects import Oid
from stack.git.revisions import resolve
from stack.progress import Progress

_ENDED_BY_A_REPLAY = {"unfinished", "production", "source", "manifest"}


@dataclass(frozen=True)
class Bumped:
    summary: Summary | None  # None where production is on the newest release
    is_new: bool = False  # whether anything was done
    published_to: str | None = None
    why_none: str = ""


def _upstream_refs(project: Project, fetching: bool, progress: Progress) -> Mapping[str, Oid] | None:
    if project.upstream and fetching:
        return fetch(project, None, progress).upstream_refs
    seen = last_seen(project)
    return seen.commits if seen else None


def bump(
    project: Project,
    new: str | None,
    resolver: str | None,
    progress: Progress,
    *,
    fetching: bool,
    publishing: bool,
) -> Bumped:
    """It goes on from wherever the last one ended, or was killed."""
    if publishing:
        fork_remote(project)
    upstream_refs = _upstream_refs(project, fetching, progress)
    require_the_forks_production(project)
    before = replay.run_with_worktree(project)
    stopped_at = before.onto.ref if before and before.stop else None
    name, why = new or stopped_at, ""
    if name is None:
        name, why = newest_release(project, upstream_refs)
    if name is None or (resolve(project.repo, name).commit == project.base().commit and not stopped_at):
        return Bumped(None, why_none=why)
    release = resolve(project.repo, name)
    if moved := moved_release(project, release):
        raise Refused(moved.message, moved.hint)
    if before and before.onto.commit == release.commit and _stands(project, before, new, progress):
        run = _checked(project, before, progress)
    else:
        run = replay.start(project, name, None, RunOptions(likely=True, fix=True), progress)
    if new or resolver is not None:
        choose(project, run, typed_command(project, run) if resolver is None else resolver)
    run = carry_on(project, run, progress)
    with writing(project):
        find_causes(project, current_run(project) or run, progress)
    remote, push = publish(project, progress) if publishing else (None, None)
    now = current_run(project) or run
    summary = gather(project, now if now.stop else with_hand_work_if_on_base(project, now), progress)
    return Bumped(summary, run != before, remote if push else None)


def _checked(project: Project, run: Run, progress: Progress) -> Run:
    with writing(project):
        now = run if run.stop else with_hand_work_if_on_base(project, run)
        if now.stop or now.is_checked(project.manifest.checks):
            return now
        return check_and_record(project, now, progress)


def _stands(project: Project, run: Run, new: str | None, progress: Progress) -> bool:
    """Whether the run onto this release is as good as a new one."""
    if run.stop or run.release == "rolled-back":
        return bool(run.stop) or new is None
    ruling = gate.about_run(project, with_hand_work_if_on_base(project, run), progress)
    # A plain replay has made no repairs.
    lacks_repairs = not run.fix and bool(ruling.reasons & {"unchecked", "errors"})
    return not (lacks_repairs or ruling.reasons & _ENDED_BY_A_REPLAY)
