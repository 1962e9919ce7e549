"""Whether a use that held in an earlier tree is broken now.

No compiler is asked, so much cannot be seen: the standard library, dependencies, what macros make. Upstream's
own code stands in for it. Where that uses a name in the same way, the use is taken to be sound.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from stack.checks.parsed import lookup
from stack.checks.parsed.library import words_in
from stack.checks.parsed.lookup import Home, Site
from stack.checks.parsed.tree import Tree
from stack.compare.occurrences import occurrences
from stack.languages.parsed.facts import Defined, Used
from stack.rules import Rule

# Numbers of files that have a name.
_TRIED_AT_ONCE = 3  # so many are parsed just to find a use like the one in question
_RARE = 20
_USERS_READ = 40
COMMON = 100  # of such a name, nothing can be said unless its type is known
_MISSING = {"member": Rule.MISSING_ATTRIBUTE, "module": Rule.MISSING_IMPORT, "imported": Rule.MISSING_IMPORT}


@dataclass(frozen=True)
class BrokenUse:
    rule: Rule
    site: Site
    held_in: Tree  # the earlier tree in which it was sound
    old_homes: tuple[Home, ...]  # what it meant there
    refusing_homes: tuple[Home, ...] = ()  # what it means now, which does not take its arguments
    owner: str = ""  # the receiver's type
    is_doubtful: bool = False


@dataclass(frozen=True)
class UseJudge:
    tree: Tree
    base: Tree
    earlier: Callable[[], Iterable[Tree]]
    # By file, the lines that cannot vouch for uses like them. None where no line can.
    own: Mapping[str, Collection[int]] | None

    def check(self, site: Site) -> BrokenUse | None:
        use = site.use
        if use.way == "unclear" or (use.way == "plain" and use.name.encode() in self.tree.language.reserved):
            return None
        if use.way != "member":
            return self._by_name(site)
        if use.is_override:
            return self._by_type(site, use.receiver) if use.receiver else None
        if owner := lookup.receiver_type(self.tree, use):
            return self._by_type(site, [owner]) or self._by_wrapped_type(site, owner)
        if len(use.receiver) == 1 and use.receiver[0] and not use.via:
            return None  # a field in a literal of somebody else's type
        return self._by_name(site) or self._by_guessed_type(site)

    def _by_name(self, site: Site) -> BrokenUse | None:
        """The cheapest questions come first."""
        tree, use = self.tree, site.use
        if self._is_sound(site):
            return None
        now = tuple(lookup.homes(tree, site))
        is_missing = not now
        users = _possible_users(tree, use)
        if use.is_repeat and is_missing:
            return None
        if self._is_excused(site, is_missing, filter(self._at_hand(site).__contains__, users)):
            return None
        held_in = next((earlier for earlier in self.earlier() if lookup.holds(earlier, site)), None)
        # The smallest users stand for all.
        if held_in is None or self._is_excused(site, is_missing, users[:_USERS_READ]):
            return None
        old_homes = _taking(lookup.homes(held_in, site), use)
        if self._is_unread(old_homes):
            return None
        if is_missing and _is_global(use, old_homes) and self._may_be_hidden(site):
            return None
        rule = Rule.CALL_ARGUMENTS if now else _MISSING.get(use.way, Rule.UNDEFINED_NAME)
        return BrokenUse(rule, site, held_in, old_homes, now, is_doubtful=_meant_only_keys(use, old_homes))

    def _is_sound(self, site: Site) -> bool:
        """A name such as `printf` is in most files, so this ends at the first that vouches for it."""
        tree, use = self.tree, site.use
        if use.way in lookup.IMPORTS:
            return lookup.holds(tree, site)
        paths = lookup.places_to_look(tree, site)
        if len(paths) > COMMON and (use.way == "member" or tree.language.sharing == "imports"):
            return True
        smallest = paths[:_TRIED_AT_ONCE]
        for path in tree.cheapest_first(paths):
            if lookup.holds_in(tree, site, path):
                return True
            if path in smallest or path in (self.own or ()) or lookup.is_in_reach(tree, site, path):
                for other in self._upstream_uses(path, use):
                    if self._is_placed_alike(site, other):
                        return True
        return False

    def _at_hand(self, site: Site) -> set[str]:
        """The files that have been parsed by the time that a use is found not to hold."""
        paths = () if site.use.way in lookup.IMPORTS else lookup.places_to_look(self.tree, site)
        in_reach = {path for path in paths if lookup.is_in_reach(self.tree, site, path)}
        return in_reach.union(self.own or ())

    def _is_upstreams(self, path: str, line: int) -> bool:
        return self.own is not None and line not in self.own.get(path, ())

    def _is_placed_alike(self, site: Site, other: Site) -> bool:
        """Whether all that the other use may mean, this one may too."""
        ours, theirs = site.use, other.use
        if ours.arguments not in (None, theirs.arguments):
            return False
        if ours.way == "member":
            return True
        if ours.name in self.tree.facts(other.path).defined:
            return False
        if ours.way == "qualified":
            return True
        return {*theirs.owners, *theirs.spaces, *other.opened} <= {*ours.owners, *ours.spaces, *site.opened}

    def _upstream_uses(self, path: str, like: Used) -> Iterator[Site]:
        facts = self.tree.facts(path)
        # A use whose definition the stack took from its file is broken itself.
        is_touched = self.base.sources.get(path) != self.tree.sources[path]
        if is_touched and like.name not in facts.defined and like.name in self.base.facts(path).defined:
            return
        for use, lines in facts.used.get(like.name, ()):
            if use.way != like.way or (use.way != "member" and use.via != like.via):
                continue
            if any(self._is_upstreams(path, line) for line in lines) and self.tree.is_compiled(path):
                yield Site(path, use, facts.opened)

    def _is_excused(self, site: Site, is_missing: bool, paths: Iterable[str]) -> bool:
        """Whether upstream has a use of the same kind that these rules would reject too."""
        for path in paths:
            for other in self._upstream_uses(path, site.use):
                if is_missing:
                    other = lookup.without_arguments(other)
                elif other.use.arguments != site.use.arguments:
                    continue
                if not lookup.holds(self.tree, other):
                    return True
        return False

    def _is_unread(self, homes: Iterable[Home]) -> bool:
        return any(home.path in self.tree.sources and not self.tree.is_readable(home.path) for home in homes)

    def _may_be_hidden(self, site: Site) -> bool:
        """Whether the name may still be defined in a way that the look-up does not see."""
        tree, name = self.tree, site.use.name
        holders = tree.holders(name)[:COMMON]
        if found := lookup.originals(tree, name, holders):
            if self._may_be_found_by_arguments(site):
                return True
            return any(
                self._is_linked(site, home) or (site.use.way == "member" and self._is_macro(home))
                for home in found
            )
        for path in holders:
            unclear = any(self._upstream_uses(path, Used(name, "unclear")))
            if unclear or not tree.is_readable(path):
                return True
        made = occurrences(tree.library.repo, tree.commit, [name.encode()], suffixes=tree.language.GENERATORS)
        return bool(made[name.encode()])

    def _is_macro(self, home: Home) -> bool:
        """It may stand for a member as well."""
        line = self.tree.read(home.path).split(b"\n")[home.defined.line]
        return (
            self.tree.language.has_macros
            and line.lstrip(b"# \t").startswith(b"define")
            and not home.defined.takes
        )

    def _is_linked(self, site: Site, home: Home) -> bool:
        """Another source file defines it for all, and the grammar may have lost the header's declaration."""
        defined = home.defined
        if not defined.takes or defined.is_private or defined.owner or defined.spaces:
            return False
        return site.use.way == "plain" and self.tree.language.sharing == "project"

    def _may_be_found_by_arguments(self, site: Site) -> bool:
        """C++ also looks for a function in the namespaces of its arguments' types."""
        if site.use.way != "plain" or not self.tree.language.has_implicit_receiver:
            return False
        for _, defined in lookup.everywhere(self.tree, site.use.name):
            if defined.spaces and not defined.owner and _takes_type_of_own_space(self.tree, defined):
                return True
        return False

    def _by_type(self, site: Site, owners: Sequence[str]) -> BrokenUse | None:
        """For a member whose receiver has one of these types."""
        use = site.use
        now = tuple(members_meant(self.tree, owners, use))
        if _taking(now, use):
            return None
        for held_in in self.earlier():
            if old_homes := _taking(members_meant(held_in, owners, use), use):
                break
        else:
            return None
        if not use.is_override and self._is_member_excused(use, owners, is_missing=not now):
            return None
        if not now and self._may_be_hidden(site):
            return None
        rule = Rule.CALL_ARGUMENTS if now else Rule.MISSING_ATTRIBUTE
        return BrokenUse(rule, site, held_in, old_homes, now, owners[0])

    def _is_member_excused(self, use: Used, owners: Sequence[str], is_missing: bool) -> bool:
        """Whether upstream uses the member in the same way, on a receiver that may be of the same type."""
        tree = self.tree
        for path in tree.cheapest_first(tree.holders(use.name)):
            for other in self._upstream_uses(path, use):
                if not is_missing and other.use.arguments != use.arguments:
                    continue
                if owner := lookup.receiver_type(tree, other.use):
                    may_be_same_type = owner in owners
                else:
                    may_be_same_type = other.use.via == use.via or not lookup.holds(tree, other)
                if may_be_same_type:
                    return True
        return False

    def _by_wrapped_type(self, site: Site, owner: str) -> BrokenUse | None:
        """The declared type may only wrap the one that had the member."""
        is_literal = not site.use.via
        if is_literal or lookup.members(self.tree, owner, site.use.name):
            return None
        return self._by_name(site)

    def _by_guessed_type(self, site: Site) -> BrokenUse | None:
        """The receiver's type is not known, but upstream had receivers of that name whose type is."""
        use = site.use
        earlier = next(iter(self.earlier()))
        if not use.via:
            return None
        for path in _possibly_spelt_alike(self.tree, use):
            if any(self._is_upstreams(path, line) for line in _lines_spelt_alike(self.tree, path, use)):
                return None
        owners = self._types_of_namesakes(earlier, site) or self._types_of_field(earlier, use)
        return self._by_type(site, owners) if owners else None

    def _types_of_namesakes(self, earlier: Tree, site: Site) -> list[str]:
        """The types that receivers of this name had, in the other files that have changed since."""
        use = site.use
        owners = set()
        for path in _possibly_spelt_alike(earlier, use):
            if path == site.path or earlier.sources[path] == self.tree.sources.get(path):
                continue
            if not _lines_spelt_alike(earlier, path, use):
                continue
            for other, _ in earlier.facts(path).used.get(use.name, ()):
                if other.via == use.via:
                    owners.add(lookup.receiver_type(earlier, other))
        return list(filter(self.tree.declaring, sorted(owners - {""})))

    def _types_of_field(self, earlier: Tree, use: Used) -> list[str]:
        """Where the receiver is a field with a rare name: the one type that it had, and any that it has."""
        if len(use.receiver) < 2 or len(earlier.holders(use.via)) > _RARE:
            return []
        before, now = _declared_types(earlier, use.via), _declared_types(self.tree, use.via)
        if len(before) == 1 and all(map(self.tree.declaring, now)) and "" not in before:
            return [*before, *(now - before)]
        return []


