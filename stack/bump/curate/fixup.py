"""fixup, and fold with no target. Each is one operation."""

from collections.abc import Sequence
from dataclasses import replace

from stack.bump.curate.at_stop import return_to_stop, shares_at_stop
from stack.bump.curate.intents import require_known
from stack.bump.curate.owners import Part, with_parts
from stack.bump.curate.split import (
    Absorbed,
    Share,
    absorb,
    new_repair,
    require_effect,
    require_tree,
    shares_of,
    split_patch,
)
from stack.bump.curate.tidy import as_wanted, run_to_change, with_manifest
from stack.bump.curate.uncommitted import FoundEdit, find_edit
from stack.bump.project import Project
from stack.bump.records.operations import writing
from stack.bump.records.run import Run, Stop, Uncommitted
from stack.bump.records.step import Step
from stack.bump.records.store import load_memory
from stack.bump.replay.advance import advance
from stack.bump.replay.replay import proceed
from stack.errors import BadInput
from stack.git.history import first_parent_commits
from stack.git.objects import Oid
from stack.progress import Progress
from stack.text import some


def fixup(
    project: Project, into: str | None, note: str | None, dry_run: bool, progress: Progress
) -> Absorbed:
    """Fold the uncommitted changes, or else the last repair, into one patch or into their owners."""
    summary = f"fixup {into}" if into else "fixup"
    project.repo.require_identity()
    with writing(project):
        run = run_to_change(project)
        if into:
            _require_picked(project, run, into)
        if run.stop:
            return _fixup_at_stop(project, summary, run, run.stop, into, note, dry_run, progress)
        return _fixup_finished(project, summary, run, into, note, dry_run, progress)


def _fixup_finished(
    project: Project,
    summary: str,
    run: Run,
    into: str | None,
    note: str | None,
    dry_run: bool,
    progress: Progress,
) -> Absorbed:
    repo = project.repo
    edit = find_edit(project, run)
    if edit:
        last, top, tree = None, run.head, edit.tree
    else:
        last = _last_repair(project, run, into)
        head = repo.commit(run.head)
        top, tree = head.parents[0], head.tree
    shares = shares_of(project, run, top, tree)
    if into:
        shares = [replace(share, into=into, reason=None) for share in shares]
        require_effect(repo, run, top, shares)
    if dry_run or not (into or _placed_parts(shares)):
        return Absorbed(tuple(shares), None)

    taken = tree if into else with_parts(repo, repo.commit(top), _placed_parts(shares))
    if last and into:
        changed = run.with_picks([last.with_intent(last.reason, into).noted(note or last.note)])
    elif last:
        changed = split_patch(project, run, last, shares, note)
    else:
        changed = _with_edit(project, run, top, shares, into, note)
    if edit and edit.is_on_candidate:
        uncommitted = Uncommitted(
            taken=repo.write_internal_commit(taken, [top]), seen=repo.write_internal_commit(tree, [top])
        )
        changed = replace(changed, uncommitted=uncommitted)
    if into:
        _require_as_edited(project, changed, last or changed.picks[-1], tree, progress)
    run = proceed(project, summary, as_wanted(project, replace(changed, is_fixup=True)), progress)
    if edit:
        _report_uncommitted(project, run, edit, shares)
    return Absorbed(tuple(shares), run)


def _report_uncommitted(project: Project, run: Run, edit: FoundEdit, shares: Sequence[Share]) -> None:
    if left := [share.part.where for share in shares if not share.into]:
        project.notify(f"not on {run.branch}, and still uncommitted in {edit.folder}: {some(left)}")
    elif not edit.is_on_candidate:
        project.notify(f"{project.stack.branch} has not moved, and the edit is still in {edit.folder}")


