"""Running the resolvers over the open hunks of one pick, and their answers through the gate."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from stack.checks.gate import EditGate
from stack.compare.backports import find_original
from stack.conflicts.context import PickContext
from stack.conflicts.draft import Spot
from stack.conflicts.gate import HunkGate
from stack.conflicts.records import hunk_key
from stack.conflicts.resolvers import python_imports
from stack.conflicts.resolvers.known import ALL, SURE, Resolver
from stack.edits import Confidence, FileEdit, Proposal, tree_edits
from stack.git.merge import Merger
from stack.git.objects import Commit, Oid
from stack.text import short

_LARGEST_FILE = 4_000_000  # bytes
_ROUNDS = 6


Answers = dict[Spot, Proposal]
WHOLE: Spot = ("", -1)  # where an answer to the whole pick is filed


class Clearing:
    def __init__(self, pick: PickContext, gate: EditGate, refused: Collection[str] = ()) -> None:
        self.pick, self._gate, self._refused = pick, gate, refused
        self.held_back: dict[tuple[Spot, Proposal], str] = {}  # with the gate's objection
        self._answers: dict[tuple[Spot, Resolver], Proposal | None] = {}
        self.spots = dict.fromkeys(_resolvable_spots(pick, refused))

    def sure(self) -> Answers:
        return self._choose(SURE, ("sure",), HunkGate(self.pick, self._gate, follows_references=False))

    def likely(self, sure: Answers, earlier: Sequence[Commit], follows_references: bool) -> Answers:
        """All are chosen afresh, since what a file should import depends on how its other hunks end."""
        gate = HunkGate(self.pick, self._gate, follows_references)
        is_undecided = not self._refused and not any(draft.conflict.remembered for draft in self.pick.drafts)
        if is_undecided and (whole := self.backport):
            return {WHOLE: whole}
        chosen = self._choose(ALL, ("sure", "likely"), gate)
        if len(chosen) < len(sure):
            chosen = dict(sure)
        for spot, edit in chosen.items():
            if sure.get(spot) != edit:
                chosen[spot] = replace(edit, confidence="likely")
        if is_undecided and not self.clears_all(chosen):
            for whole in _earlier_versions(self.pick, earlier):
                entries = {edit.path: edit.after for edit in whole.files}
                tree = self.pick.repo.edit_tree(self.pick.merged_tree, entries)
                if not gate.errors_in_files(tree, set(entries)):
                    return {WHOLE: whole}
        return chosen

    @cached_property
    def backport(self) -> Proposal | None:
        return _backport(self.pick)

    def may_answer(self, spot: Spot, resolution: bytes | None) -> bool:
        """Whether `likely` could give this resolution, as far as that can be told without the gate."""
        if spot not in self.spots:
            return False
        if python_imports.applies(self.pick.hunk_at(spot)):
            return True
        return any(answer.resolution == resolution for answer in self.answers(spot, ALL))

    def clears_all(self, chosen: Answers) -> bool:
        if WHOLE in chosen:
            return True
        for draft in self.pick.drafts:
            if not draft.is_open:
                continue
            if not draft.hunks or any((draft.path, index) not in chosen for index in draft.open):
                return False
        return True

    def apply(self, chosen: Answers) -> None:
        if whole := chosen.get(WHOLE):
            self._apply_to_whole_pick(whole)
            return
        files = self.pick.files
        for ((path, index), edit), objection in self.held_back.items():
            files[path].draft.hold_back(index, edit, objection)
        for (path, index), edit in chosen.items():
            files[path].draft.clear(index, edit)

    def _apply_to_whole_pick(self, answer: Proposal) -> None:
        follow_ups = []
        for edit in answer.files:
            if edit.path in self.pick.files:
                draft = self.pick.files[edit.path].draft
                settled = draft.conflict.settled_whole(answer.by, answer.evidence, edit.after, likely=True)
                draft.settle_whole(settled)
            else:
                follow_ups.append(edit)
        first = self.pick.drafts[0]
        first.conflict = replace(first.conflict, follow_ups=tuple(follow_ups))

    def answers(self, spot: Spot, resolvers: Sequence[Resolver]) -> Iterator[Proposal]:
        for resolve in resolvers:
            if (spot, resolve) not in self._answers:
                self._answers[spot, resolve] = resolve(self.pick.hunk_at(spot))
            if edit := self._answers[spot, resolve]:
                yield edit

    def _choose(
        self, resolvers: Sequence[Resolver], trusted: Sequence[Confidence], gate: HunkGate
    ) -> Answers:
        for _ in range(_ROUNDS):
            chosen = self._first_answers(resolvers, trusted)
            objections = gate.objections(chosen) if chosen else {}
            if not objections:
                return chosen
            # An answer that is less than sure is the first suspect.
            doubted = [spot for spot in objections if chosen[spot].confidence != "sure"] or list(objections)
            self.held_back |= {(spot, chosen[spot]): objections[spot] for spot in doubted}
        return {}

    def _first_answers(self, resolvers: Sequence[Resolver], trusted: Sequence[Confidence]) -> Answers:
        """Each answer is applied to a copy of the drafts, since Python's imports depend on the others."""
        pick = self.pick
        chosen: Answers = {}
        before = pick.drafts
        pick.use_drafts([draft.copy() for draft in before])

        def choose(spot: Spot, edits: Iterable[Proposal | None]) -> None:
            path, index = spot
            for edit in edits:
                if edit and edit.confidence in trusted and (spot, edit) not in self.held_back:
                    chosen[spot] = edit
                    pick.files[path].draft.clear(index, edit)
                    return

        imports = dict.fromkeys(spot for spot in self.spots if python_imports.applies(pick.hunk_at(spot)))
        for spot in self.spots:
            choose(spot, self.answers(spot, SURE if spot in imports else resolvers))
        for spot in imports:
            if spot not in chosen:
                choose(spot, [python_imports.resolve(pick.hunk_at(spot))])
            if spot not in chosen:
                choose(spot, self.answers(spot, resolvers))
        pick.use_drafts(before)
        return chosen


