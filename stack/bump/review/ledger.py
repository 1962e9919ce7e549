"""The ledger of a run: the record explains what is absent, and only content proves what is present."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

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
from stack.conflicts.records import RULE, Conflict
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision
from stack.progress import Progress, silent
from stack.storage.cache import cache_of


@dataclass(frozen=True)
class _Recorded:
    """What the records say about why a patch is absent, or reads differently."""

    picks: Mapping[str, Step]
    drops: Mapping[str, str | None]  # by id, the manifest's reasons
    notes: Mapping[str, str]
    rewritten: Container[Oid]
    decisions: Decisions


@dataclass(frozen=True)
class Compared:
    """What only content can tell about a run. It takes long, and needs no decisions."""

    new: Range
    ids: Mapping[Oid, str]
    drops: Mapping[str, str | None]
    rewritten: set[Oid]
    with_production: Ledger
    with_source: Ledger | None  # where the source is a candidate


def compare_run(project: Project, run: Run, progress: Progress = silent) -> Compared:
    """Compare production and the source candidate with the candidate branch as it really is."""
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
        ids = {pick.commit: name for name, pick in picks.items()}
        for patch in project.patches():
            ids[Oid(patch.commit)] = patch.id
            drops[patch.id] = patch.drop
    rewritten = _rewritten_commits(repo, run, new, _notes_on_rewrites(run, picks))
    with_source = None
    if run.source.kind == "candidate":
        with_source = _account_stack(repo, run.source.stack, new, _source_ids(run), picks, progress)
    with_production = _account_stack(repo, old, new, ids, picks, progress)
    return Compared(new, ids, drops, rewritten, with_production, with_source)


def _source_ids(run: Run) -> dict[Oid, str]:
    """A commit of the source that is no pick was replaced by production's, or production has lost it."""
    return {pick.commit: pick.id for pick in run.picks}


def account_run(project: Project, run: Run, decisions: Decisions, progress: Progress = silent) -> Ledger:
    return with_reasons(project, run, compare_run(project, run, progress), decisions, progress)


def with_reasons(
    project: Project, run: Run, compared: Compared, decisions: Decisions, progress: Progress
) -> Ledger:
    repo, new, ledger = project.repo, compared.new, compared.with_production
    picks = {pick.id: pick for pick in run.all_picks}
    recorded = _Recorded(picks, compared.drops, _notes_on_rewrites(run, picks), compared.rewritten, decisions)
    rows = [_explain_split(repo, run, new, row) for row in _explained_rows(ledger, compared.ids, recorded)]
    if compared.with_source:
        source_rows = _explained_rows(compared.with_source, _source_ids(run), recorded)
        rows = _inherit_reasons(project, run, rows, source_rows, progress)
        rows = _with_source_rows(rows, source_rows)
    named = {row.id for row in rows}
    # The row of a patch that was split covers its parts.
    unlisted = [pick for pick in run.all_picks if pick.id not in named and not pick.part_of]
    return replace(ledger, patches=(*rows, *_lost_repairs(repo, run, new, unlisted)))


def _rewritten_commits(repo: Repo, run: Run, new: Range, notes: Mapping[str, str]) -> set[Oid]:
    """The commits in effect on the candidate that a person, a rule or a likely resolution changed."""
    commits = set()
    for pick in run.picks:
        if not pick.new_commit:
            continue
        is_rewritten = pick.id in notes or any(map(_may_leave_text_out, pick.conflicts))
        if not is_rewritten:
            continue
        question = ("in effect", pick.new_commit, new.base.commit, new.tip.commit)
        if cache_of(repo).remembered(question, bool, partial(is_in_effect, repo, pick.new_commit, new)):
            commits.add(pick.new_commit)
    return commits


def _may_leave_text_out(conflict: Conflict) -> bool:
    return bool(conflict.is_likely or conflict.followed or conflict.resolver == RULE)


