"""`check --fix`, and other edits to a finished candidate that a machine made. Each is one operation."""

from collections.abc import Sequence
from dataclasses import replace

from stack.bump.candidate import require_no_stop
from stack.bump.curate.repairing import repair
from stack.bump.curate.repairs import RepairEdit, with_repair_edits
from stack.bump.curate.tidy import run_to_change
from stack.bump.project import Project
from stack.bump.records.operations import writing
from stack.bump.records.run import Run
from stack.bump.records.step import Step
from stack.bump.records.store import load_memory
from stack.bump.replay.advance import advance
from stack.bump.replay.replay import proceed
from stack.edits import tree_edits
from stack.errors import Refused
from stack.git.merge import Merger
from stack.progress import Progress


def fix(project: Project, likely: bool, progress: Progress) -> list[Step]:
    """The repairs that were made. Between bumps, they make a candidate on production's own base."""
    project.repo.require_identity()
    with writing(project):
        run = run_to_change(project)
        require_no_stop(run)
        changed = repair(project, run, load_memory(project), likely, progress)
        known = {pick.id for pick in run.picks}
        made = [pick for pick in changed.picks if pick.id not in known]
        if made:
            proceed(project, "check --fix", replace(changed, is_fixup=True), progress)
        return made


def folded_in(project: Project, run: Run, repairs: Sequence[RepairEdit], progress: Progress) -> Run:
    """Fold these edits into a finished run, changing nothing else at its tip. It is not stored yet."""
    changed, tree = with_repair_edits(project, run, run.head, repairs)
    trial = advance(project, changed, load_memory(project), (), progress)
    if trial.stop or project.repo.commit(trial.head).tree != tree:
        raise Refused(f"{run.branch} has other changes waiting, so nothing was repaired", "patchstack sync")
    return trial


def without_repairs(
    project: Project, run: Run, repairs: Sequence[Step], reason: str, progress: Progress
) -> Run:
    """Drop folded repairs by reverting their lines, so that all else in their patches stays."""
    known = {pick.id for pick in run.picks}
    run = taken_back(project, run, repairs, progress)
    kept = tuple(pick for pick in run.picks if pick.id in known or not pick.fold)
    return replace(run, picks=kept).with_picks(pick.dropped(reason) for pick in repairs)


def taken_back(
    project: Project, run: Run, repairs: Sequence[Step], progress: Progress, note: str | None = None
) -> Run:
    """A finished run with the reverse of these repairs folded in."""
    repo = project.repo
    tree = tip = repo.commit(run.head).tree
    with Merger(repo) as merger:
        for pick in reversed(repairs):
            commit = repo.commit(pick.commit)
            merge = merger.merge(commit.tree, tree, repo.parent_tree(commit))
            if merge.unmerged:
                raise Refused(
                    f"the lines of the repair {pick.id} have changed since, so it cannot be taken back",
                    "patchstack edit, change them by hand, and then patchstack fixup",
                )
            tree = merge.tree
    changed = folded_in(project, run, [RepairEdit(tree_edits(repo, tip, tree), repairs[0].fold)], progress)
    known = {pick.id for pick in run.picks}
    return changed.with_picks(pick.noted(note) for pick in changed.picks if pick.id not in known)
