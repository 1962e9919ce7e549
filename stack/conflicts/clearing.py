"""Running the resolvers over the open hunks of one pick, and their answers through the gate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from stack.checks.gate import EditGate
from stack.compare.backports import find_original
from stack.conflicts.context import HunkContext, PickContext
from stack.conflicts.draft import Spot
from stack.conflicts.gate import HunkGate
from stack.conflicts.resolvers import python_imports
from stack.conflicts.resolvers.known import ALL, SURE, Resolver
from stack.edits import Confidence, FileEdit, Proposal, tree_edits
from stack.git.merge import Merger
from stack.git.objects import Commit, Oid
from stack.text import short

LARGEST_FILE = 4_000_000  # bytes
_ROUNDS = 6


Answers = dict[Spot, Proposal]
WHOLE: Spot = ("", -1)  # where an answer to the whole pick is filed


class Clearing:
    def __init__(self, pick: PickContext, gate: EditGate) -> None:
        self.pick, self._gate = pick, gate
        self.held_back: dict[tuple[Spot, Proposal], str] = {}  # with the gate's objection
        self._answers: dict[tuple[Spot, Resolver], Proposal | None] = {}
        self.spots = dict.fromkeys(
            (path, index)
            for path, file in pick.files.items()
            if file.draft.is_open and file.draft.conflict.is_textual
            if max(map(len, (file.versions.upstream, file.versions.base, file.versions.fork))) <= LARGEST_FILE
            for index in file.draft.open
        )

    def sure(self) -> Answers:
        return self._choose(SURE, ("sure",), HunkGate(self.pick, self._gate, follows_references=False))

    def likely(self, sure: Answers, earlier: Sequence[Commit], follows_references: bool) -> Answers:
        """All are chosen afresh, since what a file should import depends on how its other hunks end."""
        gate = HunkGate(self.pick, self._gate, follows_references)
        is_undecided = not any(draft.conflict.remembered for draft in self.pick.drafts)
        if is_undecided and (whole := backport(self.pick)):
            return {WHOLE: whole}
        chosen = self._choose(ALL, ("sure", "likely"), gate)
        if len(chosen) < len(sure):
            chosen = sure
        chosen = {
            spot: edit if sure.get(spot) == edit else replace(edit, confidence="likely")
            for spot, edit in chosen.items()
        }
        if is_undecided and not self.clears_all(chosen):
            for whole in earlier_versions(self.pick, earlier):
                entries = {edit.path: edit.after for edit in whole.files}
                if not gate.errors_in_files(
                    self.pick.repo.edit_tree(self.pick.merged_tree, entries), set(entries)
                ):
                    return {WHOLE: whole}
        return chosen

    def clears_all(self, chosen: Answers) -> bool:
        return WHOLE in chosen or all(
            draft.hunks and all((draft.path, index) in chosen for index in draft.open)
            for draft in self.pick.drafts
            if draft.is_open
        )

    def apply(self, chosen: Answers) -> None:
        files = self.pick.files
        if whole := chosen.get(WHOLE):
            for each in whole.files:
                if each.path in files:
                    draft = files[each.path].draft
                    draft.settle_whole(
                        draft.conflict.settled_whole(whole.by, whole.evidence, each.after, likely=True)
                    )
            first = self.pick.drafts[0]
            first.conflict = replace(
                first.conflict, follow_ups=tuple(e for e in whole.files if e.path not in files)
            )
            return
        for ((path, index), edit), objection in self.held_back.items():
            files[path].draft.hold_back(index, edit, objection)
        for (path, index), edit in chosen.items():
            files[path].draft.clear(index, edit)

    def answers(self, spot: Spot, resolvers: Sequence[Resolver]) -> Iterator[Proposal]:
        for resolve in resolvers:
            if (spot, resolve) not in self._answers:
                self._answers[spot, resolve] = resolve(HunkContext(self.pick.files[spot[0]], spot[1]))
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
        pick, chosen = self.pick, dict[Spot, Proposal]()
        before = pick.drafts
        pick.take([draft.copy() for draft in before])

        def choose(spot: Spot, edits: Iterator[Proposal | None]) -> None:
            usable = (e for e in edits if e and e.confidence in trusted and (spot, e) not in self.held_back)
            if edit := next(usable, None):
                chosen[spot] = edit
                pick.files[spot[0]].draft.clear(spot[1], edit)

        last = dict.fromkeys(
            spot for spot in self.spots if python_imports.applies(HunkContext(pick.files[spot[0]], spot[1]))
        )
        for spot in self.spots:
            choose(spot, self.answers(spot, SURE if spot in last else resolvers))
        for spot in last:
            if spot not in chosen:
                choose(spot, iter([python_imports.resolve(HunkContext(pick.files[spot[0]], spot[1]))]))
            if spot not in chosen:
                choose(spot, self.answers(spot, resolvers))
        pick.take(before)
        return chosen


def backport(pick: PickContext) -> Proposal | None:
    original = find_original(pick.upstream, pick.change)
    if original is None:
        return None
    return _to(pick, pick.onto_tree, "backport", f"upstream has the pick: {original.description}")


def earlier_versions(pick: PickContext, versions: Sequence[Commit]) -> Iterator[Proposal]:
    """Upstream may have reverted what the patch was last adapted to."""
    for version in versions:
        with Merger(pick.repo) as merger:
            merge = merger.pick(version, pick.onto_tree)
        if not merge.unmerged and merge.tree != pick.onto_tree:
            evidence = f"the patch as it was before, {short(version.oid)}, applies with no conflict"
            yield _to(pick, merge.tree, "earlier-version", evidence)


def _to(pick: PickContext, tree: Oid, name: str, evidence: str) -> Proposal:
    repo = pick.repo
    edits = {edit.path: edit for edit in tree_edits(repo, pick.merged_tree, tree)}
    # A conflict without markers may be right as git left it, and is settled all the same.
    same = {path: FileEdit(path, entry, entry) for path in pick.files for entry in [repo.entry(tree, path)]}
    return Proposal(name, "likely", evidence, files=tuple((same | edits).values()))