def _account_stack(
    repo: Repo, old: Range, new: Range, ids: Mapping[Oid, str], picks: Mapping[str, Step], progress: Progress
) -> Ledger:
    """What became of each commit of `old`."""
    new_commits = {}
    for commit, name in ids.items():
        if name in picks:
            lead = folded_into(picks, picks[name])
            if lead.new_commit:
                new_commits[commit] = lead.new_commit
    key = ("ledger", old, new, new_commits)
    return cache_of(repo).remembered(key, Ledger, lambda: account(repo, old, new, progress, new_commits))


def _explained_rows(ledger: Ledger, ids: Mapping[Oid, str], recorded: _Recorded) -> list[Row]:
    """Each with its id, and any reason that the records give."""
    return [_explain(replace(row, id=ids.get(row.patch)), recorded) for row in ledger.patches]


def _with_source_rows(rows: Sequence[Row], source_rows: Sequence[Row]) -> list[Row]:
    """A patch is also lost if the source's version of it is. What only the source has is a repair."""
    lost = {row.id: row for row in source_rows if row.fate == "lost"}
    merged = []
    for row in rows:
        if row.id and row.fate != "lost" and row.id in lost:
            merged.append(lost[row.id])
        else:
            merged.append(row)
    named = {row.id for row in merged}
    for row in source_rows:
        if row.id and row.id not in named:
            merged.append(replace(row, repair=True))
    return merged


def _inherit_reasons(
    project: Project, run: Run, rows: list[Row], source_rows: Sequence[Row], progress: Progress
) -> list[Row]:
    """A reason given in the source's run still holds while the drop or commit that it explains does."""
    if not any(row.fate == "lost" for row in rows):
        return rows
    sources = ancestry(run, list_runs(project))[1:]
    if not sources or sources[0].state != "done" or run.release == "promoted":
        return rows
    source_ledger = account_run(project, sources[0], find_decisions(project, sources[0]), progress)
    earlier = {row.commit: row for row in source_ledger.patches if row.reason}
    carried = {row.commit: row.into for row in source_rows if row.fate in ("kept", "folded")}
    left_out = {pick.id for pick in run.left_out if pick.outcome == "empty"}
    return [_inherit_reason(row, earlier.get(row.commit), carried, left_out) for row in rows]


def _inherit_reason(
    row: Row, earlier: Row | None, carried: Mapping[Oid, tuple[Oid, ...]], left_out: Container[str]
) -> Row:
    """`carried` says which commits of the candidate hold each commit of the source."""
    if row.fate != "lost" or earlier is None:
        return row
    if earlier.fate == "dropped" and row.id in left_out:
        return replace(row, fate="dropped", reason=earlier.reason)
    if earlier.fate in ("kept", "folded") and earlier.into and earlier.into[0] in carried:
        return replace(row, fate=earlier.fate, into=carried[earlier.into[0]], reason=earlier.reason)
    return row


def _notes_on_rewrites(run: Run, picks: Mapping[str, Step]) -> dict[str, str]:
    """By id, why a pick that a person or a fixup changed now reads differently."""
    notes = {}
    changed = set()
    for pick in run.all_picks:
        if pick.by_hand or pick.edited:
            changed.add(pick.id)
        if pick.origin == "repair" and pick.fold and not pick.part_of:
            lead = folded_into(picks, pick)
            changed.add(lead.id)
            # A machine's note explains its own repair, and not what a person left out before that.
            if pick.note and not (pick.mends and (lead.by_hand or lead.edited)):
                notes[lead.id] = pick.note
    # A fold group is one commit, so a change reaches its members and its lead.
    changed |= {name for name, pick in picks.items() if folded_into(picks, pick).id in changed}
    changed |= {folded_into(picks, picks[name]).id for name in changed}
    for pick in run.all_picks:
        if pick.note and pick.id in changed:
            notes[pick.id] = pick.note
    return notes


