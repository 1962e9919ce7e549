"""A name that is still there, and has become another kind of thing."""

from collections.abc import Iterator

from stack.checks.findings import Finding
from stack.checks.python.resolver import Resolver
from stack.checks.python.rules.calls import is_replaced
from stack.checks.python.rules.site import Site
from stack.checks.python.values import ClassId, Coroutine, External, Functions, Receiver
from stack.languages.python.facts import CALL, UNKNOWN, Binding, Function
from stack.languages.python.layout import is_side_file
from stack.rules import Rule, Severity

_AWAITABLE = ("Await", "Future", "Coroutine", "Task", "Deferred")
_PLAIN_VALUES = {
    f"builtins.{name}.{CALL}" for name in ("bool", "bytes", "dict", "float", "int", "list", "str")
}


def changed_result(site: Site) -> Iterator[Finding]:
    """Sync and async, and the length of a returned tuple."""
    arguments = site.reference.arguments
    if site.reference.kind == "read" and isinstance(coroutine := site.receiver, Coroutine):
        if site.name not in ("close", "send", "throw") and not site.name.startswith("cr_"):
            name = coroutine.of.options[0].name
            message = f'{name}() is async, and "{site.name}" is taken from its result without await'
            yield site.finding(Rule.CHANGED_NATURE, name, message, coroutine.of.path)
        return
    if (
        site.reference.kind != "call"
        or arguments is None
        or (arguments.result == "passed" and not _is_async(site))
    ):
        return
    called = site.tree.value(site.path, site.reference.chain)
    if not isinstance(called, Functions) or not (found := _complaint(site, called.options[0], called)):
        return
    # The overrides are looked for only now, since that takes a search.
    others = _overrides(site, called)
    if (
        others is not None
        and all(_complaint(site, other, called) for other in others)
        and not is_replaced(site)
    ):
        yield site.finding(
            Rule.CHANGED_NATURE, called.options[0].name, found[1], called.path, severity=found[0]
        )


def _is_async(site: Site) -> bool:
    called = site.tree.value(site.path, site.reference.chain)
    return isinstance(called, Functions) and called.options[0].is_async


def _complaint(site: Site, function: Function, called: Functions) -> tuple[Severity, str] | None:
    arguments, name = site.reference.arguments, function.name
    assert arguments
    if any(
        "contextmanager" in chain[-1] or not site.tree.keeps_signature(called.path, chain)
        for chain in function.decorators
    ):
        return None
    # The project's own wrapper may be there to turn one kind into the other.
    is_wrapped = any(isinstance(site.tree.value(called.path, d), Functions) for d in function.decorators)
    if is_wrapped and (function.is_async or not arguments.unpacked):
        return None
    if function.is_async and arguments.result == "opened":
        return "error", f"{name}() is async, and its result is used without await"
    if function.is_async and arguments.result in ("dropped", "tested"):
        return "warning", f"{name}() is async and is not awaited, so it never runs"
    if function.is_async and arguments.result == "passed":
        was_sync = any(not each.is_async for each in _earlier(site, called, in_history=False))
        return (
            ("warning", f"{name}() has become async, and is not awaited here")
            if was_sync and _is_old(site)
            else None
        )
    if not function.is_async and arguments.result == "awaited":
        may_be_awaitable = any(word in step for step in function.returns for word in _AWAITABLE)
        if not may_be_awaitable and any(each.is_async for each in _earlier(site, called, in_history=True)):
            return "error", f"{name}() is no longer async, and is awaited"
    if arguments.unpacked and function.returned and arguments.unpacked != function.returned:
        return "error", f"{name}() returns {function.returned} values, and {arguments.unpacked} are unpacked"
    return None


def _is_old(site: Site) -> bool:
    """Whether the very same use was there before, and so was not written with the change in mind."""
    return any(
        each == site.reference
        for tree in site.history.trees
        for each, _ in tree.snapshot.uses(site.path).references
    )


def _overrides(site: Site, called: Functions) -> list[Function] | None:
    """None where one cannot be known."""
    found = list(called.options[1:])
    for order in list(site.tree.classes.orders_for(called.through))[1:] if called.through else ():
        member = site.tree.member(called.through, site.name, order) if called.through else None
        if not isinstance(member, Functions):
            return None
        found += member.options
    return found


def _earlier(site: Site, called: Functions, in_history: bool) -> Iterator[Function]:
    name = called.options[0].name
    owner = called.through and site.tree.classes.holder(site.tree.classes.order(called.through.of), name)
    if site.history.previous or in_history:
        outlines = site.history.versions(called.path, name)
    else:
        outlines = (
            tree.snapshot.outline(called.path)
            for tree in site.history.trees
            if called.path in tree.snapshot.sources
        )
    for outline in outlines:
        namespace = outline.classes.get(owner.qualified) if owner else outline
        yield from _functions(namespace.names.get(name, []) if namespace else [])


