"""Classes that do not live up to what their bases ask of them."""

from collections.abc import Iterator, Sequence

from stack.checks.findings import Finding
from stack.checks.python.resolver import Resolver
from stack.checks.python.rules.site import Site
from stack.checks.python.values import ClassId, External, Receiver
from stack.languages.python.facts import CLASS, SELF, SUPER, Class, Field, Function, is_dunder
from stack.rules import Rule

_FILES_READ = 20


def class_terms(site: Site) -> Iterator[Finding]:
    tree = site.tree
    if site.reference.kind == "call":
        yield from _instantiated(site)
    if site.reference.kind != "class":
        return
    which = ClassId(site.path, site.reference.chain[0][1:])
    if misplaced := _field_without_default(tree, which):
        message = (
            f'the field "{misplaced[0]}" of {which.name} has no default, and follows '
            f'"{misplaced[1]}", which has'
        )
        yield site.finding(Rule.FIELD_ORDER, misplaced[0], message, *_paths(tree, which))
    if (
        (lacking := _unimplemented(tree, which))
        and _was_concrete(site, which)
        and not tree.classes.subclasses(which)
    ):
        for name, owner in lacking.items():
            message = (
                f'{which.name} cannot be instantiated: it lacks "{name}", which {owner.name} makes abstract'
            )
            yield site.finding(Rule.ABSTRACT_METHOD, name, message, owner.path)
    yield from _uninitialised(site, which)


def may_break_terms(tree: Resolver, which: ClassId) -> bool:
    """From outlines alone, so that most subclasses need not be read in full."""
    return bool(_field_without_default(tree, which) or _unimplemented(tree, which) or _never_set(tree, which))


def _paths(tree: Resolver, which: ClassId) -> list[str]:
    return list(dict.fromkeys(each.path for each in tree.classes.family(which)))


def _field_without_default(tree: Resolver, which: ClassId) -> tuple[str, str] | None:
    classes = tree.classes
    if not (classes.is_dataclass(which) and classes.read(which).generates_init):
        return None
    fields: dict[str, Field] = {}
    optional: set[str] = set()
    for each in filter(classes.is_dataclass, reversed(tree.classes.family(which))):
        fields |= {field.name: field for field in classes.read(each).fields}
        optional.update(field.name for field in classes.read(each).fields if field.optional)
    positional = [name for name, field in fields.items() if field.in_init and not field.keyword_only]
    first = next((at for at, name in enumerate(positional) if name in optional), len(positional))
    bare = next((name for name in positional[first:] if name not in optional), None)
    # A library's base may give the field a default.
    is_known = all(isinstance(entry, ClassId) for entry in classes.order(which))
    return (bare, positional[first]) if bare and is_known else None


def _unimplemented(tree: Resolver, which: ClassId) -> dict[str, ClassId]:
    classes, family = tree.classes, tree.classes.family(which)
    lacking, seen = {}, set[str]()
    for owner in family:
        for name, bindings in classes.read(owner).names.items():
            functions = [bound for bound in bindings if isinstance(bound, Function)]
            if name not in seen and any(
                chain[-1] == "abstractmethod" for each in functions for chain in each.decorators
            ):
                lacking[name] = owner
        seen.update(classes.read(owner).names)
    if not lacking or which in lacking.values():
        return {}
    # A library's class that comes first may have the method.
    order = classes.order(which)
    lacking = {
        name: owner
        for name, owner in lacking.items()
        if all(isinstance(e, ClassId) for e in order[: order.index(owner)])
    }
    chains = (
        (each.path, chain)
        for each in family
        for chain in (*classes.read(each).bases, classes.read(each).metaclass)
        if chain
    )
    is_enforced = any(
        tree.value(*chain) in (External("abc.ABC"), External("abc.ABCMeta")) for chain in chains
    )
    is_plain = all(
        classes.is_dataclass_decorator(which.path, each) or tree.keeps_signature(which.path, each)
        for each in classes.read(which).decorators
    )
    return lacking if is_enforced and is_plain else {}


def _was_concrete(site: Site, which: ClassId) -> bool:
    def is_concrete(history: Resolver) -> bool:
        return history.classes.exists(which) and not _unimplemented(history, which)

    return any(is_concrete(history) for history in site.history.trees if history is not site.tree)


def _instantiated(site: Site) -> Iterator[Finding]:
    called = site.tree.value(site.path, site.reference.chain)
    if not isinstance(called, Receiver) or called.is_instance or called.known != "exact":
        return
    lacking = _unimplemented(site.tree, called.of)
    if not lacking or site.tree.snapshot.mentions(site.path, "__abstractmethods__"):
        return
    if site.tree.classes.subclasses(called.of) or not _was_concrete(site, called.of):
        for name, owner in lacking.items():
            message = (
                f'{called.of.name} cannot be instantiated: it lacks "{name}", which {owner.name} '
                "makes abstract"
            )
            yield site.finding(Rule.ABSTRACT_METHOD, name, message, owner.path)


def _has_init(tree: Resolver, which: ClassId) -> bool:
    return "__init__" in tree.classes.read(which).names or tree.classes.is_dataclass(which)


