"""The facts about one pick's conflicts, gathered for the person who has to resolve or review them."""

import functools
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from stack.bump.project import Project
from stack.bump.records.run import Run, Stop
from stack.bump.records.step import Step
from stack.bump.records.store import run_history
from stack.bump.replay.leads import leads_of, open_spots
from stack.bump.replay.overlaps import is_own_conflict, rivals_of
from stack.bump.replay.stop_gate import stop_context
from stack.conflicts.records import Conflict, HunkRecord, follow_up_diffs
from stack.conflicts.stop.files import StopFiles
from stack.conflicts.stop.moved import Move
from stack.edits import FileEdit, Proposal, Splice, splices_of
from stack.git.conflicted import read_state
from stack.git.markers import first_marker
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.text import split_lines

_MANY_FILES = 10


Splices = Mapping[FileEdit, Sequence[Splice]]


@dataclass(frozen=True)
class Question:
    """An open hunk, or an open conflict that has none.

    Its number stays the same throughout a stop. Many like files in one folder share theirs.
    """

    number: int
    conflict: Conflict
    hunk: HunkRecord | None
    line: int | None  # of its markers in the work tree now
    answered: bool  # the person has already edited or staged it
    move: Move | None
    later_picks: tuple[Step, ...]  # those that change the same lines
    suggestions: tuple[Proposal, ...]
    refused: tuple[tuple[Proposal, str], ...]  # what the gate objected to, and why
    folder: str | None  # of the files that share its number
    added_by: Step | None  # for a missing file that is the fork's own
    has_earlier_picks: bool = False  # upstream's side has lines that the release has not

    @property
    def sides(self) -> tuple[str, ...]:
        """The sides that can be taken as they are."""
        conflict = self.conflict
        stages = {"upstream": conflict.upstream, "fork": conflict.fork}
        if self.hunk:
            return tuple(stages)
        if not all(stage.is_file for stage in stages.values() if stage):
            return ()
        if conflict.kind == "file-location":
            return tuple(name for name, stage in stages.items() if stage)
        if conflict.has_one_path or conflict.kind in ("rename-delete", "regenerate"):
            return tuple(stages)
        return ()


@dataclass(frozen=True)
class EarlierNote:
    onto: str
    patch: str
    paths: tuple[str, ...]  # the files that conflicted then and now
    text: str


@dataclass(frozen=True)
class Explanation:
    pick: Step
    commit: Commit
    stopped: bool  # whether the run waits at this pick
    causes: dict[Oid, Commit]
    questions: tuple[Question, ...]
    notes: tuple[EarlierNote, ...]
    follow_ups: tuple[tuple[str, str], ...]  # the path and diff of each edit outside the hunks
    splices: Splices  # what the suggestions for single hunks do elsewhere
    rivals: tuple[Step, ...] | None  # at a stop that upstream has no part in, what the pick conflicts with
    markers_left: tuple[
        str, ...
    ] = ()  # the first, as path:line, in each file whose hunks have all been edited


def explain(project: Project, run: Run, pick: Step) -> Explanation:
    repo = project.repo
    stop = run.stop if run.stop and pick.id in run.stop.picks else None
    questions: tuple[Question, ...] = ()
    if stop:
        pick = run.pick(stop.picks[0])  # the conflicts of a fold group are recorded on its first pick
        questions = tuple(_questions(project, run, stop, pick))
    notes = tuple(_earlier_notes(project, pick))
    causes = {}
    diffs: list[tuple[str, str]] = []
    for conflict in pick.conflicts:
        for oid in conflict.all_causes:
            causes[oid] = repo.commit(oid)
        diffs += follow_up_diffs(repo, conflict).items()
    splices = _suggested_splices(repo, questions)
    rivals = None
    if stop and is_own_conflict(project, run, pick):
        rivals = rivals_of(project, run)
    return Explanation(
        pick=pick,
        commit=repo.commit(pick.commit),
        stopped=stop is not None,
        causes=causes,
        questions=questions,
        notes=notes,
        # An edit to a file without conflicts is recorded with each file that had one.
        follow_ups=tuple(dict.fromkeys(diffs)),
        splices=splices,
        rivals=rivals,
        markers_left=tuple(_markers_left(project, stop, questions)) if stop else (),
    )


