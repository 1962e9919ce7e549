"""A module that has moved, where it is imported as a whole."""

import ast
from collections.abc import Iterator

from stack.checks.findings import Recipe, Replacement
from stack.checks.repairs.breakage import Breakage, Proposal
from stack.checks.repairs.python.bindings import respelt
from stack.checks.repairs.python.names import absolute
from stack.checks.repairs.python.reference import File, file_of, subject_of
from stack.checks.repairs.python.successors import of_module
from stack.checks.repairs.python.trees import path_of


def moved_module(site: Breakage) -> Iterator[Proposal]:
    subject = subject_of(site)
    file = file_of(site.path, site.text) if site.rule == "missing-import" and len(subject) == 1 else None
    if file:
        old = subject[0][1:]
        for each in of_module(site, absolute(site, site.path, old)):
            new = respelt(site, ".".join(each.chain)[1:], old)
            replacements = list(_replacements(file, old, new))
            if None not in replacements:
                recipe = Recipe(tuple(filter(None, replacements)))
                yield Proposal("moved", f"Imported {new} in place of {old}.", each.grounds, recipe)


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
