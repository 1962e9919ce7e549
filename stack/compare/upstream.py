"""What upstream did between two bases: the files and names that it changed, renamed and moved.

Each part is worked out when it is first asked for, once for each pair of bases.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from stack.git.diffs import changes_with_renames, unified
from stack.git.file_log import Touch, commits_by_paths, statuses, subjects, touches
from stack.git.history import rev_list
from stack.git.objects import FOLDER, Entry, Oid
from stack.git.occurrences import occurrences
from stack.git.repo import Repo
from stack.languages.known import read_source
from stack.languages.source import as_name

_FEWEST_REPLACED = 2  # a definition and one use
_BEYOND_DOUBT = 5
_REPLACED_FOR_EACH_LEFT = 5  # a few are left where upstream keeps an alias
_FILES_COUNTED = 300
_MOST_UPCOMING = 100


class Rename(NamedTuple):
    """Identifiers, or ways to reach one attribute, such as `settings().port` and `config().net.port`."""

    old: bytes
    new: bytes


class Renames:
    """Counting a name takes a search of the new release, so only candidates are counted, and only once."""

    def __init__(self, repo: Repo, old_base: Oid, new_base: Oid) -> None:
        self._repo = repo
        self._old_base = old_base
        self._new_base = new_base
        self._counts: dict[tuple[bytes, tuple[str, ...]], Counter[str]] = {}
        self._known: dict[tuple[Rename, tuple[str, ...]], bool] = {}

    def confirmed(
        self, candidates: Collection[Rename], suffixes: tuple[str, ...], upcoming: Iterable[Rename]
    ) -> bool:
        """Whether upstream made all of these renames throughout the files with these suffixes.

        If that takes a search, the names of `upcoming` questions are counted in the same one.
        """
        names = {name for rename in candidates for name in rename if (name, suffixes) not in self._counts}
        if names:
            names |= {name for rename in islice(upcoming, _MOST_UPCOMING) for name in rename}
            for name, count in occurrences(self._repo, self._new_base, names, suffixes=suffixes).items():
                self._counts[name, suffixes] = count
        for rename in candidates:
            if (rename, suffixes) not in self._known:
                counts = (self._counts[name, suffixes] for name in rename)
                self._known[rename, suffixes] = self._was_renamed(rename, *counts)
        return all(self._known[rename, suffixes] for rename in candidates)

    def _was_renamed(self, rename: Rename, old_now: Counter[str], new_now: Counter[str]) -> bool:
        needed = max(_FEWEST_REPLACED, _REPLACED_FOR_EACH_LEFT * old_now.total())
        if new_now.total() < needed:
            return False
        paths = [path for path, _ in new_now.most_common(_FILES_COUNTED)]
        then = occurrences(self._repo, self._old_base, rename, paths=paths)
        replaced = ((then[rename.old] - old_now) & (new_now - then[rename.new])).total()
        if replaced < needed or replaced >= _BEYOND_DOUBT:
            return replaced >= needed
        # A few uses prove little: the name must have been the project's own, and the new one must be new.
        sources = (
            read_source(path, self._repo.file(self._old_base, path) or b"") for path in then[rename.old]
        )
        defined = (definition.name for source in sources for definition in source.definitions())
        return not then[rename.new] and as_name(rename.old) in defined


def between(repo: Repo, old: Oid, new: Oid) -> "Upstream":
    found: Upstream = repo.memo.setdefault((Upstream, old, new), Upstream(repo, old, new))
    return found


def in_commit(repo: Repo, commit: Oid) -> "Upstream":
    return between(repo, repo.commit(commit).parents[0], commit)


def brought_by(
    repo: Repo, touch: Touch, outer: Sequence[Oid] = ()
) -> list[tuple[list[Touch], Sequence[Oid]]]:
    """For a merge's touch, the file's changes on each branch that it merged, newest first.

    Each log comes with the `outer` to pass on for a merge inside it: what a topic took from the main line is
    not the topic's.
    """
    first, *merged = repo.commit(touch.commit).parents or (touch.commit,)
    logs = []
    for side in merged:
        own = set(rev_list(repo, side, "--not", first, *outer))
        log = between(repo, first, side).histories({touch.path})[touch.path] if own else []
        logs.append([each for each in log if each.commit in own])
    return [(log, (*outer, first)) for log in logs if log]


def through_merges(
    repo: Repo, touch: Touch, fits: Callable[[Touch], bool], outer: Sequence[Oid] = ()
) -> list[Touch]:
    """The fitting commits that a merge brought, newest first. With none, it is the merge's own doing."""
    found = [
        deepest
        for log, around in brought_by(repo, touch, outer)
        for each in filter(fits, log)
        for deepest in through_merges(repo, each, fits, around)
    ]
    return [each for each in found if len(repo.commit(each.commit).parents) < 2] or found or [touch]


