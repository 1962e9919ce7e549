"""The facts about one pick's conflicts, gathered for the person who has to resolve or review them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stack.bump.project import Project
from stack.bump.records.run import Pick, Run, Stop
from stack.bump.records.store import list_runs, load_memory
from stack.compare.spans import Span
from stack.conflicts.draft import read_versions, with_texts
from stack.conflicts.moved import Move, find_moves
from stack.conflicts.records import Conflict, HunkRecord
from stack.conflicts.resolution_diff import follow_up_diffs
from stack.conflicts.stop_files import StopFiles
from stack.conflicts.suggestions import Suggestion, following, suggest
from stack.git.conflicted import read_state
from stack.git.diffs import changes, edits
from stack.git.markers import Hunk, render
from stack.git.objects import Commit, Oid, is_binary
from stack.git.repo import Repo


@dataclass(frozen=True)
class Question:
    """An open hunk, or an open conflict that has none. Its number stays the same throughout a stop."""

    number: int
    conflict: Conflict
    hunk: HunkRecord | None
    line: int | None  # of its markers in the work tree now
    answered: bool  # the person has been at it
    move: Move | None
    later_picks: tuple[Pick, ...]  # those that change the same lines
    suggestions: tuple[Suggestion, ...]
    added_by: Pick | None  # for a missing file that is the fork's own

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
        return tuple(stages) if conflict.has_one_path else ()


@dataclass(frozen=True)
class EarlierNote:
    onto: str
    patch: str
    paths: tuple[str, ...]  # the files that conflicted then and now
    text: str


@dataclass(frozen=True)
class Explanation:
    pick: Pick
    commit: Commit
    stopped: bool  # whether the run waits at this pick
    causes: dict[Oid, Commit]
    questions: tuple[Question, ...]
    notes: tuple[EarlierNote, ...]
    follow_ups: tuple[tuple[str, str], ...]  # the path and diff of each edit outside the hunks


def explain(project: Project, run: Run, pick: Pick) -> Explanation:
    stop = run.stop if run.stop and pick.id in run.stop.picks else None
    # The conflicts of a fold group are recorded on its first pick.
    pick = run.pick(stop.picks[0]) if stop else pick
    questions = tuple(_questions(project, run, stop, pick)) if stop else ()
    notes = tuple(_earlier_notes(project, pick))
    causes = {oid: project.repo.commit(oid) for conflict in pick.conflicts for oid in conflict.all_causes}
    # An edit to a file without conflicts is recorded with each file that had one.
    diffs = dict.fromkeys(edit for c in pick.conflicts for edit in follow_up_diffs(project.repo, c).items())
    return Explanation(
        pick, project.repo.commit(pick.commit), stop is not None, causes, questions, notes, tuple(diffs)
    )


def _questions(project: Project, run: Run, stop: Stop, pick: Pick) -> Iterator[Question]:
    repo = project.repo
    places: list[tuple[Conflict, HunkRecord | None]] = [
        (conflict, hunk)
        for conflict in pick.conflicts
        if conflict.ended == "open"
        for hunk in conflict.hunks or (None,)
        if hunk is None or hunk.resolver is None
    ]
    moves = find_moves(
        repo,
        repo.parent_tree(repo.commit(stop.change)),
        stop.head,
        [(conflict.path, hunk.sides if hunk else _deleted_file(repo, conflict)) for conflict, hunk in places],
        lambda path: _outside_hunks(repo, stop, pick, path),
    )
    memory, bench = load_memory(project), StopFiles(repo, stop.tree, project.worktree)
    state = read_state(project.worktree)
    unmerged = state.unmerged if state else {conflict.path for conflict, _ in places}
    later = [other for other in run.picks if other.outcome == "pending" and other.id not in stop.picks]
    for number, ((conflict, hunk), move) in enumerate(zip(places, moves, strict=True), 1):
        if hunk:
            line = bench.line_of(conflict.path, hunk)
            answered, suggestions = line is None, suggest(conflict.path, hunk, memory, move)
        else:
            line, answered = None, conflict.path not in unmerged or bench.is_edited(conflict.path)
            suggestions = [following(move, b"")] if move and move.ports else []
        yield Question(
            number,
            conflict,
            hunk,
            line,
            answered,
            move,
            tuple(_touching(repo, stop.change, conflict, hunk, later)),
            tuple(suggestions),
            _adding(repo, run, conflict),
        )


def _adding(repo: Repo, run: Run, conflict: Conflict) -> Pick | None:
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


def _outside_hunks(repo: Repo, stop: Stop, pick: Pick, path: str) -> bytes:
    """A file of the stop with its open hunks blanked out, since their markers still hold the old code."""
    hunks = next((c.hunks for c in pick.conflicts if c.path == path and c.ended == "open"), ())
    blanks = [None if hunk.resolver else b"\n" * render([hunk.sides]).count(b"\n") for hunk in hunks]
    return with_texts(repo.file(stop.tree, path) or b"", hunks, blanks)


def _touching(
    repo: Repo, change: Oid, conflict: Conflict, hunk: HunkRecord | None, later: Sequence[Pick]
) -> Iterator[Pick]:
    commit = repo.commit(change)
    # The conflict is under upstream's name for the file, which the fork's commits may not know.
    edited = changes(repo, repo.parent_tree(commit), commit.tree)
    names = [edit.path for edit in edited if conflict.fork and edit.new == conflict.fork]
    path = names[0] if names and conflict.path not in names else conflict.path
    files = read_versions(repo, conflict)
    for pick in later:
        theirs = repo.commit(pick.commit)
        trees = repo.parent_tree(theirs), theirs.tree
        if repo.entry(trees[0], path) == repo.entry(trees[1], path):
            continue
        before, after = (repo.file(tree, path) or b"" for tree in trees)
        span = _fork_span(hunk, files).forward(edits(files.fork, before)) if hunk else None
        if span is None or any(span.meets(edit.old_start, edit.old_end) for edit in edits(before, after)):
            yield pick


def _fork_span(hunk: HunkRecord, files: Hunk) -> Span:
    """The hunk's lines in the fork's version of the file."""
    size = hunk.upstream.count(b"\n")
    estimate = Span(hunk.line - 1, hunk.line - 1 + size).forward(edits(files.upstream, files.fork))
    text, whole = (hunk.fork, files.fork) if hunk.fork else (hunk.base, files.base)
    starts, at = [], whole.find(text)
    while at >= 0 and text:
        starts.append(whole.count(b"\n", 0, at))
        at = whole.find(text, at + 1)
    start = min(starts, key=lambda line: abs(line - estimate.start), default=estimate.start)
    span = Span(start, start + text.count(b"\n"))
    return span if hunk.fork else span.forward(edits(files.base, files.fork))


def _earlier_notes(project: Project, pick: Pick) -> Iterator[EarlierNote]:
    """Newest first: what was noted on this patch, or on another that needed a person in the same files."""
    paths = {conflict.path for conflict in pick.conflicts}
    seen = {(pick.id, pick.note)}  # its own note is shown with it
    for earlier in reversed(list_runs(project)):
        for other in earlier.picks:
            shared = tuple(c.path for c in other.conflicts if c.path in paths and c.ended != "auto")
            if other.note and (shared or other.id == pick.id) and (other.id, other.note) not in seen:
                seen.add((other.id, other.note))
                yield EarlierNote(earlier.onto.ref, other.id, shared, other.note)


def apply_choices(project: Project, stop: Stop, choices: Sequence[tuple[Question, str]]) -> list[str]:
    """Answer each question with the named suggestion or side, all or none. Returns the paths that changed."""
    bench = StopFiles(project.repo, stop.tree, project.worktree)
    for question, name in choices:
        conflict, hunk = question.conflict, question.hunk
        suggestion = next((offered for offered in question.suggestions if offered.name == name), None)
        if hunk:
            side = hunk.fork if name == "fork" else hunk.upstream
            bench.replace_hunk(conflict.path, hunk, suggestion.resolution if suggestion else side)
        else:
            bench.replace_file(conflict.path, conflict.fork if name == "fork" else conflict.upstream)
        for port in suggestion.ports if suggestion else ():
            bench.apply_port(port)
    return bench.save()
