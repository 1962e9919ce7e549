"""What an edit would do in the fork besides repairing the reference."""

from collections.abc import Iterator
from dataclasses import replace

from stack.checks.python.definitions import defining_lines, definitions, owners
from stack.checks.python.snapshot import Snapshot
from stack.checks.python.values import ClassId, Functions, Receiver, Value
from stack.languages.python.facts import imported
from stack.languages.python.layout import Module, is_side_file
from stack.languages.python.words import has_line, line_pattern
from stack.languages.recipes import ImportAt
from stack.repairs.broken import BrokenReference, DraftRepair, RepairKind
from stack.repairs.python.lost_members import relatives_of
from stack.repairs.python.names import removal
from stack.repairs.python.reference import receiver_of
from stack.rules import Rule

_GLOBAL = line_pattern(r"\bglobal\s[\w, ]*\bWORD\b")


def guarded(kind: RepairKind) -> RepairKind:
    """The same kind, with only a guess where it would import a variable that is assigned to later."""

    def drafts(broken: BrokenReference) -> Iterator[DraftRepair]:
        for draft in kind(broken):
            grounds = draft.grounds
            if name := _imported_variable(broken, draft):
                grounds = grounds.at_most("guess", f"an import would not see {name} being set again")
            yield replace(draft, grounds=grounds)

    return drafts


def is_captured(broken: BrokenReference, name: str) -> bool:
    """Whether the side that the repair is not learned from has its own member of that name on the object."""
    tip, base = broken.snapshot, broken.tree_check.history.base.snapshot
    receiver = receiver_of(broken)
    family = relatives_of(broken, receiver.of) if isinstance(receiver, Receiver) else None
    if broken.is_by_fork:
        paths = {broken.path, *(relative.path for relative in family or ())} & base.sources.keys()
        return any(_may_define(broken, base, path, name, family) for path in paths)
    for path, blob in tip.sources.items():
        if base.sources.get(path) == blob or not tip.mentions(path, name):
            continue
        theirs = base.read(path) if path in base.sources else b""
        if len(defining_lines(tip.read(path), name)) == len(defining_lines(theirs, name)):
            continue
        if _may_define(broken, tip, path, name, family):
            return True
    return False


def _may_define(
    broken: BrokenReference, snapshot: Snapshot, path: str, name: str, family: list[ClassId] | None
) -> bool:
    """Whether a file may give the name to an object of this family. With no family, any class counts."""
    for owner in owners(snapshot.outline(path), name):
        if owner is None and path == broken.path:  # it is set on some object
            return True
        if owner and (family is None or ClassId(path, owner) in family):
            return True
    return False


def _imported_variable(broken: BrokenReference, draft: DraftRepair) -> str | None:
    """A variable that the repair would import by name. One that was imported so before loses nothing."""
    if draft.kind in ("moved", "renamed") and _was_imported(broken):
        return None
    for needed in draft.recipe.needed:
        if _is_rebound(broken, needed):
            return needed.name
    return None


def _was_imported(broken: BrokenReference) -> bool:
    if broken.rule is not Rule.UNDEFINED_NAME:
        return broken.rule is Rule.MISSING_IMPORT
    touch = removal(broken, broken.path, broken.name, lambda outline: broken.name in outline.names)
    if touch is None:  # it came with a star, or is new to the file
        return bool(broken.snapshot.outline(broken.path).stars)
    return "" not in owners(broken.snapshot.library.outline(touch.old_blob), broken.name)


def _is_rebound(broken: BrokenReference, wanted: ImportAt) -> bool:
    """Whether some code assigns to the name after its module has run."""
    if not wanted.module:
        return False
    tree, snapshot = broken.tree, broken.snapshot
    module = tree.imported(broken.path, wanted.module)
    home = tree.provider(module, wanted.name) if isinstance(module, Module) else None
    if not home:
        return False
    if has_line(snapshot.read(home), wanted.name, _GLOBAL):
        return True
    if is_definition(tree.value(broken.path, imported(wanted.module, wanted.name))):
        return False
    for definition in definitions(snapshot, wanted.name):
        if definition.owner is None and not is_side_file(definition.path):
            targets = snapshot.outline(definition.path).writes[wanted.name]
            if any(tree.value(definition.path, target) == module for target in targets):
                return True
    return False


def is_definition(value: Value) -> bool:
    """Whether it is a function, a class or a module, and so no variable."""
    return isinstance(value, Functions | Module) or (isinstance(value, Receiver) and not value.is_instance)
