"""Changing an earlier pick while the run is stopped. The resolution under way is left as it is."""

from dataclasses import replace

from stack.bump.curate.owners import Owners, Part, with_parts
from stack.bump.curate.split import Share, require_tree, share_of, with_new_files_placed
from stack.bump.project import Project
from stack.bump.records.run import Run, Stop
from stack.bump.records.store import load_memory
from stack.bump.replay import worktree
from stack.bump.replay.advance import advance
from stack.bump.replay.overlaps import rivals_of
from stack.bump.replay.replay import proceed, without_stop
from stack.bump.replay.resolution import read_work, restore_work
from stack.compare.spans import Span
from stack.conflicts.draft import settled_span
from stack.errors import Refused
from stack.git.history import first_parent_commits
from stack.git.objects import Commit
from stack.progress import Progress
from stack.text import some


def _stop_commit(project: Project, stop: Stop) -> Commit:
    return project.repo.commit(project.repo.write_internal_commit(stop.tree, [stop.head]))


def shares_at_stop(project: Project, run: Run, stop: Stop, into: str | None) -> list[Share]:
    """Share out the edits in the conflict work tree, except those that resolve the conflicts."""
    repo, shown = project.repo, _stop_commit(project, stop)
    stack = [*first_parent_commits(repo, run.onto.commit, stop.head), shown]
    parts = Owners(repo, stack).parts(stop.tree, read_work(project, run, stop).tracked)
    shares = [share_of(project, run, part) for part in parts if not _is_resolution(run, part)]
    if into is None:
        return with_new_files_placed(project, shares)
    conflicted = {conflict.path for conflict in worktree.open_conflicts(run)}

    def redirected(share: Share) -> Share:
        if shown.oid in share.part.owners:
            return share
        if share.part.change.path in conflicted and share.into != into:
            return replace(share, into=None, reason="it may be part of the resolution")
        return replace(share, into=into, reason=None)

    return list(map(redirected, shares))


def _is_resolution(run: Run, part: Part) -> bool:
    paths, splice = (part.change.old_path, part.change.path), part.splice
    for conflict in worktree.open_conflicts(run):
        if conflict.path in paths:
            if not (splice and conflict.hunks):
                return True
            own = Span(splice.span.start, splice.span.stop)
            spans = (settled_span(hunk) for hunk in conflict.hunks if not hunk.resolver)
            return any(own.meets(span.start, span.stop) for span in spans)
    return False


def return_to_stop(
    project: Project, summary: str, run: Run, changed: Run, taken: list[Part], progress: Progress
) -> Run:
    """Pick up to the stop again. `changed` is the run with the parts `taken` out of the work tree."""
    stop = run.stop
    assert stop
    changed = without_stop(changed, stop)
    trial = advance(project, changed, load_memory(project), (), progress)
    # A second stop would push the first aside, and abort could then only end the whole run.
    conflicting = changed.pick(trial.stop.picks[0]) if trial.stop else None
    if conflicting and conflicting.new_commit and conflicting.id not in stop.picks:
        others = [pick.id for pick in (conflicting, *rivals_of(project, trial)) if pick.origin != "repair"]
        raise Refused(
            f"the edit conflicts with {some(others) or 'a later patch'}, which changes the same lines",
            "give no id, so that each hunk goes to its own patch; or do this once the replay is done",
        )
    if trial.stop and trial.stop.picks == stop.picks:
        repo = project.repo
        require_tree(repo, repo.commit(trial.stop.head).tree, with_parts(repo, repo.commit(stop.head), taken))
    work = read_work(project, run, stop)
    expected = with_parts(project.repo, _stop_commit(project, stop), taken)
    if work.files == expected:
        worktree.note_accepted(project, stop, work.files)
    after = proceed(project, summary, changed, progress)
    if after.stop and after.stop != stop and after.stop.picks == stop.picks:
        restore_work(project, after.stop, expected, work)
    return after
