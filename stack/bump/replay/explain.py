"""The facts about one pick's conflicts, gathered for the person who has to resolve or review them."""

import functools
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from stack.bump.project import Project
from stack.bump.records.run import Run, Stop
from stack.bump.records.step import Step
from stack.bump.records.store import load_memory, run_history
from stack.bump.replay.advance import earlier_versions
from stack.bump.replay.arrange import groups
from stack.bump.replay.engine import is_within_stack
from stack.checks.findings import Finding
from stack.checks.gate import EditGate
from stack.compare.spans import Span
from stack.compare.upstream import between
from stack.conflicts.context import FileContext, PickContext
from stack.conflicts.draft import Draft, Spot, read_versions, with_texts
from stack.conflicts.gate import HunkGate
from stack.conflicts.records import Conflict, HunkRecord, follow_up_diffs
from stack.conflicts.stop.files import StopFiles
from stack.conflicts.stop.moved import Move, find_moves
from stack.conflicts.stop.suggestions import suggest
from stack.edits import FileEdit, Proposal, Splice, splices_of
from stack.git.conflicted import read_state
from stack.git.diffs import Delta, changes, deltas
from stack.git.markers import Hunk, render
from stack.git.objects import Commit, Oid, is_binary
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
    answered: bool  # the person has been at it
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
        return (
            tuple(stages) if conflict.has_one_path or conflict.kind in ("rename-delete", "regenerate") else ()
        )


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


def explain(project: Project, run: Run, pick: Step) -> Explanation:
    stop = run.stop if run.stop and pick.id in run.stop.picks else None
    # The conflicts of a fold group are recorded on its first pick.
    pick = run.pick(stop.picks[0]) if stop else pick
    questions = tuple(_questions(project, run, stop, pick)) if stop else ()
    notes = tuple(_earlier_notes(project, pick))
    causes = {oid: project.repo.commit(oid) for conflict in pick.conflicts for oid in conflict.all_causes}
    # An edit to a file without conflicts is recorded with each file that had one.
    diffs = dict.fromkeys(edit for c in pick.conflicts for edit in follow_up_diffs(project.repo, c).items())
    offered = (edit for question in questions for edit in question.suggestions if edit.resolution is not None)
    splices = {each: splices_of(project.repo, each) for edit in offered for each in edit.files}
    return Explanation(
        pick,
        project.repo.commit(pick.commit),
        stop is not None,
        causes,
        questions,
        notes,
        tuple(diffs),
        splices,
        rivals_of(project, run) if stop and _is_within_stack(project, run, pick) else None,
    )


def _is_within_stack(project: Project, run: Run, pick: Step) -> bool:
    return is_within_stack(between(project.repo, run.source.stack.base.commit, run.onto.commit), pick)


def rivals_of(project: Project, run: Run) -> tuple[Step, ...]:
    """The picks that change the lines of the stop, and that the stopped pick has changed places with."""
    if run.stop is None or not _is_within_stack(project, run, pick := run.pick(run.stop.picks[0])):
        return ()
    order = [each for _, group in groups(run.picks) for each in group]
    earlier, later = order[: order.index(pick)], order[order.index(pick) + 1 :]
    repairs = [each for each in earlier if each.origin == "repair" and each.fold]
    patches = [Step(each.id, each.new_commit or each.commit, each.subject) for each in later if not each.fold]
    context = stop_context(project.repo, run, run.stop)
    # A repair has been put below the patches that it was made on; any other pick has one below it now.
    others = patches if pick.origin == "repair" and pick.fold else repairs
    touching = LaterPicks(project.repo, project.repo.commit(run.stop.change), others)
    found = {
        other.id
        for draft in context.drafts
        for hunk in tuple(draft.hunks[index] for index in draft.open) or (None,)
        for other in touching.of(context.files[draft.path], hunk)
    }
    return tuple(each for each in order if each.id in found)


def edit_gate(project: Project, run: Run) -> EditGate:
    return EditGate(project.repo, run.onto.commit, project.manifest.checks)


