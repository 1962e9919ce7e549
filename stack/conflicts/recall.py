"""Reusing what a person decided, where the same conflict comes up again."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from stack.conflicts.combine import combine_lines
from stack.conflicts.draft import Draft
from stack.conflicts.memory import Memory, Resolution, conflict_key, decided_hunks, scopes_of
from stack.conflicts.records import MEMORY, Conflict, HunkRecord
from stack.edits import Confidence, FileEdit, Proposal, texts_of
from stack.git.merge import Merge
from stack.git.objects import Entry, is_binary
from stack.git.repo import Repo


def recall(repo: Repo, memory: Memory, merge: Merge, draft: Draft, likely: bool) -> None:
    """Clear what the memory has an answer for. A resolution comes with its follow-ups or not at all."""
    question = (conflict_key(draft.conflict), scopes_of(draft.conflict))
    for entry in memory.entries:
        earlier = entry.conflict
        is_same = earlier.path == draft.path and (conflict_key(earlier), scopes_of(earlier)) == question
        may_reuse = is_same and not draft.conflict.remembered and (likely or not earlier.is_likely)
        if may_reuse and _reuse_file(repo, entry, merge, draft):
            return
        if not draft.conflict.is_textual:
            continue
        # Upstream may have moved the file since.
        if earlier.path == draft.path or repo.entry(merge.tree, earlier.path) is None:
            _reuse_hunks(repo, entry, merge, draft)


def _reuse_file(repo: Repo, entry: Resolution, merge: Merge, draft: Draft) -> bool:
    resolved = entry.conflict
    carried = _carry_elsewhere(repo, resolved, merge)
    if carried is None or resolved.resolver:
        return False
    result = resolved.result
    if resolved.is_textual:
        result = _write_resolved(repo, merge, draft, resolved)
        if own := own_follow_up(resolved):
            carried_own = _carry(repo, own, result)
            if carried_own is None:
                return False
            carried.append(carried_own)
            result = carried_own.after
    for index, hunk in enumerate(resolved.hunks):
        confidence: Confidence = "likely" if hunk.likely else "sure"
        draft.clear(index, Proposal(hunk.resolver or MEMORY, confidence, hunk.evidence, hunk.resolution))
    draft.conflict = replace(
        draft.conflict,
        ended="reused",
        result=result,
        remembered=(entry.key,),
        follow_ups=tuple(carried),
        followed=resolved.followed,
    )
    return True


def _write_resolved(repo: Repo, merge: Merge, draft: Draft, resolved: Conflict) -> Entry | None:
    """The merged file, with the earlier resolutions in the place of its hunks."""
    marked = repo.entry(merge.tree, draft.path)
    if marked is None:
        return None
    answers = iter(resolved.hunks)
    parts = []
    for segment in draft.segments():
        parts.append(segment if isinstance(segment, bytes) else stand_in(next(answers)))
    return Entry(marked.mode, repo.write("blob", b"".join(parts)))


def _reuse_hunks(repo: Repo, entry: Resolution, merge: Merge, draft: Draft) -> None:
    resolved = entry.conflict
    pairs = list(recurring(resolved, {index: draft.hunks[index] for index in draft.open}, same_scope=True))
    if not pairs or own_follow_up(resolved):
        return
    # Nothing tells which hunk a follow-up belongs to, so it is carried only when they all recur.
    if resolved.follow_ups and len(pairs) < len(decided_hunks(resolved)):
        return
    carried = _carry_elsewhere(repo, resolved, merge)
    if carried is None:
        return
    for index, resolution in pairs:
        draft.clear(index, Proposal(MEMORY, "sure", "", resolution))
    conflict = draft.conflict
    draft.conflict = replace(
        conflict, remembered=(*conflict.remembered, entry.key), follow_ups=(*conflict.follow_ups, *carried)
    )


def recurring(
    resolved: Conflict, hunks: dict[int, HunkRecord], same_scope: bool
) -> Iterator[tuple[int, bytes]]:
    """The earlier resolution of each of `hunks` that has one. Equal hunks are told apart by their symbols."""
    for index, hunk in hunks.items():
        same = [earlier for earlier in decided_hunks(resolved) if earlier.sides == hunk.sides]
        here = [earlier for earlier in same if earlier.symbol == hunk.symbol]
        if here or same_scope:
            same = here
        answers = {earlier.resolution for earlier in same}
        if len(answers) == 1 and (answer := answers.pop()) is not None:
            yield index, answer


def stand_in(hunk: HunkRecord) -> bytes:
    """A hunk's text in the file that a follow-up to that file starts from."""
    return hunk.fork if hunk.resolution is None else hunk.resolution


def own_follow_up(conflict: Conflict) -> FileEdit | None:
    return next((edit for edit in conflict.follow_ups if edit.path == conflict.path), None)


def _carry_elsewhere(repo: Repo, resolved: Conflict, merge: Merge) -> list[FileEdit] | None:
    unmerged = {file.path for file in merge.unmerged}
    carried = []
    for edit in elsewhere(resolved.follow_ups, resolved.path):
        if edit.path in unmerged:
            return None
        again = _carry(repo, edit, repo.entry(merge.tree, edit.path))
        if again is None:
            return None
        carried.append(again)
    return carried


def elsewhere(follow_ups: Iterable[FileEdit], path: str) -> list[FileEdit]:
    return [edit for edit in follow_ups if edit.path != path]


def _carry(repo: Repo, edit: FileEdit, now: Entry | None) -> FileEdit | None:
    """The same edit, made to the file as it is now. None where it no longer fits."""
    if now in (edit.before, edit.after):
        return FileEdit(edit.path, now, edit.after)
    if not (now and edit.before and edit.after):
        return None
    if not (now.is_file and edit.before.is_file and edit.after.is_file):
        return None
    before, after = texts_of(repo, edit)
    current = repo.read(now.oid)
    if is_binary(before) or is_binary(current) or is_binary(after):
        return None
    merged = combine_lines(before, current, after)
    if merged is None:
        return None
    mode = now.mode if edit.before.mode == edit.after.mode else edit.after.mode
    return FileEdit(edit.path, now, Entry(mode, repo.write("blob", merged)))
