"""The bases and subclasses of first-party classes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

from stack.checks.python.snapshot import Snapshot
from stack.checks.python.stdlib import DATACLASS, EMPTY_BASES, METACLASSES, PROTOCOLS, attributes_of
from stack.checks.python.values import ClassId, External, Receiver, Value
from stack.languages.python.facts import CALL, Chain, Class

Base: TypeAlias = ClassId | External | None  # None where it could not be resolved
Order: TypeAlias = Sequence[Base]  # a class and its bases, in the order of look-up

_MAX_DEPTH = 60


def first_party(order: Order) -> list[ClassId]:
    return [entry for entry in order if isinstance(entry, ClassId)]


def is_all_first_party(order: Order) -> bool:
    return all(isinstance(entry, ClassId) for entry in order)


def library_names(order: Order) -> list[str]:
    """The dotted names of the classes that come from libraries."""
    return [entry.dotted for entry in order if isinstance(entry, External)]


class Hierarchy:
    def __init__(self, snapshot: Snapshot, value: Callable[[str, Chain], Value]) -> None:
        self._snapshot = snapshot
        self._value = value
        self._orders: dict[ClassId, Order] = {}
        self._ordering: set[ClassId] = set()
        self._subclasses: dict[ClassId, list[ClassId]] = {}

    def exists(self, wanted: ClassId) -> bool:
        return (
            wanted.path in self._snapshot.sources
            and wanted.qualified in self._snapshot.outline(wanted.path).classes
        )

    def read(self, wanted: ClassId) -> Class:
        return self._snapshot.outline(wanted.path).classes[wanted.qualified]

    def order(self, start: ClassId) -> Order:
        if start in self._orders:
            return self._orders[start]
        if start in self._ordering or len(self._ordering) > _MAX_DEPTH:
            return [None]
        self._ordering.add(start)
        try:
            found: list[Base] = [start]
            for base in self._bases(start):
                if isinstance(base, ClassId):
                    found += self.order(base)
                elif base is None or base.dotted not in EMPTY_BASES:
                    found.append(base)
        finally:
            self._ordering.remove(start)
        # Keeping the last of each puts a shared base after all that derive from it, as Python does.
        self._orders[start] = list(dict.fromkeys(reversed(found)))[::-1]
        return self._orders[start]

    def _bases(self, derived: ClassId) -> list[Base]:
        bases: list[Base] = []
        for chain in self.read(derived).bases:
            for value in self._choices(derived.path, chain):
                if isinstance(value, External):
                    bases.append(value)
                elif isinstance(value, Receiver) and not value.is_instance:
                    bases.append(value.of)
                else:
                    bases.append(None)
        return bases

    def _choices(self, path: str, chain: Chain) -> list[Value]:
        """A base that branches define differently stands for all of them, if each is the project's own."""
        value = self._value(path, chain)
        if value or chain[1:]:
            return [value]
        choices: list[Value] = []
        for binding in self._snapshot.outline(path).names.get(chain[0], ()):
            choices.append(self._value(path, binding) if isinstance(binding, tuple) else None)
        if choices and all(isinstance(choice, Receiver) for choice in choices):
            return choices
        return [None]

    def subclasses(self, base: ClassId) -> list[ClassId]:
        """At any depth."""
        if base not in self._subclasses:
            found = [base]
            generation = [base]
            while generation:
                generation = self._direct_subclasses(generation, found)
                found += generation
            self._subclasses[base] = found[1:]
        return self._subclasses[base]

    def _direct_subclasses(self, parents: Sequence[ClassId], known: Sequence[ClassId]) -> list[ClassId]:
        wanted = set(parents)
        children = []
        for path, outline in self._snapshot.outlines(self.deriving_files(parents)):
            for name in outline.classes:
                child = ClassId(path, name)
                if child not in known and not wanted.isdisjoint(self._bases(child)):
                    children.append(child)
        return children

    def deriving_files(self, parents: Iterable[ClassId]) -> list[str]:
        """The files that may hold a direct subclass of one of the parents."""
        paths: set[str] = set()
        for parent in parents:
            paths.update(self._snapshot.deriving(parent.name))
        return sorted(paths)

    def order_for(self, receiver: Receiver) -> Order:
        """Where a receiver's attributes are looked up, if it is not of a subclass."""
        order = self.order(receiver.of)
        return order[1:] if receiver.known == "super" else order

    def orders_for(self, receiver: Receiver) -> Iterator[Order]:
        """Where a receiver's attributes are looked up: as its own class, then as each subclass it may be."""
        yield self.order_for(receiver)
        if receiver.known == "exact":
            return
        for subclass in self.subclasses(receiver.of):
            order = self.order(subclass)
            if receiver.known == "super" and receiver.of in order:
                order = order[order.index(receiver.of) + 1 :]
            yield order

    def merged_orders(self, receiver: Receiver) -> Order:
        """Every class that may give the receiver an attribute, once."""
        entries: list[Base] = []
        for order in self.orders_for(receiver):
            entries += order
        return list(dict.fromkeys(entries))

    def holder(self, order: Order, name: str) -> ClassId | None:
        """The class whose body gives `name`. None also where a foreign base might give it first."""
        for entry in order:
            if isinstance(entry, ClassId):
                if name in self.read(entry).names:
                    return entry
            elif entry is None or (known := attributes_of(entry.dotted)) is None or name in known:
                return None
        return None

    def first_defining(self, order: Order, name: str) -> ClassId | None:
        """Like `holder`, but foreign bases are passed over."""
        for entry in order:
            if isinstance(entry, ClassId) and name in self.read(entry).names:
                return entry
        return None

    def is_protocol(self, wanted: ClassId) -> bool:
        return not PROTOCOLS.isdisjoint(library_names(self._bases(wanted)))

    def is_dataclass(self, wanted: ClassId) -> bool:
        return any(self.is_dataclass_decorator(wanted.path, chain) for chain in self.read(wanted).decorators)

    def is_dataclass_decorator(self, path: str, chain: Chain) -> bool:
        if chain[-1] == CALL:
            chain = chain[:-1]
        return self._value(path, chain) == External(DATACLASS)

    def has_other_decorator(self, wanted: ClassId) -> bool:
        """Whether the class has a decorator other than `dataclass`."""
        decorators = self.read(wanted).decorators
        return not all(self.is_dataclass_decorator(wanted.path, chain) for chain in decorators)

    def has_init(self, wanted: ClassId) -> bool:
        return "__init__" in self.read(wanted).names or self.is_dataclass(wanted)

    def has_metaclass(self, wanted: ClassId) -> bool:
        chain = self.read(wanted).metaclass
        return chain is not None and self._value(wanted.path, chain) != External("abc.ABCMeta")

    def family(self, wanted: ClassId) -> list[ClassId]:
        """The class and its first-party bases, in the order of look-up."""
        return first_party(self.order(wanted))

    def family_files(self, wanted: ClassId) -> list[str]:
        return list(dict.fromkeys(owner.path for owner in self.family(wanted)))

    def is_metaclass(self, wanted: ClassId) -> bool:
        return not METACLASSES.isdisjoint(library_names(self.order(wanted)))

    def controls_creation(self, family: Iterable[ClassId]) -> bool:
        """Whether a metaclass or a `__new__` decides what calling a class of this family does."""
        return any(self.has_metaclass(owner) or "__new__" in self.read(owner).names for owner in family)

    def builds_itself(self, wanted: ClassId) -> bool:
        """Whether calling the class is known to give an instance of it."""
        family = self.family(wanted)
        return not self.has_other_decorator(wanted) and not self.controls_creation(family)
