"""Taking in the runs that colleagues have published, without ever swapping out one's own."""

from dataclasses import replace

from stack.bump.candidate import require_no_stop
from stack.bump.picking import worktree
from stack.bump.project import Project
from stack.bump.records.operations import perform, read_log, standing_operations
from stack.bump.records.run import Run
from stack.bump.records.store import (
    current_run,
    is_live,
    keep,
    list_runs,
    load_memory,
    read_run,
    run_ref,
    write_run,
)
from stack.bump.releasing.pushing import has_taken_in
from stack.conflicts.memory import Memory
from stack.errors import BadInput, Refused, near_miss
from stack.git.checkouts import checkouts_to_update
from stack.git.history import is_ancestor
from stack.git.objects import Oid
from stack.git.refs import BRANCHES, RefChange, list_refs, read_ref, update_refs

_SEEN = "refs/patchstack-remote/"


def _seen_ref(ref: str) -> str:
    return _SEEN + ref.removeprefix("refs/patchstack/")


def published_runs(project: Project) -> list[Run]:
    """As the last fetch saw them."""
    records = list_refs(project.repo, _seen_ref(project.ref("runs")))
    return [read_run(project, record, ref) for ref, record in records.items()]


def own_runs(project: Project) -> list[Run]:
    """The unreleased runs that somebody has worked on in this clone, or taken on purpose."""
    runs = [run for run in list_runs(project) if not run.release and (run.stop or is_live(project, run))]
    operations = [operation for _, operation in standing_operations(project)] if runs else []
    worked_on = {c.ref for op in operations if op.command != "fetch" and not op.incidental for c in op.refs}
    fetched = {
        change.ref for operation in operations if operation.command == "fetch" for change in operation.refs
    }
    return [run for run in runs if run_ref(project, run.onto.ref) not in fetched - worked_on]


def if_movable(project: Project, change: RefChange) -> list[RefChange]:
    try:
        checkouts_to_update(project.repo, change)
    except Refused as refusal:
        project.notify(f"cannot follow the fork: {refusal.message}; {refusal.hint}")
        return []
    return [change]


def follow_published(project: Project, there: dict[str, Oid], quiet_about: str | None) -> list[RefChange]:
    """Take the records that have moved on from ours, with their candidates, and merge the memories."""
    repo, changes = project.repo, []
    here, seen = list_refs(repo, project.ref("")), list_refs(repo, _SEEN)
    own = {run.branch: run for run in own_runs(project)}
    stopped = {run.branch for run in list_runs(project) if run.stop}
    taken_once = {c.new for _, operation in read_log(project) for c in operation.refs}
    for ref, theirs in there.items():
        ours, is_known = here.get(ref), seen.get(_seen_ref(ref)) == theirs
        if ref == project.ref("memory") and theirs != ours and not is_known:
            memory = load_memory(project)
            memory.absorb(Memory.load(repo, theirs))
            changes.append(RefChange(ref, ours, memory.save() if ours else theirs))
        # A run that was aborted or undone here does not come back.
        if not ref.startswith(project.ref("runs/")) or (ours is None and theirs in taken_once):
            continue
        run = read_run(project, theirs, ref)
        if ours and is_ancestor(repo, theirs, ours):
            changes += _follow_candidate(project, BRANCHES + run.branch, there, theirs)
            continue
        mine = own.get(run.branch)
        if ours and not is_ancestor(repo, ours, theirs):
            why = f"the published run onto {run.onto.ref} and your work have diverged, so yours stays"
        elif mine and mine.sequence != run.sequence:
            why = f"a colleague has replayed onto {run.onto.ref} anew; your {run.branch} stays"
        elif (own and not mine and not run.release) or (run.stop and stopped - {run.branch}):
            why = f"a colleague has published {run.branch}; you stay on {', '.join(own or stopped)}"
        elif not ours and not run.release and not _is_on_our_base(project, run, there):
            continue
        else:
            changes += [
                RefChange(ref, ours, theirs),
                *_follow_candidate(project, BRANCHES + run.branch, there, theirs),
            ]
            continue
        if quiet_about not in (run.branch, run.onto.ref) and not (is_known and not ours):
            project.notify(f"{why}. To take theirs: patchstack fetch --take {run.branch}")
    return changes


def _is_on_our_base(project: Project, run: Run, there: dict[str, Oid]) -> bool:
    """Otherwise it is a bump that a later release has left behind."""
    theirs = there.get(project.production_ref)
    is_current_there = theirs is not None and is_ancestor(project.repo, run.production.tip.commit, theirs)
    return is_current_there or run.production.base.ref == project.stack.base.ref or run.tip == theirs


def _follow_candidate(project: Project, ref: str, there: dict[str, Oid], record: Oid) -> list[RefChange]:
    repo, theirs, ours = project.repo, there.get(ref), read_ref(project.repo, ref)
    if theirs is None or (ours and has_taken_in(project, ref, theirs, ours)):
        return []
    if ours and not any(is_ancestor(repo, ours, holder) for holder in (theirs, record)):
        branch = ref.removeprefix(BRANCHES)
        project.notify(
            f"{branch} has commits that the published one lacks, so yours stays. "
            f"To take theirs: patchstack fetch --take {branch}"
        )
        return []
    return if_movable(project, RefChange(ref, ours, theirs))


def remember_published(project: Project, there: dict[str, Oid]) -> None:
    """For `--take`, and so that a resolution which was forgotten here does not come back."""
    seen = list_refs(project.repo, _SEEN)
    published = {_seen_ref(ref): oid for ref, oid in there.items() if ref.startswith(project.ref(""))}
    changes = [RefChange(ref, seen.get(ref), oid) for ref, oid in published.items() if seen.get(ref) != oid]
    if changes:
        update_refs(project.repo, changes, "fetch")


def take_published(project: Project, name: str) -> Run:
    """Make a published run the one that commands act on. Call it while `writing`."""
    repo, published, runs = project.repo, published_runs(project), list_runs(project)
    run = next((run for run in published if name in (run.branch, run.onto.ref)), None)
    if run is None or project.manifest.fork is None:
        known = [run.branch for run in published]
        raise BadInput(
            f'nobody has published "{name}"', near_miss(name, known, "they can with: patchstack publish")
        )
    require_no_stop(next((other for other in runs if other.stop and other.branch != run.branch), None))
    ref, branch = run_ref(project, run.onto.ref), BRANCHES + run.branch
    record = read_ref(repo, _seen_ref(ref))
    latest = max((other.sequence for other in runs if other.branch != run.branch), default=0)
    if run.sequence <= latest:
        run = replace(run, sequence=latest + 1)
        record = write_run(project, run, record)
    ours = read_ref(repo, branch)
    theirs = read_ref(repo, f"refs/remotes/{project.manifest.fork.remote}/{run.branch}") or run.tip
    refs = [
        RefChange(ref, read_ref(repo, ref), record),
        *([RefChange(branch, ours, theirs)] if theirs else []),
    ]
    kept = (
        [keep(project, run.branch, ours)] if ours and theirs and not is_ancestor(repo, ours, theirs) else []
    )
    perform(project, f"take {run.branch}", [*refs, *kept])
    for change in kept:
        project.notify(f"your {run.branch} is kept under {change.ref}")
    worktree.update_worktree(project, current_run(project))
    return run
