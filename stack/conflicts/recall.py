"""Reusing what a person decided, where the same conflict comes up again."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from stack.conflicts.combine import combine_lines
from stack.conflicts.draft import Draft
from stack.conflicts.memory import Memory, Resolution, conflict_key, decided_hunks, scopes_of
from stack.conflicts.records import MEMORY, Conflict, HunkRecord
from stack.edits import Confidence, FileEdit, Proposal
from stack.git.merge import Merge
from stack.git.objects import Entry, is_binary
from stack.git.repo import Repo


def recall(repo: Repo, memory: Memory, merge: Merge, draft: Draft, likely: bool) -> None:
    """Clear what the memory has an answer for. A resolution comes with its follow-ups or not at all."""
    key = conflict_key(draft.conflict)
    for entry in memory.entries:
        is_same = entry.conflict.path == draft.path and conflict_key(entry.conflict) == key
        is_same = is_same and scopes_of(entry.conflict) == scopes_of(draft.conflict)
        may_reuse = is_same and not draft.conflict.remembered and (likely or not entry.conflict.is_likely)
        if may_reuse and _reuse_file(repo, entry, merge, draft):
            return
        path = entry.conflict.path
        # Upstream may have moved the file since.
        if draft.conflict.is_textual and (path == draft.path or repo.entry(merge.tree, path) is None):
            _reuse_hunks(repo, entry, merge, draft)


def _reuse_file(repo: Repo, entry: Resolution, merge: Merge, draft: Draft) -> bool:
    taught = entry.conflict
    carried = _carry_elsewhere(repo, taught, merge)
    if carried is None:
        return False
    result = taught.result
    if taught.resolver:
        return False
    if taught.is_textual:
        answers = iter(taught.hunks)
        text = b"".join(s if isinstance(s, bytes) else stand_in(next(answers)) for s in draft.segments())
        marked = repo.entry(merge.tree, draft.path)
        result = marked and Entry(marked.mode, repo.write("blob", text))
        if own := own_follow_up(taught):
            carried_own = _carry(repo, own, result)
            if carried_own is None:
                return False
            carried.append(carried_own)
            result = carried_own.after
    for index, hunk in enumerate(taught.hunks):
        confidence: Confidence = "likely" if hunk.likely else "sure"
        draft.clear(index, Proposal(hunk.resolver or MEMORY, confidence, hunk.evidence, hunk.resolution))
    draft.conflict = replace(
        draft.conflict,
        ended="reused",
        result=result,
        remembered=(entry.key,),
        follow_ups=tuple(carried),
        followed=taught.followed,
    )
    return True


def _reuse_hunks(repo: Repo, entry: Resolution, merge: Merge, draft: Draft) -> None:
    taught = entry.conflict
    pairs = list(recurring(taught, {index: draft.hunks[index] for index in draft.open}, same_scope=True))
    # Nothing tells which hunk a follow-up belongs to, so it is carried only when they all recur.
    if not pairs or own_follow_up(taught) or (taught.follow_ups and len(pairs) < len(decided_hunks(taught))):
        return
    carried = _carry_elsewhere(repo, taught, merge)
    if carried is None:
        return
    for index, resolution in pairs:
        draft.clear(index, Proposal(MEMORY, "sure", "", resolution))
    conflict = draft.conflict
    draft.conflict = replace(
        conflict, remembered=(*conflict.remembered, entry.key), follow_ups=(*conflict.follow_ups, *carried)
    )


def recurring(
    taught: Conflict, hunks: dict[int, HunkRecord], same_scope: bool
) -> Iterator[tuple[int, bytes]]:
    """The earlier resolution of each of `hunks` that has one. Equal hunks are told apart by their symbols."""
    for index, hunk in hunks.items():
        same = [earlier for earlier in decided_hunks(taught) if earlier.sides == hunk.sides]
        here = [earlier for earlier in same if earlier.symbol == hunk.symbol]
        answers = {earlier.resolution for earlier in (here if here or same_scope else same)}
        if len(answers) == 1 and (answer := answers.pop()) is not None:
            yield index, answer


def stand_in(hunk: HunkRecord) -> bytes:
    """A hunk's text in the file that a follow-up to that file starts from."""
    return hunk.fork if hunk.resolution is None else hunk.resolution


def own_follow_up(conflict: Conflict) -> FileEdit | None:
    return next((edit for edit in conflict.follow_ups if edit.path == conflict.path), None)


def _carry_elsewhere(repo: Repo, taught: Conflict, merge: Merge) -> list[FileEdit] | None:
    unmerged = {file.path for file in merge.unmerged}
    carried = []
    for edit in elsewhere(taught.follow_ups, taught.path):
        again = None if edit.path in unmerged else _carry(repo, edit, repo.entry(merge.tree, edit.path))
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
    if not (
        now and edit.before and edit.after and now.is_file and edit.before.is_file and edit.after.is_file
    ):
        return None
    before, current, after = (repo.read(entry.oid) for entry in (edit.before, now, edit.after))
    merged = None if any(map(is_binary, (before, current, after))) else combine_lines(before, current, after)
    if merged is None:
        return None
    mode = now.mode if edit.before.mode == edit.after.mode else edit.after.mode
    return FileEdit(edit.path, now, Entry(mode, repo.write("blob", merged)))
