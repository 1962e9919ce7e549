"""Whether a new name stands for the old thing: in the commit that brought it, and ever since."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from stack.checks.python.definitions import DEFINING, owners
from stack.compare.upstream import in_commit
from stack.git.file_log import Touch
from stack.git.history import is_ancestor
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.languages.known import read_source
from stack.languages.python.facts import Outline
from stack.languages.python.source import Python
from stack.languages.python.words import has_line
from stack.languages.source import word
from stack.repairs.broken import BrokenReference
from stack.repairs.python.names import absolute, changes_of, paths_of, renamed_to
from stack.repairs.python.tally import MOST_STEPS, Successor
from stack.repairs.python.trees import DefinitionNode, blocks_of, definitions_in, is_same_code
from stack.repairs.python.votes import RECEIVER


class DefinitionPlace(NamedTuple):
    """Where a name is defined."""

    path: str
    owner: str  # a class, or empty
    name: str


class DefinitionVersion(NamedTuple):
    """A place in one version of its file."""

    text: bytes
    place: DefinitionPlace

    @property
    def module(self) -> ast.Module | None:
        source = read_source(self.place.path, self.text)
        return source.module if isinstance(source, Python) else None

    @property
    def code(self) -> list[ast.stmt]:
        _, owner, name = self.place
        if not word(name.encode()).search(self.text):
            return []
        return definitions_in(self.module, owner, name)

    def renamed(self, name: str) -> "DefinitionVersion":
        return self._replace(place=self.place._replace(name=name))

    def mentions(self, name: str) -> bool:
        """Whether the definition's own code has the word."""
        return any(word(name.encode()).search(ast.unparse(statement).encode()) for statement in self.code)


def vetted(
    broken: BrokenReference,
    found: Successor,
    touch: Touch,
    old: DefinitionPlace,
    family: Sequence[tuple[str, str]] = (),
) -> Successor:
    """The successor, as only a guess where its name has meant something else, before or since.

    `family` has the path and name of each class in which a member is looked up.
    """
    if found.grounds.confidence == "guess" or not found.chain[1:]:
        return found
    grounds, was = found.grounds, DefinitionVersion(broken.repo.read(touch.old_blob), old)
    if found.chain[0] == RECEIVER:
        places = [DefinitionPlace(path, owner, found.chain[1]) for path, owner in family]
    else:
        places = list(_through_imports(broken, touch.commit, found.chain[0][1:], found.chain[1]))
    if found.is_plain and _was_taken_from_another(broken, touch, was, places):
        grounds = grounds.at_most("guess", f"{found.chain[1]} meant something else before")
    if _was_taken_over(broken, touch.commit, places):
        grounds = grounds.at_most("guess", f"{found.chain[1]} has since come to mean something else")
    return replace(found, grounds=grounds)


def _through_imports(
    broken: BrokenReference, commit: Oid, module: str, name: str
) -> Iterator[DefinitionPlace]:
    """A module's name, and then each place that it is imported from, as the commit has them."""
    for _ in range(MOST_STEPS):
        path = next((path for path in paths_of(broken, module) if broken.repo.entry(commit, path)), None)
        if path is None:
            return
        yield DefinitionPlace(path, "", name)
        imports = Python(broken.repo.file(commit, path) or b"").imports()
        origins = {found.origin for found in imports if found.name == name and len(found.origin) > 1}
        if len(origins) != 1:
            return
        spelling, name = origins.pop()
        module = absolute(broken, path, spelling)


def _was_taken_from_another(
    broken: BrokenReference, touch: Touch, was: DefinitionVersion, places: Sequence[DefinitionPlace]
) -> bool:
    """Whether the commit gave the definition a name that an unrelated one had until then."""
    repo = broken.repo
    now = _first_defined(repo, touch.commit, places)
    if now is None or not _is_same(was, now):
        return False
    parent, path = repo.commit(touch.commit).parents[0], now.place.path
    if not repo.entry(parent, path):
        path = in_commit(repo, touch.commit).former_paths.get(path, path)
    before = DefinitionVersion(repo.file(parent, path) or b"", now.place._replace(path=path))
    if before.place == was.place or not before.code or _is_same(before, now):
        return False
    is_alias = before.mentions(was.place.name)
    return not is_alias


