"""The stack as it is now: the finished candidate if there is one, and else production."""

from dataclasses import dataclass

from stack.bump.candidate import with_hand_work_if_on_base
from stack.bump.project import Project
from stack.bump.records.step import Step
from stack.bump.records.store import current_run, is_live, list_runs
from stack.bump.replay.prepare import survey_production
from stack.bump.standing import standing_in
from stack.git.history import stack_commits
from stack.git.repo import Repo
from stack.git.revisions import Range
from stack.manifest.model import Patch, Standing


@dataclass(frozen=True)
class Current:
    stack: Range
    patches: tuple[Step, ...]  # one for each commit, with the drops and folds that are still to be made
    standings: dict[str, Standing]  # by id


def stack_now(project: Project) -> Current:
    run, listed = current_run(project), survey_production(project, list_runs(project)).patches
    if not (run and run.state == "done" and not run.release and is_live(project, run)):
        return stack_with_ids(project.repo, project.production(), listed)
    run = with_hand_work_if_on_base(project, run)
    standings = {patch.id: patch.upstream for patch in listed}
    patches = []
    for pick in run.picks:
        if pick.new_commit and pick.outcome != "folded":
            patches.append(Patch(pick.id, pick.new_commit, upstream=standings.get(pick.id)))
    return stack_with_ids(project.repo, run.candidate, tuple(patches))


def stack_with_ids(repo: Repo, stack: Range, listed: tuple[Patch, ...]) -> Current:
    """A commit that is not listed has itself as its id."""
    known = {patch.commit: patch for patch in listed}
    steps, standings = [], {}
    for commit in stack_commits(repo, stack):
        patch = known.get(commit.oid, Patch(commit.oid, commit.oid))
        step = Step.of(patch.id, commit).with_intent(None, patch.fold)
        steps.append(step.dropped(patch.drop) if patch.drop else step)
        if standing := patch.upstream or standing_in(commit):
            standings[patch.id] = standing
    return Current(stack, tuple(steps), standings)