class Upstream:
    def __init__(self, repo: Repo, old: Oid, new: Oid) -> None:
        self.repo, self.old, self.new = repo, old, new
        self._histories: dict[str, list[Touch]] = {}

    @functools.cached_property
    def statuses(self) -> dict[str, str]:
        """Git's letter for each file that differs."""
        return statuses(self.repo, self.old, self.new)

    @functools.cached_property
    def subjects(self) -> dict[Oid, str]:
        """Newest first."""
        return subjects(self.repo, self.old, self.new)

    @functools.cached_property
    def commits_by_paths(self) -> dict[frozenset[str], list[Oid]]:
        return commits_by_paths(self.repo, self.subjects)

    @functools.cached_property
    def names(self) -> Renames:
        return Renames(self.repo, self.old, self.new)

    @functools.cached_property
    def renames(self) -> dict[str, str]:
        """The new path of each renamed file, as git's merge finds them."""
        found = changes_with_renames(self.repo, self.old, self.new)
        return {change.old_path: change.path for change in found if change.old_path != change.path}

    @functools.cached_property
    def former_paths(self) -> dict[str, str]:
        return {new: old for old, new in self.renames.items()}

    def entries(self, path: str) -> tuple[Entry | None, Entry | None]:
        """What the two bases have under a path, unless that is a folder."""
        old, new = (self.repo.entry(base, path) for base in (self.old, self.new))
        return (old if old and old.mode != FOLDER else None, new if new and new.mode != FOLDER else None)

    def new_path(self, path: str) -> str:
        """Where the new base has a file of the old one."""
        old, new = self.entries(path)
        return self.renames.get(path, path) if old and not new else path

    def follow(self, paths: Collection[str]) -> dict[str, str]:
        """`new_path` commit by commit, which also finds a file that was rewritten along the way."""
        names = {path: path for path in paths}
        lost = {path for path in paths if (sides := self.entries(path))[0] and not sides[1]}
        deletions: dict[str, Oid] = {}
        for touch in touches(self.repo, self.old, self.new, lost, lines=False):
            if touch.status == "D" and touch.path in lost:
                deletions.setdefault(touch.path, touch.commit)
        for commit in dict.fromkeys(deletions.values()):
            renames = {
                old: new
                for old, new in in_commit(self.repo, commit).renames.items()
                if deletions.get(old) == commit
            }
            onward = between(self.repo, commit, self.new).follow(renames.values())
            names |= {path: onward[renamed] for path, renamed in renames.items()}
        return names

    def histories(self, paths: Collection[str]) -> dict[str, list[Touch]]:
        """Each file's changes, newest first, followed back through renames."""
        repo = self.repo
        logs: dict[str, list[Touch]] = {path: [] for path in paths if path not in self._histories}
        for touch in touches(repo, self.old, self.new, logs):
            if touch.path in logs:
                logs[touch.path].append(touch)
        new_definitions: dict[Oid, list[str]] = defaultdict(list)
        for path, log in logs.items():
            if log and log[-1].status == "A" and repo.commit(log[-1].commit).parents:
                new_definitions[log[-1].commit].append(path)
        for commit, added in new_definitions.items():
            birth = in_commit(repo, commit)
            former = {path: birth.former_paths[path] for path in added if path in birth.former_paths}
            earlier = between(repo, self.old, birth.old).histories(set(former.values()))
            for path, old_path in former.items():
                touch, old = logs[path].pop(), birth.entries(old_path)[0]
                blob = old.oid if old else touch.new_blob
                patch = unified(repo.read(blob), repo.read(touch.new_blob), context=0)
                logs[path] += [replace(touch, status="R", old_blob=blob, patch=patch), *earlier[old_path]]
        self._histories |= logs
        return {path: self._histories[path] for path in paths}

    def arrivals(self, lines: Collection[bytes], suffixes: Collection[str]) -> dict[bytes, Counter[str]]:
        """For each stripped line, the files that have more of it than before: where code has moved to."""
        now = occurrences(self.repo, self.new, lines, suffixes=suffixes)
        holders = {path for files in now.values() for path in files}
        changed = [path for path in holders if self.statuses.get(path) == "M"]
        then = occurrences(self.repo, self.old, lines, paths=changed) if changed else {}
        return {
            line: Counter({path: n for path, n in files.items() if path in self.statuses})
            - then.get(line, Counter())
            for line, files in now.items()
        }
