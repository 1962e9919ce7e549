"""Calls whose arguments the function or constructor cannot take."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from stack.checks.findings import Finding
from stack.checks.python.hierarchy import Order
from stack.checks.python.resolver import Resolver
from stack.checks.python.rules.site import Site
from stack.checks.python.signatures import bound, mismatches, of_fields, unbound
from stack.checks.python.stdlib import RECORD_BASES
from stack.checks.python.values import ClassId, External, Functions, Receiver, Value
from stack.languages.python.facts import Signature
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
        yield site.finding(
            Rule.CALL_ARGUMENTS, keyword or symbol, f"{first.name}() {complaint}", *first.homes
        )


def is_replaced(site: Site) -> bool:
    """Whether the file puts something else in the callee's place, as a test does."""
    snapshot = site.tree.snapshot
    writes, patched = snapshot.outline(site.path).writes, snapshot.uses(site.path).patched
    is_built = site.name[:1].isupper() and "__init__" in patched
    return (
        (site.name in writes and len(site.reference.chain) > 1)
        or site.name in patched
        or is_built
        or site.reference.chain in writes.get("__init__", ())
    )


def replaced_fields(site: Site) -> Iterator[Finding]:
    """`dataclasses.replace` takes only fields."""
    arguments, classes = site.reference.arguments, site.tree.classes
    target = site.tree.value(site.path, site.reference.chain)
    if not (arguments and isinstance(target, Receiver) and target.is_instance):
        return
    signatures = [generated_constructor(site.tree, order) for order in classes.orders_for(target)]
    if all(signature and (signature.positional or signature.keyword_only) for signature in signatures):
        fields = {name for each in signatures if each for name in (*each.positional, *each.keyword_only)}
        for keyword in (keyword for keyword in arguments.keywords if keyword not in fields):
            message = f'{target.of.name} has no field "{keyword}" to replace'
            yield site.finding(Rule.CALL_ARGUMENTS, keyword, message, target.of.path)


def shifted_fields(site: Site) -> Iterator[Finding]:
    """Arguments by position that now fill other fields."""
    arguments, chain = site.reference.arguments, site.reference.chain
    called = site.tree.value(site.path, chain) if arguments else None
    if not (arguments and arguments.positional and isinstance(called, Receiver) and not called.is_instance):
        return
    now = _constructor(site.tree, site.tree.classes.order(called.of))
    for history in (
        site.history.trees if now and "__init__" not in site.tree.classes.read(called.of).names else ()
    ):
        then = (
            _constructor(history, history.classes.order(called.of))
            if history.classes.exists(called.of)
            else None
        )
        if not (now and then):
            continue
        fields = now.signatures[0].positional
        pairs = zip(then.signatures[0].positional[: arguments.positional], fields, strict=False)
        moved = [(old, new) for old, new in pairs if old != new and old in fields]
        if moved and any(each == site.reference for each, _ in history.snapshot.uses(site.path).references):
            message = f'the argument that {now.name}() took as "{moved[0][0]}" now goes to "{moved[0][1]}"'
            yield site.finding(Rule.FIELD_ORDER, now.name, message, *now.homes, severity="warning")
            return


def callees_of(site: Site) -> Iterator[Callee | None]:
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
    own = [entry for entry in order if isinstance(entry, ClassId)]
    if any(tree.classes.has_metaclass(c) or "__new__" in tree.classes.read(c).names for c in own):
        return None
    is_enum = any(isinstance(entry, External) and entry.dotted.startswith("enum.") for entry in order)
    return None if is_enum else _constructor(tree, order)


def function_callee(tree: Resolver, called: Functions) -> Callee | None:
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
    return Callee(name, signatures, [called.path])


def _constructor(tree: Resolver, order: Order) -> Callee | None:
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
            return written and Callee(name, written.signatures, homes)
        if is_record or (classes.is_dataclass(entry) and read.generates_init):
            generated = generated_constructor(tree, classes.order(entry))
            return Callee(name, [generated], homes) if generated else None
    return Callee(name, [Signature()], homes)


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
    return External("msgspec.Struct") in order or any(
        External(dotted) in order[1:2] for dotted in RECORD_BASES
    )