def _first_defined(repo: Repo, commit: Oid, places: Sequence[DefinitionPlace]) -> DefinitionVersion | None:
    for place in places:
        version = DefinitionVersion(repo.file(commit, place.path) or b"", place)
        if version.code:
            return version
    return None


def _is_same(old: DefinitionVersion, new: DefinitionVersion) -> bool:
    before, after = ast.Module(old.code, []), ast.Module(new.code, [])
    return is_same_code(before, after, {old.place.name: new.place.name})


def _was_taken_over(broken: BrokenReference, commit: Oid, places: Sequence[DefinitionPlace]) -> bool:
    """Whether a later commit brought the name anew, or gave its definition another name and kept it."""
    library = broken.snapshot.library
    gained, lost = set(), set()
    for place in places:
        for touch, old, new in _redefinitions(broken, place, commit):
            if is_ancestor(broken.repo, touch.commit, commit):
                break
            had = bool(old.text) and _defines(library.outline(touch.old_blob), place)
            has = bool(new.text) and _defines(library.outline(touch.new_blob), place)
            if has and not had:
                gained.add(touch.commit)
            elif had and not has:
                lost.add(touch.commit)
            elif had and _went_elsewhere(old, new):
                return True
    return bool(gained - lost)  # what one commit takes from a class and gives to its base has only moved


def _defines(outline: Outline, place: DefinitionPlace) -> bool:
    if place.owner:
        return place.owner in owners(outline, place.name)
    return place.name in outline.names


def _went_elsewhere(old: DefinitionVersion, new: DefinitionVersion) -> bool:
    """Whether the old code now stands beside the definition, under a new name."""
    if not (old.code and new.code and new.module) or _is_same(old, new):
        return False
    for name in _names_defined_in(new.module, old.place.owner):
        if word(name.encode()).search(old.text):
            continue
        # A wrapper around its former self still does the old job.
        if _is_same(old, new.renamed(name)) and not new.mentions(name):
            return True
    return False


def _names_defined_in(module: ast.Module, owner: str) -> set[str]:
    """The functions and classes of a class, or with no owner, of the module."""
    holders: Sequence[ast.AST] = [module]
    if owner:
        outer, _, name = owner.rpartition(".")
        holders = definitions_in(module, outer, name)
    names = set()
    for holder in holders:
        names |= {node.name for node in blocks_of(holder) if isinstance(node, DefinitionNode)}
    return names


def _redefinitions(
    broken: BrokenReference, place: DefinitionPlace, since: Oid
) -> Iterator[tuple[Touch, DefinitionVersion, DefinitionVersion]]:
    """Newest first, the changes that may bear on a definition. Parsing every version would be slow."""
    library = library = broken.snapshot.library
    for touch in changes_of(broken, place.path):
        if touch.commit == since:
            return
        if touch.status == "A" and touch.path in in_commit(broken.repo, touch.commit).former_paths:
            continue
        if renamed_to(broken, touch):
            continue
        old = library.read(touch.old_blob) if touch.status in "MD" else b""
        new = library.read(touch.new_blob) if touch.status in "MA" else b""
        if _openings(old, place.name) != _openings(new, place.name):
            yield touch, DefinitionVersion(old, place), DefinitionVersion(new, place)


def _openings(text: bytes, name: str) -> list[list[bytes]]:
    """The lines that may bind a name; of a function or class, its first few."""
    found = []
    for hit in word(name.encode()).finditer(text):
        start = text.rfind(b"\n", 0, hit.start()) + 1
        lines = text[start : start + 400].split(b"\n")
        if text.endswith((b"def ", b"class "), start, hit.start()):
            found.append(lines[:3])
        elif b"import " in lines[0] or has_line(lines[0], name, DEFINING):
            found.append([b"binds"])
    return found
