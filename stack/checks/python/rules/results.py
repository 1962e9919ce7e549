"""Calls whose result has become another kind of thing: sync or async, or a tuple of another length."""

from collections.abc import Iterable, Iterator

from stack.checks.findings import Finding
from stack.checks.python.bindings import functions_in
from stack.checks.python.rules.calls import is_replaced
from stack.checks.python.rules.site import Complaint, Site
from stack.checks.python.values import Coroutine, Functions
from stack.languages.python.facts import Arguments, Function, Namespace, Outline
from stack.rules import Rule

_AWAITABLE = ("Await", "Future", "Coroutine", "Task", "Deferred")


def unawaited_result(site: Site) -> Iterator[Finding]:
    """An attribute that is read from a coroutine."""
    coroutine = site.receiver
    if not isinstance(coroutine, Coroutine):
        return
    if site.name not in ("close", "send", "throw") and not site.name.startswith("cr_"):
        name = coroutine.of.options[0].name
        message = f'{name}() is async, and "{site.name}" is taken from its result without await'
        yield site.finding(Rule.CHANGED_NATURE, name, message, coroutine.of.path)


def changed_result(site: Site) -> Iterator[Finding]:
    arguments = site.reference.arguments
    if arguments is None:
        return
    called = site.target
    if not isinstance(called, Functions):
        return
    function = called.options[0]
    if arguments.result == "passed" and not function.is_async:
        return
    complaint = _complaint(site, arguments, function, called)
    if not complaint:
        return
    # The overrides are looked for only now, since that takes a search.
    others = _alternatives(site, called)
    if others is None or not all(_complaint(site, arguments, other, called) for other in others):
        return
    if not is_replaced(site):
        severity, message = complaint
        yield site.finding(Rule.CHANGED_NATURE, function.name, message, called.path, severity=severity)


def _complaint(site: Site, arguments: Arguments, function: Function, called: Functions) -> Complaint | None:
    if _is_changed_by_decorator(site, arguments, function, called.path):
        return None
    name = function.name
    if function.is_async and arguments.result != "awaited":
        return _not_awaited(site, arguments, name, called)
    if not function.is_async and arguments.result == "awaited" and _became_sync(site, function, called):
        return "error", f"{name}() is no longer async, and is awaited"
    if arguments.unpacked and function.returned and arguments.unpacked != function.returned:
        return "error", f"{name}() returns {function.returned} values, and {arguments.unpacked} are unpacked"
    return None


def _is_changed_by_decorator(site: Site, arguments: Arguments, function: Function, path: str) -> bool:
    """Whether a decorator may give the call another result than the function's own."""
    for chain in function.decorators:
        if "contextmanager" in chain[-1] or not site.tree.keeps_signature(path, chain):
            return True
    # The project's own wrapper may be there to turn one kind into the other.
    is_wrapped = any(isinstance(site.tree.value(path, chain), Functions) for chain in function.decorators)
    return is_wrapped and (function.is_async or not arguments.unpacked)


def _not_awaited(site: Site, arguments: Arguments, name: str, called: Functions) -> Complaint | None:
    if arguments.result == "opened":
        return "error", f"{name}() is async, and its result is used without await"
    if arguments.result in ("dropped", "tested"):
        return "warning", f"{name}() is async and is not awaited, so it never runs"
    # A coroutine may be passed on by design, unless the use is older than the change.
    if _became_async(site, called) and _is_old_use(site):
        return "warning", f"{name}() has become async, and is not awaited here"
    return None


def _became_async(site: Site, called: Functions) -> bool:
    """Upstream's history is slow to read, so without a previous stack only the base is asked."""
    base = site.history.base.snapshot
    outlines: Iterable[Outline] = []
    if site.history.previous:
        outlines = site.history.versions(called.path, called.options[0].name)
    elif called.path in base.sources:
        outlines = [base.outline(called.path)]
    return any(not function.is_async for function in _earlier_functions(site, called, outlines))


def _became_sync(site: Site, function: Function, called: Functions) -> bool:
    for step in function.returns:
        if any(word in step for word in _AWAITABLE):
            return False
    outlines = site.history.versions(called.path, called.options[0].name)
    return any(earlier.is_async for earlier in _earlier_functions(site, called, outlines))


def _earlier_functions(site: Site, called: Functions, outlines: Iterable[Outline]) -> Iterator[Function]:
    """The called function, as these versions of its file have it."""
    name, classes = called.options[0].name, site.tree.classes
    owner = classes.holder(classes.order(called.through.of), name) if called.through else None
    for outline in outlines:
        namespace: Namespace | None = outline.classes.get(owner.qualified) if owner else outline
        if namespace:
            yield from functions_in(namespace.names.get(name, ()))


def _is_old_use(site: Site) -> bool:
    return any(tree.snapshot.has_reference(site.path, site.reference) for tree in site.history.trees)


def _alternatives(site: Site, called: Functions) -> list[Function] | None:
    """The other definitions and the overrides that the call may reach. None where one cannot be known."""
    found = list(called.options[1:])
    if not called.through:
        return found
    for order in list(site.tree.classes.orders_for(called.through))[1:]:
        member = site.tree.member(called.through, site.name, order)
        if not isinstance(member, Functions):
            return None
        found += member.options
    return found
