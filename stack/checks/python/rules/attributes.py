"""Attributes that a first-party class, its bases, subclasses and mixins all lack."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stack.checks.findings import Finding
from stack.checks.python.hierarchy import Order
from stack.checks.python.resolver import Resolver, matches_pattern
from stack.checks.python.rules.site import Site
from stack.checks.python.stdlib import RESERVED_PREFIXES, attributes_of
from stack.checks.python.values import ClassId, External, Receiver
from stack.languages.python.facts import CLASS, SUPER
from stack.languages.python.layout import is_side_file
from stack.languages.python.words import line_pattern
from stack.rules import Rule

_SETTING = line_pattern(r"(?<!self)\.WORD\s*(:.*)?=(?!=)|setattr.*[\"']WORD[\"']")
_DOTTED_IN_TEXT = line_pattern(r"[\"'][\w.]+[.:]WORD[\"']")
_ANNOTATING_SELF = line_pattern(r"^(def .*|    )self: [\w\"'.]*WORD")


def missing_attribute(site: Site) -> Iterator[Finding]:
    receiver = site.receiver
    if not isinstance(receiver, Receiver):
        return
    classes = site.tree.classes
    orders = classes.orders_for(receiver)
    family = list(next(orders))
    if gives(site.tree, family, site.name) or classes.is_protocol(receiver.of):
        return
    family = list(dict.fromkeys([*family, *(entry for order in orders for entry in order)]))
    own = [entry for entry in family if isinstance(entry, ClassId)]
    if gives(site.tree, family, site.name) or _set_from_outside(site, receiver, own):
        return
    if _may_come_unseen(site, receiver, family) or _is_set_by_tests(site, receiver):
        return
    finding = _problem(site, receiver, own)
    if has_foreign_part(site.tree, family) and not _was_its_own(site, receiver):
        library = next((entry.dotted for entry in family if isinstance(entry, External)), "a library")
        message = f'{receiver.of.name} has no attribute "{site.name}", unless {library} gives it'
        finding = replace(finding, severity="warning", message=message)
    elif receiver.known == "annotation" and site.history.had_member(
        site.tree.classes.family(receiver.of), site.name
    ):
        finding = replace(finding, severity="error")
    yield finding


def _was_its_own(site: Site, receiver: Receiver) -> bool:
    """Whether the class had to define it before the bump, with the same libraries behind it."""
    order = site.tree.classes.order(receiver.of)
    libraries = {each for each in order if isinstance(each, External) and attributes_of(each.dotted) is None}
    for history in site.history.trees:
        if history.classes.exists(receiver.of) and not libraries <= set(history.classes.order(receiver.of)):
            return False
    if site.history.previous:
        return _had(site, receiver)
    # The author of a stack that removes it may know that the library gives it too.
    return (
        not _had(site, receiver)
        and site.history.had_member(site.tree.classes.family(receiver.of), site.name) is not None
    )


def _is_set_by_tests(site: Site, receiver: Receiver) -> bool:
    """A fixture may set anything on a test's instance, and a mock on any object."""
    snapshot = site.tree.snapshot
    if site.name in snapshot.uses(site.path).patched and snapshot.mentions(site.path, "create"):
        return True
    if receiver.known != "self" or not is_side_file(receiver.of.path):
        return False
    return any(snapshot.mentions(path, "fixture") for path in snapshot.matching(site.name, _SETTING))


def _may_come_unseen(site: Site, receiver: Receiver, family: Order) -> bool:
    """Whether dynamic code or a library may supply it. What earlier trees had and used decides."""
    classes = site.tree.classes
    read = [classes.read(entry) for entry in family if isinstance(entry, ClassId)]
    if any("__getattr__" in each.names or "__getattribute__" in each.names for each in read):
        return True
    if any(each.dynamic for each in read):
        return not _had(site, receiver, while_dynamic=True)
    if not (has_foreign_part(site.tree, family) or _has_unseen_subclass(site.tree, receiver)):
        return False
    if _had(site, receiver):
        return _was_inherited(site, receiver.of)
    reserved = tuple(
        RESERVED_PREFIXES[entry.dotted]
        for entry in family
        if isinstance(entry, External) and entry.dotted in RESERVED_PREFIXES
    )
    return receiver.known != "self" or site.name.startswith(reserved) or site.history.base_uses(site.name)


