"""The ledger of a run: the record explains what is absent, and only content proves what is present."""

from collections.abc import Mapping
from dataclasses import replace

from stack.bump.candidate import candidate_tip
from stack.bump.ledger.fates import account
from stack.bump.ledger.records import Ledger, Row
from stack.bump.project import Project
from stack.bump.records.run import Pick, Run
from stack.bump.subjects import match_commits
from stack.git.history import stack_commits
from stack.git.objects import Oid
from stack.git.revisions import Range, Revision
from stack.progress import Progress, silent


def account_run(project: Project, run: Run, progress: Progress = silent) -> Ledger:
    """Production against the candidate branch as it really is."""
    repo = project.repo
    picks = {pick.id: pick for pick in (*run.left_out, *run.picks)}
    drops: dict[str, str | None] = {}
    if run.release == "promoted":
        # The manifest has moved on, so only the record still knows the stack that was replaced.
        old, tip = run.production, run.tip
        ids = match_commits(
            repo, {name: pick.commit for name, pick in picks.items()}, stack_commits(repo, old)
        )
    else:
        old, tip = project.production(), candidate_tip(project, run) or run.tip
        listed = project.patches()
        ids = {pick.commit: name for name, pick in picks.items()} | {Oid(p.commit): p.id for p in listed}
        drops = {patch.id: patch.drop for patch in listed}
    made = {
        commit: new_commit
        for commit, name in ids.items()
        if name in picks and (new_commit := _lead(picks, picks[name]).new_commit)
    }
    new = Range(run.onto, Revision(run.branch, tip or run.onto.commit))
    ledger = account(repo, old, new, progress, made)
    rows = [replace(row, id=ids.get(row.commit)) for row in ledger.patches]
    standing = {row.into[0] for row in rows if row.into}
    return replace(ledger, patches=tuple(_explained(row, picks, drops, standing) for row in rows))


def _lead(picks: Mapping[str, Pick], pick: Pick) -> Pick:
    """The pick whose commit a folded one is part of."""
    # The record of an earlier replay may fold one way and this one the other, so the walk is bounded.
    for _ in picks:
        if pick.outcome != "folded" or not pick.fold or pick.fold not in picks:
            break
        pick = picks[pick.fold]
    return pick


def _explained(
    row: Row, picks: Mapping[str, Pick], drops: Mapping[str, str | None], standing: set[Oid]
) -> Row:
    pick = picks.get(row.id or "")
    lead = pick and _lead(picks, pick)
    if row.into:
        as_recorded = lead and lead.new_commit == row.into[0]
        return replace(row, fate="kept" if lead is pick else "folded") if as_recorded else row
    if reason := (lead and lead.reason) or drops.get(row.id or ""):
        return replace(row, fate="dropped", reason=reason, missing=())
    if row.fate == "lost" and pick and lead and emptied_by_upstream(lead) and not _by_a_person(pick):
        return replace(row, fate="upstream", reason="the pick came out empty", missing=())
    if row.fate == "lost" and pick and pick.fold and pick.new_commit in standing:
        reworked = _reworked_files(picks, pick.new_commit)
        if {hunk.path for hunk in row.missing} <= reworked:
            return replace(row, fate="folded", into=(pick.new_commit,), reason=None)
    return row


def _reworked_files(picks: Mapping[str, Pick], commit: Oid) -> set[str]:
    """Where a person wrote a commit's change anew, rather than give it up for upstream's side."""
    conflicts = (c for pick in picks.values() if pick.new_commit == commit for c in pick.conflicts)
    return {c.path for c in conflicts if c.ended in ("manual", "reused") and c.result != c.upstream}


def emptied_by_upstream(pick: Pick) -> bool:
    """Git or a resolver found nothing left to pick. The verdict outlasts the record of conflicts."""
    return pick.outcome == "empty" and pick.upstream.verdict == "yes" and not _by_a_person(pick)


def _by_a_person(pick: Pick) -> bool:
    return any(conflict.ended != "auto" for conflict in pick.conflicts)
