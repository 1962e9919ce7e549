"""What upstream did between the two bases, as far as it bears on the old stack."""

import functools
from collections import defaultdict
from collections.abc import Hashable, Sequence

from stack.bump.ledger.lines import Hunk, Line, read_hunks
from stack.bump.ledger.wordings import Wordings
from stack.conflicts.upstream import judge_picks
from stack.git.diffs import Change, changes, changes_with_renames
from stack.git.objects import FOLDER, Commit, Entry, Oid
from stack.git.repo import Repo
from stack.progress import Progress


class Upstream:
    def __init__(self, repo: Repo, old: Oid, new: Oid) -> None:
        self._repo, self._old, self._new = repo, old, new
        self._hunks = functools.cache(self._read_hunks)
        self._wordings = functools.cache(lambda path: Wordings(hunk.added for hunk in self._hunks(path)))

    def new_path(self, path: str) -> str:
        """Where the new base has a file of the old one."""
        moved = self._entry(self._old, path) and not self._entry(self._new, path)
        return self._renames.get(path, path) if moved else path

    def made(self, lines: Sequence[Line]) -> set[Line]:
        """Those of one patch's lines that upstream has added, or removed, as well."""
        keys = {line.key for line in lines}
        waiting: dict[Hashable, list[Line]] = defaultdict(list)
        for file in {line.file for line in lines}:
            for theirs in (line for hunk in self._hunks(file) for line in hunk.lines if line.key in keys):
                for mark in _marks(theirs):
                    waiting[mark].append(theirs)
        found, used = set(), set()
        for line in lines:
            for mark in _marks(line):
                same = waiting[mark]
                while same and same[-1] in used:
                    same.pop()
                if same:
                    used.add(same.pop())
                    found.add(line)
                    break
        return found

    def reworded(self, line: Line) -> bool:
        return self._wordings(line.file).hold_most_of(line)

    def has_elsewhere(self, commits: Sequence[Commit], progress: Progress) -> dict[Commit, str]:
        """The commits that upstream has in full after all, in code that it moved. This search is slow."""
        if not commits or self._old == self._new:
            return {}
        verdicts = judge_picks(self._repo, self._old, self._new, commits, progress=progress)
        found = [commit for commit in commits if verdicts[commit.oid].verdict == "yes"]
        return {commit: "; ".join(verdicts[commit.oid].evidence) for commit in found}

    @functools.cached_property
    def _renames(self) -> dict[str, str]:
        found = changes_with_renames(self._repo, self._old, self._new)
        return {change.old_path: change.path for change in found if change.old_path != change.path}

    def _read_hunks(self, path: str) -> list[Hunk]:
        old, new = self._entry(self._old, path), self._entry(self._new, path)
        if old == new:
            return []
        old_path = path if old else next((was for was, now in self._renames.items() if now == path), path)
        return read_hunks(self._repo, Change(old_path, path, self._entry(self._old, old_path), new), path)

    def _entry(self, commit: Oid, path: str) -> Entry | None:
        entry = self._repo.entry(commit, path)
        return None if entry and entry.mode == FOLDER else entry


def _marks(line: Line) -> list[Hashable]:
    """What shows another line to be this one. A short line needs a neighbour in common."""
    placed: list[Hashable] = [(line.key, "after", line.before), (line.key, "before", line.after)]
    return [*placed, line.key] if line.distinctive else placed


def taken_back(repo: Repo, old: Oid, between: Oid, new: Oid, commits: Sequence[Commit]) -> set[Oid]:
    """The commits with lines that the release `between` had taken, and that `new` has in no form."""
    earlier, later = Upstream(repo, old, between), Upstream(repo, old, new)
    found = set()
    for commit in commits:
        changed = changes(repo, repo.parent_tree(commit), commit.tree)
        sides = []
        for upstream in (earlier, later):
            hunks = (hunk for c in changed for hunk in read_hunks(repo, c, upstream.new_path(c.path)))
            lines = [line for hunk in hunks for line in hunk.essence if line.has_words]
            sides.append((lines, upstream.made(lines)))
        (then, had), (now, has) = sides
        if any(
            one in had and other not in has and not (other.sign == "+" and later.reworded(other))
            for one, other in zip(then, now, strict=True)
        ):
            found.add(commit.oid)
    return found