def _fixup_at_stop(
    project: Project,
    summary: str,
    run: Run,
    stop: Stop,
    into: str | None,
    note: str | None,
    dry_run: bool,
    progress: Progress,
) -> Absorbed:
    shares = shares_at_stop(project, run, stop, into)
    if not shares:
        raise BadInput(
            f"the replay is stopped in {stop.picks[0]}, and nothing is edited outside its conflicts",
            f"edit the files in {project.worktree} and run this again; or: patchstack continue",
        )
    if into:
        require_effect(project.repo, run, stop.head, shares)
    if dry_run or not _placed_parts(shares):
        return Absorbed(tuple(shares), None)
    changed = _with_edit(project, run, stop.head, shares, into, note)
    after = return_to_stop(project, summary, run, changed, _placed_parts(shares), progress)
    return Absorbed(tuple(shares), after)


def fold_by_owner(project: Project, name: str, dry_run: bool, progress: Progress) -> Absorbed:
    """Split a patch among the earlier ones that own its lines."""
    project.repo.require_identity()
    with writing(project):
        run, summary = run_to_change(project), f"fold {name}"
        _require_picked(project, run, name)
        patch = run.pick(name)
        listed = next((entry for entry in project.stack.patches if entry.id == name), None)
        if patch.fold or patch.reason or (listed and (listed.fold or listed.drop)):
            raise BadInput(f"{name} is folded or dropped already", "take that back first, or give --into")
        whole = project.repo.commit(patch.new_commit or patch.commit)
        shares = shares_of(project, run, whole.parents[0], whole.tree)
        if dry_run or not _placed_parts(shares):
            return Absorbed(tuple(shares), None)
        changed = split_patch(project, run, patch, shares, None)
        if run.stop:
            return Absorbed(tuple(shares), return_to_stop(project, summary, run, changed, [], progress))
        return Absorbed(tuple(shares), proceed(project, summary, as_wanted(project, changed), progress))


def _placed_parts(shares: Sequence[Share]) -> list[Part]:
    return [share.part for share in shares if share.into]


def _require_picked(project: Project, run: Run, name: str) -> None:
    require_known(name, [pick.id for pick in run.all_picks])
    top = run.stop.head if run.stop else run.head
    made = {commit.oid for commit in first_parent_commits(project.repo, run.onto.commit, top)}
    pick = next(pick for pick in run.all_picks if pick.id == name)
    if pick.is_gone or (pick.outcome == "folded" and not pick.new_commit) or pick in run.left_out:
        raise BadInput(f"{name} has no commit on {run.branch}: it is {pick.outcome}", "patchstack status")
    if run.stop and (pick.new_commit not in made or run.is_in_stopped_group(pick)):
        raise BadInput(
            f"the replay is stopped in {run.stop.picks[0]}, and has not got past {name}",
            "name an earlier pick, or: patchstack continue",
        )
    if pick.new_commit not in made:
        raise BadInput(f"{name} is no longer on {run.branch}", "patchstack status")


def _last_repair(project: Project, run: Run, into: str | None) -> Step:
    last = next((pick for pick in run.picks if pick.new_commit == run.tip and not pick.fold), None)
    if last and last.origin == "repair" and last.id != into:
        return last
    what = f"{run.branch} has no repair to fold"
    if run.state == "forecast":
        what = f"there is no candidate yet, and {project.stack.branch} has no uncommitted edit to fold"
    if into:
        what += f" into {into}"
    raise BadInput(what, "patchstack edit, change the files, and run this again")


def _with_edit(
    project: Project, run: Run, top: Oid, shares: Sequence[Share], into: str | None, note: str | None
) -> Run:
    """The run with an edit that was no commit."""
    if into is None:
        return absorb(project, run, top, shares, None, note)[0]
    tree = with_parts(project.repo, project.repo.commit(top), _placed_parts(shares))
    return new_repair(project, run, top, tree, into, note)


def _require_as_edited(project: Project, run: Run, repair: Step, edited: Oid, progress: Progress) -> None:
    """Merges that all succeed may still end with other files than the repair has on top."""

    def outcome(variant: Run) -> Oid | None:
        trial = advance(project, with_manifest(project, variant), load_memory(project), (), progress)
        return None if trial.stop else project.repo.commit(trial.head).tree

    # Drops that were still to be applied change the files too.
    if (folded := outcome(run)) and folded != edited:
        on_top = outcome(run.with_picks([repair.with_intent(repair.reason, None)]))
        require_tree(project.repo, folded, on_top or folded)
