"""Classes that do not live up to what their bases ask of them."""

from collections.abc import Iterator, Mapping

from stack.checks.findings import Finding
from stack.checks.python.bindings import is_abstract
from stack.checks.python.hierarchy import is_all_first_party
from stack.checks.python.resolver import Resolver
from stack.checks.python.rules.initialisers import never_set, skipped_init
from stack.checks.python.rules.site import Site
from stack.checks.python.signatures import of_fields
from stack.checks.python.values import ClassId, External, Receiver
from stack.rules import Rule

_ENFORCING = (External("abc.ABC"), External("abc.ABCMeta"))


def broken_contract(site: Site) -> Iterator[Finding]:
    """For the definition of a class."""
    tree, which = site.tree, site.defined_class
    if misplaced := _field_without_default(tree, which):
        name, optional = misplaced
        message = f'the field "{name}" of {which.name} has no default, and follows "{optional}", which has'
        yield site.finding(Rule.FIELD_ORDER, name, message, *tree.classes.family_files(which))
    lacking = _unimplemented(tree, which)
    if lacking and _was_concrete(site, which) and not tree.classes.subclasses(which):
        yield from _abstract_findings(site, which, lacking)
    yield from skipped_init(site, which)


def abstract_instance(site: Site) -> Iterator[Finding]:
    """For a call of a class. This reports what `broken_contract` does not report at its definition."""
    called = site.target
    if not isinstance(called, Receiver) or called.is_instance or called.known != "exact":
        return
    lacking = _unimplemented(site.tree, called.of)
    if not lacking or site.tree.snapshot.mentions(site.path, "__abstractmethods__"):
        return
    if site.tree.classes.subclasses(called.of) or not _was_concrete(site, called.of):
        yield from _abstract_findings(site, called.of, lacking)


def may_break_contract(tree: Resolver, which: ClassId) -> bool:
    """From outlines alone, so that most subclasses need not be read in full."""
    return bool(_field_without_default(tree, which) or _unimplemented(tree, which) or never_set(tree, which))


def _field_without_default(tree: Resolver, which: ClassId) -> tuple[str, str] | None:
    """A dataclass's first required field that follows an optional one, and that optional field."""
    classes = tree.classes
    if not (classes.is_dataclass(which) and classes.read(which).generates_init):
        return None
    fields = []
    for owner in filter(classes.is_dataclass, reversed(classes.family(which))):
        fields += classes.read(owner).fields
    if not is_all_first_party(classes.order(which)):
        return None  # a library's base may give the field a default
    signature = of_fields(fields)
    first_optional = None
    for name in signature.positional:
        if name in signature.optional:
            first_optional = first_optional or name
        elif first_optional:
            return name, first_optional
    return None


def _abstract_findings(site: Site, which: ClassId, lacking: Mapping[str, ClassId]) -> Iterator[Finding]:
    for name, owner in lacking.items():
        message = f'{which.name} cannot be instantiated: it lacks "{name}", which {owner.name} makes abstract'
        yield site.finding(Rule.ABSTRACT_METHOD, name, message, owner.path)


def _unimplemented(tree: Resolver, which: ClassId) -> dict[str, ClassId]:
    """The abstract methods that keep the class from being instantiated, each with the base that has it."""
    abstract = _abstract_methods(tree, which)
    if not abstract or which in abstract.values():
        return {}
    is_enforced, is_plain = _is_enforced(tree, which), tree.keeps_constructor(which)
    if not (is_enforced and is_plain):
        return {}
    order = tree.classes.order(which)
    lacking = {}
    for name, base in abstract.items():
        # A library's class that comes before the base may have the method.
        if is_all_first_party(order[: order.index(base)]):
            lacking[name] = base
    return lacking


def _abstract_methods(tree: Resolver, which: ClassId) -> dict[str, ClassId]:
    abstract = {}
    seen: set[str] = set()
    for owner in tree.classes.family(which):
        names = tree.classes.read(owner).names
        for name, bindings in names.items():
            if name not in seen and is_abstract(bindings):
                abstract[name] = owner
        seen.update(names)
    return abstract


def _is_enforced(tree: Resolver, which: ClassId) -> bool:
    """Without `ABC` or `ABCMeta`, Python lets a class with abstract methods be instantiated."""
    for owner in tree.classes.family(which):
        definition = tree.classes.read(owner)
        for chain in (*definition.bases, definition.metaclass):
            if chain and tree.value(owner.path, chain) in _ENFORCING:
                return True
    return False


def _was_concrete(site: Site, which: ClassId) -> bool:
    for earlier in site.history.trees:
        if earlier is not site.tree and earlier.classes.exists(which) and not _unimplemented(earlier, which):
            return True
    return False
