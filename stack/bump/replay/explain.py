"""The facts about one pick's conflicts, gathered for the person who has to resolve or review them."""

import functools
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stack.bump.project import Project
from stack.bump.records.run import Run, Stop
from stack.bump.records.step import Step
from stack.bump.records.store import load_memory, run_history
from stack.bump.replay.advance import earlier_versions
from stack.bump.replay.arrange import groups
from stack.bump.replay.engine import is_within_stack
from stack.checks.findings import Finding
from stack.compare.spans import Span
from stack.compare.upstream import between
from stack.conflicts.context import FileContext, PickContext
from stack.conflicts.draft import Draft, Spot, read_versions, with_texts
from stack.conflicts.records import Conflict, HunkRecord, follow_up_diffs
from stack.conflicts.stop.files import StopFiles
from stack.conflicts.stop.moved import Move, find_moves
from stack.edits import FileEdit, Proposal, Splice, splices_of
from stack.git.conflicted import read_state
from stack.git.diffs import Delta, changes, deltas
from stack.git.markers import Hunk, render
from stack.git.objects import Commit, Oid, is_binary
from stack.git.refs import read_ref
from stack.git.repo import Repo
from stack.storage.cache import cache_of
from stack.text import split_lines

if TYPE_CHECKING:
    from stack.checks.gate import EditGate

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
    if stop and _is_within_stack(project, run, pick):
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
    )


def _suggested_splices(repo: Repo, questions: Sequence[Question]) -> Splices:
    splices = {}
    for question in questions:
        for suggestion in question.suggestions:
            if suggestion.resolution is not None:
                for edit in suggestion.files:
                    splices[edit] = splices_of(repo, edit)
    return splices


def _is_within_stack(project: Project, run: Run, pick: Step) -> bool:
    return is_within_stack(between(project.repo, run.source.stack.base.commit, run.onto.commit), pick)


def rivals_of(project: Project, run: Run) -> tuple[Step, ...]:
    """The picks that change the lines of the stop, and that the stopped pick has changed places with."""
    if run.stop is None:
        return ()
    stopped = run.pick(run.stop.picks[0])
    if not _is_within_stack(project, run, stopped):
        return ()
    order = []
    for _, group in groups(run.picks):
        order += group
    swapped = _swapped_with(stopped, order)
    context = stop_context(project.repo, run, run.stop)
    overlaps = _Overlaps(project.repo, project.repo.commit(run.stop.change), swapped)
    found: set[str] = set()
    for draft in context.drafts:
        hunks: list[HunkRecord | None] = [draft.hunks[index] for index in draft.open]
        for hunk in hunks or [None]:
            found.update(pick.id for pick in overlaps.of(context.files[draft.path], hunk))
    return tuple(pick for pick in order if pick.id in found)


def _swapped_with(stopped: Step, order: Sequence[Step]) -> list[Step]:
    """A folded repair is put below the patches that it was made on, so these have changed places."""
    place = order.index(stopped)
    if not _is_folded_repair(stopped):
        return [pick for pick in order[:place] if _is_folded_repair(pick)]
    patches = []
    for pick in order[place + 1 :]:
        if not pick.fold:
            patches.append(Step(pick.id, pick.new_commit or pick.commit, pick.subject))
    return patches


def _is_folded_repair(pick: Step) -> bool:
    return pick.origin == "repair" and bool(pick.fold)


def edit_gate(project: Project, run: Run) -> "EditGate":
    from stack.checks.gate import EditGate

    return EditGate(project.repo, run.onto.commit, project.manifest.checks)


def errors_in_resolution(project: Project, run: Run, stop: Stop, tree: Oid) -> list[Finding]:
    """What the edit gate has against this tree for the stopped pick, whoever made it."""
    from stack.conflicts.gate import HunkGate

    pick = stop_context(project.repo, run, stop)
    paths = {conflict.path for conflict in run.pick(stop.picks[0]).conflicts}
    paths.update(change.path for change in changes(project.repo, stop.tree, tree))
    return HunkGate(pick, edit_gate(project, run), follows_references=True).errors_in_files(tree, paths)


def stop_context(repo: Repo, run: Run, stop: Stop) -> PickContext:
    drafts = []
    for conflict in run.pick(stop.picks[0]).conflicts:
        if conflict.ended == "open":
            drafts.append(Draft.at_stop(conflict, repo.file(stop.tree, conflict.path) or b""))
    upstream = between(repo, run.source.stack.base.commit, run.onto.commit)
    return PickContext(upstream, repo.commit(stop.change), repo.commit(stop.head).tree, stop.tree, drafts)


_OpenSpots = Mapping[Spot, tuple[Conflict, HunkRecord | None]]


def _questions(project: Project, run: Run, stop: Stop, pick: Step) -> Iterator[Question]:
    repo = project.repo
    context = stop_context(repo, run, stop)
    spots = _open_spots(context.drafts)
    folders = _shared_folders([draft.conflict for draft in context.drafts])
    leads = dict(zip(spots, _leads(project, run, stop, context, spots), strict=True))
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


@dataclass(frozen=True)
class _Leads:
    """What takes long to find out about an open hunk, and does not depend on the work tree."""

    move: Move | None
    later_picks: tuple[str, ...]
    suggestions: tuple[Proposal, ...]
    refused: tuple[tuple[Proposal, str], ...]

    def blobs(self) -> Iterator[Oid]:
        for proposal in (*self.suggestions, *(proposal for proposal, _ in self.refused)):
            yield from (edit.after.oid for edit in proposal.files if edit.after and edit.after.is_file)