def _explain_split(repo: Repo, run: Run, new: Range, row: Row) -> Row:
    """A patch that was split has no commit, so its note counts where a person changed one of its owners."""
    pick = next((pick for pick in run.all_picks if pick.id == row.id), None)
    if row.fate != "lost" or not (pick and pick.note and pick.is_split_away):
        return row
    repaired = {other.fold for other in run.all_picks if other.origin == "repair" and not other.part_of}
    into = []
    for owner in run.picks:
        if owner.id not in pick.split_into or not owner.new_commit:
            continue
        is_changed = owner.by_hand or owner.edited or owner.id in repaired
        if is_changed and is_in_effect(repo, owner.new_commit, new):
            into.append(owner.new_commit)
    if not into:
        return row
    return replace(row, fate="folded", into=tuple(into), reason=f"written anew: {pick.note}")


def _lost_repairs(repo: Repo, run: Run, new: Range, picks: Sequence[Step]) -> Iterator[Row]:
    """Repairs that no stack has as a commit: folded into a patch, or resolved to nothing."""
    by_id = {pick.id: pick for pick in run.all_picks}
    listed = dict(run.listed)
    repairs = [pick for pick in run.all_picks if pick.origin == "repair" or pick.id not in listed]
    for pick in picks:
        if pick.mends:
            continue  # the checks say whether a machine's repair is still needed
        if pick.reason or folded_into(by_id, pick).reason:
            continue
        if pick not in repairs or pick.outcome not in ("folded", "empty"):
            continue
        if _has_vanished(repo, pick, repairs, new):
            reason = "no trace of this repair is left"
            yield Row(pick.commit, pick.subject, "lost", reason=reason, id=pick.id, repair=True)


def _has_vanished(repo: Repo, repair: Step, repairs: Sequence[Step], new: Range) -> bool:
    commit = repo.commit(repair.commit)
    if repair.is_upstream or not has_no_trace(repo, commit, new):
        return False
    # Another repair may have overwritten it, on purpose.
    for other in repairs:
        if other.id != repair.id and not other.reason and overwrites(repo, repo.commit(other.commit), commit):
            return False
    return True


def _explain(row: Row, recorded: _Recorded) -> Row:
    pick = recorded.picks.get(row.id or "")
    lead = pick and folded_into(recorded.picks, pick)
    if row.into:
        if lead and lead.new_commit == row.into[0]:
            return replace(row, fate="kept" if lead is pick else "folded")
        return row
    if reason := (lead and lead.reason) or recorded.drops.get(row.id or ""):
        return replace(row, fate="dropped", reason=reason, missing=())
    if row.fate == "lost" and pick:
        return _explain_loss(row, pick, recorded)
    return row


def _explain_loss(row: Row, pick: Step, recorded: _Recorded) -> Row:
    lead = folded_into(recorded.picks, pick)
    if lead.by_command:
        review = recorded.decisions.review_of(lead)
        if lead.outcome == "empty":
            return replace(row, fate="dropped", reason=f"{lead.note} (review {review})")
        # The command prints a note whatever it did, so only a person's acceptance makes that a reason.
        if review != "accepted":
            hint = f"the resolver left next to nothing of it; to agree: patchstack review {lead.id} --accept"
            return replace(row, reason=hint)

    reason = _why_left_out(pick, row, recorded.decisions)
    if reason and lead.outcome == "empty":
        return replace(row, fate="dropped", reason=reason)
    if not lead.new_commit or lead.new_commit not in recorded.rewritten:
        return row
    if not reason:
        # Content cannot tell a patch written anew elsewhere from a lost one. Its author's note is a reason.
        note = recorded.notes.get(pick.id)
        if pick.note and (lead.by_hand or lead.edited):
            note = pick.note
        if not note:
            return row
        reason = f"written anew: {note}"
    fate: Fate = "kept" if lead is pick else "folded"
    return replace(row, fate=fate, into=(lead.new_commit,), reason=reason)


def _why_left_out(pick: Step, row: Row, decisions: Decisions) -> str | None:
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
    if missing and all(path in reasons for path in missing):
        return reasons[missing[0]]
    return None
