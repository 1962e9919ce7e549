"""Recording what a person did at a stop."""

from collections.abc import Sequence
from dataclasses import replace

from stack.checks.gate import EditGate
from stack.compare.upstream import Upstream
from stack.conflicts.align import align
from stack.conflicts.clearing import WHOLE, Clearing
from stack.conflicts.context import PickContext
from stack.conflicts.draft import Draft, with_texts
from stack.conflicts.leftovers import with_unused
from stack.conflicts.recall import elsewhere, own_follow_up, stand_in
from stack.conflicts.records import Conflict, HunkRecord
from stack.edits import FileEdit
from stack.git.diffs import changes
from stack.git.objects import Commit, Entry, Oid
from stack.git.repo import Repo


def close_conflicts(
    repo: Repo, stop_tree: Oid, resolved_tree: Oid, conflicts: Sequence[Conflict]
) -> tuple[Conflict, ...]:
    """The conflicts of a stop as a person left them. A cleared file that they changed is theirs too."""
    # A pick that stops a second time also holds the conflicts of its first stop.
    latest = {conflict.path: conflict for conflict in conflicts}
    current = {
        path: conflict
        for path, conflict in latest.items()
        if conflict.ended == "open" or conflict.result == repo.entry(stop_tree, path)
    }
    others = {
        change.path: FileEdit(change.path, change.old, change.new)
        for change in changes(repo, stop_tree, resolved_tree)
        if change.path not in current
    }
    return tuple(
        _close(repo, stop_tree, resolved_tree, conflict, others)
        if current.get(conflict.path) is conflict
        else conflict
        for conflict in conflicts
    )


def _close(
    repo: Repo, stop_tree: Oid, resolved_tree: Oid, conflict: Conflict, others: dict[str, FileEdit]
) -> Conflict:
    settled, result = (repo.entry(tree, conflict.path) for tree in (stop_tree, resolved_tree))
    reused = {edit.path: edit for edit in elsewhere(conflict.follow_ups, conflict.path)}
    if conflict.ended != "open" and result == settled and not reused.keys() & others.keys():
        return conflict
    follow_ups = others | {
        path: replace(edit, after=repo.entry(resolved_tree, path)) for path, edit in reused.items()
    }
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
    return (
        hunk
        if text == hunk.resolution
        else replace(hunk, resolver=None, resolution=text, likely=False, evidence="")
    )


def with_followed(
    upstream: Upstream,
    gate: EditGate,
    change: Commit,
    trees: tuple[Oid, Oid, Oid],
    at_stop: Sequence[Conflict],
    closed: Sequence[Conflict],
) -> tuple[Conflict, ...]:
    """`trees` are the one below the pick, the stop's and the resolved one."""
    repo, (onto, stop, resolved) = upstream.repo, trees
    hunks = (hunk for conflict in closed for hunk in conflict.hunks if not hunk.resolver)
    if resolved != onto and not any(hunk.resolution == hunk.upstream for hunk in hunks):
        return tuple(closed)
    drafts = [Draft.at_stop(c, repo.file(stop, c.path) or b"") for c in at_stop if c.ended == "open"]
    pick = PickContext(upstream, change, onto, stop, drafts)
    likely = Clearing(pick, gate).likely({}, (), follows_references=False)

    def evidence(conflict: Conflict) -> str:
        if WHOLE in likely:
            return likely[WHOLE].evidence if resolved == onto else ""
        own = {(conflict.path, index): hunk for index, hunk in enumerate(conflict.hunks) if not hunk.resolver}
        agrees = all(spot in likely and likely[spot].resolution == own[spot].resolution for spot in own)
        return likely[next(iter(own))].evidence if own and agrees else ""

    return tuple(replace(c, followed=evidence(c) or c.followed) if c.by_hand else c for c in closed)
