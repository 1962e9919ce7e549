"""Calls whose arguments the function or constructor cannot take."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from stack.checks.problems import Problem
from stack.checks.python.hierarchy import Order
from stack.checks.python.resolver import Resolver
from stack.checks.python.rules.site import Site
from stack.checks.python.signatures import bound, mismatches, of_fields, unbound
from stack.checks.python.stdlib import RECORD_BASES
from stack.checks.python.values import ClassId, External, Functions, Receiver, Value
from stack.languages.python.facts import Signature


class _Callee(NamedTuple):
    name: str
    signatures: list[Signature]
    homes: list[str]


def call_arguments(site: Site) -> Iterator[Problem]:
    arguments = site.reference.arguments
    if arguments is None:
        return
    callees = _callees(site)
    first = next(callees)
    # The others are overrides, and are looked for only once the first has refused.
    for callee in itertools.chain([first], callees):
        if callee is None or not all(mismatches(signature, arguments) for signature in callee.signatures):
            return
    assert first
    writes = site.tree.snapshot.outline(site.path).writes
    if site.name in writes or site.reference.chain in writes.get("__init__", ()):
        return  # the file replaces it, as a test does with a stand-in
    symbol = first.name.removesuffix(".__init__").rpartition(".")[2]
    for keyword, complaint in mismatches(first.signatures[0], arguments):
        yield site.problem(
            "error", "call-arguments", keyword or symbol, f"{first.name}() {complaint}", *first.homes
        )


def _callees(site: Site) -> Iterator[_Callee | None]:
    """What the call may reach, the likeliest first. None is something whose signature is not known."""
    tree, receiver = site.tree, site.receiver
    classes = tree.classes
    if not isinstance(receiver, Receiver) or not site.name.isidentifier():
        called = tree.value(site.path, site.reference.chain)
        yield _callee(tree, called)
        if isinstance(called, Receiver) and called.known != "exact":
            yield from (
                _callee(tree, Receiver(c, called.is_instance, "exact")) for c in classes.subclasses(called.of)
            )
        return
    if classes.is_protocol(receiver.of):
        yield None
    for order in classes.orders_for(receiver):
        yield _method(tree, receiver, site.name, order)


def _method(tree: Resolver, receiver: Receiver, name: str, order: Order) -> _Callee | None:
    if name != "__init__":
        return _callee(tree, tree.member(receiver, name, order))
    found = _constructor(tree, order)
    if found and not receiver.is_instance:  # Base.__init__(self, ...)
        return found._replace(signatures=[unbound(signature) for signature in found.signatures])
    return found


def _callee(tree: Resolver, called: Value) -> _Callee | None:
    if isinstance(called, Functions):
        return _function(tree, called)
    if not isinstance(called, Receiver) or called.is_instance:
        return None
    order = tree.classes.order(called.of)
    own = [entry for entry in order if isinstance(entry, ClassId)]
    if any(tree.classes.has_metaclass(c) or "__new__" in tree.classes.read(c).names for c in own):
        return None
    is_enum = any(isinstance(entry, External) and entry.dotted.startswith("enum.") for entry in order)
    return None if is_enum else _constructor(tree, order)


def _function(tree: Resolver, called: Functions) -> _Callee | None:
    signatures = []
    for function in called.options:
        if not all(tree.keeps_signature(called.path, decorator) for decorator in function.decorators):
            return None
        marks = {chain[-1] for chain in function.decorators}
        if function.name in ("__new__", "__init_subclass__", "__class_getitem__"):
            return None
        binds = (
            called.through
            and "staticmethod" not in marks
            and (called.through.is_instance or "classmethod" in marks)
        )
        signatures.append(bound(function.signature) if binds else function.signature)
    name = called.options[0].name
    if called.through:
        order = tree.classes.order(called.through.of)[called.through.known == "super" :]
        name = f"{(tree.classes.holder(order, name) or called.through.of).name}.{name}"
    return _Callee(name, signatures, [called.path])


def _constructor(tree: Resolver, order: Order) -> _Callee | None:
    classes = tree.classes
    if not order or not isinstance(order[0], ClassId):
        return None
    name, homes = order[0].name, [entry.path for entry in order if isinstance(entry, ClassId)]
    is_record = any(External(dotted) in order for dotted in RECORD_BASES)
    for entry in order:
        if not isinstance(entry, ClassId):
            return None
        read = classes.read(entry)
        if not all(
            classes.is_dataclass_decorator(entry.path, d) or tree.keeps_signature(entry.path, d)
            for d in read.decorators
        ):
            return None
        if "__init__" in read.names:
            written = _callee(tree, tree.member(Receiver(entry, True, "exact"), "__init__", [entry]))
            return written and _Callee(name, written.signatures, homes)
        if is_record or (classes.is_dataclass(entry) and read.generates_init):
            generated = _generated(tree, classes.order(entry))
            return _Callee(name, [generated], homes) if generated else None
    return _Callee(name, [Signature()], homes)


def _generated(tree: Resolver, order: Order) -> Signature | None:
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
    return External("msgspec.Struct") in order or any(
        External(dotted) in order[1:2] for dotted in RECORD_BASES
    )
