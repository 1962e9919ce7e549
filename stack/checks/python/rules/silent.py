"""Names that are set or asked for, which fails nothing, though upstream has renamed or removed them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stack.checks.findings import Finding
from stack.checks.python.definitions import definitions, flag_homes
from stack.checks.python.rules.module_names import lacks_name
from stack.checks.python.rules.site import Site
from stack.checks.python.rules.vanished import is_unresolved
from stack.checks.python.values import ClassId, Receiver
from stack.languages.python.layout import Module
from stack.rules import Rule


class _FormerOwner(NamedTuple):
    name: str  # of a class, module or file
    path: str


def stale_name(site: Site) -> Iterator[Finding]:
    receiver = site.receiver
    if isinstance(receiver, Receiver):
        former = _lost_by_class(site, receiver)
    elif isinstance(receiver, Module):
        former = _lost_by_module(site, receiver)
    else:
        former = _lost_everywhere(site)
    if not former:
        return
    if site.reference.kind == "write":
        effect = "setting it does nothing there"
    else:
        effect = "asking for it always finds nothing"
    message = f'{former.name} no longer has "{site.name}", so {effect}'
    yield site.finding(Rule.STALE_NAME, site.name, message, former.path)


def _lost_by_module(site: Site, module: Module) -> _FormerOwner | None:
    """A write to a module is left to `missing_module_attribute`."""
    if site.reference.kind != "probe" or not module.path:
        return None
    if lacks_name(site, module, site.name) and site.history.had_global(module.path, site.name):
        return _FormerOwner(module.stems[0], module.path)
    return None


def _lost_by_class(site: Site, receiver: Receiver) -> _FormerOwner | None:
    name, history = site.name, site.history
    family = site.tree.classes.family(receiver.of)
    is_write = site.reference.kind == "write"
    # A write to `self` puts the name among the class's attributes, which says nothing for it.
    writing_class = receiver.of if is_write and receiver.known == "self" else None
    if _is_defined(site, family, writing_class) or (is_write and _is_still_read(site, receiver, family)):
        return None
    # Upstream's history is slow to read, so without a previous stack only a name that is nowhere else is
    # tried.
    if not history.previous and name not in history.removed and history.base_uses(name):
        return None
    if writing_class and _is_set_in_base(site, writing_class):
        return None
    owner = history.had_member(family, name, upstream_only=is_write)
    if owner is None or _is_defined_by_subclass(site, receiver):
        return None
    return _FormerOwner(owner.name, owner.path)


def _is_defined(site: Site, family: Sequence[ClassId], writing_class: ClassId | None) -> bool:
    for which in family:
        definition = site.tree.classes.read(which)
        if site.name in definition.names or definition.dynamic:
            return True
        if site.name in definition.attributes and which != writing_class:
            return True
    return False


def _is_still_read(site: Site, receiver: Receiver, family: Sequence[ClassId]) -> bool:
    """What the family still reads is in use, whoever sets it."""
    snapshot = site.tree.snapshot
    for path in dict.fromkeys([site.path, *(which.path for which in family)]):
        if (path == site.path and receiver.known != "self") or not snapshot.mentions(path, site.name):
            continue
        for reference, _ in snapshot.uses(path).references:
            if reference.kind in ("read", "probe") and reference.chain[-1] == site.name:
                return True
    return False


def _is_set_in_base(site: Site, which: ClassId) -> bool:
    classes = site.history.base.classes
    return classes.exists(which) and site.name in classes.read(which).attributes


def _is_defined_by_subclass(site: Site, receiver: Receiver) -> bool:
    if receiver.known == "exact":
        return False
    classes = site.tree.classes
    return any(classes.read(subclass).has(site.name) for subclass in classes.subclasses(receiver.of))


def _lost_everywhere(site: Site) -> _FormerOwner | None:
    if not is_unresolved(site):
        return None
    name, history, snapshot = site.name, site.history, site.tree.snapshot
    earlier = history.base if name in history.removed else history.previous_base
    if earlier is None or (earlier is not history.base and history.base.snapshot.mentioning(name)):
        return None
    if flag_homes(snapshot, name) or any(home.owner is not None for home in definitions(snapshot, name)):
        return None
    in_classes = [home for home in definitions(earlier.snapshot, name) if home.owner]
    homes = in_classes or flag_homes(earlier.snapshot, name)
    if not homes:
        return None
    return _FormerOwner(homes[0].owner or homes[0].path, homes[0].path)
