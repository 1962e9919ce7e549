"""A member that is still there, and has become another kind of thing: method, property, or read-only."""

from collections.abc import Iterator, Sequence

from stack.checks.findings import Finding
from stack.checks.python.bindings import chains_in, functions_in, has_decorator
from stack.checks.python.hierarchy import first_party
from stack.checks.python.rules.site import Complaint, Site
from stack.checks.python.values import ClassId, External, Receiver
from stack.languages.python.facts import CALL, TYPED, UNKNOWN, Function
from stack.languages.python.layout import is_side_file
from stack.rules import Rule, Severity

_PLAIN_TYPES = ("bool", "bytes", "dict", "float", "int", "list", "str")
_PLAIN_VALUES = {f"builtins.{name}.{CALL}" for name in _PLAIN_TYPES}


def changed_member(site: Site) -> Iterator[Finding]:
    reference, classes = site.reference, site.tree.classes
    if (reference.kind == "read" and not reference.is_tested) or not site.name.isidentifier():
        return
    receiver = site.receiver
    if not (isinstance(receiver, Receiver) and receiver.is_instance):
        return
    holder = classes.first_defining(classes.order_for(receiver), site.name)
    if holder is None:
        if reference.kind == "call":
            yield from _called_attribute(site, receiver)
        return
    complaint = _misuse(site, receiver, holder)
    if not complaint or _may_be_replaced(site, receiver, holder):
        return
    severity, message = complaint
    # Tests give a mock the annotation of the class that it stands in for.
    if receiver.known == "annotation" and is_side_file(site.path):
        severity = "warning"
    yield site.finding(Rule.CHANGED_NATURE, site.name, message, holder.path, severity=severity)


def _called_attribute(site: Site, receiver: Receiver) -> Iterator[Finding]:
    """A method that has become an attribute of `self`. That may hold a function, so it is only a warning."""
    classes = site.tree.classes
    for owner in classes.family(receiver.of):
        held = classes.read(owner).attributes.get(site.name)
        if held == [UNKNOWN] and site.history.previous and any(_earlier_functions(site, owner)):
            message = f"{owner.name}.{site.name} is no longer a method, and is called"
            yield site.finding(Rule.CHANGED_NATURE, site.name, message, owner.path, severity="warning")


def _may_be_replaced(site: Site, receiver: Receiver, holder: ClassId) -> bool:
    """Whether a mock, a subclass or an attribute of `self` may stand in for the holder's member."""
    if site.name in site.tree.snapshot.uses(site.path).patched:
        return True
    classes = site.tree.classes
    family = first_party(classes.merged_orders(receiver))
    order = classes.order(receiver.of)
    from_holder_on = order[order.index(holder) :]
    for which in family:
        definition = classes.read(which)
        overrides = site.name in definition.names or "__setattr__" in definition.names
        if overrides and which not in from_holder_on:
            return True
        if site.reference.kind != "write" and site.name in definition.attributes:
            return True
    return False


def _misuse(site: Site, receiver: Receiver, holder: ClassId) -> Complaint | None:
    functions = functions_in(site.tree.classes.read(holder).names[site.name])
    if site.reference.kind == "write":
        return _set_though_read_only(site, holder, functions)
    if site.reference.kind == "call":
        return _called_though_no_method(site, receiver, holder, functions)
    return _read_though_a_method(site, holder, functions)


def _set_though_read_only(site: Site, holder: ClassId, functions: Sequence[Function]) -> Complaint | None:
    definition = site.tree.classes.read(holder)
    is_getter = all(function.decorators == (("property",),) for function in functions)
    if not functions and definition.is_frozen and site.tree.classes.is_dataclass(holder):
        why = "its class is frozen"
    elif functions and is_getter and site.name not in definition.setters:
        why = "it is a property with no setter"
    else:
        return None
    if "__setattr__" in definition.names:
        return None
    return "error", f"{holder.name}.{site.name} is read-only: {why}"


def _called_though_no_method(
    site: Site, receiver: Receiver, holder: ClassId, functions: Sequence[Function]
) -> Complaint | None:
    if not all(map(_is_property, functions)):
        return None
    if functions:
        value = site.tree.member(receiver, site.name, [holder])
        if isinstance(value, External) and value.dotted in _PLAIN_VALUES:
            return "error", f"{holder.name}.{site.name} is a property, and is called"
        if any("Callable" in function.returns for function in functions):
            return None
    elif not site.history.previous:
        return None
    # Many attributes hold a function, so only an earlier tree tells.
    if not _was_a_method(site, holder) or (not functions and _is_alias(site, holder)):
        return None
    return "error", f"{holder.name}.{site.name} is no longer a method, and is called"


def _was_a_method(site: Site, holder: ClassId) -> bool:
    for functions in _earlier_functions(site, holder):
        if functions and not any(map(_is_property, functions)):
            return True
    return False


def _is_alias(site: Site, holder: ClassId) -> bool:
    """Whether the member is given something that has a name, and is not just annotated."""
    for chain in chains_in(site.tree.classes.read(holder).names[site.name]):
        if chain[:1] != UNKNOWN and chain[-1] != TYPED:
            return True
    return False


def _read_though_a_method(site: Site, holder: ClassId, functions: Sequence[Function]) -> Complaint | None:
    if not functions or any(function.decorators for function in functions):
        return None
    severity: Severity = "error" if site.reference.is_opened else "warning"
    for earlier in _earlier_functions(site, holder):
        if all(map(_is_property, earlier)):
            return severity, f"{holder.name}.{site.name} has become a method, and is used without calling it"
    return None


def _is_property(function: Function) -> bool:
    return has_decorator(function, "property", "cached_property")


def _earlier_functions(site: Site, holder: ClassId) -> Iterator[list[Function]]:
    """For each earlier version that has the member, its functions: none for a plain attribute."""
    for definition in site.history.class_versions(holder, site.name):
        yield functions_in(definition.names.get(site.name, ()))
