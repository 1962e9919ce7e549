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
_MOST_HOPS = 8  # through re-exports


@dataclass(frozen=True)
class Site:
    """A use, which can be put to any tree."""

    path: str
    use: Used
    opened: tuple[str, ...] = ()  # as its file has them


class Home(NamedTuple):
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
        yield from (
            Home(path, Defined(use.name, 0, 0)) for path in tree.language.locate(use.name, site.path, tree)
        )
    elif use.way == "imported":
        yield from _exported(tree, tree.language.locate(use.via, site.path, tree), use.name, _MOST_HOPS)
    else:
        for path in places_to_look(tree, site):
            yield from homes_in(tree, site, path)


def holds(tree: Tree, site: Site) -> bool:
    return any(home.takes(site.use) for home in homes(tree, site))


def places_to_look(tree: Tree, site: Site) -> Sequence[str]:
    sharing, name = tree.language.sharing, site.use.name
    via = site.use.via if site.use.way == "qualified" else ""
    if via and sharing == "imports" and tree.family(via)[via]:
        return list(dict.fromkeys(path for paths in tree.family(via).values() for path in paths))
    if via and sharing == "project":
        near = {
            *tree.holders(site.use.via),
            *(p for paths in tree.family(site.use.via).values() for p in paths),
        }
        return [path for path in tree.holders(name) if path in near]
    if site.use.way != "plain" or sharing == "project" or (site.opened and not tree.language.is_private):
        return tree.holders(name)
    if sharing == "imports":
        return [site.path]
    return [path for path in tree.holders(name) if posixpath.dirname(path) == posixpath.dirname(site.path)]


def homes_in(tree: Tree, site: Site, path: str) -> Iterator[Home]:
    use = site.use
    if use.way != "member" and not _is_in_reach(tree, path, site.path):
        return
    for defined in tree.facts(path).defined.get(use.name, ()):
        if _is_visible(tree, site, path, defined) and tree.is_compiled(path):
            is_followed = defined.is_alias and use.arguments is not None and use.way != "member"
            yield from (is_followed and _behind(tree, use.name)) or [Home(path, defined)]


def _behind(tree: Tree, name: str) -> list[Home]:
    """What an alias may stand for."""
    paths = [path for path in tree.holders(name) if tree.language.may_define(tree.read(path), name)]
    return [home for home in everywhere(tree, name, paths) if not home.defined.is_alias]


def everywhere(tree: Tree, name: str, paths: Iterable[str] | None = None) -> Iterator[Home]:
    """All definitions of a name, but for locals and imports."""
    for path in tree.holders(name) if paths is None else paths:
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
        owners = use.owners if language.has_implicit_receiver else ()
        is_opened = language.sharing == "imports" and (defined.owner in site.opened or language.is_private)
        return is_opened or defined.owner in owners or any(defined.owner in tree.family(o) for o in owners)
    near = (*use.spaces, *use.owners, *site.opened)
    return not defined.spaces or defined.spaces[-1] in near or language.sharing != "project"


def _is_under(tree: Tree, qualifier: str, path: str, defined: Defined) -> bool:
    around = {defined.owner, *defined.spaces, *tree.language.spaces_of(path)} - {""}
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
    return not defined.is_alias and not defined.owner and any(tree.facts(file).opened for file in files)


def _is_in_reach(tree: Tree, path: str, user: str) -> bool:
    """Where files share names through headers, what another source file has is not seen."""
    language = tree.language
    if language.sharing != "project" or path == user or language.is_shared(path):
        return True
    return _includes(tree, user, path) or (language.is_shared(user) and _includes(tree, path, user))


def _includes(tree: Tree, path: str, other: str) -> bool:
    return f'{posixpath.basename(other)}"'.encode() in tree.read(path)


def _exported(tree: Tree, paths: Iterable[str], name: str, hops: int) -> Iterator[Home]:
    for path in paths:
        facts = tree.facts(path)
        found = [
            d for d in facts.defined.get(name, ()) if not (d.is_private or d.owner) and d.function is None
        ]
        if not tree.is_readable(path) or name == "default" or not hops:
            yield Home(path, Defined(name, 0, 0))
        for defined in found:
            makers = [d for d in facts.defined.get(tree.language.CONSTRUCTOR, ()) if d.owner == name]
            yield from (Home(path, each) for each in makers or [defined])
        for module in facts.opened if tree.language.is_private and not found else ():
            onward = tree.language.locate(module, path, tree) if module else ()
            yield from (
                _exported(tree, onward, name, hops - 1) if onward else [Home(path, Defined(name, 0, 0))]
            )


def members(tree: Tree, owner: str, name: str) -> list[Home]:
    family = tree.family(owner)
    return [
        Home(path, defined)
        for path in dict.fromkeys(path for paths in family.values() for path in paths)
        for defined in tree.facts(path).defined.get(name, ())
        if defined.owner in family
    ]


def receiver_type(tree: Tree, use: Used) -> str:
    """Empty unless declarations lead to one type of the project."""
    owner, *fields = use.receiver or ("",)
    for name in fields:
        types = {home.defined.type for home in members(tree, owner, name)} if owner else set()
        owner = types.pop() if len(types) == 1 else ""
    return owner if owner and tree.family(owner)[owner] else ""


def without_arguments(site: Site) -> Site:
    return Site(site.path, replace(site.use, arguments=None), site.opened)
