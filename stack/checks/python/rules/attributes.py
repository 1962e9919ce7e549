"""Attributes that a first-party class, its bases, subclasses and mixins all lack."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stack.checks.findings import Finding
from stack.checks.python.bindings import member_names
from stack.checks.python.hierarchy import Order, first_party, library_names
from stack.checks.python.resolver import Resolver, matches_pattern
from stack.checks.python.rules.site import Site
from stack.checks.python.stdlib import RESERVED_PREFIXES, attributes_of
from stack.checks.python.values import ClassId, External, Receiver, Value
from stack.languages.python.facts import CLASS, SUPER
from stack.languages.python.layout import is_side_file
from stack.languages.python.words import line_pattern
from stack.rules import Rule, Severity

_SETTING = line_pattern(r"(?<!self)\.WORD\s*(:.*)?=(?!=)|setattr.*[\"']WORD[\"']")
_DOTTED_IN_TEXT = line_pattern(r"[\"'][\w.]+[.:]WORD[\"']")
_ANNOTATING_SELF = line_pattern(r"^(def .*|    )self: [\w\"'.]*WORD")


def missing_attribute(site: Site) -> Iterator[Finding]:
    tree, receiver = site.tree, site.receiver
    if not isinstance(receiver, Receiver):
        return
    if gives(tree, tree.classes.order_for(receiver), site.name) or tree.classes.is_protocol(receiver.of):
        return
    # The subclasses are looked for only now, since that takes a search.
    family = tree.classes.merged_orders(receiver)
    own = first_party(family)
    if gives(tree, family, site.name) or _is_set_from_outside(site, receiver, own):
        return
    if _may_come_unseen(site, receiver, family) or _is_set_by_tests(site, receiver):
        return
    if not (_had(site, receiver) or _family_ever_had(site, receiver)) and site.is_used_alike_upstream():
        return
    finding = _finding(site, receiver, own)
    if has_foreign_part(tree, family) and not _was_its_own(site, receiver):
        library = next(iter(library_names(family)), "a library")
        message = f'{receiver.of.name} has no attribute "{site.name}", unless {library} gives it'
        finding = replace(finding, severity="warning", message=message)
    elif receiver.known == "annotation" and _family_ever_had(site, receiver):
        finding = replace(finding, severity="error")
    yield finding


def _family_ever_had(site: Site, receiver: Receiver) -> bool:
    """Unlike `_had`, this also searches upstream's history."""
    return site.history.had_member(site.tree.classes.family(receiver.of), site.name) is not None


def _was_its_own(site: Site, receiver: Receiver) -> bool:
    """Whether the class had to define the attribute before the bump, with the same libraries as bases."""
    bases = library_names(site.tree.classes.order(receiver.of))
    unknown_bases = {dotted for dotted in bases if attributes_of(dotted) is None}
    for earlier in site.history.trees_with_class(receiver.of):
        if not unknown_bases.issubset(library_names(earlier.classes.order(receiver.of))):
            return False
    if site.history.previous:
        return _had(site, receiver)
    # The author of a stack that removes it may know that the library gives it too.
    return not _had(site, receiver) and _family_ever_had(site, receiver)


def _is_set_by_tests(site: Site, receiver: Receiver) -> bool:
    """A fixture may set anything on a test's instance, and a mock on any object."""
    snapshot = site.tree.snapshot
    if site.name in snapshot.uses(site.path).patched and snapshot.mentions(site.path, "create"):
        return True
    if receiver.known != "self" or not is_side_file(receiver.of.path):
        return False
    return any(snapshot.mentions(path, "fixture") for path in snapshot.matching(site.name, _SETTING))


def _may_come_unseen(site: Site, receiver: Receiver, family: Order) -> bool:
    """Whether dynamic code or a library may supply the attribute. What earlier trees had and used decides."""
    is_dynamic = False
    for definition in map(site.tree.classes.read, first_party(family)):
        if "__getattr__" in definition.names or "__getattribute__" in definition.names:
            return True
        is_dynamic |= definition.dynamic
    if is_dynamic:
        return not _had(site, receiver, while_dynamic=True)
    if not (has_foreign_part(site.tree, family) or _has_unseen_subclass(site.tree, receiver)):
        return False
    if _had(site, receiver):
        return _was_inherited(site, receiver.of)
    return receiver.known != "self" or _is_reserved(site.name, family) or site.history.base_uses(site.name)


def _is_reserved(name: str, family: Order) -> bool:
    for dotted in library_names(family):
        if dotted in RESERVED_PREFIXES and name.startswith(RESERVED_PREFIXES[dotted]):
            return True
    return False