def _leads(project: Project, run: Run, stop: Stop, context: PickContext, spots: _OpenSpots) -> list[_Leads]:
    repo, pick = project.repo, run.pick(stop.picks[0])
    earlier = earlier_versions(project, [run.pick(name) for name in stop.picks])
    later = [other for other in run.picks if other.outcome == "pending" and other.id not in stop.picks]
    question = (
        (stop.head, stop.change, stop.tree, run.source.stack.base.commit, run.onto.commit, pick.conflicts),
        [commit.oid for commit in earlier],
        [(other.id, other.commit) for other in later],
        read_ref(repo, project.ref("memory")),
        project.manifest.checks.digest,
    )
    leads = cache_of(repo).recall(question, list[_Leads])
    # No ref holds a suggestion's files, so git may have pruned them.
    if leads is not None and all(repo.has(blob) for one in leads for blob in one.blobs()):
        return leads
    from stack.conflicts.stop.suggestions import suggest

    moves, overlaps = _moves(repo, stop, pick, spots), _Overlaps(repo, context.change, later)
    offers = suggest(context, load_memory(project), moves, earlier, edit_gate(project, run))
    leads = []
    for spot, (conflict, hunk) in spots.items():
        meeting = tuple(other.id for other in overlaps.of(context.files[conflict.path], hunk))
        leads.append(
            _Leads(moves[spot], meeting, tuple(offers.suggestions[spot]), tuple(offers.refused[spot]))
        )
    cache_of(repo).keep(question, leads)
    return leads


def _open_spots(drafts: Sequence[Draft]) -> _OpenSpots:
    """Each open hunk, and at index 0 each conflict that has no hunks."""
    spots: dict[Spot, tuple[Conflict, HunkRecord | None]] = {}
    for draft in drafts:
        if draft.hunks:
            for index in draft.open:
                spots[draft.path, index] = (draft.conflict, draft.hunks[index])
        else:
            spots[draft.path, 0] = (draft.conflict, None)
    return spots


def _moves(repo: Repo, stop: Stop, pick: Step, spots: _OpenSpots) -> dict[Spot, Move | None]:
    sides = []
    for conflict, hunk in spots.values():
        if hunk:
            sides.append((conflict.path, hunk.sides))
        else:
            sides.append((conflict.path, _deleted_file(repo, conflict)))
    base_tree = repo.parent_tree(repo.commit(stop.change))
    found = find_moves(repo, base_tree, stop.head, sides, lambda path: _outside_hunks(repo, stop, pick, path))
    return dict(zip(spots, found, strict=True))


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


def _deleted_file(repo: Repo, conflict: Conflict) -> Hunk:
    """A file that upstream deleted, as one hunk. Other conflicts without markers have no code to follow."""
    files = read_versions(repo, conflict)
    deleted = conflict.kind == "modify-delete" and conflict.upstream is None and not is_binary(files.base)
    return files if deleted else Hunk(b"", b"", b"")


def _outside_hunks(repo: Repo, stop: Stop, pick: Step, path: str) -> bytes:
    """A file of the stop with its open hunks blanked out, since their markers still hold the old code."""
    hunks: tuple[HunkRecord, ...] = ()
    for conflict in pick.conflicts:
        if conflict.path == path and conflict.ended == "open":
            hunks = conflict.hunks
            break
    blanks: list[bytes | None] = []
    for hunk in hunks:
        if hunk.resolver:
            blanks.append(None)
        else:
            blanks.append(b"\n" * render([hunk.sides]).count(b"\n"))
    return with_texts(repo.file(stop.tree, path) or b"", hunks, blanks)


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


@dataclass(frozen=True)
class _FileChange:
    """What one pick does to a conflicted file."""

    pick: Step
    before: list[Delta]  # from the fork's side of the conflict to the pick's parent
    own: list[Delta]


class _Overlaps:
    """Finds which of some other picks change the same lines as the stopped commit."""

    def __init__(self, repo: Repo, change: Commit, others: Sequence[Step]) -> None:
        self._repo = repo
        self._others = others
        self._edited = changes(repo, repo.parent_tree(change), change.tree)
        self._by_path: dict[str, list[_FileChange]] = {}

    def of(self, file: FileContext, hunk: HunkRecord | None) -> list[Step]:
        """Without a hunk, any change to the file counts."""
        if file.path not in self._by_path:
            self._by_path[file.path] = list(self._changes_to(file))
        file_changes = self._by_path[file.path]
        if hunk is None or not file_changes:
            return [change.pick for change in file_changes]
        own_span = fork_span(hunk, file)
        picks = []
        for change in file_changes:
            span = own_span.forward(change.before)
            if any(span.meets(delta.old_start, delta.old_end) for delta in change.own):
                picks.append(change.pick)
        return picks

    def _changes_to(self, file: FileContext) -> Iterator[_FileChange]:
        repo, path = self._repo, self._forks_path(file)
        for pick in self._others:
            commit = repo.commit(pick.commit)
            parent = repo.parent_tree(commit)
            if repo.entry(parent, path) != repo.entry(commit.tree, path):
                before = repo.file(parent, path) or b""
                after = repo.file(commit.tree, path) or b""
                yield _FileChange(pick, deltas(file.versions.fork, before), deltas(before, after))

    def _forks_path(self, file: FileContext) -> str:
        """The conflict is under upstream's name for the file, which the fork's commits may not know."""
        entry = file.draft.conflict.fork
        paths = [edit.path for edit in self._edited if entry and edit.new == entry]
        if paths and file.path not in paths:
            return paths[0]
        return file.path


def fork_span(hunk: HunkRecord, file: FileContext) -> Span:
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
