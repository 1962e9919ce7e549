"""Notes on a run and its picks, which people write for the report."""

from dataclasses import replace

from stack.bump.candidate import with_hand_work
from stack.bump.project import Project
from stack.bump.records.operations import perform, writing
from stack.bump.records.run import Run
from stack.bump.records.step import Step
from stack.bump.records.store import current_run, save_run
from stack.errors import BadInput, near_miss


def reported_run(project: Project) -> Run:
    """The run that notes and the report are about: the one in progress, else the latest."""
    run = current_run(project)
    if run is None:
        raise BadInput("there is no replay to tell about yet", "start one with: patchstack replay NEW")
    return run if run.stop or run.release == "promoted" else with_hand_work(project, run)


def set_note(project: Project, patch_id: str | None, text: str) -> str | None:
    """Note `text` on a pick, or on the run, and return the note that it replaces. Blank text removes it."""
    note = text.strip() or None

    def noted(picks: tuple[Step, ...]) -> tuple[Step, ...]:
        return tuple(pick.noted(note) if pick.id == patch_id else pick for pick in picks)

    with writing(project):
        run = reported_run(project)
        notes = {pick.id: pick.note for pick in run.all_picks}
        if patch_id is None and note in notes:
            raise BadInput(f'"{note}" is a patch, and its note is missing', f'patchstack note {note} "TEXT"')
        if patch_id is None:
            earlier, run = run.note, replace(run, note=note)
        elif patch_id in notes:
            earlier, run = notes[patch_id], replace(run, picks=noted(run.picks), left_out=noted(run.left_out))
        else:
            raise BadInput(
                f'the replay onto {run.onto.ref} has no pick "{patch_id}"',
                near_miss(patch_id, notes, "patchstack status lists the ids; put a note's text in quotes"),
            )
        if note != earlier:
            perform(project, f"note {patch_id or run.branch}", [save_run(project, run)])
        return earlier
