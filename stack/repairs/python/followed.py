"""The kinds of repair that follow a name, or a whole module, to its successor."""

import ast
from collections.abc import Iterator

from stack.languages.recipes import Recipe, Replacement
from stack.repairs.breakage import Breakage, DraftFix
from stack.repairs.python.bindings import respelt
from stack.repairs.python.names import absolute
from stack.repairs.python.reference import File, file_of, name_of, subject_of, successors
from stack.repairs.python.rewrite import proposals
from stack.repairs.python.successors import of_module
from stack.repairs.python.trees import path_of, spelt
from stack.repairs.python.votes import RECEIVER
from stack.rules import Rule


def moved(site: Breakage) -> Iterator[DraftFix]:
    """A definition lives in another module, or a file no longer imports it."""
    name = name_of(site)
    for each in successors(site):
        if each.is_plain and each.chain[1:] in ((), (name,)) and each.chain[0] != RECEIVER:
            source = f"{name} from {each.chain[0][1:]}" if each.chain[1:] else each.chain[0][1:]
            yield from proposals(site, each, "moved", f"Imported {source}.")


def renamed(site: Breakage) -> Iterator[DraftFix]:
    """A function, class, attribute or member has another name."""
    name = name_of(site)
    for each in successors(site):
        if each.is_plain and each.chain[1:] not in ((), (name,)):
            yield from proposals(site, each, "renamed", f"Renamed {name} to {each.chain[1]}.")


def new_way(site: Breakage) -> Iterator[DraftFix]:
    """The value is reached through something else."""
    for each in successors(site):
        if not each.is_plain:
            dot = "." * (each.chain[0] == RECEIVER)
            old = dot + name_of(site) + "()" * each.takes_call
            yield from proposals(site, each, "new-way", f"Replaced {old} with {dot}{spelt(each.chain[1:])}.")


def moved_module(site: Breakage) -> Iterator[DraftFix]:
    subject = subject_of(site)
    file = file_of(site.path, site.text) if site.rule is Rule.MISSING_IMPORT and len(subject) == 1 else None
    if file:
        old = subject[0][1:]
        for each in of_module(site, absolute(site, site.path, old)):
            new = respelt(site, ".".join(each.chain)[1:], old)
            replacements = list(_replacements(file, old, new))
            if None not in replacements:
                recipe = Recipe(tuple(filter(None, replacements)))
                yield DraftFix("moved", f"Imported {new} in place of {old}.", each.grounds, recipe)


def _replacements(file: File, old: str, new: str) -> Iterator[Replacement | None]:
    top, holders = old.partition(".")[0], set()
    for found, alias, scope in file.imports():
        if (found.module, found.name) == ("", old):
            start = file.span(alias)[0]
            holders |= set() if found.alias else {scope}
        elif (found.module, found.name) == (old, "*"):
            start = file.text.rfind(old.encode(), 0, file.text.rfind(b"import", 0, file.span(alias)[0]))
        else:
            continue
        yield Replacement(start, start + len(old.encode()), new)
    for use in file.uses(top) if holders else ():
        if path_of(use.node) == tuple(old.split(".")) and use.scope.owner(top) in holders:
            new_top = new.partition(".")[0]
            others = use.scope.owner(new_top).bound.get(new_top, ())
            is_free = all(each == (f"@{new_top}",) for each in others)
            yield file.ending(use.node, old, new) if is_free and isinstance(use.node, ast.expr) else None
