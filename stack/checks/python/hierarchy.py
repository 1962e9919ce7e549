"""The bases and subclasses of first-party classes."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from stack.checks.python.snapshot import Snapshot
from stack.checks.python.stdlib import DATACLASS, EMPTY_BASES, METACLASSES, PROTOCOLS, attributes_of
from stack.checks.python.values import ClassId, External, Receiver, Value
from stack.languages.python.facts import CALL, Chain, Class

# A class and its bases in the order of look-up. None is a base that could not be resolved.
Order: TypeAlias = Sequence[ClassId | External | None]

_MAX_DEPTH = 60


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
            found: list[ClassId | External | None] = [start]
            for base in self._bases(start):
                found += self.order(base) if isinstance(base, ClassId) else [base]
        finally:
            self._ordering.remove(start)
        # Keeping the last of each puts a shared base after all that derive from it, as Python does.
        kept = [
            entry
            for entry in reversed(found)
            if not (isinstance(entry, External) and entry.dotted in EMPTY_BASES)
        ]
        self._orders[start] = list(dict.fromkeys(kept))[::-1]
        return self._orders[start]

    def _bases(self, derived: ClassId) -> list[ClassId | External | None]:
        values = [value for chain in self.read(derived).bases for value in self._choices(derived.path, chain)]
        return [
            value
            if isinstance(value, External)
            else value.of
            if isinstance(value, Receiver) and not value.is_instance
            else None
            for value in values
        ]

    def _choices(self, path: str, chain: Chain) -> list[Value]:
        """A base that branches define differently stands for all of them, if each is the project's own."""
        value = self._value(path, chain)
        bindings = self._snapshot.outline(path).names.get(chain[0], ()) if not (value or chain[1:]) else ()
        choices = [self._value(path, bound) if isinstance(bound, tuple) else None for bound in bindings]
        return choices if choices and all(isinstance(each, Receiver) for each in choices) else [value]

    def subclasses(self, base: ClassId) -> list[ClassId]:
        """At any depth."""
        if base not in self._subclasses:
            found = [base]
            generation = [base]
            while generation:
                paths = {path for c in generation for path in self._snapshot.deriving(c.name)}
                parents = set(generation)
                classes = [
                    ClassId(path, name)
                    for path, outline in self._snapshot.outlines(sorted(paths))
                    for name in outline.classes
                ]
                generation = [c for c in classes if c not in found and not parents.isdisjoint(self._bases(c))]
                found += generation
            self._subclasses[base] = found[1:]
        return self._subclasses[base]

    def orders_for(self, receiver: Receiver) -> Iterator[Order]:
        """Where a receiver's attributes are looked up: as its own class, then as each subclass it may be."""
        skipped = receiver.known == "super"
        yield self.order(receiver.of)[skipped:]
        for subclass in self.subclasses(receiver.of) if receiver.known != "exact" else ():
            order = self.order(subclass)
            yield order[order.index(receiver.of) + 1 :] if skipped and receiver.of in order else order

    def holder(self, order: Order, name: str) -> ClassId | None:
        """The class whose body gives `name`. None also where a foreign base might give it first."""
        for entry in order:
            if isinstance(entry, ClassId):
                if name in self.read(entry).names:
                    return entry
            elif entry is None or (known := attributes_of(entry.dotted)) is None or name in known:
                return None
        return None

    def is_protocol(self, wanted: ClassId) -> bool:
        return any(isinstance(base, External) and base.dotted in PROTOCOLS for base in self._bases(wanted))

    def is_dataclass(self, wanted: ClassId) -> bool:
        return any(self.is_dataclass_decorator(wanted.path, chain) for chain in self.read(wanted).decorators)

    def is_dataclass_decorator(self, path: str, chain: Chain) -> bool:
        return self._value(path, chain[:-1] if chain[-1] == CALL else chain) == External(DATACLASS)

    def has_metaclass(self, wanted: ClassId) -> bool:
        chain = self.read(wanted).metaclass
        return chain is not None and self._value(wanted.path, chain) != External("abc.ABCMeta")

    def family(self, wanted: ClassId) -> list[ClassId]:
        """The project's own classes in its order."""
        return [entry for entry in self.order(wanted) if isinstance(entry, ClassId)]

    def is_metaclass(self, wanted: ClassId) -> bool:
        return any(
            isinstance(entry, External) and entry.dotted in METACLASSES for entry in self.order(wanted)
        )

    def builds_itself(self, wanted: ClassId) -> bool:
        """Whether calling the class is known to give an instance of it."""
        own = self.family(wanted)
        decorated = any(not self.is_dataclass_decorator(wanted.path, d) for d in self.read(wanted).decorators)
        return not decorated and not any(
            self.has_metaclass(c) or "__new__" in self.read(c).names for c in own
        )