def _has_unseen_subclass(tree: Resolver, receiver: Receiver) -> bool:
    """Whether the class is mixed into one outside the tree, or extended in a file that cannot be parsed."""
    if receiver.known == "exact":
        return False
    snapshot, classes = tree.snapshot, tree.classes
    below = [receiver.of, *classes.subclasses(receiver.of)]
    if "Mixin" in receiver.of.name and len(below) == 1:
        return True
    if any(outline.unreadable for _, outline in snapshot.outlines(classes.deriving_files(below))):
        return True
    if any(map(classes.has_init, classes.family(receiver.of))):
        return False
    # A library that is handed a class by its dotted name can graft it onto one of its own.
    for which in below:
        for path in snapshot.matching(which.name, _DOTTED_IN_TEXT):
            if not is_side_file(path):
                return True
    return False


def _finding(site: Site, receiver: Receiver, own: Sequence[ClassId]) -> Finding:
    owner = receiver.of.name
    message = {
        "self": f'{owner} has no attribute "{site.name}", nor has any base, subclass or mixin',
        "super": f'no base of {owner} has "{site.name}"',
        "exact": f'{owner} has no attribute "{site.name}"',
        "annotation": f'the object is declared as {owner}, which has no attribute "{site.name}"',
    }[receiver.known]
    known: set[str] = set()
    for which in own:
        known |= member_names(site.tree.classes.read(which))
    if close := difflib.get_close_matches(site.name, sorted(known), n=1, cutoff=0.8):
        message += f'; the nearest is "{close[0]}"'
    homes = dict.fromkeys(which.path for which in (receiver.of, *own))
    severity: Severity = "warning" if receiver.known == "annotation" else "error"
    return site.finding(Rule.MISSING_ATTRIBUTE, site.name, message, *homes, severity=severity)


def gives(tree: Resolver, order: Order, name: str) -> bool:
    for entry in order:
        if isinstance(entry, ClassId):
            definition = tree.classes.read(entry)
            # From outside, a class's `__x` is spelt `_Class__x`.
            inside = name.removeprefix(f"_{entry.name.lstrip('_')}") if "__" in name else name
            if definition.has(inside) or matches_pattern(definition, name):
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
        elif tree.classes.has_metaclass(entry) or tree.classes.has_other_decorator(entry):
            return True
    return False


def _had(site: Site, receiver: Receiver, while_dynamic: bool = False) -> bool:
    """Whether the class had the attribute in the base or in the previous stack."""
    for earlier in site.history.trees_with_class(receiver.of):
        own = first_party(earlier.classes.order_for(receiver))
        was_dynamic = any(earlier.classes.read(which).dynamic for which in own)
        if gives(earlier, own, site.name) and (was_dynamic or not while_dynamic):
            return True
    return False


def _was_inherited(site: Site, wanted: ClassId) -> bool:
    """Whether the class only overrode a library's attribute: it called it on `super()`."""
    on_super = (CLASS + wanted.qualified, SUPER, site.name)
    for earlier in site.history.trees_with_class(wanted):
        if gives(earlier, earlier.classes.order(wanted)[1:], site.name):
            continue
        for reference, _ in earlier.snapshot.uses(wanted.path).references:
            if reference.chain == on_super:
                return True
    return False


def _is_read_before_set(site: Site) -> bool:
    """Code that reads an attribute and only then sets it, as a monkeypatch does, does not make it exist."""
    references = site.tree.snapshot.uses(site.path).references
    read_at = next((lines[0] for reference, lines in references if reference == site.reference), 0)
    is_set = False
    for reference, lines in references:
        if reference.kind == "write" and reference.chain[-1] == site.name:
            if reference.scope != site.reference.scope or lines[0] < read_at:
                return False
            is_set = True
    return is_set


def _is_set_from_outside(site: Site, receiver: Receiver, own: Sequence[ClassId]) -> bool:
    """`other.x = ...` counts in the same file. Elsewhere it must be on the class itself, or on its `self`."""
    snapshot = site.tree.snapshot
    is_set_by_home = site.name in snapshot.outline(receiver.of.path).writes
    if _is_read_before_set(site) and not is_set_by_home and _had(site, receiver):
        return False
    if site.name in snapshot.outline(site.path).writes or is_set_by_home:
        return True
    # An annotated object can be written to under any name; the class and its `self` only under the class's.
    class_names = [] if receiver.known == "annotation" else [which.name for which in own]
    writers = set(snapshot.matching(site.name, _SETTING, *class_names))
    writers.update(snapshot.matching(receiver.of.name, _ANNOTATING_SELF, site.name))
    for path, outline in snapshot.outlines(sorted(writers)):
        for chain in outline.writes.get(site.name, ()):
            if _may_be_same_object(site.tree.value(path, chain), receiver, own):
                return True
    return False


def _may_be_same_object(written: Value, receiver: Receiver, own: Sequence[ClassId]) -> bool:
    if not isinstance(written, Receiver):
        return receiver.known == "annotation" and not isinstance(written, External)
    if written.of not in own:
        return False
    return receiver.known != "self" or written.known == "self" or not written.is_instance
