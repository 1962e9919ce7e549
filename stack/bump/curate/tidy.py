"""The run that a fixup changes. Between bumps, that is a new one on production's own base."""

from dataclasses import replace
from pathlib import Path

from stack.bump.candidate import as_candidate, candidate_tip, keeping_edits, with_hand_work
from stack.bump.project import Project
from stack.bump.records.journal import tell_of_submodules
from stack.bump.records.run import Run, SourceStack
from stack.bump.records.step import Step
from stack.bump.records.store import list_runs, next_sequence
from stack.bump.replay.arrange import with_intents
from stack.bump.replay.prepare import candidate_branch, followed_record, survey_production
from stack.bump.replay.replay import with_current_intents
from stack.errors import Refused
from stack.git.checkouts import checkouts_of, switch
from stack.git.history import builds_on
from stack.git.objects import Oid
from stack.git.refs import BRANCHES
from stack.git.release_merges import peel
from stack.text import counted, some


def run_to_change(project: Project) -> Run:
    """The latest run. Where no bump is under way, a new one whose state is "forecast": it is not stored."""
    runs = list_runs(project)
    if runs and runs[-1].release != "promoted":
        latest = runs[-1]
        return latest if latest.stop else as_candidate(project, latest)
    repo, found = project.repo, survey_production(project, runs)
    found.require_unrewritten()
    if found.gained:
        lacking = counted(len(found.gained), "commit")
        raise Refused(f"production has {lacking} that the manifest lacks", "patchstack sync")
    stack = found.stack
    commits = {patch.id: repo.commit(Oid(patch.commit)) for patch in found.patches}
    picks = (Step.of(name, commits[name]) for name in found.branch_order)
    run = Run(
        source=SourceStack(stack, 0, "production"),
        onto=stack.base,
        branch=candidate_branch(project, stack.base),
        production=stack,
        picks=tuple(pick.placed_as(pick.commit) for pick in picks),
        tip=peel(repo, stack.tip.commit),
        sequence=next_sequence(runs),
        follows=followed_record(project, runs, stack.base),
    )
    # The branch that was promoted is still there, and someone may have gone on committing to it.
    tip = candidate_tip(project, run)
    if tip and builds_on(repo, stack.tip.commit, tip):
        run = with_hand_work(project, run)
    return replace(run, sources=(run.source,))


def with_manifest(project: Project, run: Run) -> Run:
    """With the manifest's drops, folds and moves."""
    if run.state == "forecast":
        order = [pick.id for pick in run.picks if pick.origin == "source"]
        return with_intents(run, project.patches(), order)
    return with_current_intents(project, run)


def as_wanted(project: Project, run: Run) -> Run:
    """As `with_manifest`, for a run that is going to be stored: it keeps hand edits, and reports drops."""
    wanted = with_manifest(project, run)
    gone = {pick.id for pick in wanted.picks if pick.reason}
    if dropped := [pick.id for pick in run.picks if pick.new_commit and pick.id in gone]:
        project.notify(f"the drop of {some(dropped)} is applied too, which changes the files of {run.branch}")
    return keeping_edits(project, run, wanted)


def check_out(project: Project) -> tuple[str | None, Path]:
    """The branch and its folder. At a stop that is the conflict work tree, which is on no branch."""
    run = run_to_change(project)
    if run.stop:
        return None, project.worktree
    branch = project.stack.branch if run.state == "forecast" else run.branch
    folders = checkouts_of(project.repo, BRANCHES + branch)
    folder = folders[0] if folders else switch(project.repo, branch)
    tell_of_submodules(project, folder)
    return branch, folder
