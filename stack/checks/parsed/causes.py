"""A broken reference in words, with the pick that brought it and the upstream commit behind it."""

import bisect
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from stack.checks.findings import Finding, Removal
from stack.checks.parsed import lookup
from stack.checks.parsed.library import Library
from stack.checks.parsed.lookup import Home
from stack.checks.parsed.rules import COMMON, BrokenUse, members_meant
from stack.checks.parsed.tree import Tree
from stack.checks.parsed.trees import Trees
from stack.compare.upstream import between
from stack.git.file_log import blame
from stack.git.history import rev_list
from stack.git.objects import Oid
from stack.languages.parsed.facts import ANY_NUMBER, Used
from stack.rules import Rule
from stack.text import counted


class Causes:
    def __init__(self, trees: Trees, tree: Tree) -> None:
        self._trees, self.tree = trees, tree
        self._blame = functools.cache(lambda path: blame(trees.repo, trees.base.commit, tree.commit, path))
        self._touching = functools.cache(self._read_touching)

    def explain(self, broken: BrokenUse, lines: Sequence[int]) -> Iterator[Finding]:
        pick = self._breaking_commit(broken, self._trees.base.commit, self.tree.commit)
        removal = None if pick else self._upstream_removal(broken)
        times_before = self._times_broken_before(broken)
        for number, line in enumerate(lines):
            is_inherited = number < times_before
            yield replace(
                finding_of(self.tree, broken, line),
                # The previous stack was presumably built, so what was broken in it is in code that is not.
                severity="warning" if broken.is_doubtful or is_inherited else "error",
                commit=self.latest(pick, self.author(broken.site.path, line)),
                inherited=is_inherited,
                removed_by=removal,
                moved_to=_moved_to(self.tree, broken),
            )

    def _upstream_removal(self, broken: BrokenUse) -> Removal | None:
        trees, since = self._trees, broken.held_in.commit
        if trees.previous_range and since == trees.previous_range[1]:
            since = trees.previous_range[0]
        commit = self._breaking_commit(broken, since, trees.base.commit)
        return Removal(commit, trees.repo.commit(commit).subject) if commit else None

    def _breaking_commit(self, broken: BrokenUse, old: Oid, new: Oid) -> Oid | None:
        """The commit of `old..new` after which none of the definitions that the use meant is left."""
        library = self._trees.library
        paths = tuple(dict.fromkeys(home.path for home in broken.old_homes))

        @functools.cache
        def stands(commit: Oid) -> bool:
            return any(_has(library, commit, home, broken) for home in broken.old_homes)

        def seems_to_stand(commit: Oid) -> bool:
            return any(_has_its_line(library, commit, home, broken) for home in broken.old_homes)

        found = None
        while stands(old) and not stands(new):
            commits = self._touching(old, new, paths)
            if not commits:
                break
            # Parsing is slow, so the text makes a guess, which the parser only has to confirm.
            position = _first_without(commits, seems_to_stand)
            if stands(commits[position]) or (position and not stands(commits[position - 1])):
                position = _first_without(commits, stands)
            found = commits[position]
            parents = library.repo.commit(found).parents
            if len(parents) < 2:
                break
            old, new = parents[:2]  # a merge only brought it
        return None if found and self._had_lost_its_base(broken, found) else found

    def _had_lost_its_base(self, broken: BrokenUse, commit: Oid) -> bool:
        """Whether, even before the commit, the receiver no longer derived from the type with the member."""
        owners = {home.defined.owner for home in broken.old_homes}
        if not broken.owner or not owners.isdisjoint(self.tree.family(broken.owner)):
            return False
        before = self._trees.at(self._trees.repo.commit(commit).parents[0])
        return owners.isdisjoint(before.family(broken.owner))

    def _read_touching(self, old: Oid, new: Oid, paths: Sequence[str]) -> list[Oid]:
        return rev_list(self._trees.repo, "--first-parent", "--reverse", f"{old}..{new}", paths=paths)

    def author(self, path: str, line: int) -> Oid | None:
        return self._blame(path).get(line + 1)

    def latest(self, *commits: Oid | None) -> Oid | None:
        """The newest of the commits that is a pick."""
        return next((pick for pick in self._picks if pick in commits), None)

    @functools.cached_property
    def _picks(self) -> list[Oid]:
        return rev_list(self._trees.repo, f"{self._trees.base.commit}..{self.tree.commit}")

    def _times_broken_before(self, broken: BrokenUse) -> int:
        trees, previous, site = self._trees, self._trees.previous, broken.site
        if not (previous and trees.previous_range) or broken.held_in.commit == previous.commit:
            return 0
        if site.path not in previous.files:
            former = between(trees.repo, trees.previous_range[0], trees.base.commit).former_paths
            site = replace(site, path=former.get(site.path, site.path))
        uses = previous.facts(site.path).used.get(site.use.name, ())
        times = sum(len(lines) for use, lines in uses if use == site.use)
        if not times:
            return 0
        if broken.owner:
            held = any(home.takes(site.use) for home in members_meant(previous, [broken.owner], site.use))
        else:
            held = lookup.holds(previous, site)
        return 0 if held else times