def errors_in_resolution(project: Project, run: Run, stop: Stop, tree: Oid) -> list[Finding]:
    """What the edit gate has against this tree for the stopped pick, whoever made it."""
    pick = stop_context(project.repo, run, stop)
    paths = {conflict.path for conflict in run.pick(stop.picks[0]).conflicts}
    paths.update(change.path for change in changes(project.repo, stop.tree, tree))
    return HunkGate(pick, edit_gate(project, run), follows_references=True).errors_in_files(tree, paths)


def stop_context(repo: Repo, run: Run, stop: Stop) -> PickContext:
    conflicts = run.pick(stop.picks[0]).conflicts
    drafts = [Draft.at_stop(c, repo.file(stop.tree, c.path) or b"") for c in conflicts if c.ended == "open"]
    upstream = between(repo, run.source.stack.base.commit, run.onto.commit)
    return PickContext(upstream, repo.commit(stop.change), repo.commit(stop.head).tree, stop.tree, drafts)


def _questions(project: Project, run: Run, stop: Stop, pick: Step) -> Iterator[Question]:
    repo, context = project.repo, stop_context(project.repo, run, stop)
    change, drafts = context.change, context.drafts
    places: dict[Spot, tuple[Conflict, HunkRecord | None]] = {
        (draft.path, index): (draft.conflict, draft.hunks[index] if draft.hunks else None)
        for draft in drafts
        for index in (draft.open if draft.hunks else [0])
    }
    folders = _shared_folders([draft.conflict for draft in drafts])
    sides = [
        (conflict.path, hunk.sides if hunk else _deleted_file(repo, conflict))
        for conflict, hunk in places.values()
    ]
    found = find_moves(
        repo, repo.parent_tree(change), stop.head, sides, lambda path: _outside_hunks(repo, stop, pick, path)
    )
    moves = dict(zip(places, found, strict=True))
    earlier = earlier_versions(project, [run.pick(name) for name in stop.picks])
    offers = suggest(context, load_memory(project), moves, earlier, edit_gate(project, run))
    files, state = StopFiles(repo, stop.tree, project.worktree), read_state(project.worktree)
    unmerged = state.unmerged if state else set(context.files)
    later = [other for other in run.picks if other.outcome == "pending" and other.id not in stop.picks]
    touching = LaterPicks(repo, change, later)
    numbers: dict[object, int] = {}
    released = functools.cache(lambda path: set(split_lines(repo.file(run.onto.commit, path) or b"")))
    for spot, (conflict, hunk) in places.items():
        line = files.line_of(conflict.path, hunk) if hunk else None
        folder = folders.get(conflict.path)
        yield Question(
            numbers.setdefault((folder, conflict.upstream is None) if folder else spot, len(numbers) + 1),
            conflict,
            hunk,
            line,
            line is None if hunk else conflict.path not in unmerged or files.is_edited(conflict.path),
            moves[spot],
            tuple(touching.of(context.files[conflict.path], hunk)),
            tuple(offers.suggestions[spot]),
            tuple(offers.refused[spot]),
            folder,
            _adding(repo, run, conflict),
            bool(
                hunk
                and not set(split_lines(hunk.upstream)) - set(split_lines(hunk.base))
                <= released(conflict.path)
            ),
        )


def _shared_folders(conflicts: Sequence[Conflict]) -> dict[str, str]:
    """Where one side deleted many files of a folder that the other changed, that is one question."""
    alike: dict[tuple[str, bool], list[str]] = {}
    for conflict in conflicts:
        if (
            conflict.kind in ("modify-delete", "rename-delete")
            and not conflict.hunks
            and "/" in conflict.path
        ):
            alike.setdefault((conflict.path.partition("/")[0], conflict.upstream is None), []).append(
                conflict.path
            )
    return {
        path: folder
        for paths in alike.values()
        if len(paths) >= _MANY_FILES and (folder := posixpath.commonpath(paths))
        for path in paths
    }


def _adding(repo: Repo, run: Run, conflict: Conflict) -> Step | None:
    is_missing = conflict.kind == "modify-delete" and conflict.upstream is None
    if not is_missing or repo.entry(run.source.stack.base.commit, conflict.path):
        return None
    for pick in run.all_picks:
        commit = repo.commit(pick.commit)
        if repo.entry(commit.tree, conflict.path) and not repo.entry(repo.parent_tree(commit), conflict.path):
            return pick
    return None


