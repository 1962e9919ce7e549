"""What an edit would do in the fork besides mending the reference."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from stack.checks.python.definitions import defining_lines, definitions, owners
from stack.checks.python.values import ClassId, Functions, Receiver
from stack.languages.python.facts import imported
from stack.languages.python.layout import Module, is_side_file
from stack.languages.python.words import has_line, line_pattern
from stack.languages.recipes import ImportAt
from stack.repairs.breakage import Breakage, DraftFix
from stack.repairs.python.lost_members import relatives_of
from stack.repairs.python.names import removal
from stack.repairs.python.reference import receiver_of
from stack.rules import Rule

_GLOBAL = line_pattern(r"\bglobal\s[\w, ]*\bWORD\b")


def guarded(kind: Callable[[Breakage], Iterator[DraftFix]]) -> Callable[[Breakage], Iterator[DraftFix]]:
    def proposals(site: Breakage) -> Iterator[DraftFix]:
        for each in kind(site):
            grounds = each.grounds
            if name := _frozen_by(site, each):
                grounds = grounds.at_most("guess", f"an import would not see {name} being set again")
            yield replace(each, grounds=grounds)

    return proposals


def is_captured(site: Breakage, name: str) -> bool:
    """Whether the side that the repair is not learned from has its own member of that name on the object."""
    tip, base = site.tree_check.snapshot, site.tree_check.history.base.snapshot
    receiver = receiver_of(site)
    family = relatives_of(site, receiver.of) if isinstance(receiver, Receiver) else None
    if site.touches is site.own_touches:
        paths = {site.path, *(each.path for each in family or ())} & base.sources.keys()
        return any(
            _may_be(path, owner, family, site) for path in paths for owner in owners(base.outline(path), name)
        )
    for path, blob in tip.sources.items():
        if base.sources.get(path) == blob or not tip.mentions(path, name):
            continue
        theirs = base.read(path) if path in base.sources else b""
        if len(defining_lines(tip.read(path), name)) == len(defining_lines(theirs, name)):
            continue
        if any(_may_be(path, owner, family, site) for owner in owners(tip.outline(path), name)):
            return True
    return False


def _may_be(path: str, owner: str | None, family: list[ClassId] | None, site: Breakage) -> bool:
    if owner is None:  # it is set on some object
        return path == site.path
    return bool(owner) and (family is None or ClassId(path, owner) in family)


def _frozen_by(site: Breakage, proposal: DraftFix) -> str | None:
    """A variable that the repair would import by name. One that was imported so before loses nothing."""
    if proposal.kind in ("moved", "renamed") and _was_imported(site):
        return None
    return next((each.name for each in proposal.recipe.needed if _is_rebound(site, each)), None)


def _was_imported(site: Breakage) -> bool:
    if site.rule is not Rule.UNDEFINED_NAME:
        return site.rule is Rule.MISSING_IMPORT
    touch = removal(site, site.path, site.name, lambda outline: site.name in outline.names)
    if touch is None:  # it came with a star, or is new to the file
        return bool(site.tree_check.snapshot.outline(site.path).stars)
    return "" not in owners(site.tree_check.snapshot.library.outline(touch.old_blob), site.name)


def _is_rebound(site: Breakage, wanted: ImportAt) -> bool:
    tree, snapshot = site.tree_check.tree, site.tree_check.snapshot
    module = tree.imported(site.path, wanted.module) if wanted.module else None
    home = tree.provider(module, wanted.name) if isinstance(module, Module) else None
    if not home:
        return False
    if has_line(snapshot.read(home), wanted.name, _GLOBAL):
        return True
    value = tree.value(site.path, imported(wanted.module, wanted.name))
    if isinstance(value, Functions | Module) or (isinstance(value, Receiver) and not value.is_instance):
        return False
    setters = (each.path for each in definitions(snapshot, wanted.name) if each.owner is None)
    return any(
        tree.value(path, chain) == module
        for path in setters
        if not is_side_file(path)
        for chain in snapshot.outline(path).writes[wanted.name]
    )
