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


@dataclass(frozen=True)
class Fault:
    rule: str
    site: Site
    then: Tree  # in which it held
    was: tuple[Home, ...]  # what it meant there
    now: tuple[Home, ...] = ()  # what it means now, which does not take its arguments
    owner: str = ""  # the receiver's type


@dataclass(frozen=True)
class Judge:
    tree: Tree
    earlier: Callable[[], Iterable[Tree]]
    is_upstreams: Callable[[str, int], bool]  # whether this line of the tree may speak for others

    def fault(self, site: Site) -> Fault | None:
        use = site.use
        if use.way == "unclear" or (use.way == "plain" and use.name.encode() in self.tree.language.reserved):
            return None
        if use.way != "member":
            return self._of_name(site)
        if owner := lookup.receiver_type(self.tree, use):
            return self._of_member(site, [owner]) or self._of_lost_type(site, owner)
        return self._of_name(site) or self._of_namesake(site)

    def _of_name(self, site: Site) -> Fault | None:
        tree, use = self.tree, site.use
        if self._is_sound(site):
            return None
        then = next((each for each in self.earlier() if lookup.holds(each, site)), None)
        if then is None:
            return None
        was = tuple(home for home in lookup.homes(then, site) if home.takes(use.arguments))
        now = tuple(lookup.homes(tree, site))
        if (use.is_repeat and not now) or self._is_excused(site, was, is_missing=not now):
            return None
        rule = {"member": "missing-attribute", "module": "missing-import", "imported": "missing-import"}
        return Fault("call-arguments" if now else rule.get(use.way, "undefined-name"), site, then, was, now)

    def _is_sound(self, site: Site) -> bool:
        """A name such as `printf` is in most files, so this ends at the first that defines or uses it alike."""
        tree, use = self.tree, site.use
        if use.way in ("module", "imported"):
            return lookup.holds(tree, site)
        return any(
            any(self._is_placed_alike(site, other) for other in self._upstream_uses(path, use))
            or any(home.takes(use.arguments) for home in lookup.homes_in(tree, site, path))
            for path in lookup.places_to_look(tree, site)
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
        for use, lines in facts.used.get(like.name, ()):
            is_alike = use.way == like.way and (use.way == "member" or use.via == like.via)
            if is_alike and any(self.is_upstreams(path, line) for line in lines) and self.tree.is_compiled(path):
                yield Site(path, use, facts.opened)

    def _is_excused(self, site: Site, was: Sequence[Home], is_missing: bool) -> bool:
        """Whether upstream has a use that these rules cannot explain either, or the name may be out of sight."""
        tree, use = self.tree, site.use
        if any(home.path in tree.sources and not tree.is_readable(home.path) for home in was):
            return True
        is_local = all(home.defined.function is not None for home in was)
        paths = [site.path] if is_local else tree.holders(search_word(use))
        for other in (other for path in paths for other in self._upstream_uses(path, use)):
            if is_missing:
                if not lookup.holds(tree, lookup.without_arguments(other)):
                    return not is_local or other.use.function == use.function
            elif other.use.arguments == use.arguments and not lookup.holds(tree, other):
                return True
        return is_missing and not is_local and use.way != "module" and self._may_be_hidden(site)

    def _may_be_hidden(self, site: Site) -> bool:
        tree, name = self.tree, site.use.name
        if any(lookup.everywhere(tree, name)):
            return self._may_be_found_by_arguments(site)
        for path in tree.holders(name):
            unclear = any(self._upstream_uses(path, Used(name, "unclear")))
            if unclear or not tree.is_readable(path):
                return True
        made = occurrences(tree.library.repo, tree.commit, [name.encode()], suffixes=tree.language.GENERATORS)
        return bool(made[name.encode()])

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
        now = tuple(home for owner in owners for home in lookup.members(tree, owner, use.name))
        if any(home.takes(use.arguments) for home in now):
            return None
        for then in self.earlier():
            found = (home for owner in owners for home in lookup.members(then, owner, use.name))
            if was := tuple(home for home in found if home.takes(use.arguments)):
                break
        else:
            return None
        for path in tree.holders(use.name):
            for other in self._upstream_uses(path, use):
                if not now or other.use.arguments == use.arguments:
                    owner = lookup.receiver_type(tree, other.use)
                    if owner in owners if owner else other.use.via == use.via or not self._is_anywhere(other):
                        return None
        if not now and self._may_be_hidden(site):
            return None
        return Fault("call-arguments" if now else "missing-attribute", site, then, was, now, owners[0])

    def _is_anywhere(self, site: Site) -> bool:
        return lookup.holds(self.tree, site)

    def _of_lost_type(self, site: Site, owner: str) -> Fault | None:
        """The declared type may only wrap the one that had the member."""
        return None if lookup.members(self.tree, owner, site.use.name) else self._of_name(site)

    def _of_namesake(self, site: Site) -> Fault | None:
        """The receiver's type is not known, but upstream gave that name to receivers of a type that is."""
        use = site.use
        if not use.via or any(other.use.via == use.via for other in self._spelt_alike(self.tree, site, True)):
            return None
        then = next(iter(self.earlier()))
        owners = {lookup.receiver_type(then, other.use) for other in self._spelt_alike(then, site, False)} - {""}
        known = [owner for owner in sorted(owners) if self.tree.family(owner)[owner]]
        return self._of_member(site, known) if known else None

    def _spelt_alike(self, tree: Tree, site: Site, is_now: bool) -> Iterator[Site]:
        use = site.use
        receivers = set(tree.holders(use.via))
        phrases = [word(f"{use.via}{sign}{use.name}".encode()) for sign in (".", "->")]
        for path in tree.holders(use.name):
            is_changed = tree.sources[path] != self.tree.sources.get(path)
            if path in receivers and (is_now or is_changed) and any(p.search(tree.read(path)) for p in phrases):
                if is_now:
                    yield from self._upstream_uses(path, use)
                else:
                    uses = (other for other, _ in tree.facts(path).used.get(use.name, ()))
                    yield from (Site(path, other) for other in uses if other.via == use.via)


def search_word(use: Used) -> str:
    """A word that every file with this use has."""
    return max(map(bytes.decode, words_in(use.name.rpartition("/")[2].encode())), key=len, default="")
