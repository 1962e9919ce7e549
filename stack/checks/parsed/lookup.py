"""The definitions that a use may mean in a tree. Where that is in doubt, all that it might."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from stack.checks.parsed.tree import Tree
from stack.languages.parsed.facts import Defined, Used

_SELF_FIRST = re.compile(r"\(\s*&?('\w+ )?(mut )?self\s*[,)]")
IMPORTS = ("module", "imported")  # the ways of using a name that say where it is
_MOST_HOPS = 8  # through re-exports


@dataclass(frozen=True)
class Site:
    """A use in a file, which can be looked up in any tree."""

    path: str
    use: Used
    opened: tuple[str, ...] = ()  # as its file has them


class Home(NamedTuple):
    """A definition, with its file."""

    path: str
    defined: Defined

    def bounds(self, use: Used) -> tuple[int, int] | None:
        """How many arguments it takes. A call with a dot gives `self` without passing it."""
        takes = self.defined.takes
        if takes and use.way == "member" and _SELF_FIRST.match(self.defined.parameters):
            return takes[0], takes[1] - 1
        return takes

    def takes(self, use: Used) -> bool:
        bounds = self.bounds(use)
        return use.arguments is None or bounds is None or bounds[0] <= use.arguments <= bounds[1]


def homes(tree: Tree, site: Site) -> Iterator[Home]:
    use = site.use
    if use.way == "module":
        for path in tree.language.locate(use.name, site.path, tree):
            yield _assumed(path, use.name)
    elif use.way == "imported":
        yield from _exported(tree, tree.language.locate(use.via, site.path, tree), use.name, _MOST_HOPS)
    else:
        for path in places_to_look(tree, site):
            yield from homes_in(tree, site, path)


def _assumed(path: str, name: str) -> Home:
    """Stands for a definition that cannot be seen, and takes any arguments."""
    return Home(path, Defined(name, 0, 0))


def holds(tree: Tree, site: Site) -> bool:
    """Whether the use finds a definition that takes its arguments."""
    if site.use.way in IMPORTS:
        return any(home.takes(site.use) for home in homes(tree, site))
    return any(holds_in(tree, site, path) for path in tree.cheapest_first(places_to_look(tree, site)))


def holds_in(tree: Tree, site: Site, path: str) -> bool:
    return any(home.takes(site.use) for home in homes_in(tree, site, path))


def places_to_look(tree: Tree, site: Site) -> Sequence[str]:
    use, sharing = site.use, tree.language.sharing
    if use.way == "qualified" and use.via:
        return _places_under(tree, use.via, use.name)
    if use.way != "plain" or sharing == "project" or (site.opened and not tree.language.is_private):
        return tree.holders(use.name)
    if sharing == "imports":
        return [site.path]
    folder = posixpath.dirname(site.path)
    return [path for path in tree.holders(use.name) if posixpath.dirname(path) == folder]


def _places_under(tree: Tree, qualifier: str, name: str) -> Sequence[str]:
    """The files that may define `qualifier::name`."""
    if tree.language.sharing == "imports" and tree.declaring(qualifier):
        return tree.family_files(qualifier)
    if tree.language.sharing == "project":
        near = {*tree.holders(qualifier), *tree.family_files(qualifier)}
        return [path for path in tree.holders(name) if path in near]
    return tree.holders(name)


def homes_in(tree: Tree, site: Site, path: str) -> Iterator[Home]:
    use = site.use
    if not is_in_reach(tree, site, path):
        return
    for defined in tree.facts(path).defined.get(use.name, ()):
        if _is_visible(tree, site, path, defined) and tree.is_compiled(path):
            is_followed = defined.is_alias and use.arguments is not None and use.way != "member"
            if is_followed and (targets := _alias_targets(tree, use.name)):
                yield from targets
            else:
                yield Home(path, defined)


def _alias_targets(tree: Tree, name: str) -> list[Home]:
    paths = [path for path in tree.holders(name) if tree.language.may_define(tree.read(path), name)]
    return originals(tree, name, paths)


def originals(tree: Tree, name: str, paths: Iterable[str] | None = None) -> list[Home]:
    """The definitions of a name that are no aliases."""
    return [home for home in everywhere(tree, name, paths) if not home.defined.is_alias]


def everywhere(tree: Tree, name: str, paths: Iterable[str] | None = None) -> Iterator[Home]:
    """All definitions of a name, but for locals and imports."""
    if paths is None:
        paths = tree.holders(name)
    for path in paths:
        for defined in tree.facts(path).defined.get(name, ()):
            if defined.function is None and not defined.origin and tree.is_compiled(path):
                yield Home(path, defined)


def _is_visible(tree: Tree, site: Site, path: str, defined: Defined) -> bool:
    use, language = site.use, tree.language
    if use.way == "member":
        # A macro may stand for a member, and a namespace's or a module's names may be reached with a dot.
        return defined.function is None and not defined.origin
    if defined.function is not None:
        return path == site.path and defined.function == use.function
    if defined.is_private and path != site.path and language.sharing != "project":
        return False
    if use.way == "qualified":
        return _is_under(tree, use.via, path, defined)
    if defined.owner and defined.is_in_owner:
        return _is_owner_in_scope(tree, site, defined.owner)
    near = (*use.spaces, *use.owners, *site.opened)
    return not defined.spaces or defined.spaces[-1] in near or language.sharing != "project"


def _is_owner_in_scope(tree: Tree, site: Site, owner: str) -> bool:
    """Whether a type's members can be used there by their bare names."""
    language, enclosing = tree.language, site.use.owners
    if language.sharing == "imports" and (owner in site.opened or language.is_private):
        return True
    if not language.has_implicit_receiver:
        return False
    return owner in enclosing or any(owner in tree.family(name) for name in enclosing)


