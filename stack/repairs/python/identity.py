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
from stack.languages.known import read_source
from stack.languages.python.source import Python
from stack.languages.python.words import has_line
from stack.languages.source import word
from stack.repairs.breakage import Breakage
from stack.repairs.python.names import absolute, changes_of, paths_of
from stack.repairs.python.tally import MOST_STEPS, Successor
from stack.repairs.python.trees import DefinitionNode, blocks_of, definitions_in, is_same_code
from stack.repairs.python.votes import RECEIVER


class Place(NamedTuple):
    path: str
    owner: str  # a class, or empty
    name: str


class Version(NamedTuple):
    """A place in one version of its file."""

    text: bytes
    place: Place

    @property
    def module(self) -> ast.Module | None:
        source = read_source(self.place.path, self.text)
        return source.module if isinstance(source, Python) else None

    @property
    def code(self) -> list[ast.stmt]:
        _, owner, name = self.place
        module = self.module if word(name.encode()).search(self.text) else None
        return definitions_in(module, owner, name) if module else []

    def mentions(self, name: str) -> bool:
        """Whether the definition's own code has the word."""
        return any(word(name.encode()).search(ast.unparse(statement).encode()) for statement in self.code)


def vetted(
    site: Breakage, found: Successor, touch: Touch, old: Place, family: Sequence[tuple[str, str]] = ()
) -> Successor:
    """`family` has the path and name of each class in which a member is looked up."""
    if found.grounds.confidence == "guess" or not found.chain[1:]:
        return found
    grounds, was = found.grounds, Version(site.repo.read(touch.old_blob), old)
    if found.chain[0] == RECEIVER:
        places = [Place(*each, found.chain[1]) for each in family]
    else:
        places = list(_through_imports(site, touch.commit, found.chain[0][1:], found.chain[1]))
    if found.is_plain and _was_taken_from_another(site, touch, was, places):
        grounds = grounds.at_most("guess", f"{found.chain[1]} meant something else before")
    if _was_taken_over(site, touch.commit, places):
        grounds = grounds.at_most("guess", f"{found.chain[1]} has since come to mean something else")
    return replace(found, grounds=grounds)


def _through_imports(site: Breakage, commit: Oid, module: str, name: str) -> Iterator[Place]:
    """A module's name, and then each place that it is imported from, as the commit has them."""
    for _ in range(MOST_STEPS):
        path = next((each for each in paths_of(site, module) if site.repo.entry(commit, each)), None)
        if path is None:
            return
        yield Place(path, "", name)
        imports = Python(site.repo.file(commit, path) or b"").imports()
        origins = {each.origin for each in imports if each.name == name and each.origin[1:]}
        if len(origins) != 1:
            return
        spelling, name = origins.pop()
        module = absolute(site, path, spelling)


def _was_taken_from_another(site: Breakage, touch: Touch, was: Version, places: Sequence[Place]) -> bool:
    """Whether the commit gave the definition a name that an unrelated one had until then."""
    repo = site.repo
    versions = (Version(repo.file(touch.commit, place.path) or b"", place) for place in places)
    now = next((version for version in versions if version.code), None)
    if now is None or not _is_same(was, now):
        return False
    parent, path = repo.commit(touch.commit).parents[0], now.place.path
    if not repo.entry(parent, path):
        path = in_commit(repo, touch.commit).former_paths.get(path, path)
    before = Version(repo.file(parent, path) or b"", now.place._replace(path=path))
    if before.place == was.place or not before.code or _is_same(before, now):
        return False
    is_alias = before.mentions(was.place.name)
    return not is_alias


def _is_same(old: Version, new: Version) -> bool:
    before, after = ast.Module(old.code, []), ast.Module(new.code, [])
    return is_same_code(before, after, {old.place.name: new.place.name})


def _was_taken_over(site: Breakage, commit: Oid, places: Sequence[Place]) -> bool:
    """Whether a later commit brought the name anew, or gave its definition another name and kept it."""
    library = site.tree_check.snapshot.library
    gained, lost = set(), set()
    for place in places:
        for touch, old, new in _redefinitions(site, place, commit):
            if is_ancestor(site.repo, touch.commit, commit):
                break
            had, has = (
                bool(each.text)
                and (
                    place.owner in owners(library.outline(blob), place.name)
                    if place.owner
                    else place.name in library.outline(blob).names
                )
                for each, blob in ((old, touch.old_blob), (new, touch.new_blob))
            )
            gained |= {touch.commit} if has and not had else set()
            lost |= {touch.commit} if had and not has else set()
            if had and has and _went_elsewhere(old, new):
                return True
    return bool(gained - lost)  # what one commit takes from a class and gives to its base has only moved


def _went_elsewhere(old: Version, new: Version) -> bool:
    if not (old.code and new.code and new.module) or _is_same(old, new):
        return False
    owner = old.place.owner
    holders = definitions_in(new.module, *owner.rpartition(".")[::2]) if owner else [new.module]
    names = {
        each.name for holder in holders for each in blocks_of(holder) if isinstance(each, DefinitionNode)
    }
    fresh = (name for name in names if not word(name.encode()).search(old.text))
    subclasses = (new._replace(place=new.place._replace(name=name)) for name in fresh)
    # A wrapper around its former self still does the old job.
    return any(_is_same(old, each) and not new.mentions(each.place.name) for each in subclasses)


def _redefinitions(site: Breakage, place: Place, since: Oid) -> Iterator[tuple[Touch, Version, Version]]:
    """Newest first, the changes that may bear on a definition. Parsing every version would be slow."""
    texts = site.tree_check.snapshot.library.texts
    for touch in changes_of(site, place.path):
        if touch.commit == since:
            return
        if touch.status == "A" and touch.path in in_commit(site.repo, touch.commit).former_paths:
            continue
        if touch.status == "D" and touch.path in in_commit(site.repo, touch.commit).renames:
            continue
        old = texts.read(touch.old_blob) if touch.status in "MD" else b""
        new = texts.read(touch.new_blob) if touch.status in "MA" else b""
        if _openings(old, place.name) != _openings(new, place.name):
            yield touch, Version(old, place), Version(new, place)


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
