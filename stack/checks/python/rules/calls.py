"""Calls whose arguments the function or constructor cannot take."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from stack.checks.findings import Finding
from stack.checks.python.bindings import functions_in, has_decorator
from stack.checks.python.hierarchy import Order, first_party, library_names
from stack.checks.python.resolver import Resolver
from stack.checks.python.rules.site import Site
from stack.checks.python.signatures import bound, mismatches, of_fields, parameter_names, unbound
from stack.checks.python.stdlib import RECORD_BASES
from stack.checks.python.values import ClassId, External, Functions, Receiver, Value
from stack.languages.known import read_source
from stack.languages.python.facts import Function, Signature
from stack.rules import Rule


class Callee(NamedTuple):
    name: str
    signatures: list[Signature]
    homes: list[str]


def call_arguments(site: Site) -> Iterator[Finding]:
    arguments = site.reference.arguments
    if arguments is None:
        return
    callees = callees_of(site)
    first = next(callees)
    # The others are overrides, and are looked for only once the first has refused.
    for callee in itertools.chain([first], callees):
        if callee is None or not all(mismatches(signature, arguments) for signature in callee.signatures):
            return
    assert first
    if is_replaced(site):
        return
    symbol = first.name.removesuffix(".__init__").rpartition(".")[2]
    for keyword, complaint in mismatches(first.signatures[0], arguments):
        message = f"{first.name}() {complaint}"
        yield site.finding(Rule.CALL_ARGUMENTS, keyword or symbol, message, *first.homes)


def is_replaced(site: Site) -> bool:
    """Whether the file puts something else in the callee's place, as a test does."""
    snapshot = site.tree.snapshot
    writes, patched = snapshot.outline(site.path).writes, snapshot.uses(site.path).patched
    is_patched_class = site.name[:1].isupper() and "__init__" in patched
    return (
        (site.name in writes and len(site.reference.chain) > 1)
        or site.name in patched
        or is_patched_class
        or site.reference.chain in writes.get("__init__", ())
    )


def replaced_fields(site: Site) -> Iterator[Finding]:
    """`dataclasses.replace` takes only fields."""
    arguments, target = site.reference.arguments, site.target
    if not (arguments and isinstance(target, Receiver) and target.is_instance):
        return
    signatures = [generated_constructor(site.tree, order) for order in site.tree.classes.orders_for(target)]
    fields: set[str] = set()
    for signature in signatures:
        if not signature or not parameter_names(signature):
            return
        fields |= parameter_names(signature)
    for keyword in arguments.keywords:
        if keyword not in fields:
            message = f'{target.of.name} has no field "{keyword}" to replace'
            yield site.finding(Rule.CALL_ARGUMENTS, keyword, message, target.of.path)


def shifted_fields(site: Site) -> Iterator[Finding]:
    """Arguments by position that now fill other fields."""
    arguments = site.reference.arguments
    if arguments is None:
        return
    called = site.target
    if not (arguments.positional and isinstance(called, Receiver) and not called.is_instance):
        return
    now = _constructor(site.tree, site.tree.classes.order(called.of))
    if not now or "__init__" in site.tree.classes.read(called.of).names:
        return
    for earlier in site.history.trees_with_class(called.of):
        before = _constructor(earlier, earlier.classes.order(called.of))
        if not before:
            continue
        filled = before.signatures[0].positional[: arguments.positional]
        shift = _first_shift(filled, now.signatures[0].positional)
        if shift and earlier.snapshot.has_reference(site.path, site.reference):
            message = f'the argument that {now.name}() took as "{shift[0]}" now goes to "{shift[1]}"'
            yield site.finding(Rule.FIELD_ORDER, now.name, message, *now.homes, severity="warning")
            return


def shifted_arguments(site: Site) -> Iterator[Finding]:
    """Arguments by position that now fill other parameters."""
    arguments = site.reference.arguments
    now = next(callees_of(site)) if arguments and arguments.positional else None
    if not (arguments and now):
        return
    for earlier in site.history.trees:
        is_alike = all(
            _positions(site, site.tree, home) == _positions(site, earlier, home) for home in now.homes
        )
        if is_alike or not earlier.snapshot.has_reference(site.path, site.reference):
            continue
        before = next(callees_of(replace(site, tree=earlier)))
        filled = before.signatures[0].positional[: arguments.positional] if before else ()
        shift = _first_shift(filled, now.signatures[0].positional)
        # Whoever changed the signature may have changed the call with it.
        if shift and _is_written_alike(site, earlier):
            message = f'the argument that {now.name}() took as "{shift[0]}" now goes to "{shift[1]}"'
            yield site.finding(Rule.SHIFTED_ARGUMENT, now.name, message, *now.homes)
            return


def _positions(site: Site, tree: Resolver, home: str) -> set[tuple[str, ...]]:
    """The parameters by position of all that the call may mean in a file. It spares reading the caller."""
    if home not in tree.snapshot.sources:
        return set()
    outline, target = tree.snapshot.outline(home), site.target
    name = target.options[0].name if isinstance(target, Functions) else "__init__"
    found = set()
    for namespace in (outline, *outline.classes.values()):
        for function in functions_in(namespace.names.get(name, ())):
            found.add(function.signature.positional)
    return found