def _is_under(tree: Tree, qualifier: str, path: str, defined: Defined) -> bool:
    around = {defined.owner, *defined.spaces, *tree.language.spaces_of(path)} - {""}
    if defined.owner and defined.is_in_owner and defined.takes:
        around = {defined.owner}  # a method is not in the namespace of its type
    if qualifier in defined.spaces[:-1] and qualifier != defined.spaces[-1] and not defined.owner:
        inner = defined.spaces[defined.spaces.index(qualifier) + 1 :]
        return all(_is_passed_on(tree, qualifier, space) for space in inner)
    if not qualifier or qualifier in around or not defined.is_in_owner:
        return True
    family = tree.family(qualifier)
    if tree.language.sharing == "imports" and not family[qualifier]:
        return _may_pass_on(tree, qualifier, path, defined)
    return not around.isdisjoint(family)


def _is_passed_on(tree: Tree, outer: str, inner: str) -> bool:
    return any(tree.language.passes_on(tree.read(path), inner) for path in tree.holders(outer))


def _may_pass_on(tree: Tree, module: str, path: str, defined: Defined) -> bool:
    """Whether a module may give a name that stands in another. Of a module with no file, nothing is known."""
    files = tree.language.locate(module, path, tree)
    if not files:
        return not module[0].isupper()
    if defined.is_alias or defined.owner:
        return False
    return any(tree.facts(file).opened for file in files)


def is_in_reach(tree: Tree, site: Site, path: str) -> bool:
    """Where files share names through headers, what another source file has is not seen."""
    language, user = tree.language, site.path
    if site.use.way == "member" or language.sharing != "project" or path == user or language.is_shared(path):
        return True
    return tree.includes(user, path) or (language.is_shared(user) and tree.includes(path, user))


def _exported(tree: Tree, paths: Iterable[str], name: str, hops: int) -> Iterator[Home]:
    for path in paths:
        facts = tree.facts(path)
        found = list(filter(_is_importable, facts.defined.get(name, ())))
        if not tree.is_readable(path) or name == "default" or not hops:
            yield _assumed(path, name)
        for defined in found:
            for called in _constructors(tree, path, name) or [defined]:
                yield Home(path, called)
        if tree.language.is_private and not found:
            yield from _reexported(tree, path, name, hops)


def _is_importable(defined: Defined) -> bool:
    return not (defined.is_private or defined.owner or defined.spaces) and defined.function is None


def _constructors(tree: Tree, path: str, owner: str) -> list[Defined]:
    constructors = tree.facts(path).defined.get(tree.language.CONSTRUCTOR, ())
    return [defined for defined in constructors if defined.owner == owner]


def _reexported(tree: Tree, path: str, name: str, hops: int) -> Iterator[Home]:
    """What the modules give of which the file passes on every name."""
    for module in tree.facts(path).opened:
        if module and (onward := tree.language.locate(module, path, tree)):
            yield from _exported(tree, onward, name, hops - 1)
        else:
            yield _assumed(path, name)


def members(tree: Tree, owner: str, name: str) -> list[Home]:
    family = tree.family(owner)
    found = []
    for path in tree.family_files(owner):
        for defined in tree.facts(path).defined.get(name, ()):
            if defined.owner in family:
                found.append(Home(path, defined))
    return found


def receiver_type(tree: Tree, use: Used) -> str:
    """Empty unless declarations lead to one type of the project."""
    owner, *fields = use.receiver or ("",)
    for name in fields:
        if not owner:
            return ""
        types = {home.defined.type for home in members(tree, owner, name)}
        if len(types) != 1:
            return ""
        owner = types.pop()
    return owner if owner and tree.declaring(owner) else ""


def is_in_same_scope(one: Defined, other: Defined) -> bool:
    return (one.owner, one.spaces, one.function) == (other.owner, other.spaces, other.function)


def without_arguments(site: Site) -> Site:
    return Site(site.path, replace(site.use, arguments=None), site.opened)
