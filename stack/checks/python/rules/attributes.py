"""Attributes that a first-party class, its bases, subclasses and mixins all lack."""

import difflib
import re
from collections.abc import Iterator, Sequence

from stack.checks.problems import Problem
from stack.checks.python.hierarchy import Order
from stack.checks.python.resolver import Resolver, matches_pattern
from stack.checks.python.rules.site import Site
from stack.checks.python.stdlib import attributes_of
from stack.checks.python.values import ClassId, External, Receiver


def missing_attribute(site: Site) -> Iterator[Problem]:
    receiver = site.receiver if site.reference.kind == "read" else None
    if not isinstance(receiver, Receiver):
        return
    tree = site.tree
    family = list(tree.classes.order(receiver.of)[receiver.known == "super" :])
    if _gives(tree, family, site.name) or tree.classes.is_protocol(receiver.of):
        return
    subclasses = [] if receiver.known == "exact" else tree.classes.subclasses(receiver.of)
    for subclass in subclasses:
        order = tree.classes.order(subclass)
        family += (
            order[order.index(receiver.of) + 1 :]
            if receiver.known == "super" and receiver.of in order
            else order
        )
    own = [entry for entry in dict.fromkeys(family) if isinstance(entry, ClassId)]
    if _gives(tree, family, site.name) or _set_from_outside(site, receiver, own):
        return
    if any({"__getattr__", "__getattribute__"} & tree.classes.read(c).names.keys() for c in own):
        return
    lone_mixin = "Mixin" in receiver.of.name and not subclasses and receiver.known != "exact"
    if any(tree.classes.read(c).dynamic for c in own):
        if not _had(site, receiver.of, while_dynamic=True):
            return
    elif (lone_mixin or _has_foreign_part(tree, family)) and not _had(site, receiver.of):
        if receiver.known != "self" or site.past.base_uses(site.name):
            return
    yield _problem(site, receiver, own)


def _problem(site: Site, receiver: Receiver, own: Sequence[ClassId]) -> Problem:
    owner = receiver.of.name
    message = {
        "self": f'{owner} has no attribute "{site.name}", nor has any base, subclass or mixin',
        "super": f'no base of {owner} has "{site.name}"',
        "exact": f'{owner} has no attribute "{site.name}"',
        "annotation": f'{owner} has no attribute "{site.name}", if that is what the object is',
    }[receiver.known]
    classes = [site.tree.classes.read(c) for c in own]
    known = {name for read in classes for name in (*read.names, *read.attributes)}
    if close := difflib.get_close_matches(site.name, sorted(known), n=1, cutoff=0.8):
        message += f'; the nearest is "{close[0]}"'
    homes = dict.fromkeys(c.path for c in own)
    severity = "warning" if receiver.known == "annotation" else "error"
    return site.problem(severity, "missing-attribute", site.name, message, *homes)


def _gives(tree: Resolver, order: Order, name: str) -> bool:
    for entry in order:
        if isinstance(entry, ClassId):
            read = tree.classes.read(entry)
            # From outside, a class's `__x` is spelt `_Class__x`.
            inside = name.removeprefix(f"_{entry.name.lstrip('_')}") if "__" in name else name
            if inside in read.names or inside in read.attributes or matches_pattern(read, name):
                return True
        elif entry and name in (attributes_of(entry.dotted) or ()):
            return True
    return name == "mro"


def _has_foreign_part(tree: Resolver, order: Order) -> bool:
    """Whether a base, metaclass or decorator that cannot be read may add attributes."""
    for entry in order:
        if not isinstance(entry, ClassId):
            if entry is None or attributes_of(entry.dotted) is None:
                return True
        elif tree.classes.has_metaclass(entry) or any(
            not tree.classes.is_dataclass_decorator(entry.path, chain)
            for chain in tree.classes.read(entry).decorators
        ):
            return True
    return False


def _had(site: Site, wanted: ClassId, while_dynamic: bool = False) -> bool:
    """Whether the class had the attribute in the base or in the previous stack."""
    for past in site.past.trees:
        if past.classes.exists(wanted):
            own = [entry for entry in past.classes.order(wanted) if isinstance(entry, ClassId)]
            if _gives(past, own, site.name) and (
                not while_dynamic or any(past.classes.read(c).dynamic for c in own)
            ):
                return True
    return False


def _set_from_outside(site: Site, receiver: Receiver, own: Sequence[ClassId]) -> bool:
    """`other.x = ...` counts in the same file. Elsewhere it must be on the class itself, or on its `self`."""
    snapshot = site.tree.snapshot
    if any(site.name in snapshot.outline(path).writes for path in (site.path, receiver.of.path)):
        return True
    word = re.escape(site.name.encode())
    setting = re.compile(rb"\.%s\s*(:.*)?=(?!=)|setattr.*[\"']%s[\"']" % (word, word))
    for path, outline in snapshot.outlines(snapshot.matching(site.name, setting)):
        for chain in outline.writes.get(site.name, ()):
            target = site.tree.value(path, chain)
            if isinstance(target, Receiver):
                if target.of in own and (
                    receiver.known != "self" or target.known == "self" or not target.is_instance
                ):
                    return True
            elif receiver.known == "annotation" and not isinstance(target, External):
                return True
    return False
