"""Which other picks change the lines of a stop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.step import Step
from stack.bump.replay.arrange import groups
from stack.bump.replay.engine import is_within_stack
from stack.bump.replay.stop_gate import stop_context
from stack.compare.spans import Span
from stack.compare.upstream import between
from stack.conflicts.context import FileContext
from stack.conflicts.records import HunkRecord
from stack.git.diffs import Delta, changes, deltas
from stack.git.objects import Commit
from stack.git.repo import Repo


def is_own_conflict(project: Project, run: Run, pick: Step) -> bool:
    return is_within_stack(between(project.repo, run.source.stack.base.commit, run.onto.commit), pick)


def rivals_of(project: Project, run: Run) -> tuple[Step, ...]:
    """The picks that change the lines of the stop, and that the stopped pick has changed places with."""
    if run.stop is None:
        return ()
    stopped = run.pick(run.stop.picks[0])
    if not is_own_conflict(project, run, stopped):
        return ()
    order = []
    for _, group in groups(run.picks):
        order += group
    swapped = _swapped_with(stopped, order)
    context = stop_context(project.repo, run, run.stop)
    overlaps = Overlaps(project.repo, project.repo.commit(run.stop.change), swapped)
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


@dataclass(frozen=True)
class _FileChange:
    """What one pick does to a conflicted file."""

    pick: Step
    before: list[Delta]  # from the fork's side of the conflict to the pick's parent
    own: list[Delta]


class Overlaps:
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