def _has_unseen_subclass(tree: Resolver, receiver: Receiver) -> bool:
    """Whether it is mixed into a host outside the tree, or extended in a file that cannot be parsed."""
    if receiver.known == "exact":
        return False
    snapshot, classes = tree.snapshot, tree.classes
    below = [receiver.of, *classes.subclasses(receiver.of)]
    if "Mixin" in receiver.of.name and len(below) == 1:
        return True
    deriving = {path for c in below for path in snapshot.deriving(c.name)}
    if any(outline.unreadable for _, outline in snapshot.outlines(sorted(deriving))):
        return True
    # A library that is handed a class by its dotted name can graft it onto one of its own.
    is_built = any(
        "__init__" in classes.read(entry).names or classes.is_dataclass(entry)
        for entry in classes.order(receiver.of)
        if isinstance(entry, ClassId)
    )
    return not is_built and any(
        not is_side_file(path) for c in below for path in snapshot.matching(c.name, _DOTTED_IN_TEXT)
    )


def _problem(site: Site, receiver: Receiver, own: Sequence[ClassId]) -> Finding:
    owner = receiver.of.name
    message = {
        "self": f'{owner} has no attribute "{site.name}", nor has any base, subclass or mixin',
        "super": f'no base of {owner} has "{site.name}"',
        "exact": f'{owner} has no attribute "{site.name}"',
        "annotation": f'the object is declared as {owner}, which has no attribute "{site.name}"',
    }[receiver.known]
    classes = [site.tree.classes.read(c) for c in own]
    known = {name for read in classes for name in (*read.names, *read.attributes)}
    if close := difflib.get_close_matches(site.name, sorted(known), n=1, cutoff=0.8):
        message += f'; the nearest is "{close[0]}"'
    homes = dict.fromkeys([receiver.of.path, *(c.path for c in own)])
    return site.finding(
        Rule.MISSING_ATTRIBUTE,
        site.name,
        message,
        *homes,
        severity="warning" if receiver.known == "annotation" else "error",
    )


def gives(tree: Resolver, order: Order, name: str) -> bool:
    for entry in order:
        if isinstance(entry, ClassId):
            read = tree.classes.read(entry)
            # From outside, a class's `__x` is spelt `_Class__x`.
            inside = name.removeprefix(f"_{entry.name.lstrip('_')}") if "__" in name else name
            if read.has(inside) or matches_pattern(read, name):
                return True
        elif entry and name in (attributes_of(entry.dotted) or ()):
            return True
    return name == "mro"


def has_foreign_part(tree: Resolver, order: Order) -> bool:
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


def _had(site: Site, receiver: Receiver, while_dynamic: bool = False) -> bool:
    """Whether the class had the attribute in the base or in the previous stack."""
    for history in site.history.trees:
        if history.classes.exists(receiver.of):
            own = [
                entry for entry in next(history.classes.orders_for(receiver)) if isinstance(entry, ClassId)
            ]
            was_dynamic = any(history.classes.read(entry).dynamic for entry in own)
            if gives(history, own, site.name) and was_dynamic >= while_dynamic:
                return True
    return False


def _was_inherited(site: Site, wanted: ClassId) -> bool:
    """Whether the class only overrode a library's attribute: it called it on `super()`."""
    extends = (CLASS + wanted.qualified, SUPER, site.name)
    return any(
        reference.chain == extends
        for history in site.history.trees
        if history.classes.exists(wanted) and not gives(history, history.classes.order(wanted)[1:], site.name)
        for reference, _ in history.snapshot.uses(wanted.path).references
    )


def _is_saved_first(site: Site) -> bool:
    """Code that reads an attribute and only then sets it, as a monkeypatch does, does not make it exist."""
    references = site.tree.snapshot.uses(site.path).references
    read_at = next((lines[0] for each, lines in references if each == site.reference), 0)
    writes = [
        (each, lines) for each, lines in references if each.kind == "write" and each.chain[-1] == site.name
    ]
    return bool(writes) and all(
        each.scope == site.reference.scope and lines[0] >= read_at for each, lines in writes
    )


def _set_from_outside(site: Site, receiver: Receiver, own: Sequence[ClassId]) -> bool:
    """`other.x = ...` counts in the same file. Elsewhere it must be on the class itself, or on its `self`."""
    snapshot = site.tree.snapshot
    if (
        _is_saved_first(site)
        and site.name not in snapshot.outline(receiver.of.path).writes
        and _had(site, receiver)
    ):
        return False
    if any(site.name in snapshot.outline(path).writes for path in (site.path, receiver.of.path)):
        return True
    # An annotated object can be written to under any name; the class and its `self` only under the class's.
    named = [entry.name for entry in own]
    writers = {*snapshot.matching(site.name, _SETTING, *(named if receiver.known != "annotation" else ()))}
    writers.update(snapshot.matching(receiver.of.name, _ANNOTATING_SELF, site.name))
    for path, outline in snapshot.outlines(sorted(writers)):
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
