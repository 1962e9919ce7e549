"""`bump`: every step from a new release up to review."""

from collections.abc import Collection
from dataclasses import dataclass

from stack.bump.candidate import with_hand_work_if_on_base
from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.store import current_run
from stack.bump.release import gate
from stack.bump.release.fetching import fetch
from stack.bump.release.pushing import fork_remote, publish
from stack.bump.release.upstream import has_release_name, moved_release, newest_release
from stack.bump.replay import replay
from stack.bump.replay.prepare import RunOptions
from stack.bump.resolver.command import choose
from stack.bump.resolver.unattended import carry_on
from stack.bump.summary import Summary, gather
from stack.errors import BadInput, Refused
from stack.git.revisions import resolve
from stack.progress import Progress
from stack.text import some

_MENDED_BY_A_REPLAY = ("unfinished", "production", "source", "manifest", "unchecked")


@dataclass(frozen=True)
class Bumped:
    summary: Summary | None  # None where production is on the newest release
    is_new: bool = False  # whether anything was done
    published_to: str | None = None


def bump(
    project: Project, new: str | None, resolver: str | None, publishing: bool, progress: Progress
) -> Bumped:
    if publishing:
        fork_remote(project)
    upstream_refs = fetch(project, None, progress).upstream_refs if project.manifest.upstream else None
    name = new or _newest(project, upstream_refs)
    if name is None or resolve(project.repo, name).commit == project.base().commit:
        return Bumped(None)
    if moved := moved_release(project, resolve(project.repo, name)):
        raise Refused(*moved)
    before = replay.run_with_worktree(project)
    if (
        before
        and before.onto.commit == resolve(project.repo, name).commit
        and _stands(project, before, new, progress)
    ):
        run = before
    else:
        run = replay.start(project, name, None, RunOptions(likely=True, fix=True), progress)
    # A stop that the resolver failed at would cost as much every night, so it is tried again only by name.
    if new or run != before:
        choose(project, run, resolver)
        run = carry_on(project, run, progress)
    remote, push = publish(project, progress) if publishing else (None, None)
    now = current_run(project) or run
    summary = gather(project, now if now.stop else with_hand_work_if_on_base(project, now), progress)
    return Bumped(summary, run != before, remote if push else None)


def _newest(project: Project, upstream_refs: Collection[str] | None) -> str | None:
    if not has_release_name(project):
        raise BadInput(
            f"the base {project.stack.base.ref} is no release tag, so the newest release cannot be told",
            "name it: patchstack bump NEW",
        )
    newest = newest_release(project, upstream_refs)
    if newest.passed_over:
        project.notify(
            f"not taken for releases of upstream's: {some(newest.passed_over)}; bump NEW takes any"
        )
    return newest.tag


def _stands(project: Project, run: Run, new: str | None, progress: Progress) -> bool:
    """Whether the run onto this release is as good as a new one."""
    if run.stop or run.release == "rolled-back":
        return bool(run.stop) or new is None
    ruling = gate.ask(project, with_hand_work_if_on_base(project, run), progress, check=False)
    return not any(objection.reason in _MENDED_BY_A_REPLAY for objection in ruling.objections)
