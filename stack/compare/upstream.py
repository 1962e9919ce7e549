"""What upstream did between two bases: the files and names that it changed, renamed and moved.

Each part is worked out when it is first asked for, once for each pair of bases.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from stack.compare.lines import file_entry
from stack.compare.occurrences import occurrences
from stack.git.diffs import changes_with_renames, unified
from stack.git.file_log import Touch, commits_by_paths, statuses, subjects, touches
from stack.git.history import rev_list
from stack.git.objects import Entry, Oid
from stack.git.repo import Repo
from stack.languages.known import read_source
from stack.languages.source import as_name
from stack.storage.cache import cache_of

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
    """Counting a name takes a search of the new release, so only the names asked about are counted, once."""

    def __init__(self, repo: Repo, old_base: Oid, new_base: Oid) -> None:
        self._repo = repo
        self._old_base = old_base
        self._new_base = new_base
        self._counts: dict[tuple[bytes, tuple[str, ...]], Counter[str]] = {}
        self._known: dict[tuple[Rename, tuple[str, ...]], bool] = {}

    def confirmed(
        self, renames: Collection[Rename], suffixes: tuple[str, ...], upcoming: Iterable[Rename]
    ) -> bool:
        """Whether upstream made all of these renames throughout the files with these suffixes.

        If that takes a search, the names of `upcoming` questions are counted in the same one.
        """
        names = {name for name in chain.from_iterable(renames) if (name, suffixes) not in self._counts}
        if names:
            for rename in islice(upcoming, _MOST_UPCOMING):
                names.update(rename)
            for name, count in occurrences(self._repo, self._new_base, names, suffixes=suffixes).items():
                self._counts[name, suffixes] = count
        for rename in renames:
            if (rename, suffixes) not in self._known:
                self._known[rename, suffixes] = self._was_renamed(rename, suffixes)
        return all(self._known[rename, suffixes] for rename in renames)

    def _was_renamed(self, rename: Rename, suffixes: tuple[str, ...]) -> bool:
        old_now = self._counts[rename.old, suffixes]
        new_now = self._counts[rename.new, suffixes]
        needed = max(_FEWEST_REPLACED, _REPLACED_FOR_EACH_LEFT * old_now.total())
        if new_now.total() < needed:
            return False
        paths = [path for path, _ in new_now.most_common(_FILES_COUNTED)]
        then = occurrences(self._repo, self._old_base, rename, paths=paths)
        replaced = ((then[rename.old] - old_now) & (new_now - then[rename.new])).total()
        if replaced < needed:
            return False
        if replaced >= _BEYOND_DOUBT:
            return True
        # A few uses prove little: the name must have been the project's own, and the new one must be new.
        return not then[rename.new] and self._was_defined(as_name(rename.old), then[rename.old])

    def _was_defined(self, name: str, paths: Iterable[str]) -> bool:
        for path in paths:
            source = read_source(path, self._repo.file(self._old_base, path) or b"")
            if any(definition.name == name for definition in source.definitions()):
                return True
        return False


def between(repo: Repo, old: Oid, new: Oid) -> "Upstream":
    found: Upstream = repo.memo.setdefault((Upstream, old, new), Upstream(repo, old, new))
    return found


def in_commit(repo: Repo, commit: Oid) -> "Upstream":
    return between(repo, repo.commit(commit).parents[0], commit)


def brought_by(
    repo: Repo, touch: Touch, outer: Sequence[Oid] = ()
) -> list[tuple[list[Touch], Sequence[Oid]]]:
    """For a merge's touch, the file's changes on each branch that it merged, newest first.

    What a branch took from the main line is left out. `outer` holds the main lines of the merges around this
    one, and each log comes with the `outer` to pass on for a merge inside it.
    """
    first, *merged = repo.commit(touch.commit).parents or (touch.commit,)
    logs: list[tuple[list[Touch], Sequence[Oid]]] = []
    for side in merged:
        own = set(rev_list(repo, side, "--not", first, *outer))
        if not own:
            continue
        history = between(repo, first, side).histories({touch.path})[touch.path]
        if log := [inner for inner in history if inner.commit in own]:
            logs.append((log, (*outer, first)))
    return logs


def through_merges(
    repo: Repo, touch: Touch, fits: Callable[[Touch], bool], outer: Sequence[Oid] = ()
) -> list[Touch]:
    """The fitting commits that a merge brought, newest first. With none, it is the merge's own doing."""
    found = []
    for log, around in brought_by(repo, touch, outer):
        for inner in filter(fits, log):
            found += through_merges(repo, inner, fits, around)
    without_merges = [inner for inner in found if len(repo.commit(inner.commit).parents) < 2]
    return without_merges or found or [touch]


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

        def find() -> dict[str, str]:
            found = changes_with_renames(self.repo, self.old, self.new)
            return {change.old_path: change.path for change in found if change.old_path != change.path}

        return cache_of(self.repo).remembered(("renames", self.old, self.new), dict[str, str], find)

    @functools.cached_property
    def former_paths(self) -> dict[str, str]:
        return {new: old for old, new in self.renames.items()}

    def entries(self, path: str) -> tuple[Entry | None, Entry | None]:
        """What the two bases have under a path, unless that is a folder."""
        return file_entry(self.repo, self.old, path), file_entry(self.repo, self.new, path)

    def is_gone(self, path: str) -> bool:
        """Whether upstream deleted or renamed a file."""
        old, new = self.entries(path)
        return old is not None and new is None

    def new_path(self, path: str) -> str:
        """Where the new base has a file of the old one."""
        return self.renames.get(path, path) if self.is_gone(path) else path

    def follow(self, paths: Collection[str]) -> dict[str, str]:
        """`new_path` commit by commit, which also finds a file that was rewritten along the way."""
        names = {path: path for path in paths}
        lost = set(filter(self.is_gone, paths))
        deletions: dict[str, Oid] = {}
        for touch in touches(self.repo, self.old, self.new, lost, lines=False):
            if touch.status == "D" and touch.path in lost:
                deletions.setdefault(touch.path, touch.commit)
        for commit in dict.fromkeys(deletions.values()):
            made = in_commit(self.repo, commit).renames
            renames = {old: new for old, new in made.items() if deletions.get(old) == commit}
            onward = between(self.repo, commit, self.new).follow(renames.values())
            for path, renamed in renames.items():
                names[path] = onward[renamed]
        return names

    def histories(self, paths: Collection[str]) -> dict[str, list[Touch]]:
        """Each file's changes, newest first, followed back through renames."""
        logs: dict[str, list[Touch]] = {path: [] for path in paths if path not in self._histories}
        for touch in touches(self.repo, self.old, self.new, logs):
            if touch.path in logs:
                logs[touch.path].append(touch)
        added_by: dict[Oid, list[str]] = defaultdict(list)
        for path, log in logs.items():
            if log and log[-1].status == "A" and self.repo.commit(log[-1].commit).parents:
                added_by[log[-1].commit].append(path)
        for commit, added in added_by.items():
            self._extend_past_renames(logs, commit, added)
        self._histories |= logs
        return {path: self._histories[path] for path in paths}

    def _extend_past_renames(self, logs: dict[str, list[Touch]], commit: Oid, added: Sequence[str]) -> None:
        """Where `commit` added a file by renaming another, go on with the log of the old path."""
        repo = self.repo
        step = in_commit(repo, commit)
        former = {path: step.former_paths[path] for path in added if path in step.former_paths}
        earlier = between(repo, self.old, step.old).histories(set(former.values()))
        for path, old_path in former.items():
            addition = logs[path].pop()
            old = step.entries(old_path)[0]
            blob = old.oid if old else addition.new_blob
            patch = unified(repo.read(blob), repo.read(addition.new_blob), context=0)
            logs[path].append(replace(addition, status="R", old_blob=blob, patch=patch))
            logs[path] += earlier[old_path]

    def arrivals(self, lines: Collection[bytes], suffixes: Collection[str]) -> dict[bytes, Counter[str]]:
        """For each stripped line, the files that have more of it than before: where code has moved to."""
        now = occurrences(self.repo, self.new, lines, suffixes=suffixes)
        holders = set(chain.from_iterable(now.values()))
        changed = [path for path in holders if self.statuses.get(path) == "M"]
        then = occurrences(self.repo, self.old, lines, paths=changed) if changed else {}
        gained = {}
        for line, files in now.items():
            in_changed_files = Counter(
                {path: count for path, count in files.items() if path in self.statuses}
            )
            gained[line] = in_changed_files - then.get(line, Counter())
        return gained