def _functions(bindings: list[Binding]) -> list[Function]:
    return [bound for bound in bindings if isinstance(bound, Function)]


def _is_property(function: Function) -> bool:
    return any(chain[-1] in ("property", "cached_property") for chain in function.decorators)


def changed_member(site: Site) -> Iterator[Finding]:
    """Method and property, and what can no longer be set."""
    reference = site.reference
    is_relevant = reference.kind in ("call", "write") or (reference.kind == "read" and reference.is_tested)
    receiver = site.receiver if is_relevant and site.name.isidentifier() else None
    if not (isinstance(receiver, Receiver) and receiver.is_instance):
        return
    classes = site.tree.classes
    holder = _holder(site.tree, receiver, site.name)
    if holder is None and reference.kind == "call":
        yield from _now_a_value(site, receiver)
    found = holder and _misuse(site, receiver, holder)
    if not (holder and found) or site.name in site.tree.snapshot.uses(site.path).patched:
        return
    family = {
        entry for order in classes.orders_for(receiver) for entry in order if isinstance(entry, ClassId)
    }
    others = [
        classes.read(each)
        for each in family - set(classes.order(receiver.of)[classes.order(receiver.of).index(holder) :])
    ]
    if any(site.name in read.names or "__setattr__" in read.names for read in others):
        return
    if reference.kind == "write" or not any(site.name in classes.read(each).attributes for each in family):
        # Tests give a mock the annotation of the class that it stands in for.
        may_be_mock = receiver.known == "annotation" and is_side_file(site.path)
        yield site.finding(
            Rule.CHANGED_NATURE,
            site.name,
            found[1],
            holder.path,
            severity="warning" if may_be_mock else found[0],
        )


def _now_a_value(site: Site, receiver: Receiver) -> Iterator[Finding]:
    """An attribute may hold a function, so this is only a warning."""
    classes = site.tree.classes
    for owner in (each for each in classes.order(receiver.of) if isinstance(each, ClassId)):
        held = classes.read(owner).attributes.get(site.name)
        if held == [UNKNOWN] and site.history.previous and any(_was(site, owner)):
            message = f"{owner.name}.{site.name} is no longer a method, and is called"
            yield site.finding(Rule.CHANGED_NATURE, site.name, message, owner.path, severity="warning")


def _holder(tree: Resolver, receiver: Receiver, name: str) -> ClassId | None:
    order = tree.classes.order(receiver.of)[receiver.known == "super" :]
    return next(
        (each for each in order if isinstance(each, ClassId) and name in tree.classes.read(each).names), None
    )


def _misuse(site: Site, receiver: Receiver, holder: ClassId) -> tuple[Severity, str] | None:
    read, name, kind = site.tree.classes.read(holder), site.name, site.reference.kind
    functions, full = _functions(read.names[name]), f"{holder.name}.{name}"
    if kind == "write":
        is_frozen = read.is_frozen and not functions and site.tree.classes.is_dataclass(holder)
        is_getter = functions and all(each.decorators == (("property",),) for each in functions)
        if "__setattr__" not in read.names and (is_frozen or (is_getter and name not in read.setters)):
            why = "its class is frozen" if is_frozen else "it is a property with no setter"
            return "error", f"{full} is read-only: {why}"
        return None
    if kind == "call" and all(map(_is_property, functions)):
        value = site.tree.member(receiver, name, [holder]) if functions else None
        if isinstance(value, External) and value.dotted in _PLAIN_VALUES:
            return "error", f"{full} is a property, and is called"
        if any("Callable" in each.returns for each in functions):
            return None
        # Many attributes hold a function, so only the earlier tree tells.
        if (functions or site.history.previous) and any(
            was and not any(map(_is_property, was)) for was in _was(site, holder)
        ):
            is_alias = not functions and any(
                bound[0] != "?" and bound[-1] != ":" for bound in read.names[name] if isinstance(bound, tuple)
            )
            return None if is_alias else ("error", f"{full} is no longer a method, and is called")
    is_method = functions and not any(each.decorators for each in functions)
    if kind == "read" and is_method and any(all(map(_is_property, was)) for was in _was(site, holder)):
        severity: Severity = "error" if site.reference.is_opened else "warning"
        return severity, f"{full} has become a method, and is used without calling it"
    return None


def _was(site: Site, holder: ClassId) -> Iterator[list[Function]]:
    """For each earlier version that has the member, its functions: none for a plain attribute."""
    for outline in site.history.versions(holder.path, site.name):
        read = outline.classes.get(holder.qualified)
        if read and read.has(site.name):
            yield _functions(read.names.get(site.name, []))
