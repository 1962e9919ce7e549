"""Choosing decisions by name, and accepting or rejecting them."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from stack.bump.candidate import keeping_edits, require_no_stop, with_hand_work_if_on_base
from stack.bump.curate.fixing import without_repairs
from stack.bump.project import Project
from stack.bump.records.operations import perform, writing
from stack.bump.records.reviews import acceptance, load_reviews, note_on, rejection, save_reviews
from stack.bump.records.run import Run
from stack.bump.records.step import Step
from stack.bump.records.store import current_run, list_runs, load_memory, save_memory
from stack.bump.replay.replay import as_the_manifest_wants, proceed
from stack.bump.review.compare import find_decisions
from stack.bump.review.decision import PERSON, Decision, Decisions
from stack.conflicts.records import COMMAND, MEMORY, Conflict, hunk_key
from stack.errors import BadInput, near_miss
from stack.files import replace_file
from stack.git.refs import RefChange
from stack.progress import Progress
from stack.text import some

_SHORTEST_ID = 4


@dataclass(frozen=True)
class Accepted:
    decisions: tuple[Decision, ...]
    unseen: tuple[Decision, ...]  # those that no command had shown in this clone


def run_to_review(project: Project) -> Run:
    run = current_run(project)
    if run is None:
        raise BadInput("there is no replay to review", "patchstack bump")
    return run if run.release == "promoted" else with_hand_work_if_on_base(project, run)


def chosen(run: Run, decisions: Decisions, names: Sequence[str]) -> list[Decision]:
    """A name is a pick's id, or the start of a decision's. With none, all that waits."""
    if not names:
        return decisions.waiting
    found: dict[str, Decision] = {}
    for name in names:
        found |= {decision.id: decision for decision in _named(run, decisions, name)}
    return list(found.values())


def _named(run: Run, decisions: Decisions, name: str) -> list[Decision]:
    if of_pick := [decision for decision in decisions.all if decision.is_of(name)]:
        return of_pick
    ids = [pick.id for pick in run.all_picks]
    if name in ids:
        raise BadInput(f'"{name}" has no decision to review', "patchstack review")
    by_id = [decision for decision in decisions.all if decision.id.startswith(name)]
    if len(name) < _SHORTEST_ID or len({decision.id for decision in by_id}) != 1:
        raise BadInput(f'the run has no pick or decision "{name}"', near_miss(name, ids, "patchstack review"))
    return by_id


def note_shown(project: Project, decisions: Iterable[Decision]) -> None:
    """A clone that cannot be written to only shows them again."""
    ids = _shown(project) | {decision.id for decision in decisions}
    with contextlib.suppress(OSError):
        _shown_path(project).parent.mkdir(parents=True, exist_ok=True)
        replace_file(_shown_path(project), "\n".join(sorted(ids)).encode())


def _shown(project: Project) -> set[str]:
    path = _shown_path(project)
    return set(path.read_text(errors="replace").split()) if path.is_file() else set()


def _shown_path(project: Project) -> Path:
    return project.repo.state_dir / "shown" / project.worktree.name


def accept(project: Project, names: Sequence[str]) -> Accepted:
    with writing(project):
        run, reviews = run_to_review(project), load_reviews(project)
        decisions = find_decisions(project, run)
        accepted = [decision for decision in chosen(run, decisions, names) if decision.waits]
        if accepted:
            entries = [acceptance(decision.id, decision.rejections(reviews)) for decision in accepted]
            refs = [save_reviews(project, entries), _taught(project, decisions, accepted)]
            perform(project, f"accept {some(picks_of(accepted))}", refs)
        shown = _shown(project)
        return Accepted(tuple(accepted), tuple(decision for decision in accepted if decision.id not in shown))


def picks_of(decisions: Iterable[Decision]) -> list[str]:
    return list(dict.fromkeys(decision.step or decision.pick or decision.id for decision in decisions))


def _taught(project: Project, decisions: Decisions, accepted: Sequence[Decision]) -> RefChange:
    """The command's work on a pick enters the memory once all of it is accepted."""
    finished = _steps_behind(accepted) - _steps_behind(d for d in decisions.waiting if d not in accepted)
    memory = load_memory(project)
    for run in list_runs(project):
        for step in run.picks:
            if (run.branch, step.id) in finished:
                memory.learn(step.id, _by_command(step))
    return save_memory(project, memory)


def _steps_behind(decisions: Iterable[Decision]) -> set[tuple[str, str | None]]:
    return {(leaf.branch, leaf.step) for decision in decisions for leaf in decision.leaves}


def _by_command(step: Step) -> list[Conflict]:
    return [conflict.as_a_persons() for conflict in step.conflicts if conflict.resolver == COMMAND]


