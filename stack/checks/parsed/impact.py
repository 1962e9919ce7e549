"""The uses that a stack may break by changing or removing definitions."""

import posixpath
from collections.abc import Collection, Iterator, Sequence

from stack.checks.parsed.lookup import Home, Site
from stack.checks.parsed.rules import Fault, search_word
from stack.checks.parsed.tree import Tree
from stack.git.diffs import Change
from stack.languages.parsed.facts import Defined, Used
from stack.languages.python.layout import is_side_file

Placed = tuple[Site, list[int]]
_FEW_FILES = 20


class Impact:
    def __init__(self, base: Tree, tree: Tree, changed: Sequence[Change]) -> None:
        self._tree = tree
        replaced = [change for change in changed if change.old and change.old_path in base.sources]
        self._gone = [change.old_path for change in replaced if change.old_path not in tree.files]
        self._changed = [
            Home(change.path, defined)
            for change in replaced
            if tree.is_readable(change.path) or not (change.new or self._left_with_folder(change.path))
            for name, before in base.facts(change.old_path).defined.items()
            for defined in before
            if defined.owner != "?"
            and not any(_replaces(now, defined) for now in tree.facts(change.path).defined.get(name, ()))
        ]

    def words(self) -> set[str]:
        named = {word for _, defined in self._changed for word in (defined.name, defined.owner)}
        return named | {self._stem(path) for path in (*self._gone, *(home.path for home in self._changed))}

    def sites(self) -> Iterator[Placed]:
        tree, asked = self._tree, dict[str, set[str]]()
        for home in self._changed:
            for path in self._users(home):
                asked.setdefault(path, set()).add(home.defined.name)
        for stem in set(map(self._stem, self._gone)):
            for path in tree.holders(stem):
                modules = (name for name, uses in tree.facts(path).used.items() if uses[0][0].way == "module")
                asked.setdefault(path, set()).update(name for name in modules if stem in name)
        for path in filter(tree.is_compiled, sorted(asked)):
            yield from sites_in(tree, path, sorted(asked[path]), None)

    def is_doubtful(self, fault: Fault) -> bool:
        """Tests may not be built; a member may be another type's; a deleted library may be installed."""
        is_untyped = fault.site.use.way == "member" and not fault.owner
        return is_untyped or is_side_file(fault.site.path) or self._left_with_folder(fault.was[0].path)

    def _left_with_folder(self, path: str) -> bool:
        return self._tree.language.sharing == "project" and not self._tree.within(posixpath.dirname(path))

    def _users(self, home: Home) -> Collection[str]:
        tree, defined = self._tree, home.defined
        if defined.function is not None or (defined.is_private and not tree.language.is_shared(home.path)):
            return [home.path]
        paths = tree.holders(defined.name)
        # A common word is looked for only where its type or its module is named too.
        companion = defined.owner or (self._stem(home.path) if tree.language.is_private else "")
        if len(paths) > _FEW_FILES and companion and defined.is_in_owner:
            return {home.path, *set(paths).intersection(tree.holders(companion))}
        return paths

    def _stem(self, path: str) -> str:
        """A word in any import of the file."""
        folder, _, name = path.rpartition("/")
        is_folder = self._tree.language.sharing == "folder" or name.startswith("index.")
        return search_word(Used(folder if is_folder else name.partition(".")[0], "module"))


def _replaces(now: Defined, old: Defined) -> bool:
    """Whether all that could use the old definition can use this one."""
    is_wider = not now.takes or bool(
        old.takes and now.takes[0] <= old.takes[0] and old.takes[1] <= now.takes[1]
    )
    is_there = (now.owner, now.spaces, now.function) == (old.owner, old.spaces, old.function)
    return is_there and is_wider and now.is_private <= old.is_private


def sites_in(
    tree: Tree, path: str, names: Collection[str], among: Collection[int] | None
) -> Iterator[Placed]:
    facts = tree.facts(path)
    for use, lines in (each for name in names for each in facts.used.get(name, ())):
        if asked := [line for line in lines if among is None or line in among]:
            yield Site(path, use, facts.opened), asked
