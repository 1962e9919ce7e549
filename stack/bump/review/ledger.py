"""The ledger of a run: the record explains what is absent, and only content proves what is present."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

from stack.bump.candidate import candidate_tip
from stack.bump.production import production_commits
from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.step import Step, folded_into
from stack.bump.records.store import list_runs
from stack.bump.replay.sources import ancestry
from stack.bump.review.compare import find_decisions
from stack.bump.review.decision import Decisions
from stack.compare.fates import account
from stack.compare.records import Fate, Ledger, Row
from stack.compare.traces import has_no_trace, is_in_effect, overwrites
from stack.conflicts.records import RULE
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision
from stack.progress import Progress, silent
from stack.storage.cache import Cache


def account_run(project: Project, run: Run, decisions: Decisions, progress: Progress = silent) -> Ledger:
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

    notes = _notes_on_rewrites(run, picks)
    rewritten = {
        pick.new_commit
        for pick in run.picks
        if pick.new_commit
        and (pick.id in notes or any(c.is_likely or c.followed or c.resolver == RULE for c in pick.conflicts))
        and is_in_effect(repo, pick.new_commit, new)
    }

    def against(stack: Range, names: Mapping[Oid, str]) -> Ledger:
        made = {
            commit: new_commit
            for commit, name in names.items()
            if name in picks and (new_commit := folded_into(picks, picks[name]).new_commit)
        }
        with Cache(repo) as cache:
            ledger = cache.remembered(
                ("ledger", stack, new, made), Ledger, lambda: account(repo, stack, new, progress, made)
            )
        rows = [replace(row, id=names.get(row.patch)) for row in ledger.patches]
        return replace(
            ledger, patches=tuple(_explained(row, picks, drops, notes, rewritten, decisions) for row in rows)
        )

    ledger = against(old, ids)
    rows = [_rewritten_parts(repo, run, new, row) for row in ledger.patches]
    if run.source.kind == "candidate":
        # A commit of the source that is no pick was replaced by production's, or production has lost it.
        from_source = against(run.source.stack, {pick.commit: pick.id for pick in run.picks}).patches
        rows = _as_the_source_explained(project, run, rows, from_source, progress)
        lost = {row.id: row for row in from_source if row.fate == "lost"}
        rows = [lost.get(row.id, row) if row.id and row.fate != "lost" else row for row in rows]
        named = {row.id for row in rows}
        rows += [replace(row, repair=True) for row in from_source if row.id and row.id not in named]
    named = {row.id for row in rows}
    # A patch that was split answers for its parts.
    unlisted = [pick for pick in run.all_picks if pick.id not in named and not pick.part_of]
    return replace(ledger, patches=(*rows, *_lost_repairs(repo, run, new, unlisted)))


def _as_the_source_explained(
    project: Project, run: Run, rows: list[Row], from_source: Sequence[Row], progress: Progress
) -> list[Row]:
    """A reason that was given on the way holds for as long as what it led to does."""
    sources = ancestry(run, list_runs(project))[1:] if any(row.fate == "lost" for row in rows) else []
    if not sources or sources[0].state != "done" or run.release == "promoted":
        return rows
    earlier = {
        row.commit: row
        for row in account_run(project, sources[0], find_decisions(project, sources[0]), progress).patches
        if row.reason
    }
    now = {row.commit: row.into for row in from_source if row.fate in ("kept", "folded")}
    left_out = {pick.id for pick in run.left_out if pick.outcome == "empty"}

    def explained(row: Row) -> Row:
        then = earlier.get(row.commit) if row.fate == "lost" else None
        if then and then.fate == "dropped" and row.id in left_out:
            return replace(row, fate="dropped", reason=then.reason)
        if then and then.fate in ("kept", "folded") and then.into and then.into[0] in now:
            return replace(row, fate=then.fate, into=now[then.into[0]], reason=then.reason)
        return row

    return list(map(explained, rows))


def _notes_on_rewrites(run: Run, picks: Mapping[str, Step]) -> dict[str, str]:
    """By id, why a pick that a person or a fixup changed now reads otherwise."""

    def speaks_for_it(fixup: Step) -> bool:
        """A machine's note explains its own repair, and not what a person left out before that."""
        lead = folded_into(picks, fixup)
        return not (fixup.mends and (lead.by_hand or lead.edited))

    fixups = [pick for pick in run.all_picks if pick.origin == "repair" and pick.fold and not pick.part_of]
    changed = {folded_into(picks, pick).id for pick in fixups}
    changed |= {pick.id for pick in run.all_picks if pick.by_hand or pick.edited}
    changed |= {name for name, pick in picks.items() if folded_into(picks, pick).id in changed}
    changed |= {folded_into(picks, picks[name]).id for name in changed}
    notes = {folded_into(picks, pick).id: pick.note for pick in fixups if pick.note and speaks_for_it(pick)}
    return notes | {pick.id: pick.note for pick in run.all_picks if pick.note and pick.id in changed}


