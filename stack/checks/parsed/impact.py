"""The uses that a stack may break by changing or removing definitions."""

import posixpath
from collections.abc import Collection, Iterator, Sequence

from stack.checks.parsed.lookup import Home, Site, is_in_same_scope
from stack.checks.parsed.rules import BrokenUse, search_word
from stack.checks.parsed.tree import Tree
from stack.git.diffs import Change
from stack.languages.parsed.facts import Defined, Facts, Used
from stack.languages.python.layout import is_side_file

Placed = tuple[Site, list[int]]  # a use, with its lines
_FEW_FILES = 20


class Impact:
    def __init__(self, base: Tree, tree: Tree, changed: Sequence[Change]) -> None:
        self._tree = tree
        self._gone: list[str] = []  # files
        self._changed: list[Home] = []  # the base's definitions, at their files' new paths
        for change in changed:
            if not change.old or change.old_path not in base.sources:
                continue
            if change.old_path not in tree.files:
                self._gone.append(change.old_path)
            if tree.is_readable(change.path) or not (change.new or self._left_with_folder(change.path)):
                for defined in _unreplaced(base.facts(change.old_path), tree, change.path):
                    self._changed.append(Home(change.path, defined))

    def sites(self) -> Iterator[Placed]:
        tree = self._tree
        asked: dict[str, set[str]] = {}
        for home in self._changed:
            for path in self._users(home):
                asked.setdefault(path, set()).add(home.defined.name)
        for stem in set(map(self._stem, self._gone)):
            for path in tree.holders(stem):
                names = asked.setdefault(path, set())
                for name, uses in tree.facts(path).used.items():
                    first_use, _ = uses[0]
                    if first_use.way == "module" and stem in name:
                        names.add(name)
        paths = list(filter(tree.is_compiled, sorted(asked)))
        tree.load(paths)
        for path in paths:
            yield from sites_in(tree, path, sorted(asked[path]), None)

    def is_doubtful(self, broken: BrokenUse) -> bool:
        """Tests may not be built; a member may be another type's; a deleted library may be installed."""
        is_untyped = broken.site.use.way == "member" and not broken.owner
        return (
            is_untyped or is_side_file(broken.site.path) or self._left_with_folder(broken.old_homes[0].path)
        )

    def _left_with_folder(self, path: str) -> bool:
        return self._tree.language.sharing == "project" and not self._tree.within(posixpath.dirname(path))

    def _users(self, home: Home) -> Collection[str]:
        tree, defined = self._tree, home.defined
        if defined.function is not None or (defined.is_private and not tree.language.is_shared(home.path)):
            return [home.path]
        paths = tree.holders(defined.name)
        # A common word is looked for only where its type or its module is named too.
        companion = defined.owner
        if not companion and tree.language.is_private:
            companion = self._stem(home.path)
        if len(paths) > _FEW_FILES and companion and defined.is_in_owner:
            return {home.path, *set(paths).intersection(tree.holders(companion))}
        return paths

    def _stem(self, path: str) -> str:
        """A word in any import of the file."""
        folder, _, name = path.rpartition("/")
        is_folder = self._tree.language.sharing == "folder" or name.startswith("index.")
        return search_word(Used(folder if is_folder else name.partition(".")[0], "module"))


def _unreplaced(old_facts: Facts, tree: Tree, path: str) -> Iterator[Defined]:
    """The old definitions for which the file has none that serves all their uses."""
    for name, definitions in old_facts.defined.items():
        for old in definitions:
            if old.owner == "?":
                continue
            if not any(_replaces(new, old) for new in tree.facts(path).defined.get(name, ())):
                yield old


def _replaces(new: Defined, old: Defined) -> bool:
    """Whether all that could use the old definition can use the new one."""
    if not is_in_same_scope(new, old) or (new.is_private and not old.is_private):
        return False
    if not new.takes:
        return True
    return old.takes is not None and new.takes[0] <= old.takes[0] and old.takes[1] <= new.takes[1]


def sites_in(
    tree: Tree, path: str, names: Collection[str], among: Collection[int] | None
) -> Iterator[Placed]:
    """The file's uses of these names, on the lines `among` or on any."""
    facts = tree.facts(path)
    for name in names:
        for use, lines in facts.used.get(name, ()):
            if asked := [line for line in lines if among is None or line in among]:
                yield Site(path, use, facts.opened), asked
