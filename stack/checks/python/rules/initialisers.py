"""Classes that read an attribute of a base whose `__init__` they never call."""

from collections.abc import Iterator

from stack.checks.findings import Finding
from stack.checks.python.hierarchy import Order, first_party, is_all_first_party
from stack.checks.python.resolver import Resolver
from stack.checks.python.rules.site import Site
from stack.checks.python.values import ClassId, External, Receiver
from stack.languages.python.facts import CLASS, SELF, SUPER, Class, is_dunder
from stack.rules import Rule

_FILES_READ = 20


def skipped_init(site: Site, which: ClassId) -> Iterator[Finding]:
    tree = site.tree
    unset = never_set(tree, which)
    written = tree.snapshot.outline(site.path).writes
    if not unset:
        return
    for owner, method, name in _reads_of_self(tree, which):
        if name not in unset or name in written or _is_set_by_subclass(tree, which, name):
            continue
        if any(_is_set_later(tree, relative, name) for relative in tree.classes.family(which)):
            continue
        skipped = unset.pop(name)
        message = (
            f'{which.name} never calls {skipped.name}.__init__, which sets "{name}"; '
            f"{owner.name}.{method} reads it"
        )
        yield site.finding(Rule.SKIPPED_INIT, name, message, skipped.path)


def never_set(tree: Resolver, which: ClassId) -> dict[str, ClassId]:
    """The attributes that are set only by an `__init__` that never runs, each with its class."""
    classes, family = tree.classes, tree.classes.family(which)
    if len(family) < 2:
        return {}
    running = _initialised(tree, which)
    if not running:
        return {}
    given: set[str] = set()
    for owner in family:
        definition = classes.read(owner)
        if definition.dynamic or "__getattr__" in definition.names:
            return {}
        given |= _given_without_init(definition)
    for owner in running:
        given.update(classes.read(owner).attributes)
    order = classes.order(which)
    unset = {}
    for owner in family:
        is_skipped = owner not in running and classes.has_init(owner)
        # A library's class that comes before the owner may call its `__init__`.
        if is_skipped and is_all_first_party(order[: order.index(owner)]):
            for name in classes.read(owner).attributes:
                if name not in given:
                    unset[name] = owner
    return unset


def _initialised(tree: Resolver, which: ClassId) -> list[ClassId]:
    """The classes whose `__init__` runs for an instance. Empty where that cannot be followed."""
    classes, order = tree.classes, tree.classes.order(which)
    running: list[ClassId] = []

    def run_first_init(entries: Order) -> None:
        # Libraries' classes are passed over, since their `__init__` may hand on to the next.
        with_init = list(filter(classes.has_init, first_party(entries)))
        if with_init and with_init[0] not in running:
            running.append(with_init[0])

    run_first_init(order)
    for caller in running:
        for chain in classes.read(caller).initialisers:
            is_super = chain[-1] == SUPER
            target = tree.value(caller.path, chain[:-1] if is_super else chain)
            if isinstance(target, External):
                continue
            if not isinstance(target, Receiver) or target.of not in order:
                return []
            if is_super:
                run_first_init(order[order.index(target.of) + 1 :])
            else:
                run_first_init(classes.order(target.of))
    return running


def _given_without_init(definition: Class) -> set[str]:
    """A bare annotation gives nothing. A private method may be no more than a part of `__init__`."""
    given = set(definition.names)
    for field in definition.fields:
        if not field.optional:
            given.discard(field.name)
    for name, setters in definition.set_later.items():
        if not all(setter.startswith("_") for setter in setters):
            given.add(name)
    return given


def _is_set_by_subclass(tree: Resolver, which: ClassId, name: str) -> bool:
    return any(name in tree.classes.read(subclass).attributes for subclass in tree.classes.subclasses(which))


def _is_set_later(tree: Resolver, owner: ClassId, name: str) -> bool:
    """Whether anything but the owner's `__init__` uses a method that sets the attribute."""
    own_init = owner.path, f"{owner.qualified}.__init__"
    for setter in set(tree.classes.read(owner).set_later.get(name, ())) - {"__post_init__"}:
        if is_dunder(setter):
            return True
        for path in list(tree.snapshot.mentioning(f".{setter}"))[:_FILES_READ]:
            for reference, _ in tree.snapshot.uses(path).references:
                if reference.chain[-1] == setter and (path, reference.scope) != own_init:
                    return True
    return False


def _reads_of_self(tree: Resolver, which: ClassId) -> Iterator[tuple[ClassId, str, str]]:
    """Class, method and attribute of each read of `self`, as far as the class's methods and users reach."""
    classes, family = tree.classes, tree.classes.family(which)
    reached = [(which, name) for name in classes.read(which).names]

    def reach(name: str, among: Order) -> None:
        holder = classes.first_defining(among, name)
        if holder and (holder, name) not in reached:
            reached.append((holder, name))

    for name in _used_from_outside(tree, which):
        reach(name, family)
    for owner, method in reached:
        scope, root = f"{owner.qualified}.{method}", CLASS + owner.qualified
        for reference, _ in tree.snapshot.uses(owner.path).references:
            chain = reference.chain
            if reference.scope != scope or reference.kind != "read" or len(chain) != 3 or chain[0] != root:
                continue
            receiver, name = chain[1:]
            if receiver == SELF:
                reach(name, family)
                yield owner, method, name
            else:
                reach(name, family[family.index(owner) + 1 :])


def _used_from_outside(tree: Resolver, which: ClassId) -> Iterator[str]:
    """The names that the class only inherits, and that some file uses on an instance."""
    inherited: set[str] = set()
    for base in tree.classes.family(which)[1:]:
        inherited.update(tree.classes.read(base).names)
    inherited.difference_update(tree.classes.read(which).names)
    for path in list(tree.snapshot.mentioning(which.name))[:_FILES_READ]:
        for reference, _ in tree.snapshot.uses(path).references:
            chain = reference.chain
            if reference.kind == "call":
                chain = (*chain, "__call__")
            if reference.kind in ("read", "call") and chain[1:] and chain[-1] in inherited:
                receiver = tree.value(path, chain[:-1])
                if isinstance(receiver, Receiver) and receiver.is_instance and receiver.of == which:
                    yield chain[-1]
