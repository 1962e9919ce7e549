"""The picks still to come that change the lines of a conflict."""

from collections.abc import Iterator, Sequence

from stack.bump.records.run import Pick
from stack.compare.spans import Span
from stack.conflicts.context import FileContext
from stack.conflicts.records import HunkRecord
from stack.git.diffs import Delta, changes, deltas
from stack.git.objects import Commit
from stack.git.repo import Repo


class LaterPicks:
    def __init__(self, repo: Repo, change: Commit, later: Sequence[Pick]) -> None:
        self._repo, self._later = repo, later
        self._edited = changes(repo, repo.parent_tree(change), change.tree)
        self._known: dict[str, list[tuple[Pick, list[Delta], list[Delta]]]] = {}

    def of(self, file: FileContext, hunk: HunkRecord | None) -> Iterator[Pick]:
        if file.path not in self._known:
            self._known[file.path] = list(self._changing(file))
        changing = self._known[file.path]
        own = _fork_span(hunk, file) if hunk and changing else None
        for pick, meanwhile, changed in changing:
            span = own.forward(meanwhile) if own else None
            if span is None or any(span.meets(delta.old_start, delta.old_end) for delta in changed):
                yield pick

    def _changing(self, file: FileContext) -> Iterator[tuple[Pick, list[Delta], list[Delta]]]:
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
