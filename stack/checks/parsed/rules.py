"""Whether a use that held in an earlier tree is broken now.

No compiler is asked, so much cannot be seen: the standard library, dependencies, what macros make. Upstream's
own code stands in for it. Where that uses a name in the same way, the use is taken to be sound.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from stack.checks.parsed import lookup
from stack.checks.parsed.library import words_in
from stack.checks.parsed.lookup import Home, Site
from stack.checks.parsed.tree import Tree
from stack.git.occurrences import occurrences
from stack.languages.parsed.facts import Used
from stack.languages.source import word
from stack.rules import Rule

# Numbers of files with a name. Of a common one, nothing can be said unless its type is known.
_TRIED_AT_ONCE, _RARE, _COMMON = 3, 20, 100
_MISSING = {"member": Rule.MISSING_ATTRIBUTE, "module": Rule.MISSING_IMPORT, "imported": Rule.MISSING_IMPORT}


@dataclass(frozen=True)
class Fault:
    rule: Rule
    site: Site
    then: Tree  # in which it held
    was: tuple[Home, ...]  # what it meant there
    now: tuple[Home, ...] = ()  # what it means now, which does not take its arguments
    owner: str = ""  # the receiver's type
    is_doubtful: bool = False


@dataclass(frozen=True)
class Judge:
    tree: Tree
    base: Tree
    earlier: Callable[[], Iterable[Tree]]
    is_upstreams: Callable[[str, int], bool]  # whether this line of the tree may speak for others

    def fault(self, site: Site) -> Fault | None:
        use = site.use
        if use.way == "unclear" or (use.way == "plain" and use.name.encode() in self.tree.language.reserved):
            return None
        if use.way != "member":
            return self._of_name(site)
        if use.is_override:
            return self._of_member(site, use.receiver) if use.receiver else None
        if owner := lookup.receiver_type(self.tree, use):
            return self._of_member(site, [owner]) or self._of_lost_type(site, owner)
        if any(use.receiver[:1]) and not use.receiver[1:] and not use.via:
            return None  # a field in a literal of somebody else's type
        return self._of_name(site) or self._of_namesake(site)

    def _of_name(self, site: Site) -> Fault | None:
        """The cheapest questions come first."""
        tree, use = self.tree, site.use
        if self._is_sound(site):
            return None
        now = tuple(lookup.homes(tree, site))
        users = tree.holders(search_word(use))
        if use.way == "qualified" and use.via:
            users = list(filter(set(tree.holders(use.via)).__contains__, users))
        if (use.is_repeat and not now) or self._is_excused(site, not now, filter(tree.is_parsed, users)):
            return None
        then = next((each for each in self.earlier() if lookup.holds(each, site)), None)
        if then is None or self._is_excused(site, not now, users):
            return None
        was = tuple(home for home in lookup.homes(then, site) if home.takes(use))
        may_hide = not now and use.way != "module" and any(home.defined.function is None for home in was)
        if self._is_unread(was) or (may_hide and self._may_be_hidden(site)):
            return None
        rule = Rule.CALL_ARGUMENTS if now else _MISSING.get(use.way, Rule.UNDEFINED_NAME)
        # The key of some literal says little about a receiver that may as well be a string.
        is_doubtful = use.way == "member" and all(home.defined.owner == "?" for home in was)
        return Fault(rule, site, then, was, now, is_doubtful=is_doubtful)

    def _is_sound(self, site: Site) -> bool:
        """A name such as `printf` is in most files, so this ends at the first that has it alike."""
        tree, use = self.tree, site.use
        if use.way in ("module", "imported"):
            return lookup.holds(tree, site)
        paths = lookup.places_to_look(tree, site)
        if len(paths) > _COMMON and (use.way == "member" or tree.language.sharing == "imports"):
            return True
        return any(
            any(home.takes(use) for home in lookup.homes_in(tree, site, path))
            or (
                (tree.is_parsed(path) or number < _TRIED_AT_ONCE)
                and any(self._is_placed_alike(site, other) for other in self._upstream_uses(path, use))
            )
            for number, path in enumerate(paths)
        )

    def _is_placed_alike(self, site: Site, other: Site) -> bool:
        """Whether all that the other use may mean, this one may too."""
        ours, theirs = site.use, other.use
        if ours.arguments not in (None, theirs.arguments):
            return False
        if ours.way == "member":
            return True
        return ours.name not in self.tree.facts(other.path).defined and (
            ours.way == "qualified"
            or {*theirs.owners, *theirs.spaces, *other.opened} <= {*ours.owners, *ours.spaces, *site.opened}
        )

    def _upstream_uses(self, path: str, like: Used) -> Iterator[Site]:
        facts = self.tree.facts(path)
        # A use whose definition the stack took from its file is broken itself.
        is_touched = self.base.sources.get(path) != self.tree.sources[path]
        if is_touched and like.name not in facts.defined and like.name in self.base.facts(path).defined:
            return
        for use, lines in facts.used.get(like.name, ()):
            is_alike = use.way == like.way and (use.way == "member" or use.via == like.via)
            if (
                is_alike
                and any(self.is_upstreams(path, line) for line in lines)
                and self.tree.is_compiled(path)
            ):
                yield Site(path, use, facts.opened)

    def _is_excused(self, site: Site, is_missing: bool, paths: Iterable[str]) -> bool:
        """Whether upstream has a use of the same kind that these rules would reject too."""
        return any(
            not lookup.holds(self.tree, lookup.without_arguments(other) if is_missing else other)
            for path in paths
            for other in self._upstream_uses(path, site.use)
            if is_missing or other.use.arguments == site.use.arguments
        )

    def _is_unread(self, homes: Iterable[Home]) -> bool:
        return any(home.path in self.tree.sources and not self.tree.is_readable(home.path) for home in homes)

    def _may_be_hidden(self, site: Site) -> bool:
        tree, name = self.tree, site.use.name
        if found := [home for home in lookup.everywhere(tree, name) if not home.defined.is_alias]:
            return self._may_be_found_by_arguments(site) or any(self._is_linked(site, home) for home in found)
        for path in tree.holders(name):
            unclear = any(self._upstream_uses(path, Used(name, "unclear")))
            if unclear or not tree.is_readable(path):
                return True
        made = occurrences(tree.library.repo, tree.commit, [name.encode()], suffixes=tree.language.GENERATORS)
        return bool(made[name.encode()])

    def _is_linked(self, site: Site, home: Home) -> bool:
        """Another source file defines it for all, and the grammar may have lost the header's declaration."""
        language, defined = self.tree.language, home.defined
        is_for_all = defined.takes and not (defined.is_private or defined.owner or defined.spaces)
        return bool(is_for_all) and site.use.way == "plain" and language.sharing == "project"

    def _may_be_found_by_arguments(self, site: Site) -> bool:
        """C++ also looks for a function in the namespaces of its arguments' types."""
        tree = self.tree
        return site.use.way == "plain" and any(
            other.spaces == home.defined.spaces and not other.owner
            for home in lookup.everywhere(tree, site.use.name)
            if home.defined.spaces and not home.defined.owner and tree.language.has_implicit_receiver
            for name in set(map(bytes.decode, words_in(home.defined.parameters.encode())))
            for path in tree.family(name)[name]
            for other in tree.facts(path).defined.get(name, ())
        )

    def _of_member(self, site: Site, owners: Sequence[str]) -> Fault | None:
        """The receiver has one of these types."""
        tree, use = self.tree, site.use
        now = tuple(members_meant(tree, owners, use))
        if any(home.takes(use) for home in now):
            return None
        for then in self.earlier():
            found = members_meant(then, owners, use)
            if was := tuple(home for home in found if home.takes(use)):
                break
        else:
            return None
        for path in () if use.is_override else tree.holders(use.name):
            for other in self._upstream_uses(path, use):
                if not now or other.use.arguments == use.arguments:
                    owner = lookup.receiver_type(tree, other.use)
                    if (
                        owner in owners
                        if owner
                        else other.use.via == use.via or not lookup.holds(tree, other)
                    ):
                        return None
        if not now and self._may_be_hidden(site):
            return None
        return Fault(Rule.CALL_ARGUMENTS if now else Rule.MISSING_ATTRIBUTE, site, then, was, now, owners[0])

    def _of_lost_type(self, site: Site, owner: str) -> Fault | None:
        """The declared type may only wrap the one that had the member."""
        is_literal = not site.use.via
        return None if is_literal or lookup.members(self.tree, owner, site.use.name) else self._of_name(site)

    def _of_namesake(self, site: Site) -> Fault | None:
        """The receiver's type is not known, but upstream gave its name to receivers of a type that is."""
        tree, use = self.tree, site.use
        then = next(iter(self.earlier()))
        if not use.via or any(self.is_upstreams(*place) for place in _spelt_alike(tree, use)):
            return None
        paths = {path for path, _ in _spelt_alike(then, use) if then.sources[path] != tree.sources.get(path)}
        uses = (other for path in paths - {site.path} for other, _ in then.facts(path).used.get(use.name, ()))
        owners = {lookup.receiver_type(then, other) for other in uses if other.via == use.via}
        known = [owner for owner in sorted(owners) if owner and tree.family(owner)[owner]]
        known = known or self._types_of_field(then, use)
        return self._of_member(site, known) if known else None

    def _types_of_field(self, then: Tree, use: Used) -> list[str]:
        """Where the receiver is a field with a rare name: the one type that it had, and any that it has."""
        if not use.receiver[1:] or len(then.holders(use.via)) > _RARE:
            return []
        before, now = (
            {home.defined.type for home in lookup.everywhere(each, use.via)} for each in (then, self.tree)
        )
        is_known = len(before) == 1 and all(self.tree.family(owner)[owner] for owner in now)
        return [*before, *(now - before)] if is_known and "" not in before else []


def members_meant(tree: Tree, owners: Sequence[str], use: Used) -> Iterator[Home]:
    found = (home for owner in owners for home in lookup.members(tree, owner, use.name))
    return (home for home in found if not (use.is_override and home.defined.owner in owners))


def _spelt_alike(tree: Tree, use: Used) -> Iterator[tuple[str, int]]:
    """The lines with this receiver and member."""
    receivers = set(tree.holders(use.via))
    for path in filter(receivers.__contains__, tree.holders(use.name)):
        text = tree.read(path)
        for sign in (".", "->"):
            for found in word(f"{use.via}{sign}{use.name}".encode()).finditer(text):
                start = text.rfind(b"\n", 0, found.start()) + 1
                if not text[start : found.start()].lstrip().startswith((b"//", b"/*", b"* ")):
                    yield path, text.count(b"\n", 0, start)


def search_word(use: Used) -> str:
    """A word that every file with this use has."""
    return max(map(bytes.decode, words_in(use.name.rpartition("/")[2].encode())), key=len, default="")
