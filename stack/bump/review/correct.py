"""Correcting a decision in place: a person's text passes the edit gate, and is folded into its patch."""

from collections.abc import Sequence

from stack.bump.candidate import current_candidate
from stack.bump.curate.fixing import folded_in
from stack.bump.curate.repairs import RepairEdit
from stack.bump.project import Project
from stack.bump.records.operations import writing
from stack.bump.records.reviews import acceptance, load_reviews, note_on, save_reviews
from stack.bump.records.run import Run
from stack.bump.replay.replay import proceed
from stack.bump.replay.stop_gate import edit_gate
from stack.bump.review.compare import find_decisions
from stack.bump.review.decision import Decision
from stack.checks.language import Overlay
from stack.edits import rewritten
from stack.errors import BadInput, Refused
from stack.git.markers import marker_lines
from stack.git.objects import Oid
from stack.progress import Progress
from stack.text import some


def file_to_correct(project: Project, decisions: Sequence[Decision]) -> tuple[Run, Decision, bytes]:
    run = current_candidate(project)
    if run.release == "promoted":
        raise BadInput(f"{run.branch} is production already", "patchstack edit, then patchstack fixup")
    if len({decision.path for decision in decisions}) != 1:
        named = some(f"{decision.id} ({decision.path or decision.kind})" for decision in decisions)
        raise BadInput(f"that is more than one file: {named}", "name one decision")
    decision = next((decision for decision in decisions if decision.waits), decisions[0])
    entry = project.repo.entry(run.head, decision.path) if decision.path else None
    if entry is None or not entry.is_file:
        raise BadInput(f"{decision.id} has no file to edit", "patchstack edit, then patchstack fixup")
    return run, decision, project.repo.read(entry.oid)


def correct(
    project: Project, tip: Oid, decision: Decision, text: bytes, note: str, progress: Progress
) -> Run:
    """`text` is the decision's whole file, as it was edited from the candidate at `tip`."""
    repo, path = project.repo, decision.path
    repo.require_identity()
    with writing(project):
        run = current_candidate(project)
        if run.head != tip:
            raise Refused(
                f"{run.branch} has changed since that file was opened", "look at it again: patchstack review"
            )
        edit = rewritten(repo, path, repo.entry(tip, path), text)
        tree = repo.edit_tree(tip, {path: edit.after})
        objections = [
            error.sentence for error in edit_gate(project, run).errors_in_tree(tree, {path}, (Overlay(tip),))
        ]
        if len(marker_lines(text)) > len(marker_lines(repo.content(edit.before))):
            objections.append(f"{path} has a conflict marker")
        if objections:
            raise Refused(f"the edit was not taken: {some(objections)}", "repair that, and edit again")

        known = {earlier.id for earlier in find_decisions(project, run).all}
        changed = folded_in(project, run, [RepairEdit([edit], decision.pick)], progress)
        # What the person has just written needs no second look, unless it loses text and they gave no reason.
        own = [
            new for new in find_decisions(project, changed).all if new.path == path and new.id not in known
        ]
        reviews = load_reviews(project)
        accepted = [
            acceptance(new.id, new.rejections(reviews)) for new in own if new.waits and (note or not new.lost)
        ]
        notes = [note_on(new.id, note) for new in own if note]
        return proceed(
            project, f"edit {decision.id}", changed, progress, refs=[save_reviews(project, accepted, notes)]
        )