def _is_written_alike(site: Site, earlier: Resolver) -> bool:
    calls = []
    for snapshot in (site.tree.snapshot, earlier.snapshot):
        source = read_source(site.path, snapshot.read(site.path))
        lines = dict(snapshot.uses(site.path).references).get(site.reference, ())
        calls.append(
            {b"".join(map(source.code, source.block_of(line - 1))).translate(None, b" \t") for line in lines}
        )
    return not calls[0].isdisjoint(calls[1])


def _first_shift(old_fields: Sequence[str], new_fields: Sequence[str]) -> tuple[str, str] | None:
    """The first field that has moved, and the field that took its place."""
    for old, new in zip(old_fields, new_fields, strict=False):
        if old != new and old in new_fields:
            return old, new
    return None


def callees_of(site: Site) -> Iterator[Callee | None]:
    """What the call may reach, the likeliest first. None is something whose signature is not known."""
    tree, receiver = site.tree, site.receiver
    classes = tree.classes
    if not isinstance(receiver, Receiver) or not site.name.isidentifier():
        called = site.target
        yield _callee(tree, called)
        if isinstance(called, Receiver) and called.known != "exact":
            for subclass in classes.subclasses(called.of):
                yield _callee(tree, Receiver(subclass, called.is_instance, "exact"))
        return
    if classes.is_protocol(receiver.of):
        yield None
    for order in classes.orders_for(receiver):
        yield _method(tree, receiver, site.name, order)


def _method(tree: Resolver, receiver: Receiver, name: str, order: Order) -> Callee | None:
    if name != "__init__":
        return _callee(tree, tree.member(receiver, name, order))
    found = _constructor(tree, order)
    if found and not receiver.is_instance:  # Base.__init__(self, ...)
        return found._replace(signatures=[unbound(signature) for signature in found.signatures])
    return found


def _callee(tree: Resolver, called: Value) -> Callee | None:
    if isinstance(called, Functions):
        return function_callee(tree, called)
    if not isinstance(called, Receiver) or called.is_instance:
        return None
    order = tree.classes.order(called.of)
    if tree.classes.controls_creation(first_party(order)):
        return None
    if any(dotted.startswith("enum.") for dotted in library_names(order)):
        return None
    return _constructor(tree, order)


def function_callee(tree: Resolver, called: Functions) -> Callee | None:
    signatures = []
    for function in called.options:
        if not tree.all_keep_signature(called.path, function.decorators):
            return None
        if function.name in ("__new__", "__init_subclass__", "__class_getitem__"):
            return None
        signatures.append(_as_called(function, called.through))
    name = called.options[0].name
    if called.through:
        holder = tree.classes.holder(tree.classes.order_for(called.through), name) or called.through.of
        name = f"{holder.name}.{name}"
    return Callee(name, signatures, [called.path])


def _as_called(function: Function, receiver: Receiver | None) -> Signature:
    """The signature without `self` or `cls`, if the receiver supplies that."""
    if receiver is None or has_decorator(function, "staticmethod"):
        return function.signature
    if receiver.is_instance or has_decorator(function, "classmethod"):
        return bound(function.signature)
    return function.signature


def _constructor(tree: Resolver, order: Order) -> Callee | None:
    if not order or not isinstance(order[0], ClassId):
        return None
    signatures = _constructor_signatures(tree, order)
    if signatures is None:
        return None
    return Callee(order[0].name, signatures, [which.path for which in first_party(order)])


def _constructor_signatures(tree: Resolver, order: Order) -> list[Signature] | None:
    classes = tree.classes
    is_record = _has_record_base(order)
    for entry in order:
        if not isinstance(entry, ClassId) or not tree.keeps_constructor(entry):
            return None
        definition = classes.read(entry)
        if "__init__" in definition.names:
            written = _callee(tree, tree.member(Receiver(entry, True, "exact"), "__init__", [entry]))
            return written.signatures if written else None
        if is_record or (classes.is_dataclass(entry) and definition.generates_init):
            generated = generated_constructor(tree, classes.order(entry))
            return [generated] if generated else None
    return [Signature()]


def generated_constructor(tree: Resolver, order: Order) -> Signature | None:
    """The constructor that a dataclass, Struct or NamedTuple gets from its annotations."""
    classes = tree.classes
    fields = []
    for entry in reversed(order):
        if not isinstance(entry, ClassId):
            if entry is None or not (entry.dotted in RECORD_BASES or entry.dotted.startswith("builtins.")):
                return None  # it may be a dataclass with fields of its own
        elif classes.is_dataclass(entry):
            fields += classes.read(entry).fields
        elif classes.read(entry).decorators:
            return None
        elif _declares_fields(classes.order(entry)):
            fields += classes.read(entry).fields
    return of_fields(fields)


def _declares_fields(order: Order) -> bool:
    """Every subclass of a Struct adds fields, and only the first of a NamedTuple does."""
    return External("msgspec.Struct") in order or _has_record_base(order[1:2])


def _has_record_base(order: Order) -> bool:
    return not RECORD_BASES.isdisjoint(library_names(order))
