"""The ledger of a run: the record explains what is absent, and only content proves what is present."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from stack.bump.candidate import candidate_tip
from stack.bump.ledger.fates import account
from stack.bump.ledger.records import Ledger, Row
from stack.bump.ledger.traces import has_no_trace, overwrites
from stack.bump.production import production_commits
from stack.bump.project import Project
from stack.bump.records.run import Pick, Run
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision
from stack.progress import Progress, silent


def account_run(project: Project, run: Run, progress: Progress = silent) -> Ledger:
    """Production and the source candidate against the candidate branch as it really is."""
    repo = project.repo
    picks = {pick.id: pick for pick in run.all_picks}
    drops: dict[str, str | None] = {}
    if run.release == "promoted":
        # The manifest has moved on, so only the record still knows the stack that was replaced.
        old, new = run.production, run.candidate
        ids = {commit: name for name, commit in production_commits(project, run).items()}
    else:
        old = project.production()
        new = Range(run.onto, Revision(run.branch, candidate_tip(project, run) or run.head))
        listed = project.patches()
        ids = {pick.commit: name for name, pick in picks.items()} | {Oid(p.commit): p.id for p in listed}
        drops = {patch.id: patch.drop for patch in listed}

    def against(stack: Range, names: Mapping[Oid, str]) -> Ledger:
        made = {
            commit: new_commit
            for commit, name in names.items()
            if name in picks and (new_commit := _lead(picks, picks[name]).new_commit)
        }
        ledger = account(repo, stack, new, progress, made)
        rows = [replace(row, id=names.get(row.commit)) for row in ledger.patches]
        standing = {row.into[0] for row in rows if row.into}
        return replace(ledger, patches=tuple(_explained(row, picks, drops, standing, run) for row in rows))

    ledger = against(old, ids)
    rows = list(ledger.patches)
    if run.source.kind == "candidate":
        # A commit of the source that is no pick was replaced by production's, or production has lost it.
        from_source = against(run.source.stack, {pick.commit: pick.id for pick in run.picks}).patches
        lost = {row.id: row for row in from_source if row.fate == "lost"}
        rows = [lost.get(row.id, row) if row.id and row.fate != "lost" else row for row in rows]
        named = {row.id for row in rows}
        rows += [replace(row, repair=True) for row in from_source if row.id and row.id not in named]
    named = {row.id for row in rows}
    unlisted = [pick for pick in run.all_picks if pick.id not in named]
    return replace(ledger, patches=(*rows, *_lost_repairs(repo, run, new, unlisted)))


def _lost_repairs(repo: Repo, run: Run, new: Range, picks: Sequence[Pick]) -> Iterator[Row]:
    """Repairs that no stack has as a commit: folded into a patch, or resolved to nothing."""
    by_id = {pick.id: pick for pick in run.all_picks}
    for pick in picks:
        lead = _lead(by_id, pick)
        if pick.reason or lead.reason or (pick.origin != "repair" and pick not in run.left_out):
            continue
        commit = repo.commit(pick.commit)
        if pick.outcome == "empty":
            suspect = not emptied_by_upstream(pick)
        elif pick in run.left_out:
            suspect = not has_no_trace(repo, commit, run.source.stack)
        else:
            # A later repair may also overwrite it, on purpose.
            later = [other for other in run.picks if other.origin == "repair" and other.id != pick.id]
            group = [other for other in run.picks if _lead(by_id, other) is lead]
            suspect = bool(pick.fold) and any(other.by_hand for other in group)
            suspect = suspect and not any(
                overwrites(repo, repo.commit(other.commit), commit) for other in later
            )
        if suspect and has_no_trace(repo, commit, new):
            yield Row(
                pick.commit,
                pick.subject,
                "lost",
                reason="no trace of this repair is left",
                id=pick.id,
                repair=True,
            )


def _lead(picks: Mapping[str, Pick], pick: Pick) -> Pick:
    """The pick whose commit a folded one is part of."""
    # The record of an earlier replay may fold one way and this one the other, so the walk is bounded.
    for _ in picks:
        if pick.outcome != "folded" or not pick.fold or pick.fold not in picks:
            break
        pick = picks[pick.fold]
    return pick


def _explained(
    row: Row, picks: Mapping[str, Pick], drops: Mapping[str, str | None], standing: set[Oid], run: Run
) -> Row:
    pick = picks.get(row.id or "")
    lead = pick and _lead(picks, pick)
    if row.into:
        as_recorded = lead and lead.new_commit == row.into[0]
        return replace(row, fate="kept" if lead is pick else "folded") if as_recorded else row
    if reason := (lead and lead.reason) or drops.get(row.id or ""):
        return replace(row, fate="dropped", reason=reason, missing=())
    # What an earlier release had, this one may have reverted.
    if (
        row.fate == "lost"
        and pick
        and lead
        and lead in run.picks
        and emptied_by_upstream(lead)
        and not _by_a_person(pick)
    ):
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
