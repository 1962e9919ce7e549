"""From git's unmerged files to recorded conflicts: what is cleared unasked, and what a person did."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stack.compare.upstream import Upstream
from stack.conflicts.align import align
from stack.conflicts.draft import Draft, with_texts
from stack.conflicts.memory import Memory
from stack.conflicts.recall import elsewhere, own_follow_up, recall, stand_in
from stack.conflicts.records import Conflict, FollowUp, HunkRecord
from stack.git.diffs import changes
from stack.git.markers import render
from stack.git.merge import Merge
from stack.git.objects import FILE, Commit, Entry, Oid
from stack.git.repo import Repo
from stack.text import printable, short


@dataclass(frozen=True)
class Settlement:
    tree: Oid  # with the cleared hunks applied, and markers around the rest
    conflicts: tuple[Conflict, ...]

    @property
    def open(self) -> tuple[Conflict, ...]:
        return tuple(conflict for conflict in self.conflicts if conflict.ended == "open")

    def fork_wins(self, repo: Repo) -> Oid:
        """The tree with the fork's side taking whatever is still open."""
        edits: dict[str, Entry | None] = {}
        for conflict in self.open:
            marked = repo.entry(self.tree, conflict.path)
            if conflict.hunks and marked:
                text = with_texts(repo.read(marked.oid), conflict.hunks, list(map(stand_in, conflict.hunks)))
                edits[conflict.path] = Entry(marked.mode, repo.write("blob", text))
            elif conflict.has_one_path:
                edits[conflict.path] = conflict.fork
        return repo.edit_tree(self.tree, edits) if edits else self.tree


class Settler:
    """Clears conflicts for the picks of one bump."""

    def __init__(self, upstream: Upstream, memory: Memory, auto: bool) -> None:
        self.upstream, self._repo = upstream, upstream.repo
        self._renames = upstream.names
        self._memory = memory
        self._auto = auto

    def settle(self, merge: Merge, change: Commit, onto_tree: Oid) -> Settlement:
        """`merge` is what git made of picking `change` onto `onto_tree`."""
        if not merge.unmerged:
            return Settlement(merge.tree, ())
        drafts = [Draft(file) for file in merge.unmerged]
        if self._auto:
            self._clear(drafts, merge, change, onto_tree)
        return self._settled(drafts, merge, change)

    def as_git_left_it(self, merge: Merge, change: Commit) -> Settlement:
        return self._settled([Draft(file) for file in merge.unmerged], merge, change)

    def _settled(self, drafts: list[Draft], merge: Merge, change: Commit) -> Settlement:
        subject = change.subject if len(change.subject) <= 60 else change.subject[:57] + "..."
        labels = ("upstream", "base", f"fork: {short(change.oid)} {printable(subject)}")
        edits: dict[str, Entry | None] = {}
        conflicts = []
        for draft in drafts:
            conflict, entry = self._finish(draft, self._repo.entry(merge.tree, draft.path), labels)
            conflicts.append(conflict)
            if conflict.hunks or conflict.ended != "open":
                edits |= {edit.path: edit.after for edit in conflict.follow_ups} | {conflict.path: entry}
        return Settlement(self._repo.edit_tree(merge.tree, edits) if edits else merge.tree, tuple(conflicts))

    def _clear(self, drafts: list[Draft], merge: Merge, change: Commit, onto_tree: Oid) -> None:
        # A replay without conflicts does not pay for loading the resolvers.
        from stack.conflicts.resolvers.apply import apply_resolvers
        from stack.conflicts.resolvers.scene import Surroundings

        for draft in drafts:
            recall(self._repo, self._memory, merge, draft)
        by_path = {draft.path: draft for draft in drafts}
        apply_resolvers(Surroundings(self._repo, onto_tree, change.tree, merge.tree, by_path, self._renames))

    def _finish(
        self, draft: Draft, marked: Entry | None, labels: tuple[str, str, str]
    ) -> tuple[Conflict, Entry | None]:
        """The record of a file, and what the settled tree holds for it."""
        conflict = replace(draft.conflict, hunks=draft.placed_hunks())
        if conflict.ended == "reused":
            return conflict, conflict.result
        if not conflict.hunks:
            return conflict, marked
        entry = Entry(
            marked.mode if marked else FILE, self._repo.write("blob", render(draft.segments(), labels))
        )
        if draft.open:
            return conflict, entry
        return replace(conflict, ended="reused" if conflict.remembered else "auto", result=entry), entry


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
        change.path: FollowUp(change.path, change.old, change.new)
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
    repo: Repo, stop_tree: Oid, resolved_tree: Oid, conflict: Conflict, others: dict[str, FollowUp]
) -> Conflict:
    settled, result = (repo.entry(tree, conflict.path) for tree in (stop_tree, resolved_tree))
    reused = {edit.path: edit for edit in elsewhere(conflict.follow_ups, conflict.path)}
    if conflict.ended != "open" and result == settled and not reused.keys() & others.keys():
        return conflict
    follow_ups = others | {
        path: replace(edit, after=repo.entry(resolved_tree, path)) for path, edit in reused.items()
    }
    hunks = conflict.hunks
    if own := own_follow_up(conflict):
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
            follow_ups[conflict.path] = FollowUp(conflict.path, start, result)
    return replace(
        conflict, hunks=hunks, ended="manual", result=result, follow_ups=tuple(follow_ups.values())
    )


def _as_resolved(hunk: HunkRecord, text: bytes | None) -> HunkRecord:
    return hunk if text == hunk.resolution else replace(hunk, resolver=None, resolution=text)
