"""Taking a run as far as it goes without a person."""

import gc

from stack.bump.project import Project
from stack.bump.records.operations import writing
from stack.bump.records.run import Run
from stack.bump.records.store import current_run
from stack.bump.replay import worktree
from stack.bump.resolver.command import chosen, has_failed, note_failure
from stack.progress import Progress


def carry_on(project: Project, run: Run, progress: Progress) -> Run:
    """The lock is held throughout, so that the command cannot accept or release its own work."""
    command = chosen(project, run)
    if not command:
        return run
    if _has_a_stored_token(project) and (run.stop or run.checks.new_errors):
        project.notify(
            "the resolver was not run, since it could read the token in this clone's git configuration; "
            'with actions/checkout, set "persist-credentials: false"'
        )
        return run
    from stack.bump.resolver.errors import hand_over_errors
    from stack.bump.resolver.stops import hand_over

    with writing(project):
        if (now := current_run(project)) is None or now.sequence != run.sequence:
            return run
        run = now
        if has_failed(project, run, command):
            project.notify(
                f"the resolver has failed here before; to try again: patchstack bump {run.onto.ref}"
            )
            return run
        while run.stop and _is_free(project, run):
            run, outcome = hand_over(project, run, run.stop, command, progress)
            if outcome.failure:
                if not outcome.was_interrupted:
                    note_failure(project, run, command)
                return run
            # A stop leaves tens of megabytes in cycles, and too few new objects to wake the collector.
            gc.collect()
        if run.release is None and run.is_checked(project.manifest.checks):
            run = hand_over_errors(project, run, command, progress)
    return run


def _has_a_stored_token(project: Project) -> bool:
    """As a CI system's checkout leaves it."""
    headers = project.repo.git.line(
        "config", "--local", "--includes", "--get-regexp", r"^http\..*extraheader$", ok=(0, 1)
    )
    return "authorization" in headers.lower()


def _is_free(project: Project, run: Run) -> bool:
    """A stop is the person's once they have rejected its resolution, or begun their own."""
    assert run.stop
    worktree.update_worktree(project, run)
    is_rejected = any(run.pick(name).rejected for name in run.stop.picks)
    return not is_rejected and worktree.is_untouched(project, run.stop)
