"""Methods that no longer fit what they override, or override nothing any more."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stack.checks.findings import Finding
from stack.checks.python.bindings import has_decorator
from stack.checks.python.rules.calls import function_callee
from stack.checks.python.rules.site import Complaint, Site
from stack.checks.python.signatures import mismatches, takes_all_that
from stack.checks.python.values import ClassId, Functions, Receiver
from stack.languages.python.facts import Arguments, Class, Function, Signature
from stack.rules import Rule, Severity

_FILES_READ = 15
_PLAIN = ("property", "abstractmethod", "override", "classmethod", "staticmethod")


class _Nature(NamedTuple):
    kind: str  # in the words of a message
    returned: int  # the length of the tuple that it always returns, or 0


class _Call(NamedTuple):
    path: str
    line: int
    arguments: Arguments | None
    is_sure: bool  # to reach the override


def override(site: Site) -> Iterator[Finding]:
    which = site.defined_class
    bases = site.tree.classes.family(which)[1:]
    if holder := site.tree.classes.first_defining(bases, site.name):
        yield from _other_nature(site, which, holder, bases)
        yield from _other_signature(site, which, holder, bases)
    elif bases:
        yield from _orphan(site, which, bases)


def _nature(definition: Class, name: str) -> _Nature | None:
    bindings = definition.names.get(name)
    if not bindings:
        return None
    function = bindings[-1]
    if not isinstance(function, Function) or any(chain[-1] not in _PLAIN for chain in function.decorators):
        return None
    if has_decorator(function, "property"):
        return _Nature("a property", function.returned)
    if function.is_async:
        return _Nature("async", function.returned)
    return _Nature("a plain method", function.returned)


def _other_nature(site: Site, which: ClassId, holder: ClassId, bases: Sequence[ClassId]) -> Iterator[Finding]:
    """An override that is still what its base's method used to be."""
    own = _nature(site.tree.classes.read(which), site.name)
    inherited = _nature(site.tree.classes.read(holder), site.name)
    if not own or not inherited or not _base_changed(site, holder, own, inherited):
        return
    calls = []
    for call in _calls(site, which, bases):
        if call.is_sure and call.arguments:
            calls.append(call.arguments)
    method = f"{which.name}.{site.name}"
    if own.kind == inherited.kind:
        message = f"{method} returns {own.returned} values, and {holder.name}'s now {inherited.returned}"
        fails = any(call.unpacked == inherited.returned for call in calls)
    else:
        message = f"{method} is {own.kind}, and {holder.name}'s has become {inherited.kind}"
        fails = any(call.result == "awaited" or own.kind == "a property" for call in calls)
    severity: Severity = "error" if fails else "warning"
    yield site.finding(Rule.CHANGED_NATURE, site.name, message, holder.path, severity=severity)


def _base_changed(site: Site, holder: ClassId, own: _Nature, inherited: _Nature) -> bool:
    """Whether the base's method differs from the override in a way in which it once did not."""
    kinds_differ = own.kind != inherited.kind
    lengths_differ = own.returned > 0 and inherited.returned > 0 and own.returned != inherited.returned
    if not kinds_differ and not lengths_differ:
        return False
    for definition in site.history.class_versions(holder, site.name):
        earlier = _nature(definition, site.name)
        if earlier and earlier.kind == own.kind and (kinds_differ or earlier.returned == own.returned):
            return True
    return False


def _signature(site: Site, owner: ClassId) -> Signature | None:
    member = site.tree.member(Receiver(owner, True, "exact"), site.name, [owner])
    if not isinstance(member, Functions):
        return None
    callee = function_callee(site.tree, member)
    return callee.signatures[0] if callee and len(callee.signatures) == 1 else None


