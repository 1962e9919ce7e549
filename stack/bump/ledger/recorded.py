"""The ledger of a run: the record explains what is absent, and only content proves what is present."""

from dataclasses import replace
from typing import TYPE_CHECKING

from stack.bump.ledger.fates import account
from stack.bump.ledger.records import Ledger, Row
from stack.bump.run import Pick, Run
from stack.errors import BadInput
from stack.git.revisions import Range, Revision, find_commit
from stack.progress import Progress, silent

if TYPE_CHECKING:
    from stack.bump.project import Project


def account_run(project: "Project", run: Run, progress: Progress = silent) -> Ledger:
    """Production against the candidate branch as it really is."""
    tip = find_commit(project.repo, f"refs/heads/{run.branch}") or run.tip
    if tip is None:
        raise BadInput(f"the replay onto {run.onto.ref} has no candidate yet", "patchstack status")
    # A promotion rewrites the manifest, so only the record still knows the stack that it replaced.
    promoted = run.release == "promoted"
    old, listed = (run.production, []) if promoted else (project.production(), project.patches())
    by_id = {pick.id: pick for pick in (*run.left_out, *run.picks)}
    picks: dict[str, Pick] = {pick.commit: pick for pick in by_id.values()}
    picks |= {patch.commit: by_id[patch.id] for patch in listed if patch.id in by_id}
    ids = {commit: pick.id for commit, pick in picks.items()} | {patch.commit: patch.id for patch in listed}
    drops = {patch.commit: patch.drop for patch in listed}
    made = {commit: pick.new_commit for commit, pick in picks.items() if pick.new_commit}
    ledger = account(project.repo, old, Range(run.onto, Revision(run.branch, tip)), progress, made)
    rows = [
        replace(_explained(row, picks.get(row.commit), drops.get(row.commit)), id=ids.get(row.commit))
        for row in ledger.patches
    ]
    return replace(ledger, patches=tuple(rows))


def _explained(row: Row, pick: Pick | None, drop: str | None) -> Row:
    if row.into:
        if pick and pick.new_commit == row.into[0]:
            return replace(row, fate="folded" if pick.fold else "kept")
        return row
    if pick and pick.outcome == "dropped":
        drop = pick.reason or drop or "dropped"
    if drop:
        return replace(row, fate="dropped", reason=drop, missing=())
    if row.fate == "lost" and pick and pick.outcome == "empty" and not _emptied_by_a_person(pick):
        return replace(row, fate="upstream", reason="the pick came out empty")
    return row


def _emptied_by_a_person(pick: Pick) -> bool:
    return pick.edited or any(conflict.ended != "auto" for conflict in pick.conflicts)