def _initialised(tree: Resolver, which: ClassId) -> set[ClassId] | None:
    """The classes whose `__init__` runs for an instance. None where that cannot be followed."""
    classes, order = tree.classes, tree.classes.order(which)

    def first_from(entries: Sequence[ClassId | External | None]) -> list[ClassId]:
        own = (entry for entry in entries if isinstance(entry, ClassId))
        return [each for each in own if _has_init(tree, each)][:1]

    running = first_from(order)
    for each in running:
        for chain in classes.read(each).initialisers:
            is_super = chain[-1] == SUPER
            target = tree.value(each.path, chain[:-1] if is_super else chain)
            if isinstance(target, External):
                continue
            if not isinstance(target, Receiver) or target.of not in order:
                return None
            following = order[order.index(target.of) + 1 :] if is_super else classes.order(target.of)
            # A library's `__init__` may hand on to the next.
            running += [other for other in first_from(following) if other not in running]
    return set(running)


def _never_set(tree: Resolver, which: ClassId) -> dict[str, ClassId]:
    """The attributes that only the `__init__` of a base sets, which is never called."""
    classes, family = tree.classes, tree.classes.family(which)
    running = _initialised(tree, which) if family[1:] else None
    if not running or any(
        classes.read(each).dynamic or "__getattr__" in classes.read(each).names for each in family
    ):
        return {}
    given = {name for each in family for name in _given_without_init(classes.read(each))}
    given.update(name for each in running for name in classes.read(each).attributes)
    order = classes.order(which)
    # A library's class before it may call it.
    skipped = (
        e
        for e in family
        if e not in running
        and _has_init(tree, e)
        and all(isinstance(other, ClassId) for other in order[: order.index(e)])
    )
    return {name: each for each in skipped for name in classes.read(each).attributes if name not in given}


def _given_without_init(read: Class) -> set[str]:
    """A bare annotation gives nothing. A private method may be no more than a part of `__init__`."""
    declared = {field.name for field in read.fields if not field.optional}
    later = (name for name, setters in read.set_later.items() if not all(s.startswith("_") for s in setters))
    return {*read.names.keys() - declared, *later}


def _is_set_later(tree: Resolver, owner: ClassId, name: str) -> bool:
    """Whether anything but its class's `__init__` uses a method that sets it."""
    setters = set(tree.classes.read(owner).set_later.get(name, ())) - {"__post_init__"}
    return any(
        is_dunder(setter)
        or any(
            reference.chain[-1] == setter
            and (path, reference.scope) != (owner.path, f"{owner.qualified}.__init__")
            for path in list(tree.snapshot.mentioning(f".{setter}"))[:_FILES_READ]
            for reference, _ in tree.snapshot.uses(path).references
        )
        for setter in setters
    )


def _uninitialised(site: Site, which: ClassId) -> Iterator[Finding]:
    tree = site.tree
    unset = _never_set(tree, which)
    written = tree.snapshot.outline(site.path).writes
    for owner, method, name in _reads(tree, which) if unset else ():
        if name in unset and name not in written and not _is_set_below(tree, which, name):
            if any(_is_set_later(tree, each, name) for each in tree.classes.family(which)):
                continue
            skipped = unset.pop(name)
            message = (
                f'{which.name} never calls {skipped.name}.__init__, which sets "{name}"; '
                f"{owner.name}.{method} reads it"
            )
            yield site.finding(Rule.SKIPPED_INIT, name, message, skipped.path)


def _is_set_below(tree: Resolver, which: ClassId, name: str) -> bool:
    return any(name in tree.classes.read(each).attributes for each in tree.classes.subclasses(which))


def _reads(tree: Resolver, which: ClassId) -> Iterator[tuple[ClassId, str, str]]:
    """Each attribute of `self` that a method reads, as far as the class's own methods and its users reach."""
    classes, family = tree.classes, tree.classes.family(which)

    def resolved(name: str, among: Sequence[ClassId]) -> list[tuple[ClassId, str]]:
        return [(each, name) for each in among if name in classes.read(each).names][:1]

    reached = [(which, name) for name in classes.read(which).names]
    reached += [found for name in _used_from_outside(tree, which) for found in resolved(name, family)]
    for owner, method in reached:
        scope, root = f"{owner.qualified}.{method}", CLASS + owner.qualified
        for reference, _ in tree.snapshot.uses(owner.path).references:
            chain = reference.chain
            if reference.scope != scope or reference.kind != "read" or len(chain) != 3 or chain[0] != root:
                continue
            among = family if chain[1] == SELF else family[family.index(owner) + 1 :]
            reached += [found for found in resolved(chain[2], among) if found not in reached]
            if chain[1] == SELF:
                yield owner, method, chain[2]


def _used_from_outside(tree: Resolver, which: ClassId) -> Iterator[str]:
    for path in list(tree.snapshot.mentioning(which.name))[:_FILES_READ]:
        for reference, _ in tree.snapshot.uses(path).references:
            chain = (*reference.chain, "__call__") if reference.kind == "call" else reference.chain
            if reference.kind in ("read", "call") and chain[1:]:
                receiver = tree.value(path, chain[:-1])
                if isinstance(receiver, Receiver) and receiver.is_instance and receiver.of == which:
                    yield chain[-1]