def _other_signature(
    site: Site, which: ClassId, holder: ClassId, bases: Sequence[ClassId]
) -> Iterator[Finding]:
    """An override that refuses a call which its base's method takes."""
    own, inherited = _signature(site, which), _signature(site, holder)
    if own is None or inherited is None or _can_stand_in(own, inherited):
        return
    worst: Complaint | None = None
    for call in _calls(site, which, bases):
        assert call.arguments
        if mismatches(inherited, call.arguments):
            continue
        wrong = mismatches(own, call.arguments)
        if not wrong:
            continue
        message = (
            f"{which.name}.{site.name}() {wrong[0].complaint}, as {holder.name}'s is called at "
            f"{call.path}:{call.line}"
        )
        if call.is_sure:
            worst = "error", message
            break
        worst = worst or ("warning", message)
    if worst:
        severity, message = worst
        yield site.finding(Rule.OVERRIDE_SIGNATURE, site.name, message, holder.path, severity=severity)


def _can_stand_in(own: Signature, inherited: Signature) -> bool:
    forwards_all = own.any_keyword and own.any_positional and len(own.positional) <= len(inherited.positional)
    return forwards_all or takes_all_that(own, inherited)


def _calls(site: Site, which: ClassId, bases: Sequence[ClassId]) -> Iterator[_Call]:
    """The calls that may reach the override. One on `self` in an inherited method does for sure."""
    for path in _calling_files(site, bases):
        for reference, lines in site.tree.snapshot.uses(path).references:
            if reference.kind != "call" or reference.chain[-1] != site.name or len(reference.chain) == 1:
                continue
            receiver = site.tree.value(path, reference.chain[:-1])
            if not (isinstance(receiver, Receiver) and receiver.is_instance and receiver.of in bases):
                continue
            if receiver.known == "annotation":
                yield _Call(path, lines[0], reference.arguments, is_sure=False)
            elif receiver.known == "self" and _is_inherited(site, which, receiver.of, reference.scope):
                yield _Call(path, lines[0], reference.arguments, is_sure=True)


def _calling_files(site: Site, bases: Sequence[ClassId]) -> list[str]:
    """The bases' own files come first, then those that name a base."""
    snapshot = site.tree.snapshot
    callers = snapshot.mentioning(f".{site.name}(")
    paths = [base.path for base in bases if base.path in callers]
    for path in callers:
        if any(path in snapshot.mentioning(base.name) for base in bases):
            paths.append(path)
    return list(dict.fromkeys(paths))[:_FILES_READ]


def _is_inherited(site: Site, which: ClassId, owner: ClassId, scope: str) -> bool:
    """Whether a base's method runs for the subclass: none overrides it, or each that does calls it."""
    method = scope.removeprefix(f"{owner.qualified}.").partition(".")[0]
    family = site.tree.classes.family(which)
    for below in family[: family.index(owner)]:
        if method in site.tree.classes.read(below).names and not _hands_on(site, below, method):
            return False
    return True


def _hands_on(site: Site, which: ClassId, method: str) -> bool:
    """Whether the class's method calls a method of the same name."""
    scope = f"{which.qualified}.{method}"
    for reference, _ in site.tree.snapshot.uses(which.path).references:
        if reference.kind == "call" and reference.scope == scope and reference.chain[-1] == method:
            return True
    return False


def _orphan(site: Site, which: ClassId, bases: Sequence[ClassId]) -> Iterator[Finding]:
    snapshot = site.tree.snapshot
    for base in bases:
        if base.path != site.path and snapshot.mentions(base.path, f".{site.name}"):
            return
    # Upstream's history is slow to read, and most new methods are simply called.
    is_called = snapshot.has_attribute(site.name)
    if is_called and not site.history.previous and site.name not in site.history.removed:
        return
    owner = site.history.had_member(bases, site.name)
    if owner and not _is_used_in(site, owner) and _was_an_override(site, which):
        message = f'{which.name}.{site.name} overrides nothing: {owner.name} no longer has "{site.name}"'
        yield site.finding(Rule.ORPHANED_OVERRIDE, site.name, message, owner.path)


def _is_used_in(site: Site, owner: ClassId) -> bool:
    for reference, _ in site.tree.snapshot.uses(owner.path).references:
        if reference.chain[-1] == site.name and reference.scope.startswith(f"{owner.qualified}."):
            return True
    return False


def _was_an_override(site: Site, which: ClassId) -> bool:
    """A method that the stack moves down from the base is no orphan."""
    for earlier in site.history.trees_with_class(which):
        if site.name in earlier.classes.read(which).names:
            return True
    return not site.history.previous and site.name not in site.history.removed