def reject(project: Project, names: Sequence[str], note: str, progress: Progress) -> Run:
    """A resolution stops again, and a repair is taken back. The rest holds the release until it is gone."""
    project.repo.require_identity()
    with writing(project):
        run = run_to_review(project)
        require_no_stop(run)
        if run.release == "promoted":
            raise BadInput(f"{run.branch} is production already", "patchstack rollback lists the ways back")
        found = find_decisions(project, run)
        rejected = [decision for decision in chosen(run, found, names) if decision.difference]
        leaves = [leaf for decision in rejected for leaf in _to_redo(decision, names)]
        if not leaves and not any(decision.is_guess for decision in rejected):
            raise BadInput(
                f"{', '.join(names)} is no resolution or repair, so there is nothing to take back",
                "edit stack.yaml for a drop or a fold; for an edit: patchstack review ID --edit",
            )
        summary = f"reject {some(picks_of(rejected))}"
        notes = [note_on(decision.id, note) for decision in rejected if note]
        review = save_reviews(project, [rejection(decision.id) for decision in rejected], notes)
        maker = _maker(project, run, leaves)
        if maker is None:
            perform(project, summary, [review])
            return run
        return _redo(project, summary, maker, leaves, names, review, progress)


def _to_redo(decision: Decision, names: Sequence[str]) -> list[Decision]:
    """The parts that a rejection means: the guesses, else a person's, else the sure ones."""
    leaves = [leaf for leaf in decision.leaves if leaf.step and leaf.kind in ("resolution", "repair")]
    leaves = [leaf for leaf in leaves if leaf.step in names or leaf.pick in names] or leaves
    if decision.is_guess:
        return [leaf for leaf in leaves if leaf.is_guess]
    return [leaf for leaf in leaves if leaf.state != "sure"] or leaves


def _maker(project: Project, run: Run, leaves: Sequence[Decision]) -> Run | None:
    """The run in which they were made, if its record still has them."""
    branches = {leaf.branch for leaf in leaves}
    if len(branches) > 1:
        raise BadInput(
            f"that was decided on several candidates: {', '.join(sorted(branches))}",
            "reject one pick at a time, or start again: "
            f"patchstack replay {run.onto.ref} --from {project.stack.branch}",
        )
    for other in [run, *list_runs(project)]:
        ids = {pick.id for pick in other.picks}
        if (
            other.branch in branches
            and other.release != "promoted"
            and all(leaf.step in ids for leaf in leaves)
        ):
            return with_hand_work_if_on_base(project, other)
    return None


def _redo(
    project: Project,
    summary: str,
    run: Run,
    leaves: Sequence[Decision],
    names: Sequence[str],
    review: RefChange,
    progress: Progress,
) -> Run:
    """Later picks keep their commits, and with them their resolutions, and are picked again afterwards."""
    if repairs := _repairs_meant(run, leaves):
        run = without_repairs(project, run, repairs, "rejected in review", progress)
    steps = [run.pick(leaf.step) for leaf in leaves if leaf.step and leaf.kind == "resolution"]
    commits = {step.new_commit for step in steps} - {None}
    again = run.with_picks(pick.reset() for pick in run.picks if pick.new_commit in commits)
    hunks = {step.id: () if step.id in names else _hunks_meant(step, leaves) for step in steps}
    again = again.with_picks(step.reset().turned_down(hunks[step.id]) for step in steps)
    memory = load_memory(project)
    for step in (step for step in steps if not hunks[step.id]):
        taught = [conflict for conflict in (*step.conflicts, *_by_command(step)) if conflict.by_hand]
        memory.forget([memory.key_of(conflict) for conflict in taught if memory.knows(conflict)])
        memory.forget([key for conflict in step.conflicts for key in conflict.remembered])
    again = as_the_manifest_wants(project, keeping_edits(project, run, again))
    return proceed(project, summary, again, progress, memory=memory, refs=[review])


def _repairs_meant(run: Run, leaves: Sequence[Decision]) -> list[Step]:
    """One repair may span several patches."""
    named = {leaf.step for leaf in leaves if leaf.kind == "repair"}
    made = {made for pick in run.picks if pick.id in named for made in pick.mends}
    return [
        pick for pick in run.picks if not pick.reason and (pick.id in named or made.intersection(pick.mends))
    ]


def _hunks_meant(step: Step, leaves: Sequence[Decision]) -> list[str]:
    """Their keys, if each was settled by a resolver of ours.

    Anything else is taken back for the whole pick.
    """
    keys = []
    for leaf in leaves:
        if leaf.step == step.id and leaf.difference:
            if (
                leaf.by in (PERSON, COMMAND, MEMORY)
                or leaf.difference.is_whole_file
                or not leaf.difference.is_conflict
            ):
                return []
            keys.append(hunk_key(leaf.path, leaf.difference.sides))
    return keys


def note_decisions(project: Project, names: Sequence[str], text: str) -> list[Decision]:
    """Blank text removes the note."""
    with writing(project):
        run = run_to_review(project)
        noted = chosen(run, find_decisions(project, run), names)
        notes = [note_on(decision.id, text) for decision in noted]
        perform(project, f"note {' '.join(names)}", [save_reviews(project, notes=notes)])
        return noted