def _deleted_file(repo: Repo, conflict: Conflict) -> Hunk:
    """A file that upstream deleted, as one hunk. Other conflicts without markers have no code to follow."""
    files = read_versions(repo, conflict)
    deleted = conflict.kind == "modify-delete" and conflict.upstream is None and not is_binary(files.base)
    return files if deleted else Hunk(b"", b"", b"")


def _outside_hunks(repo: Repo, stop: Stop, pick: Step, path: str) -> bytes:
    """A file of the stop with its open hunks blanked out, since their markers still hold the old code."""
    hunks = next((c.hunks for c in pick.conflicts if c.path == path and c.ended == "open"), ())
    blanks = [None if hunk.resolver else b"\n" * render([hunk.sides]).count(b"\n") for hunk in hunks]
    return with_texts(repo.file(stop.tree, path) or b"", hunks, blanks)


def _earlier_notes(project: Project, pick: Step) -> Iterator[EarlierNote]:
    """Newest first: what was noted on this patch, or on another that needed a person in the same files."""
    paths = {conflict.path for conflict in pick.conflicts}
    seen = {(pick.id, pick.note)}  # its own note is shown with it
    for earlier in reversed(run_history(project)):
        for other in earlier.picks:
            shared = tuple(c.path for c in other.conflicts if c.path in paths and c.ended != "auto")
            if other.note and (shared or other.id == pick.id) and (other.id, other.note) not in seen:
                seen.add((other.id, other.note))
                yield EarlierNote(earlier.onto.ref, other.id, shared, other.note)


class LaterPicks:
    def __init__(self, repo: Repo, change: Commit, later: Sequence[Step]) -> None:
        self._repo, self._later = repo, later
        self._edited = changes(repo, repo.parent_tree(change), change.tree)
        self._known: dict[str, list[tuple[Step, list[Delta], list[Delta]]]] = {}

    def of(self, file: FileContext, hunk: HunkRecord | None) -> Iterator[Step]:
        if file.path not in self._known:
            self._known[file.path] = list(self._changing(file))
        changing = self._known[file.path]
        own = _fork_span(hunk, file) if hunk and changing else None
        for pick, meanwhile, changed in changing:
            span = own.forward(meanwhile) if own else None
            if span is None or any(span.meets(delta.old_start, delta.old_end) for delta in changed):
                yield pick

    def _changing(self, file: FileContext) -> Iterator[tuple[Step, list[Delta], list[Delta]]]:
        """With what happens to the file before each pick, and what that does to it."""
        repo, conflict = self._repo, file.draft.conflict
        # The conflict is under upstream's name for the file, which the fork's commits may not know.
        names = [edit.path for edit in self._edited if edit.new == conflict.fork] if conflict.fork else []
        path = names[0] if names and file.path not in names else file.path
        for pick in self._later:
            theirs = repo.commit(pick.commit)
            trees = repo.parent_tree(theirs), theirs.tree
            if repo.entry(trees[0], path) != repo.entry(trees[1], path):
                before, after = (repo.file(tree, path) or b"" for tree in trees)
                yield pick, deltas(file.versions.fork, before), deltas(before, after)


def _fork_span(hunk: HunkRecord, file: FileContext) -> Span:
    """The hunk's lines in the fork's version of the file."""
    files, size = file.versions, hunk.upstream.count(b"\n")
    estimate = Span(hunk.line - 1, hunk.line - 1 + size).forward(file.deltas("upstream", "fork"))
    text, whole = (hunk.fork, files.fork) if hunk.fork else (hunk.base, files.base)
    starts, at = [], whole.find(text)
    while at >= 0 and text:
        starts.append(whole.count(b"\n", 0, at))
        at = whole.find(text, at + 1)
    start = min(starts, key=lambda line: abs(line - estimate.start), default=estimate.start)
    span = Span(start, start + text.count(b"\n"))
    return span if hunk.fork else span.forward(file.deltas("base", "fork"))