def _first_without(commits: Sequence[Oid], stands: Callable[[Oid], bool]) -> int:
    position = bisect.bisect(commits, False, key=lambda commit: not stands(commit))
    return min(position, len(commits) - 1)


def _has_its_line(library: Library, commit: Oid, home: Home, broken: BrokenUse) -> bool:
    """Whether the file still has the line on which the definition gave its name."""
    entry = library.repo.entry(commit, home.path)
    lines = broken.held_in.read(home.path).split(b"\n")[home.defined.line : home.defined.last_line + 1]
    line = next((line for line in lines if home.defined.name.encode() in line), b"")
    return entry is not None and line in library.read(entry.oid)


def _has(library: Library, commit: Oid, home: Home, broken: BrokenUse) -> bool:
    """Whether the commit still has this definition, in a form that the use can use."""
    entry, old, use = library.repo.entry(commit, home.path), home.defined, broken.site.use
    if not entry or use.way == "module":
        return bool(entry)
    for new in library.definitions_of(old.name, home.path, entry.oid):
        is_same = lookup.is_in_same_scope(new, old) and new.is_private == old.is_private
        if is_same and (not broken.refusing_homes or Home(home.path, new).takes(use)):
            return True
    return False


def finding_of(tree: Tree, broken: BrokenUse, line: int) -> Finding:
    use = broken.site.use
    scope = "::".join(filter(None, (*use.owners[-1:], use.function)))
    message = _message(broken)
    if place := _moved_to(tree, broken):
        message += f"; moved to {place}"
    return Finding.of(broken.rule, broken.site.path, line + 1, use.name, message, scope)


def _message(broken: BrokenUse) -> str:
    use = broken.site.use
    if use.is_override:
        return f'"{use.name}" no longer overrides a method of a base of {broken.owner}'
    if broken.rule is Rule.CALL_ARGUMENTS:
        return _arguments_message(use, broken.refusing_homes)
    if use.way == "module":
        return f'"{use.name}" is no longer in the project'
    if use.way == "imported":
        return f'"{use.via}" no longer has "{use.name}"'
    old = broken.old_homes[0].defined
    if use.way == "member":
        owner = broken.owner or old.owner.strip("?") or "its type"
        return f'{owner} no longer has "{use.name}"'
    if use.way == "qualified" and use.via:
        return f'"{use.via}::{use.name}" is no longer defined'
    if old.function is not None or old.origin:
        return f'"{use.name}" is no longer defined here'
    return f'"{use.name}" is no longer defined'


def _arguments_message(use: Used, refusing: Sequence[Home]) -> str:
    given = counted(use.arguments or 0, "argument")
    forms = {home.bounds(use) for home in refusing}
    taken = " or ".join(_count(*bounds) for bounds in sorted(filter(None, forms)))
    message = f'"{use.name}" is called with {given}, and now takes {taken}'
    if len(forms) == 1:
        message += f": {refusing[0].defined.parameters}"
    return message


def _count(fewest: int, most: int) -> str:
    if most == ANY_NUMBER:
        return f"{fewest} or more"
    if most > fewest:
        return f"{fewest} to {most}"
    return str(most)


def _moved_to(tree: Tree, broken: BrokenUse) -> str | None:
    """The one namespace, type or file that has the name now, and did not in the earlier tree."""
    use = broken.site.use
    if use.is_override or broken.rule is Rule.CALL_ARGUMENTS:
        return None
    if use.way == "module" or broken.old_homes[0].defined.function is not None:
        return None
    if len(tree.holders(use.name)) > COMMON:
        return None
    before = set(map(_place, lookup.everywhere(broken.held_in, use.name)))
    now = {_place(home) for home in lookup.originals(tree, use.name) if home.defined.owner != "?"}
    places = now - before
    return places.pop() if len(places) == 1 else None


def _place(home: Home) -> str:
    around = filter(None, (*home.defined.spaces, home.defined.owner))
    return "::".join(around) or home.path