def _markers_left(project: Project, stop: Stop, questions: Sequence[Question]) -> Iterator[str]:
    """A hunk also counts as edited where that is half done, or `git checkout -m` wrote it anew."""
    repo, files = project.repo, StopFiles(project.repo, stop.tree, project.worktree)
    waiting = {question.conflict.path for question in questions if not question.answered}
    for path in sorted({question.conflict.path for question in questions if question.hunk} - waiting):
        sides = [repo.file(side, path) or b"" for side in (stop.head, stop.change)]
        if line := first_marker(files.read(path) or b"", sides):
            yield f"{path}:{line}"


def _suggested_splices(repo: Repo, questions: Sequence[Question]) -> Splices:
    splices = {}
    for question in questions:
        for suggestion in question.suggestions:
            if suggestion.resolution is not None:
                for edit in suggestion.files:
                    splices[edit] = splices_of(repo, edit)
    return splices


def _questions(project: Project, run: Run, stop: Stop, pick: Step) -> Iterator[Question]:
    repo = project.repo
    context = stop_context(repo, run, stop)
    spots = open_spots(context.drafts)
    folders = _shared_folders([draft.conflict for draft in context.drafts])
    leads = dict(zip(spots, leads_of(project, run, stop, context, spots), strict=True))
    files, state = StopFiles(repo, stop.tree, project.worktree), read_state(project.worktree)
    unmerged = state.unmerged if state else set(context.files)

    @functools.cache
    def released_lines(path: str) -> set[bytes]:
        return set(split_lines(repo.file(run.onto.commit, path) or b""))

    numbers: dict[object, int] = {}
    for spot, (conflict, hunk) in spots.items():
        if hunk:
            line = files.line_of(conflict.path, hunk)
            answered = line is None
            new_lines = set(split_lines(hunk.upstream)) - set(split_lines(hunk.base))
            has_earlier_picks = not new_lines <= released_lines(conflict.path)
        else:
            line = None
            answered = conflict.path not in unmerged or files.is_edited(conflict.path)
            has_earlier_picks = False
        folder = folders.get(conflict.path)
        key = (folder, conflict.upstream is None) if folder else spot
        yield Question(
            number=numbers.setdefault(key, len(numbers) + 1),
            conflict=conflict,
            hunk=hunk,
            line=line,
            answered=answered,
            move=leads[spot].move,
            later_picks=tuple(map(run.pick, leads[spot].later_picks)),
            suggestions=leads[spot].suggestions,
            refused=leads[spot].refused,
            folder=folder,
            added_by=_pick_that_added(repo, run, conflict),
            has_earlier_picks=has_earlier_picks,
        )


def _shared_folders(conflicts: Sequence[Conflict]) -> dict[str, str]:
    """Where one side deleted many files of a folder that the other changed, that is one question."""
    alike: dict[tuple[str, bool], list[str]] = {}
    for conflict in conflicts:
        is_deletion = conflict.kind in ("modify-delete", "rename-delete") and not conflict.hunks
        if is_deletion and "/" in conflict.path:
            top_folder = conflict.path.partition("/")[0]
            alike.setdefault((top_folder, conflict.upstream is None), []).append(conflict.path)
    folders: dict[str, str] = {}
    for paths in alike.values():
        if len(paths) >= _MANY_FILES and (folder := posixpath.commonpath(paths)):
            folders |= dict.fromkeys(paths, folder)
    return folders


def _pick_that_added(repo: Repo, run: Run, conflict: Conflict) -> Step | None:
    is_missing = conflict.kind == "modify-delete" and conflict.upstream is None
    if not is_missing or repo.entry(run.source.stack.base.commit, conflict.path):
        return None
    for pick in run.all_picks:
        commit = repo.commit(pick.commit)
        if repo.entry(commit.tree, conflict.path) and not repo.entry(repo.parent_tree(commit), conflict.path):
            return pick
    return None


def _earlier_notes(project: Project, pick: Step) -> Iterator[EarlierNote]:
    """Newest first: what was noted on this patch, or on another that needed a person in the same files."""
    paths = {conflict.path for conflict in pick.conflicts}
    seen = {(pick.id, pick.note)}  # its own note is shown with it
    for earlier in reversed(run_history(project)):
        for other in earlier.picks:
            needed_a_person = [conflict.path for conflict in other.conflicts if conflict.ended != "auto"]
            shared = tuple(path for path in needed_a_person if path in paths)
            if other.note and (shared or other.id == pick.id) and (other.id, other.note) not in seen:
                seen.add((other.id, other.note))
                yield EarlierNote(earlier.onto.ref, other.id, shared, other.note)