def _resolvable_spots(pick: PickContext, refused: Collection[str]) -> Iterator[Spot]:
    for path, file in pick.files.items():
        if not (file.draft.is_open and file.draft.conflict.is_textual):
            continue
        versions = file.versions
        if max(len(versions.upstream), len(versions.base), len(versions.fork)) <= _LARGEST_FILE:
            for index in file.draft.open:
                if hunk_key(path, file.draft.hunks[index].sides) not in refused:
                    yield path, index


def _backport(pick: PickContext) -> Proposal | None:
    original = find_original(pick.upstream, pick.change)
    if original is None:
        return None
    return _whole_pick_answer(
        pick, pick.onto_tree, "backport", f"upstream has the pick: {original.description}"
    )


def _earlier_versions(pick: PickContext, versions: Sequence[Commit]) -> Iterator[Proposal]:
    """Upstream may have reverted what the patch was last adapted to."""
    for version in versions:
        with Merger(pick.repo) as merger:
            merge = merger.pick(version, pick.onto_tree)
        if not merge.unmerged and merge.tree != pick.onto_tree:
            evidence = f"the patch as it was before, {short(version.oid)}, applies with no conflict"
            yield _whole_pick_answer(pick, merge.tree, "earlier-version", evidence)


def _whole_pick_answer(pick: PickContext, tree: Oid, name: str, evidence: str) -> Proposal:
    """A proposal that makes `tree` the result of the pick."""
    edits = {}
    # A conflict without markers may be right as git left it, and is settled all the same.
    for path in pick.files:
        entry = pick.repo.entry(tree, path)
        edits[path] = FileEdit(path, entry, entry)
    for edit in tree_edits(pick.repo, pick.merged_tree, tree):
        edits[edit.path] = edit
    return Proposal(name, "likely", evidence, files=tuple(edits.values()))