def _rewritten_parts(repo: Repo, run: Run, new: Range, row: Row) -> Row:
    """A patch that was split has no commit, so its note counts where a person changed one of its owners."""
    pick = next((pick for pick in run.all_picks if pick.id == row.id), None)
    if row.fate != "lost" or not (pick and pick.note and pick.is_split_away):
        return row
    mended = {each.fold for each in run.all_picks if each.origin == "repair" and not each.part_of}
    into = tuple(
        owner.new_commit
        for owner in run.picks
        if owner.id in pick.split_into and (owner.by_hand or owner.edited or owner.id in mended)
        if owner.new_commit and is_in_effect(repo, owner.new_commit, new)
    )
    return replace(row, fate="folded", into=into, reason=f"written anew: {pick.note}") if into else row


def _lost_repairs(repo: Repo, run: Run, new: Range, picks: Sequence[Step]) -> Iterator[Row]:
    """Repairs that no stack has as a commit: folded into a patch, or resolved to nothing."""
    by_id = {pick.id: pick for pick in run.all_picks}
    listed = {name for name, _ in run.listed}
    repairs = [pick for pick in run.all_picks if pick.origin == "repair" or pick.id not in listed]
    for pick in picks:
        lead = folded_into(by_id, pick)
        # The checks say whether a machine's repair is still needed.
        if (
            pick.mends
            or pick.reason
            or lead.reason
            or pick not in repairs
            or pick.outcome not in ("folded", "empty")
        ):
            continue
        commit = repo.commit(pick.commit)
        # Another repair may have overwritten it, on purpose.
        others = (repo.commit(other.commit) for other in repairs if other.id != pick.id and not other.reason)
        if (
            not pick.is_upstream
            and has_no_trace(repo, commit, new)
            and not any(overwrites(repo, other, commit) for other in others)
        ):
            yield Row(
                pick.commit,
                pick.subject,
                "lost",
                reason="no trace of this repair is left",
                id=pick.id,
                repair=True,
            )


def _explained(
    row: Row,
    picks: Mapping[str, Step],
    drops: Mapping[str, str | None],
    notes: Mapping[str, str],
    commits: Container[Oid],
    decisions: Decisions,
) -> Row:
    """`commits` are in effect on the candidate, and a person, a rule or a likely resolution shaped them."""
    pick = picks.get(row.id or "")
    lead = pick and folded_into(picks, pick)
    if row.into:
        as_recorded = lead and lead.new_commit == row.into[0]
        return replace(row, fate="kept" if lead is pick else "folded") if as_recorded else row
    if reason := (lead and lead.reason) or drops.get(row.id or ""):
        return replace(row, fate="dropped", reason=reason, missing=())
    if row.fate == "lost" and lead and lead.by_command:
        if lead.outcome == "empty":
            return replace(row, fate="dropped", reason=f"{lead.note} (review {decisions.review_of(lead)})")
        # The command prints a note whatever it did, so only a person's acceptance makes that a reason.
        if decisions.review_of(lead) != "accepted":
            said = f"the resolver left next to nothing of it; to agree: patchstack review {lead.id} --accept"
            return replace(row, reason=said)
    if row.fate == "lost" and pick and lead and (reason := _given_up(pick, row, decisions)):
        if lead.outcome == "empty":
            return replace(row, fate="dropped", reason=reason)
        if lead.new_commit and lead.new_commit in commits:
            return replace(
                row, fate="kept" if lead is pick else "folded", into=(lead.new_commit,), reason=reason
            )
    # Content cannot tell a patch written anew elsewhere from a lost one. Its author's note is a reason.
    if row.fate == "lost" and pick and lead and lead.new_commit and lead.new_commit in commits:
        note = pick.note if lead.by_hand or lead.edited else None
        if note := note or notes.get(pick.id):
            fate: Fate = "kept" if lead is pick else "folded"
            return replace(row, fate=fate, into=(lead.new_commit,), reason=f"written anew: {note}")
    return row


def _given_up(pick: Step, row: Row, decisions: Decisions) -> str | None:
    """Why a pick's text was left out on purpose: by a resolution that was accepted, or by a rule."""
    reasons: dict[str, str] = {}
    for conflict in pick.conflicts:
        paths = (conflict.path, *(edit.path for edit in conflict.follow_ups))
        if conflict.resolver == RULE:
            reasons |= dict.fromkeys(paths, f"by the rule that {conflict.evidence}")
        elif conflict.followed:
            reasons |= dict.fromkeys(paths, f"{conflict.followed} (taken at the stop)")
        elif conflict.is_likely and (review := decisions.review_of(pick)):
            evidence = conflict.evidence or next(hunk.evidence for hunk in conflict.hunks if hunk.likely)
            reasons |= dict.fromkeys(paths, f"{evidence} (review {review})")
    missing = [excerpt.path for excerpt in row.missing] or list(reasons)
    return reasons[missing[0]] if missing and all(path in reasons for path in missing) else None
