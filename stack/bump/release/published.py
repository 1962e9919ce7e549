"""Taking in the runs that colleagues have published, without ever swapping out one's own."""

from dataclasses import replace

from stack.bump.candidate import require_no_stop
from stack.bump.project import Project
from stack.bump.records.operations import perform, read_log, standing_operations
from stack.bump.records.run import Run
from stack.bump.records.store import (
    SEEN,
    current_run,
    is_live,
    keep,
    list_runs,
    load_memory,
    read_run,
    run_ref,
    seen_ref,
    write_run,
)
from stack.bump.release.pushing import Fork, has_taken_in, look_at_reviews
from stack.bump.replay import worktree
from stack.conflicts.memory import Memory
from stack.errors import BadInput, Refused, near_miss
from stack.git import remotes
from stack.git.checkouts import checkouts_to_update
from stack.git.history import builds_on, is_ancestor, patch_ids, rev_list
from stack.git.objects import Commit, Oid
from stack.git.refs import BRANCHES, RefChange, list_refs, read_ref, update_refs
from stack.git.release_merges import peel
from stack.progress import Progress


def published_runs(project: Project) -> list[Run]:
    """As the last fetch saw them."""
    records = list_refs(project.repo, seen_ref(project.ref("runs")))
    return [read_run(project, record, ref) for ref, record in records.items()]


def own_runs(project: Project) -> list[Run]:
    """The unreleased runs that somebody has worked on in this clone, or taken on purpose."""
    runs = [run for run in list_runs(project) if not run.release and (run.stop or is_live(project, run))]
    operations = [operation for _, operation in standing_operations(project)] if runs else []
    worked_on = {c.ref for op in operations if op.kind != "fetch" and not op.incidental for c in op.refs}
    fetched = {
        change.ref for operation in operations if operation.kind == "fetch" for change in operation.refs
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
    here, seen = list_refs(repo, project.ref("")), list_refs(repo, SEEN)
    own = {run.branch: run for run in own_runs(project)}
    stopped = {run.branch for run in list_runs(project) if run.stop}
    taken_once = {c.new for operation in read_log(project).values() for c in operation.refs}
    for ref, theirs in there.items():
        ours, is_known = here.get(ref), seen.get(seen_ref(ref)) == theirs
        if ref == project.ref("memory") and theirs != ours and not is_known:
            memory = load_memory(project)
            memory.absorb(Memory.load(repo, theirs))
            changes.append(RefChange(ref, ours, memory.save() if ours else theirs))
        # A run that was aborted or undone here does not come back.
        if not ref.startswith(project.ref("runs/")) or (ours is None and theirs in taken_once):
            continue
        run = read_run(project, theirs, ref)
        if ours and is_ancestor(repo, theirs, ours):
            changes += _follow_candidate(project, BRANCHES + run.branch, there, theirs) or []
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
            # The record tells of its branch, so one never comes without the other.
            if (branch := _follow_candidate(project, BRANCHES + run.branch, there, theirs)) is not None:
                changes += [RefChange(ref, ours, theirs), *branch]
            continue
        if quiet_about not in (run.branch, run.onto.ref) and not (is_known and not ours):
            project.notify(f"{why}. To take theirs: patchstack fetch --take {run.branch}")
    return changes


def _is_on_our_base(project: Project, run: Run, there: dict[str, Oid]) -> bool:
    """Otherwise it is a bump that a later release has left behind."""
    theirs = there.get(project.production_ref)
    is_current_there = theirs is not None and builds_on(project.repo, run.production.tip.commit, theirs)
    return (
        is_current_there
        or run.production.base.ref == project.stack.base.ref
        or run.tip == (theirs and peel(project.repo, theirs))
    )


def _follow_candidate(
    project: Project, ref: str, there: dict[str, Oid], record: Oid
) -> list[RefChange] | None:
    """None where it would have to move, and cannot."""
    repo, theirs, ours = project.repo, there.get(ref), read_ref(project.repo, ref)
    if theirs is None or (ours and has_taken_in(project, ref, theirs, ours)):
        return []
    if ours and not any(is_ancestor(repo, ours, holder) for holder in (theirs, record)):
        branch = ref.removeprefix(BRANCHES)
        project.notify(
            f"{branch} has commits that the published one lacks, so yours stays. "
            f"To take theirs: patchstack fetch --take {branch}"
        )
        return None
    return if_movable(project, RefChange(ref, ours, theirs)) or None


def remember_published(project: Project, there: dict[str, Oid]) -> None:
    """For `--take`, and so that a resolution which was forgotten here does not come back."""
    seen = list_refs(project.repo, SEEN)
    published = {seen_ref(ref): oid for ref, oid in there.items() if ref.startswith(project.ref(""))}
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
    record = read_ref(repo, seen_ref(ref))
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
    perform(project, f"take {run.branch}", [*refs, *kept], kind="take")
    for change in kept:
        project.notify(f"your {run.branch} is kept under {change.ref}")
    worktree.update_worktree(project, current_run(project))
    return run


def look_at_published(project: Project, run: Run, progress: Progress) -> None:
    """Note how a run is published now, where a push would go. Nothing of ours moves."""
    fork, branch, record = Fork(project), BRANCHES + run.branch, run_ref(project, run.onto.ref)
    places = {branch: f"refs/remotes/{fork.name}/{run.branch}", record: seen_ref(record)}
    look_at_reviews(project, fork, progress)
    for target, there in fork.refs.items():
        stale = [
            ref
            for ref, place in places.items()
            if there.get(ref) not in (None, read_ref(project.repo, place))
        ]
        remotes.fetch(project.repo, target, [f"+{ref}:{places[ref]}" for ref in stale], progress)


def colleagues_work(project: Project, run: Run) -> list[Commit]:
    """The commits that were published on this very run's candidate, and that it has never had."""
    repo, fork, ref = project.repo, project.manifest.fork, run_ref(project, run.onto.ref)
    theirs = fork and read_ref(repo, f"refs/remotes/{fork.remote}/{run.branch}")
    ours, record = read_ref(repo, ref), read_ref(repo, seen_ref(ref))
    if not (theirs and ours) or has_taken_in(project, BRANCHES + run.branch, theirs, run.head):
        return []
    # Somebody's own replay onto the same release is another candidate, not work on this one.
    if record and read_run(project, record, ref).sequence != run.sequence:
        return []
    if not any(
        operation.push_of(ref) or (operation.kind in ("fetch", "take") and operation.move_of(ref))
        for operation in read_log(project).values()
    ):
        return []
    fresh = rev_list(repo, "--first-parent", theirs, "--not", ours, run.head)
    own = rev_list(repo, "--first-parent", f"{run.onto.commit}..{run.head}")
    ids = patch_ids(repo, [*fresh, *own])
    had = {ids.get(oid) for oid in own}
    return [repo.commit(oid) for oid in fresh if oid in ids and ids[oid] not in had]
