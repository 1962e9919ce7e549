"""The kinds of repair that follow a name, or a whole module, to its successor."""

from collections.abc import Iterator

from stack.languages.python.facts import imported
from stack.languages.python.scopes import Scope
from stack.languages.recipes import Recipe, Replacement
from stack.repairs.broken import BrokenReference, DraftRepair
from stack.repairs.python.bindings import respelt
from stack.repairs.python.names import absolute
from stack.repairs.python.reference import ScopedFile, file_of, name_of, subject_of, successors
from stack.repairs.python.rewrite import draft_repairs
from stack.repairs.python.successors import of_module
from stack.repairs.python.trees import path_of, spelt
from stack.repairs.python.votes import RECEIVER
from stack.rules import Rule


def moved(broken: BrokenReference) -> Iterator[DraftRepair]:
    """A definition lives in another module, or a file no longer imports it."""
    name = name_of(broken)
    for successor in successors(broken):
        root, *steps = successor.chain
        if successor.is_plain and steps in ([], [name]) and root != RECEIVER:
            source = f"{name} from {root[1:]}" if steps else root[1:]
            yield from draft_repairs(broken, successor, "moved", f"Imported {source}.")


def renamed(broken: BrokenReference) -> Iterator[DraftRepair]:
    """A function, class, attribute or member has another name."""
    name = name_of(broken)
    for successor in successors(broken):
        _, *steps = successor.chain
        if successor.is_plain and steps not in ([], [name]):
            yield from draft_repairs(broken, successor, "renamed", f"Renamed {name} to {steps[0]}.")


def new_way(broken: BrokenReference) -> Iterator[DraftRepair]:
    """The value is reached through something else."""
    for successor in successors(broken):
        if successor.is_plain:
            continue
        old, new = name_of(broken), spelt(successor.chain[1:])
        if successor.takes_call:
            old += "()"
        if successor.chain[0] == RECEIVER:
            old, new = f".{old}", f".{new}"
        yield from draft_repairs(broken, successor, "new-way", f"Replaced {old} with {new}.")


def moved_module(broken: BrokenReference) -> Iterator[DraftRepair]:
    subject = subject_of(broken)
    if broken.rule is not Rule.MISSING_IMPORT or len(subject) != 1:
        return
    file = file_of(broken.path, broken.text)
    if file is None:
        return
    old = subject[0][1:]
    for successor in of_module(broken, absolute(broken, broken.path, old)):
        new = respelt(broken, ".".join(successor.chain)[1:], old)
        in_imports, binding_scopes = _in_imports(file, old, new)
        in_uses = _in_uses(file, old, new, binding_scopes)
        if in_uses is not None:
            recipe = Recipe((*in_imports, *in_uses))
            yield DraftRepair("moved", f"Imported {new} in place of {old}.", successor.grounds, recipe)


def _in_imports(file: ScopedFile, old: str, new: str) -> tuple[list[Replacement], set[Scope]]:
    """Respell a module in its imports. Also return the scopes that bind it under its own name."""
    replacements = []
    binding_scopes = set()
    for found, alias, scope in file.imports():
        if (found.module, found.name) == ("", old):
            start = file.span(alias)[0]
            if not found.alias:
                binding_scopes.add(scope)
        elif (found.module, found.name) == (old, "*"):
            keyword = file.text.rfind(b"import", 0, file.span(alias)[0])
            start = file.text.rfind(old.encode(), 0, keyword)
        else:
            continue
        replacements.append(Replacement(start, start + len(old.encode()), new))
    return replacements, binding_scopes


def _in_uses(file: ScopedFile, old: str, new: str, binding_scopes: set[Scope]) -> list[Replacement] | None:
    """Respell a module where it is used. None where the new name is taken, or a use cannot be edited."""
    if not binding_scopes:
        return []
    old_top, new_top = old.partition(".")[0], new.partition(".")[0]
    replacements = []
    for use in file.uses(old_top):
        if path_of(use.node) != tuple(old.split(".")) or use.scope.owner(old_top) not in binding_scopes:
            continue
        bindings = use.scope.owner(new_top).bound.get(new_top, ())
        if any(binding != imported(new_top) for binding in bindings):
            return None
        replacement = file.ending(use.node, old, new)
        if replacement is None:
            return None
        replacements.append(replacement)
    return replacements
