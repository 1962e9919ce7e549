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
    if not runs:
        return []
    fetched, worked_on = set(), set()
    for _, operation in standing_operations(project):
        refs = {change.ref for change in operation.refs}
        if operation.kind == "fetch":
            fetched |= refs
        elif not operation.incidental:
            worked_on |= refs
    only_fetched = fetched - worked_on
    return [run for run in runs if run_ref(project, run.onto.ref) not in only_fetched]


def if_movable(project: Project, change: RefChange) -> list[RefChange]:
    try:
        checkouts_to_update(project.repo, change)
    except Refused as refusal:
        project.notify(f"cannot follow the fork: {refusal.message}; {refusal.hint}")
        return []
    return [change]


def follow_published(project: Project, there: dict[str, Oid], quiet_about: str | None) -> list[RefChange]:
    """Take the records that have moved on from ours, with their candidates, and merge the memories."""
    repo = project.repo
    here, seen = list_refs(repo, project.ref("")), list_refs(repo, SEEN)
    follower = _RunFollower(project, there, quiet_about)
    changes = []
    for ref, theirs in there.items():
        ours = here.get(ref)
        was_seen = seen.get(seen_ref(ref)) == theirs
        if ref == project.ref("memory") and theirs != ours and not was_seen:
            memory = load_memory(project)
            memory.absorb(Memory.load(repo, theirs))
            changes.append(RefChange(ref, ours, memory.save() if ours else theirs))
        if ref.startswith(project.ref("runs/")):
            changes += follower.follow(ref, ours, theirs, was_seen)
    return changes


class _RunFollower:
    """Decides whether each published run record replaces the one in this clone."""

    def __init__(self, project: Project, there: dict[str, Oid], quiet_about: str | None) -> None:
        self._project = project
        self._there = there
        self._quiet_about = quiet_about
        self._own = {run.branch: run for run in own_runs(project)}
        self._stopped = {run.branch for run in list_runs(project) if run.stop}
        self._once_held: set[Oid | None] = set()
        for operation in read_log(project).values():
            self._once_held.update(change.new for change in operation.refs)

    def follow(self, ref: str, ours: Oid | None, theirs: Oid, was_seen: bool) -> list[RefChange]:
        """`was_seen` says that the last fetch saw this same record."""
        project = self._project
        if ours is None and theirs in self._once_held:
            return []  # a run that was aborted or undone here does not come back
        run = read_run(project, theirs, ref)
        if ours and is_ancestor(project.repo, theirs, ours):
            return _follow_candidate(project, BRANCHES + run.branch, self._there, theirs) or []
        if why := self._why_not_taken(run, ours, theirs):
            was_told = was_seen and not ours
            if self._quiet_about not in (run.branch, run.onto.ref) and not was_told:
                project.notify(f"{why}. To take theirs: patchstack fetch --take {run.branch}")
            return []
        if not ours and not run.release and not _is_on_our_base(project, run, self._there):
            return []
        # The record describes its branch, so one never comes without the other.
        branch_changes = _follow_candidate(project, BRANCHES + run.branch, self._there, theirs)
        if branch_changes is None:
            return []
        return [RefChange(ref, ours, theirs), *branch_changes]

    def _why_not_taken(self, run: Run, ours: Oid | None, theirs: Oid) -> str | None:
        if ours and not is_ancestor(self._project.repo, ours, theirs):
            return f"the published run onto {run.onto.ref} and your work have diverged, so yours stays"
        own_run = self._own.get(run.branch)
        if own_run and own_run.sequence != run.sequence:
            return f"a colleague has replayed onto {run.onto.ref} anew; your {run.branch} stays"
        would_displace_ours = self._own and not own_run and not run.release
        would_be_second_stop = run.stop and self._stopped - {run.branch}
        if would_displace_ours or would_be_second_stop:
            branches = ", ".join(self._own or self._stopped)
            return f"a colleague has published {run.branch}; you stay on {branches}"
        return None


def _is_on_our_base(project: Project, run: Run, there: dict[str, Oid]) -> bool:
    """Otherwise it is a bump that a later release has left behind."""
    theirs = there.get(project.production_ref)
    # Its source may have been released since, and then it still holds what was decided for the next release.
    made_from = (run.production.tip.commit, run.source.stack.tip.commit)
    if theirs is not None and any(builds_on(project.repo, tip, theirs) for tip in made_from):
        return True
    if run.production.base.ref == project.stack.base.ref:
        return True
    their_stack_tip = peel(project.repo, theirs) if theirs else None
    return run.tip == their_stack_tip


def _follow_candidate(
    project: Project, ref: str, there: dict[str, Oid], record: Oid
) -> list[RefChange] | None:
    """The change to the candidate branch, if any. None where the branch would have to move, and cannot."""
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
    changes = []
    for ref, oid in published.items():
        if seen.get(ref) != oid:
            changes.append(RefChange(ref, seen.get(ref), oid))
    if changes:
        update_refs(project.repo, changes, "fetch")
        project.state.stack = None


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
    refs = [RefChange(ref, read_ref(repo, ref), record)]
    if theirs:
        refs.append(RefChange(branch, ours, theirs))
    kept = None
    if ours and theirs and not is_ancestor(repo, ours, theirs):
        kept = keep(project, run.branch, ours)
        refs.append(kept)
    perform(project, f"take {run.branch}", refs, kind="take")
    if kept:
        project.notify(f"your {run.branch} is kept under {kept.ref}")
    worktree.update_worktree(project, current_run(project))
    return run


def look_at_published(project: Project, run: Run, progress: Progress) -> None:
    """Fetch the run's branch and record from the push URLs. No local branch or record moves."""
    fork, branch, record = Fork(project), BRANCHES + run.branch, run_ref(project, run.onto.ref)
    local_refs = {branch: f"refs/remotes/{fork.name}/{run.branch}", record: seen_ref(record)}
    look_at_reviews(project, fork, progress)
    for target, there in fork.refs.items():
        refspecs = []
        for ref, local_ref in local_refs.items():
            if there.get(ref) not in (None, read_ref(project.repo, local_ref)):
                refspecs.append(f"+{ref}:{local_ref}")
        remotes.fetch(project.repo, target, refspecs, progress)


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
    if not _was_shared(project, ref):
        return []
    fresh = rev_list(repo, "--first-parent", theirs, "--not", ours, run.head)
    own = rev_list(repo, "--first-parent", f"{run.onto.commit}..{run.head}")
    ids = patch_ids(repo, [*fresh, *own])
    had = {ids.get(oid) for oid in own}
    return [repo.commit(oid) for oid in fresh if oid in ids and ids[oid] not in had]


def _was_shared(project: Project, ref: str) -> bool:
    """Whether this clone has ever pushed the ref, or taken it from the fork."""
    for operation in read_log(project).values():
        if operation.push_of(ref):
            return True
        if operation.kind in ("fetch", "take") and operation.move_of(ref):
            return True
    return False
