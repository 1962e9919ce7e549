"""`check --fix`, and other edits to a finished candidate that a machine made. Each is one operation."""

from collections.abc import Sequence
from dataclasses import replace

from stack.bump.candidate import require_no_stop
from stack.bump.curate.repairs import RepairEdit, with_repair_edits
from stack.bump.curate.tidy import run_to_change
from stack.bump.project import Project
from stack.bump.records.operations import writing
from stack.bump.records.run import Run, Step
from stack.bump.records.store import load_memory
from stack.bump.replay.advance import advance
from stack.bump.replay.replay import proceed, with_mends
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
        changed = with_mends(project, run, run.onto.commit, load_memory(project), likely, progress)
        known = {pick.id for pick in run.picks}
        made = [pick for pick in changed.picks if pick.id not in known]
        if made:
            proceed(project, "check --fix", replace(changed, is_fixup=True), progress)
        return made


def folded_in(project: Project, run: Run, repairs: Sequence[RepairEdit], progress: Progress) -> Run:
    """A finished run whose tip has exactly these edits more. It is not stored yet."""
    changed, tree = with_repair_edits(project, run, run.head, repairs)
    trial = advance(project, changed, load_memory(project), (), progress)
    if trial.stop or project.repo.commit(trial.head).tree != tree:
        raise Refused(f"{run.branch} has other changes waiting, so nothing was repaired", "patchstack sync")
    return trial


def without_repairs(project: Project, run: Run, rejected: Sequence[Step], progress: Progress) -> Run:
    """Their lines are put back, so that all else in their patches stays. One may span several picks."""
    repo, mends = project.repo, {mend for pick in rejected for mend in pick.mends if mend.likely}
    picks = [pick for pick in run.picks if not pick.reason and mends.intersection(pick.mends)]
    tree = tip = repo.commit(run.head).tree
    with Merger(repo) as merger:
        for pick in reversed(picks):
            commit = repo.commit(pick.commit)
            merge = merger.merge(commit.tree, tree, repo.parent_tree(commit))
            if merge.unmerged or pick.origin != "repair":
                raise Refused(
                    f"the lines of the repair in {pick.id} have changed since, so it cannot be taken back",
                    f"edit them on {run.branch}, and run: patchstack fixup; then accept what results",
                )
            tree = merge.tree
    known = {pick.id for pick in run.picks}
    run = folded_in(project, run, [RepairEdit(tree_edits(repo, tip, tree), picks[0].fold)], progress)
    kept = tuple(pick for pick in run.picks if pick.id in known or not pick.fold)
    gone = (
        replace(
            pick, outcome="dropped", reason="rejected in review", fold=None, new_commit=None, accepted=None
        )
        for pick in picks
    )
    return replace(run, picks=kept).with_picks(gone)
