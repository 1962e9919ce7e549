"""The decisions that a run's record tells of, step by step. Later steps may have overwritten them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from stack.bump.project import Project
from stack.bump.records.run import HandEdit, Run
from stack.bump.records.step import Step, folded_into
from stack.bump.review.decision import PERSON, REPAIR, Decision, Kind, State
from stack.bump.review.differences import Differ, Difference, content_id, ids_of
from stack.conflicts.records import COMMAND, MEMORY, RULE, Conflict, HunkRecord
from stack.edits import FileEdit, tree_edits
from stack.git.objects import Oid


def notes_of(run: Run) -> dict[str, str]:
    """By patch: a person's note on any step of its fold group speaks for the whole commit."""
    steps = {step.id: step for step in run.all_picks}
    notes = {}
    for step in run.all_picks:
        if step.persons_note:
            notes[step.id] = notes[folded_into(steps, step).id] = step.persons_note
    for step in run.all_picks:
        if note := notes.get(folded_into(steps, step).id):
            notes.setdefault(step.id, note)
    return notes


class Recorded:
    def __init__(self, project: Project, run: Run, differ: Differ, notes: Mapping[str, str]) -> None:
        self._project, self._repo, self._run = project, project.repo, run
        self._differ, self._notes = differ, notes
        self._steps = {step.id: step for step in run.all_picks}

    def edits(self) -> list[Decision]:
        """Resolutions, repairs and commits by hand."""
        found: list[Decision] = []
        for step in self._run.picks:
            if not step.reason:
                found += _with_ids(self._of_step(step))
        for edit in self._run.hand_edits:
            found += _with_ids(self._of_hand_edit(edit))
        return found

    def intents(self) -> list[Decision]:
        """The drops and folds. A person asked for each."""
        found = []
        for step in self._dropped():
            found.append(self._intent(step, "drop", step.reason or ""))
        for step in self._run.all_picks:
            if step.action == "fold":
                found.append(self._intent(step, "fold", f"into {step.fold or ', '.join(step.split_into)}"))
        return found

    def dropped_lines(self) -> list[Decision]:
        """What each drop does to the files."""
        found = []
        for step in self._dropped():
            commit, intent = self._repo.commit(step.commit), self._intent(step, "drop", step.reason or "")
            undone = self._differences(tree_edits(self._repo, commit.tree, self._repo.parent_tree(commit)))
            found += [replace(intent, difference=difference) for difference in undone]
        return found

    def _dropped(self) -> list[Step]:
        """A source made by hand may lack a patch that the manifest drops."""
        dropped = [step for step in self._run.all_picks if step.reason and step.origin != "repair"]
        named = {step.id for step in dropped}
        if self._run.release == "promoted":
            return dropped
        for patch in self._project.patches():
            step = self._steps.get(patch.id)
            if patch.drop and patch.id not in named and not (step and step.new_commit):
                dropped.append(Step.of(patch.id, self._repo.commit(Oid(patch.commit))).dropped(patch.drop))
        return dropped

    def _intent(self, step: Step, kind: Kind, evidence: str) -> Decision:
        name = content_id(kind, step.id, evidence)
        return Decision(
            name, kind, PERSON, "accepted", self._run.branch, step.id, step.id, None, evidence, may_lose=True
        )

    def _of_step(self, step: Step) -> Iterator[Decision]:
        for conflict in step.conflicts:
            if conflict.certain and conflict.ended not in ("open", "skipped"):
                yield from self._of_conflict(step, conflict)
        if step.action == "repair" and not step.is_carried:
            commit = self._repo.commit(step.commit)
            edits = tree_edits(self._repo, self._repo.parent_tree(commit), commit.tree)
            repair = self._repair(step)
            yield from (replace(repair, difference=difference) for difference in self._differences(edits))

    def _of_conflict(self, step: Step, conflict: Conflict) -> Iterator[Decision]:
        whole = self._resolution(step, conflict, None)
        is_by_hunks = conflict.is_textual and conflict.resolver in (None, COMMAND)
        if is_by_hunks and all(hunk.resolution is not None for hunk in conflict.hunks):
            for hunk in conflict.hunks:
                difference = Difference(
                    conflict.path, hunk.sides, hunk.resolution or b"", hunk.line, hunk.symbol
                )
                yield replace(self._resolution(step, conflict, hunk), difference=difference)
        else:
            sides = conflict.upstream, conflict.base, conflict.fork
            yield replace(whole, difference=self._differ.of_whole_file(conflict.path, sides, conflict.result))
        for difference in self._differences(conflict.follow_ups):
            yield replace(whole, difference=difference)

    def _resolution(self, step: Step, conflict: Conflict, hunk: HunkRecord | None) -> Decision:
        """Who settled a hunk. With none, who answers for the file: a machine that guessed any of it does."""
        if hunk:
            by, is_guess, causes = hunk.resolver, hunk.likely, hunk.causes
            evidence = conflict.evidence if by == COMMAND else hunk.evidence
        else:
            lead = max(conflict.hunks, key=lambda hunk: (hunk.likely, not hunk.resolver), default=None)
            by, evidence = conflict.resolver, conflict.evidence
            if lead:
                by, evidence = by or lead.resolver, evidence or lead.evidence
            is_guess, causes = conflict.is_likely, tuple(conflict.all_causes)
            if conflict.by_hand and not is_guess:
                by = None
        decision = self._by_person(step, "resolution", conflict.followed)
        if is_guess:
            decision = _guessed(decision, by or MEMORY, evidence, conflict.is_accepted)
        elif by == RULE:
            decision = replace(decision, by=RULE, evidence=conflict.evidence, may_lose=True)
        elif by not in (None, MEMORY):
            decision = _sure(decision, by or "", evidence)
        return replace(decision, causes=causes)

    def _repair(self, step: Step) -> Decision:
        decision = replace(self._by_person(step, "repair"), repairs=step.mends)
        if not step.mends:
            return decision
        by = COMMAND if any(made.by == COMMAND for made in step.mends) else REPAIR
        guesses = [made for made in step.mends if made.likely]
        if guesses:
            return _guessed(decision, by, step.note or "", all(made.is_accepted for made in guesses))
        return _sure(decision, by, step.note or "")

    def _of_hand_edit(self, edit: HandEdit) -> Iterator[Decision]:
        repo, steps = self._repo, [self._steps[name] for name in edit.steps if name in self._steps]
        for file in tree_edits(repo, edit.before, edit.after):
            step = next((step for step in steps if self._changes(step, file.path)), None)
            step = step or next(iter(steps), None)
            decision = self._by_person(step, "edit")
            # An amend takes along whatever else lies about in the checkout.
            is_amended = step and step.edited and step.origin != "repair"
            is_stray = is_amended and file.before == repo.entry(self._run.onto.commit, file.path)
            if is_stray and not decision.may_lose:
                decision = replace(
                    decision, state="pending", evidence="the patch did not change this file before"
                )
            yield from (replace(decision, difference=difference) for difference in self._differences([file]))

    def _changes(self, step: Step, path: str) -> bool:
        commit = self._repo.commit(step.new_commit or step.commit)
        return self._repo.entry(commit.tree, path) != self._repo.entry(self._repo.parent_tree(commit), path)

    def _by_person(self, step: Step | None, kind: Kind, otherwise: str = "") -> Decision:
        if step is None:
            return Decision("", kind, PERSON, "accepted", self._run.branch, None)
        patch = folded_into(self._steps, step).id if step.origin == "repair" else step.id
        note = self._notes.get(step.id, otherwise)
        return Decision(
            "", kind, PERSON, "accepted", self._run.branch, patch, step.id, None, note, may_lose=bool(note)
        )

    def _differences(self, edits: Iterable[FileEdit]) -> Iterator[Difference]:
        for edit in edits:
            yield from self._differ.of_edit(edit.path, edit.before, edit.after)


def _guessed(decision: Decision, by: str, evidence: str, is_accepted: bool) -> Decision:
    state: State = "accepted" if is_accepted else "pending"
    return replace(decision, by=by, state=state, evidence=evidence, is_guess=True, may_lose=True)


def _sure(decision: Decision, by: str, evidence: str) -> Decision:
    return replace(decision, by=by, state="sure", evidence=evidence, may_lose=True)


def _with_ids(decisions: Iterable[Decision]) -> list[Decision]:
    """An edit outside the hunks is recorded with each file that had a conflict, and counts once."""
    distinct: dict[tuple[Difference, State], Decision] = {}
    for decision in decisions:
        assert decision.difference
        distinct.setdefault((decision.difference, decision.state), decision)
    ids = ids_of(difference for difference, _ in distinct)
    return [replace(decision, id=name) for decision, name in zip(distinct.values(), ids, strict=True)]
