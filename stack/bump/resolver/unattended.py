"""Taking a run as far as it goes without a person."""

import functools
import gc

from stack.bump.project import Project
from stack.bump.records.operations import writing
from stack.bump.records.run import Run
from stack.bump.records.store import current_run
from stack.bump.replay import worktree
from stack.bump.resolver.command import chosen, has_failed, note_failure
from stack.git.diffs import changed_paths
from stack.progress import Progress
from stack.storage.workers import beside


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

    with writing(project):
        if (now := current_run(project)) is None or now.sequence != run.sequence:
            return run
        run = now
        if has_failed(project, run, command):
            project.notify(
                f"the resolver has failed here before; to try again: patchstack bump {run.onto.ref}"
            )
            return run
        if run.stop and _is_untouched(project, run):
            with beside(project.repo, functools.partial(_read_ahead, project, run)):
                run, has_passed = _through_stops(project, run, command, progress)
            if not has_passed:
                return run
        if run.release is None and run.is_checked(project.manifest.checks):
            run = hand_over_errors(project, run, command, progress)
    return run


def _has_a_stored_token(project: Project) -> bool:
    """As a CI system's checkout leaves it."""
    headers = project.repo.git.line(
        "config", "--local", "--includes", "--get-regexp", r"^http\..*extraheader$", ok=(0, 1)
    )
    return "authorization" in headers.lower()


def _is_untouched(project: Project, run: Run) -> bool:
    """A stop is the person's once they have begun to resolve it."""
    assert run.stop
    worktree.update_worktree(project, run)
    return worktree.is_untouched(project, run.stop)


def _through_stops(project: Project, run: Run, command: str, progress: Progress) -> tuple[Run, bool]:
    """Also whether the command passed each. A stop whose resolution was rejected is the person's."""
    from stack.bump.resolver.stops import hand_over

    while run.stop and not any(run.pick(name).rejected for name in run.stop.picks):
        run, outcome = hand_over(project, run, run.stop, command, progress)
        if outcome.failure:
            if not outcome.was_interrupted:
                note_failure(project, run, command)
            return run, False
        # A stop leaves tens of megabytes in cycles, and too few new objects to wake the collector.
        gc.collect()
        gc.freeze()  # what is left are caches, which the next stop need not scan again
    return run, True


def _read_ahead(project: Project, run: Run) -> None:
    """Fill the cache with what the checks of later stops will need, while the command works."""
    from stack.checks.python.checker import PythonChecker
    from stack.checks.python.library import open_library

    repo = project.repo
    with open_library(repo) as library:
        checker = PythonChecker(library, run.onto.commit, None, project.manifest.checks)
        for pick in sorted(run.picks, key=lambda pick: pick.outcome != "pending"):
            checker.read_ahead(changed_paths(repo, repo.commit(pick.commit)))
