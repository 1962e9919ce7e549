"""A broken reference in words, with the pick that brought it and the upstream commit behind it."""

import bisect
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from stack.checks.findings import Finding, Removal
from stack.checks.parsed import lookup
from stack.checks.parsed.library import Library
from stack.checks.parsed.lookup import Home, homes
from stack.checks.parsed.rules import Fault, members_meant
from stack.checks.parsed.tree import Tree
from stack.checks.parsed.trees import Trees
from stack.compare.upstream import between
from stack.git.file_log import blame
from stack.git.history import rev_list
from stack.git.objects import Oid
from stack.languages.parsed.facts import ANY_NUMBER
from stack.languages.source import word
from stack.rules import Rule
from stack.text import counted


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
                finding_of(self.tree, fault, line),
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


def finding_of(tree: Tree, fault: Fault, line: int) -> Finding:
    use = fault.site.use
    scope = "::".join(filter(None, (*use.owners[-1:], use.function)))
    return Finding.of(fault.rule, fault.site.path, line + 1, use.name, describe(tree, fault)[0], scope)


def describe(tree: Tree, fault: Fault) -> tuple[str, str | None]:
    """The message, and the namespace, type or file that has the name now."""
    use = fault.site.use
    if use.is_override:
        return f'"{use.name}" no longer overrides a method of a base of {fault.owner}', None
    if fault.rule is Rule.CALL_ARGUMENTS:
        given = counted(use.arguments or 0, "argument")
        forms = {home.bounds(use) for home in fault.now}
        taken = " or ".join(_count(*takes) for takes in sorted(filter(None, forms)))
        listed = f": {fault.now[0].defined.parameters}" if len(forms) == 1 else ""
        return f'"{use.name}" is called with {given}, and now takes {taken}{listed}', None
    if use.way == "module":
        return f'"{use.name}" is no longer in the project', None
    if use.way == "imported":
        said = f'"{use.via}" no longer has "{use.name}"'
    elif use.way == "member":
        said = (
            f'{fault.owner or fault.was[0].defined.owner.strip("?") or "its type"} no longer has "{use.name}"'
        )
    elif use.way == "qualified" and use.via:
        said = f'"{use.via}::{use.name}" is no longer defined'
    else:
        is_local = fault.was[0].defined.function is not None or fault.was[0].defined.origin
        said = f'"{use.name}" is no longer defined{" here" if is_local else ""}'
    places = {_place(home) for home in new_homes(tree, fault)}
    place = places.pop() if len(places) == 1 else None
    return said + (f"; moved to {place}" if place else ""), place


def _count(fewest: int, most: int) -> str:
    return (
        f"{fewest} or more" if most == ANY_NUMBER else f"{fewest} to {most}" if most > fewest else str(most)
    )


def new_homes(tree: Tree, fault: Fault) -> Sequence[Home]:
    """The definitions of the name that the earlier tree did not have."""
    name = fault.site.use.name
    if fault.site.use.way == "module" or fault.was[0].defined.function is not None:
        return ()
    before = {_place(home) for home in lookup.everywhere(fault.then, name)}
    found = (home for home in lookup.everywhere(tree, name) if not home.defined.is_alias)
    return [home for home in found if _place(home) not in before and home.defined.owner != "?"]


def _place(home: Home) -> str:
    around = filter(None, (*home.defined.spaces, home.defined.owner))
    return "::".join(around) or home.path
