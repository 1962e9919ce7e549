"""Recording what a person did at a stop."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from stack.checks.gate import EditGate
from stack.conflicts.align import align
from stack.conflicts.clearing import WHOLE, Clearing
from stack.conflicts.context import PickContext
from stack.conflicts.draft import Spot, with_texts
from stack.conflicts.leftovers import with_unused
from stack.conflicts.recall import elsewhere, own_follow_up, stand_in
from stack.conflicts.records import Conflict, HunkRecord
from stack.edits import FileEdit, Proposal
from stack.git.diffs import changes
from stack.git.objects import Entry, Oid
from stack.git.repo import Repo


def close_conflicts(
    repo: Repo, stop_tree: Oid, resolved_tree: Oid, conflicts: Sequence[Conflict]
) -> tuple[Conflict, ...]:
    """The conflicts of a stop as a person left them. A cleared file that they changed is theirs too."""
    # A pick that stops a second time also holds the conflicts of its first stop.
    latest = {conflict.path: conflict for conflict in conflicts}
    current = {}
    for path, conflict in latest.items():
        if conflict.ended == "open" or conflict.result == repo.entry(stop_tree, path):
            current[path] = conflict
    other_edits = {}
    for change in changes(repo, stop_tree, resolved_tree):
        if change.path not in current:
            other_edits[change.path] = FileEdit(change.path, change.old, change.new)
    closed = []
    for conflict in conflicts:
        if current.get(conflict.path) is conflict:
            closed.append(_close(repo, stop_tree, resolved_tree, conflict, other_edits))
        else:
            closed.append(conflict)
    return tuple(closed)


def _close(
    repo: Repo, stop_tree: Oid, resolved_tree: Oid, conflict: Conflict, other_edits: dict[str, FileEdit]
) -> Conflict:
    settled = repo.entry(stop_tree, conflict.path)
    result = repo.entry(resolved_tree, conflict.path)
    reused = {edit.path: edit for edit in elsewhere(conflict.follow_ups, conflict.path)}
    if conflict.ended != "open" and result == settled and not reused.keys() & other_edits.keys():
        return conflict
    follow_ups = dict(other_edits)
    for path, edit in reused.items():
        follow_ups[path] = replace(edit, after=repo.entry(resolved_tree, path))
    hunks = conflict.hunks
    if conflict.resolver:
        # It was settled whole, so the correction is all that there is to record.
        follow_ups[conflict.path] = FileEdit(conflict.path, settled, result)
    elif own := own_follow_up(conflict):
        # The reused follow-up has moved the hunks' lines, so the correction becomes part of it.
        follow_ups[own.path] = replace(own, after=result)
    elif conflict.is_textual and settled:
        before = repo.read(settled.oid)
        after = repo.file(resolved_tree, conflict.path)
        texts = [None] * len(hunks) if after is None else align(before, hunks, after)
        hunks = tuple(map(_as_resolved, hunks, texts))
        hunks_only = with_texts(before, conflict.hunks, list(map(stand_in, hunks)))
        start = Entry(settled.mode, repo.write("blob", hunks_only))
        if start != result:
            follow_ups[conflict.path] = FileEdit(conflict.path, start, result)
    closed = replace(
        conflict, hunks=hunks, ended="manual", result=result, follow_ups=tuple(follow_ups.values())
    )
    return with_unused(repo, closed)


def _as_resolved(hunk: HunkRecord, text: bytes | None) -> HunkRecord:
    if text == hunk.resolution:
        return hunk
    return replace(hunk, resolver=None, resolution=text, likely=False, evidence="")


def with_followed(
    pick: PickContext, gate: EditGate, resolved: Oid, closed: Sequence[Conflict]
) -> tuple[Conflict, ...]:
    """Where a person took upstream's side as the likely resolution would have, record its evidence.

    `pick` is as it was at the stop, and `resolved` is the tree that they made of it.
    """
    onto = pick.onto_tree
    if resolved != onto and not any(map(_took_upstreams_side, closed)):
        return tuple(closed)
    clearing = Clearing(pick, gate)
    # The gate is slow, and most resolutions by hand are none that a resolver would have made.
    may_be_whole = resolved == onto and clearing.backport
    if not (may_be_whole or any(_is_as_answered(conflict, clearing) for conflict in closed)):
        return tuple(closed)
    likely = clearing.likely({}, (), follows_references=False)
    followed = []
    for conflict in closed:
        if conflict.by_hand and (evidence := _followed_evidence(conflict, likely, is_empty=resolved == onto)):
            conflict = replace(conflict, followed=evidence)
        followed.append(conflict)
    return tuple(followed)


def _hunks_by_hand(conflict: Conflict) -> dict[Spot, HunkRecord]:
    return {(conflict.path, index): hunk for index, hunk in enumerate(conflict.hunks) if not hunk.resolver}


def _took_upstreams_side(conflict: Conflict) -> bool:
    return any(hunk.resolution == hunk.upstream for hunk in _hunks_by_hand(conflict).values())


def _is_as_answered(conflict: Conflict, clearing: Clearing) -> bool:
    """Whether some resolver may have had the answer to each hunk that was resolved by hand."""
    by_hand = _hunks_by_hand(conflict)
    if not (conflict.by_hand and by_hand):
        return False
    return all(clearing.may_answer(spot, hunk.resolution) for spot, hunk in by_hand.items())


def _followed_evidence(conflict: Conflict, likely: Mapping[Spot, Proposal], is_empty: bool) -> str:
    """Empty unless every hunk that was resolved by hand equals its likely resolution."""
    if WHOLE in likely:
        return likely[WHOLE].evidence if is_empty else ""
    followed = []
    for spot, hunk in _hunks_by_hand(conflict).items():
        proposal = likely.get(spot)
        if proposal is None or proposal.resolution != hunk.resolution:
            return ""
        followed.append(proposal)
    return followed[0].evidence if followed else ""
