"""What upstream did between the two bases, as far as it bears on the old stack."""

import functools
from collections import defaultdict
from collections.abc import Sequence

from stack.bump.ledger.lines import Key, Line, read_hunks, words
from stack.conflicts.upstream import judge_picks
from stack.git.diffs import Change, changes_with_renames
from stack.git.objects import FOLDER, Commit, Entry, Oid
from stack.git.repo import Repo
from stack.progress import Progress


class Upstream:
    def __init__(self, repo: Repo, old: Oid, new: Oid) -> None:
        self._repo, self._old, self._new = repo, old, new
        self._changed: dict[str, dict[Key, list[Line]]] = {}
        self._words: dict[str, list[set[bytes]]] = defaultdict(list)

    def new_path(self, path: str) -> str:
        """Where the new base has a file of the old one."""
        moved = self._entry(self._old, path) and not self._entry(self._new, path)
        return self._renames.get(path, path) if moved else path

    def made(self, lines: Sequence[Line]) -> set[Line]:
        """Those of one patch's lines that upstream has added, or removed, as well."""
        found = set()
        used: set[Line] = set()
        for line in lines:
            same = self._changes_in(line.file).get(line.key, [])
            for theirs in same:
                if theirs not in used and (line.distinctive or line.shares_a_neighbour(theirs)):
                    used.add(theirs)
                    found.add(line)
                    break
        return found

    def added_words(self, path: str) -> list[set[bytes]]:
        """The words of each hunk that upstream added to a file."""
        self._changes_in(path)
        return self._words[path]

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

    def _changes_in(self, path: str) -> dict[Key, list[Line]]:
        if path not in self._changed:
            old, new = self._entry(self._old, path), self._entry(self._new, path)
            old_path = path
            if new and not old:
                old_path = next((was for was, now in self._renames.items() if now == path), path)
                old = self._entry(self._old, old_path)
            changed = self._changed[path] = defaultdict(list)
            if old != new or old_path != path:
                for hunk in read_hunks(self._repo, Change(old_path, path, old, new), path):
                    self._words[path].append(words(hunk.added))
                    for line in hunk.lines:
                        changed[line.key].append(line)
        return self._changed[path]

    def _entry(self, commit: Oid, path: str) -> Entry | None:
        entry = self._repo.entry(commit, path)
        return None if entry and entry.mode == FOLDER else entry
