"""The pick that brought a fault, and the upstream commit behind it."""

import bisect
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from stack.checks.findings import Finding, Removal
from stack.checks.parsed.library import Library
from stack.checks.parsed.lookup import Home, homes
from stack.checks.parsed.rules import Fault, members_meant
from stack.checks.parsed.tree import Tree
from stack.checks.parsed.trees import Trees
from stack.checks.parsed.wording import describe, problem_of
from stack.compare.upstream import between
from stack.git.blame import blame
from stack.git.history import rev_list
from stack.git.objects import Oid
from stack.languages.source import word


class Causes:
    def __init__(self, trees: Trees, tree: Tree) -> None:
        self._trees, self.tree = trees, tree
        self._blame = functools.cache(lambda path: blame(trees.repo, trees.base.commit, tree.commit, path))

    def explain(self, fault: Fault, lines: Sequence[int]) -> Iterator[Finding]:
        trees, base = self._trees, self._trees.base.commit
        pick, since = _breaking_commit(trees.library, fault, base, self.tree.commit), fault.then.commit
        if trees.previous_range and since == trees.previous_range[1]:
            since = trees.previous_range[0]
        cause = None if pick else _breaking_commit(trees.library, fault, since, base)
        old = self._times_broken_before(fault)
        for number, line in enumerate(lines):
            yield replace(
                problem_of(self.tree, fault, line).finding(),
                # The previous stack was presumably built, so what was broken in it is in code that is not.
                severity="warning" if fault.is_doubtful or number < old else "error",
                commit=self.latest(pick, self.author(fault.site.path, line)),
                inherited=number < old,
                removed_by=Removal(cause, trees.repo.commit(cause).subject) if cause else None,
                moved_to=describe(self.tree, fault)[1],
            )

    def author(self, path: str, line: int) -> Oid | None:
        return self._blame(path).get(line + 1)

    def latest(self, *commits: Oid | None) -> Oid | None:
        """Of those that are picks."""
        return next((pick for pick in self._picks if pick in commits), None)

    @functools.cached_property
    def _picks(self) -> list[Oid]:
        return rev_list(self._trees.repo, f"{self._trees.base.commit}..{self.tree.commit}")

    def _times_broken_before(self, fault: Fault) -> int:
        trees, previous, site = self._trees, self._trees.previous, fault.site
        if not (previous and trees.previous_range) or fault.then.commit == previous.commit:
            return 0
        if site.path not in previous.files:
            former = between(trees.repo, trees.previous_range[0], trees.base.commit).former_paths
            site = replace(site, path=former.get(site.path, site.path))
        uses = previous.facts(site.path).used.get(site.use.name, ())
        times = sum(len(lines) for use, lines in uses if use == site.use)
        meant = members_meant(previous, [fault.owner], site.use) if fault.owner else homes(previous, site)
        return 0 if times and any(home.takes(site.use) for home in meant) else times


def _breaking_commit(library: Library, fault: Fault, old: Oid, new: Oid) -> Oid | None:
    """The commit of `old..new` after which none of the definitions that the use meant is left."""
    paths = list(dict.fromkeys(home.path for home in fault.was))

    def stands(commit: Oid) -> bool:
        return any(_has(library, commit, home, fault) for home in fault.was)

    found = None
    while stands(old) and not stands(new):
        commits = rev_list(library.repo, "--first-parent", "--reverse", f"{old}..{new}", paths=paths)
        if not commits:
            break
        found = _first_without(commits, stands)
        parents = library.repo.commit(found).parents
        if len(parents) < 2:
            break
        old, new = parents[:2]  # a merge only brought it
    return found


def _first_without(commits: Sequence[Oid], stands: Callable[[Oid], bool]) -> Oid:
    return commits[
        min(bisect.bisect(commits, False, key=lambda commit: not stands(commit)), len(commits) - 1)
    ]


def _has(library: Library, commit: Oid, home: Home, fault: Fault) -> bool:
    entry, was = library.repo.entry(commit, home.path), home.defined
    if not entry or fault.site.use.way == "module":
        return bool(entry)
    library.measure([entry.oid])
    if not library.is_readable(entry.oid) or not word(was.name.encode()).search(library.repo.read(entry.oid)):
        return False
    return any(
        (now.owner, now.spaces, now.function, now.is_private)
        == (was.owner, was.spaces, was.function, was.is_private)
        and (not fault.now or Home(home.path, now).takes(fault.site.use))
        for now in library.facts(home.path, entry.oid).defined.get(was.name, ())
    )
