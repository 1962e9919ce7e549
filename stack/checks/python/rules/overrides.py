"""Methods that no longer fit what they override, or override nothing any more."""

from collections.abc import Iterator, Sequence

from stack.checks.findings import Finding
from stack.checks.python.rules.calls import function_callee
from stack.checks.python.rules.site import Site
from stack.checks.python.signatures import mismatches, takes_all_that
from stack.checks.python.values import ClassId, Functions, Receiver
from stack.languages.python.facts import Class, Function, Reference, Signature
from stack.rules import Rule, Severity

_FILES_READ = 15
_PLAIN = ("property", "abstractmethod", "override", "classmethod", "staticmethod")


def override(site: Site) -> Iterator[Finding]:
    which = ClassId(site.path, site.reference.chain[0][1:])
    bases = site.tree.classes.family(which)[1:]
    if holder := next((each for each in bases if site.name in site.tree.classes.read(each).names), None):
        yield from _other_nature(site, which, holder, bases)
        yield from _misfit(site, which, holder, bases)
    elif bases:
        yield from _orphan(site, which, bases)


def _signature(site: Site, owner: ClassId) -> Signature | None:
    member = site.tree.member(Receiver(owner, True, "exact"), site.name, [owner])
    callee = function_callee(site.tree, member) if isinstance(member, Functions) else None
    return callee.signatures[0] if callee and len(callee.signatures) == 1 else None


def _nature(read: Class | None, name: str) -> tuple[str, int] | None:
    function = read.names.get(name, [None])[-1] if read and read.names.get(name) else None
    if not isinstance(function, Function) or any(d[-1] not in _PLAIN for d in function.decorators):
        return None
    is_property = any(d[-1] == "property" for d in function.decorators)
    return (
        "a property" if is_property else "async" if function.is_async else "a plain method",
        function.returned,
    )


def _other_nature(site: Site, which: ClassId, holder: ClassId, bases: Sequence[ClassId]) -> Iterator[Finding]:
    """An override that is still what its base's method used to be."""
    own, inherited = (_nature(site.tree.classes.read(each), site.name) for each in (which, holder))
    if not own or not inherited or (own[0] == inherited[0] and not 0 != own[1] != inherited[1] != 0):
        return
    versions = site.history.versions(holder.path, site.name)
    earlier = filter(None, (_nature(each.classes.get(holder.qualified), site.name) for each in versions))
    if not any(was == own or was[0] == own[0] != inherited[0] for was in earlier):
        return
    calls = [
        call.arguments for _, _, call, is_sure in _calls(site, which, bases) if is_sure and call.arguments
    ]
    full = f"{which.name}.{site.name}"
    if own[0] == inherited[0]:
        message = f"{full} returns {own[1]} values, and {holder.name}'s now {inherited[1]}"
        fails = any(call.unpacked == inherited[1] for call in calls)
    else:
        message = f"{full} is {own[0]}, and {holder.name}'s has become {inherited[0]}"
        fails = any(call.result == "awaited" or own[0] == "a property" for call in calls)
    yield site.finding(
        Rule.CHANGED_NATURE, site.name, message, holder.path, severity="error" if fails else "warning"
    )


def _misfit(site: Site, which: ClassId, holder: ClassId, bases: Sequence[ClassId]) -> Iterator[Finding]:
    own, inherited = _signature(site, which), _signature(site, holder)
    if (
        own is None
        or inherited is None
        or takes_all_that(own, inherited)
        or (own.any_keyword and own.any_positional and len(own.positional) <= len(inherited.positional))
    ):
        return
    worst: tuple[Severity, str] | None = None
    for path, line, call, is_sure in _calls(site, which, bases):
        assert call.arguments
        wrong = [] if mismatches(inherited, call.arguments) else mismatches(own, call.arguments)
        if wrong and (is_sure or not worst):
            message = (
                f"{which.name}.{site.name}() {wrong[0].complaint}, as {holder.name}'s is called at "
                f"{path}:{line}"
            )
            worst = "error" if is_sure else "warning", message
            if is_sure:
                break
    if worst:
        yield site.finding(Rule.OVERRIDE_SIGNATURE, site.name, worst[1], holder.path, severity=worst[0])


def _calls(
    site: Site, which: ClassId, bases: Sequence[ClassId]
) -> Iterator[tuple[str, int, Reference, bool]]:
    """The calls that may reach the override. One on `self` in an inherited method does for sure."""
    tree, snapshot = site.tree, site.tree.snapshot
    callers = snapshot.mentioning(f".{site.name}(")
    near = [each.path for each in bases if each.path in callers]
    further = [path for path in callers if any(path in snapshot.mentioning(each.name) for each in bases)]
    for path in list(dict.fromkeys([*near, *further]))[:_FILES_READ]:
        for reference, lines in snapshot.uses(path).references:
            is_call = reference.kind == "call" and reference.chain[-1] == site.name and reference.chain[1:]
            receiver = tree.value(path, reference.chain[:-1]) if is_call else None
            if not (isinstance(receiver, Receiver) and receiver.is_instance and receiver.of in bases):
                continue
            if receiver.known == "annotation":
                yield path, lines[0], reference, False
            elif receiver.known == "self" and _is_inherited(site, which, receiver.of, reference.scope):
                yield path, lines[0], reference, True


def _is_inherited(site: Site, which: ClassId, owner: ClassId, scope: str) -> bool:
    """Whether a base's method runs for the subclass: none overrides it, or each that does calls it."""
    method = scope.removeprefix(f"{owner.qualified}.").partition(".")[0]
    family = site.tree.classes.family(which)
    return all(
        any(
            reference.kind == "call"
            and reference.scope == f"{each.qualified}.{method}"
            and reference.chain[-1] == method
            for reference, _ in site.tree.snapshot.uses(each.path).references
        )
        for each in family[: family.index(owner)]
        if method in site.tree.classes.read(each).names
    )


def _orphan(site: Site, which: ClassId, bases: Sequence[ClassId]) -> Iterator[Finding]:
    snapshot = site.tree.snapshot
    if any(snapshot.mentions(each.path, f".{site.name}") for each in bases if each.path != site.path):
        return
    # Upstream's history is slow to read, and most new methods are simply called.
    is_called = snapshot.has_attribute(site.name)
    if is_called and not site.history.previous and site.name not in site.history.removed:
        return
    owner = site.history.had_member(bases, site.name)
    is_used_by_base = owner and any(
        reference.chain[-1] == site.name and reference.scope.startswith(f"{owner.qualified}.")
        for reference, _ in snapshot.uses(owner.path).references
    )
    if owner and not is_used_by_base and _was_an_override(site, which):
        message = f'{which.name}.{site.name} overrides nothing: {owner.name} no longer has "{site.name}"'
        yield site.finding(Rule.ORPHANED_OVERRIDE, site.name, message, owner.path)


def _was_an_override(site: Site, which: ClassId) -> bool:
    """A method that the stack moves down from the base is no orphan."""
    trees = site.history.trees
    is_own = any(tree.classes.exists(which) and site.name in tree.classes.read(which).names for tree in trees)
    return is_own or not (site.history.previous or site.name in site.history.removed)