def members_meant(tree: Tree, owners: Sequence[str], use: Used) -> Iterator[Home]:
    for owner in owners:
        for home in lookup.members(tree, owner, use.name):
            if not (use.is_override and home.defined.owner in owners):
                yield home


def _taking(homes: Iterable[Home], use: Used) -> tuple[Home, ...]:
    return tuple(home for home in homes if home.takes(use))


def _is_global(use: Used, homes: Iterable[Home]) -> bool:
    """Whether the use meant something other than a module or a local."""
    return use.way != "module" and any(home.defined.function is None for home in homes)


def _meant_only_keys(use: Used, homes: Iterable[Home]) -> bool:
    """The key of some literal says little about a receiver that may as well be a string."""
    return use.way == "member" and all(home.defined.owner == "?" for home in homes)


def _possible_users(tree: Tree, use: Used) -> list[str]:
    paths = tree.holders(search_word(use))
    if use.way == "qualified" and use.via:
        return _also_holding(tree, paths, use.via)
    return paths


def _also_holding(tree: Tree, paths: Iterable[str], name: str) -> list[str]:
    holders = set(tree.holders(name))
    return [path for path in paths if path in holders]


def _declared_types(tree: Tree, name: str) -> set[str]:
    return {home.defined.type for home in lookup.everywhere(tree, name)}


def _takes_type_of_own_space(tree: Tree, function: Defined) -> bool:
    for name in set(map(bytes.decode, words_in(function.parameters.encode()))):
        for path in tree.declaring(name):
            for defined in tree.facts(path).defined.get(name, ()):
                if defined.spaces == function.spaces and not defined.owner:
                    return True
    return False


def _possibly_spelt_alike(tree: Tree, use: Used) -> list[str]:
    """The index knows a word that follows a dot, but not one that follows an arrow."""
    member = use.name if "->" in tree.language.ACCESS_SIGNS else f".{use.name}"
    return _also_holding(tree, tree.holders(member), use.via)


def _lines_spelt_alike(tree: Tree, path: str, use: Used) -> list[int]:
    """The lines with this receiver and member."""
    lines = []
    for sign in tree.language.ACCESS_SIGNS:
        lines += tree.library.lines_with(tree.sources[path], f"{use.via}{sign}{use.name}")
    return lines


def search_word(use: Used) -> str:
    """A word that every file with this use has."""
    return max(map(bytes.decode, words_in(use.name.rpartition("/")[2].encode())), key=len, default="")
