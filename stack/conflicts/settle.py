"""From git's unmerged files to recorded conflicts: rules first, then the memory, then the resolvers."""

import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from stack.compare.upstream import Upstream
from stack.conflicts.draft import Draft, with_texts
from stack.conflicts.memory import Memory
from stack.conflicts.recall import recall, stand_in
from stack.conflicts.records import Conflict
from stack.git.markers import render
from stack.git.merge import Merge
from stack.git.objects import FILE, Commit, Entry, Oid
from stack.git.repo import Repo
from stack.manifest.checks import CheckSettings
from stack.manifest.resolve import PathRule
from stack.text import printable, short

if TYPE_CHECKING:
    from stack.checks.gate import EditGate


@dataclass(frozen=True)
class Settlement:
    tree: Oid  # with the cleared hunks applied, and markers around the rest
    conflicts: tuple[Conflict, ...]
    is_avoidable: bool = False  # likely resolutions would clear all that is open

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


@dataclass(frozen=True)
class ResolveOptions:
    """What may clear a conflict without a person."""

    auto: bool = True
    likely: bool = False
    rules: Sequence[PathRule] = ()
    checks: CheckSettings = field(default_factory=CheckSettings)  # for the edit gate
    forecasts_likely: bool = False  # without applying them, tell whether likely resolutions would do


class Settler:
    """Clears conflicts for the picks of one bump."""

    def __init__(self, upstream: Upstream, memory: Memory, options: ResolveOptions) -> None:
        self.upstream, self._repo = upstream, upstream.repo
        self._memory, self.options = memory, options

    def settle(
        self,
        merge: Merge,
        change: Commit,
        onto_tree: Oid,
        earlier: Sequence[Commit] = (),
        only_sure: bool = False,
        refused: Collection[str] = (),
    ) -> Settlement:
        """`merge` is what git made of picking `change` onto `onto_tree`. `earlier` are its older versions.

        The hunks whose keys are `refused` are left to a person.
        """
        if not merge.unmerged:
            return Settlement(merge.tree, ())
        if not self.options.auto:
            return self.as_git_left_it(merge, change)
        # A replay without conflicts does not pay for loading the resolvers.
        from stack.conflicts.clearing import Clearing
        from stack.conflicts.context import PickContext
        from stack.conflicts.rules import apply_rules

        options = self.options
        drafts = [Draft.of(file) for file in merge.unmerged]
        may_be_likely = options.likely and not only_sure
        apply_rules(self._repo, options.rules, drafts, change, merge.tree)
        for draft in drafts:
            if draft.is_open:
                recall(self._repo, self._memory, merge, draft, may_be_likely and not refused)
        clearing = Clearing(
            PickContext(self.upstream, change, onto_tree, merge.tree, drafts), self._gate, refused
        )
        chosen = clearing.sure()
        is_avoidable = False
        if not clearing.clears_all(chosen) and not only_sure and (options.likely or options.forecasts_likely):
            likely = clearing.likely(chosen, earlier, follows_references=options.likely)
            is_avoidable = clearing.clears_all(likely)
            if may_be_likely:
                chosen = likely
        clearing.apply(chosen)
        return replace(self._settled(drafts, merge, change), is_avoidable=is_avoidable)

    @functools.cached_property
    def _gate(self) -> "EditGate":
        from stack.checks.gate import EditGate

        return EditGate(self._repo, self.upstream.new, self.options.checks)

    def as_git_left_it(self, merge: Merge, change: Commit) -> Settlement:
        return self._settled([Draft.of(file) for file in merge.unmerged], merge, change)

    def _settled(self, drafts: list[Draft], merge: Merge, change: Commit) -> Settlement:
        subject = change.subject if len(change.subject) <= 60 else change.subject[:57] + "..."
        labels = ("upstream", "base", f"fork: {short(change.oid)} {printable(subject)}")
        edits: dict[str, Entry | None] = {}
        conflicts = []
        for draft in drafts:
            conflict, entry = self._finish(draft, self._repo.entry(merge.tree, draft.path), labels)
            conflicts.append(conflict)
            if conflict.hunks or conflict.ended != "open":
                edits |= {edit.path: edit.after for edit in conflict.follow_ups}
                edits[conflict.path] = entry
        tree = self._repo.edit_tree(merge.tree, edits) if edits else merge.tree
        return Settlement(tree, tuple(conflicts))

    def _finish(
        self, draft: Draft, marked: Entry | None, labels: tuple[str, str, str]
    ) -> tuple[Conflict, Entry | None]:
        """The record of a file, and what the settled tree holds for it."""
        conflict = replace(draft.conflict, hunks=draft.placed_hunks())
        if conflict.ended != "open":
            return conflict, conflict.result
        if not conflict.hunks:
            return conflict, marked
        blob = self._repo.write("blob", render(draft.segments(), labels))
        entry = Entry(marked.mode if marked else FILE, blob)
        if draft.open:
            return conflict, entry
        from stack.conflicts.leftovers import without_unused_imports

        conflict = replace(conflict, ended="reused" if conflict.remembered else "auto", result=entry)
        conflict = without_unused_imports(self._repo, conflict)
        return conflict, conflict.result
