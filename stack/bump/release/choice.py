"""Which candidate a promote means."""

from collections.abc import Sequence

from stack.bump.candidate import as_candidate, current_candidate
from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.store import is_live, list_runs
from stack.bump.release.published import own_runs, published_runs, take_published
from stack.bump.replay.sources import ancestry
from stack.errors import BadInput, near_miss
from stack.git.refs import BRANCHES, TAGS
from stack.git.revisions import find_commit


def choose_candidate(project: Project, name: str | None, may_take: bool) -> Run:
    """`name` is a candidate branch, or the release that it is on.

    One that is only published is taken first.
    """
    if name is None:
        return _only_candidate(project)
    runs, published = list_runs(project), published_runs(project)
    for run in (*runs, *published):
        if name.removeprefix(BRANCHES) in (run.branch, run.onto.ref):
            if run in runs:
                return as_candidate(project, run)
            if not may_take:
                raise BadInput(
                    f"{run.branch} is a colleague's candidate", f"patchstack fetch --take {run.branch}"
                )
            return as_candidate(project, take_published(project, run.branch))
    known = [run.branch for run in (*runs, *published)]
    raise BadInput(f'there is no candidate "{name}"', near_miss(name, known, "patchstack status"))


def _only_candidate(project: Project) -> Run:
    latest, runs = current_candidate(project), list_runs(project)
    ready = [run for run in runs if is_live(project, run) and not run.release]
    if len(ready) > 1:
        superseded = _superseded_branches(project, runs)
        ready = [run for run in ready if run.branch not in superseded]
        ready = [run for run in ready if find_commit(project.repo, BRANCHES + run.branch)]
    names = list(dict.fromkeys([*(run.branch for run in ready), latest.branch]))
    if len(names) > 1:
        raise BadInput(
            f"{' or '.join(names)} could be meant",
            "name one: " + ", or ".join(f"patchstack promote {name}" for name in names),
        )
    return latest


def _superseded_branches(project: Project, runs: Sequence[Run]) -> set[str]:
    """A bump to a tag supersedes the candidates that it was made from. A trial on a branch does not."""
    branches: set[str] = set()
    for run in own_runs(project):
        if find_commit(project.repo, TAGS + run.onto.ref.removeprefix(TAGS)):
            branches.update(source.branch for source in ancestry(run, runs)[1:])
    return branches
