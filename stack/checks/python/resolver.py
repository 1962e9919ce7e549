"""Following a chain through the imports and classes of one tree."""

import builtins
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from stack.checks.python.bindings import chains_in, functions_in, is_context_manager
from stack.checks.python.hierarchy import Hierarchy, Order
from stack.checks.python.snapshot import Snapshot
from stack.checks.python.stdlib import KEEP_SIGNATURE, PROPERTIES
from stack.checks.python.values import (
    Absent,
    ClassId,
    Container,
    Coroutine,
    External,
    Functions,
    Receiver,
    Value,
)
from stack.git.objects import Oid
from stack.languages.python.facts import (
    AWAIT,
    CALL,
    CLASS,
    CLS,
    EACH,
    ITEM,
    MAPPING,
    MODULE,
    SELF,
    SEQUENCE,
    SUPER,
    TYPED,
    Binding,
    Chain,
    Function,
    Namespace,
    Outline,
)
from stack.languages.python.layout import Module, stem_of

_MAX_DEPTH = 40
_PROPERTIES = frozenset(map(External, PROPERTIES))


class Resolver:
    def __init__(self, snapshot: Snapshot, decorators: Collection[str]) -> None:
        self.snapshot = snapshot
        self.classes = Hierarchy(snapshot, self.value)
        self.memo: dict[object, Any] = {}  # for what a rule works out about the whole tree
        self._decorators = decorators
        self._decorator_endings = tuple(f".{decorator}" for decorator in decorators)
        self._values: dict[tuple[str, Chain], Value] = {}
        self._resolving: set[tuple[str, Chain]] = set()

    def at(self, commit: Oid) -> "Resolver":
        return Resolver(self.snapshot.at(commit), self._decorators)

    def edited(self, path: str, text: bytes) -> "Resolver":
        return Resolver(self.snapshot.edited(path, text), self._decorators)

    def value(self, path: str, chain: Chain) -> Value:
        """What a chain is in the file at `path`."""
        key = path, chain
        if key in self._values:
            return self._values[key]
        if key in self._resolving or len(self._resolving) > _MAX_DEPTH:
            return None
        self._resolving.add(key)
        try:
            if len(chain) == 1:
                found = self._root(path, chain[0])
            else:
                found = self.step(self.value(path, chain[:-1]), chain[-1])
        finally:
            self._resolving.remove(key)
        self._values[key] = found
        return found

    def module_of(self, path: str) -> Module:
        return Module((stem_of(path),), path)

    def outline_of(self, module: Module) -> Outline | None:
        """None where the module's names cannot be known."""
        if module.opaque:
            return None
        if not module.path:
            return Outline()
        outline = self.snapshot.outline(module.path)
        return None if outline.unreadable else outline

    def has_name(self, module: Module, name: str) -> bool:
        return bool(self.provider(module, name) or self.snapshot.layout.child(module, name))

    def provider(self, module: Module, name: str) -> str | None:
        """The file that binds a module's name: its own, or one that it imports everything from."""
        reached = [module]
        for source in reached:
            outline = self.outline_of(source)
            if not outline or not source.path:
                continue
            if source is not module:
                if not _star_gives(outline, name):
                    continue
                is_only_listed = outline.exported is not None and name not in outline.names
                if is_only_listed and self.snapshot.layout.child(source, name):
                    return source.path
            if name in outline.names or matches_pattern(outline, name):
                return source.path
            reached += _new_modules(self.stars(source), reached)
        return None

    def stars(self, module: Module) -> list[Value]:
        outline = self.outline_of(module)
        if not outline or not module.path:
            return []
        return [self.value(module.path, (MODULE + star,)) for star in reversed(outline.stars)]

    def is_open(self, module: Module) -> bool:
        """Whether the module may have names beyond those that can be listed."""
        reached = [module]
        for source in reached:
            outline = self.outline_of(source)
            if outline is None or (outline.answers_anything and (source is module or outline.exported)):
                return True
            lists_all_names = outline.exported is not None and not outline.dynamic and not outline.stars
            if source is not module and lists_all_names:
                continue
            stars = self.stars(source)
            if outline.dynamic or not all(isinstance(star, Module) for star in stars):
                return True
            reached += _new_modules(stars, reached)
        return False

    def keeps_signature(self, path: str, decorator: Chain) -> bool:
        named = tuple(step for step in decorator if step != CALL)
        found = self.value(path, named)
        spellings = [".".join(named).removeprefix(MODULE)]
        if isinstance(found, External):
            if found.dotted in KEEP_SIGNATURE:
                return True
            spellings.append(found.dotted)
        elif isinstance(found, Functions):
            if all(function.transparent for function in found.options):
                return True
            spellings.append(f"{self.snapshot.layout.dotted(stem_of(found.path))}.{found.options[0].name}")
        elif isinstance(found, Receiver):
            spellings.append(f"{self.snapshot.layout.dotted(stem_of(found.of.path))}.{found.of.name}")
        return any(f".{spelling}".endswith(self._decorator_endings) for spelling in spellings)

    def all_keep_signature(self, path: str, decorators: Iterable[Chain]) -> bool:
        return all(self.keeps_signature(path, decorator) for decorator in decorators)

    def keeps_constructor(self, which: ClassId) -> bool:
        """Whether each decorator of the class is `dataclass`, or is known to leave a signature alone."""
        for decorator in self.classes.read(which).decorators:
            is_dataclass = self.classes.is_dataclass_decorator(which.path, decorator)
            if not is_dataclass and not self.keeps_signature(which.path, decorator):
                return False
        return True

    def member(self, receiver: Receiver, name: str, order: Order) -> Value:
        """An attribute, looked up along `order`."""
        assigned = []
        for entry in order:
            if isinstance(entry, ClassId):
                for chain in self.classes.read(entry).attributes.get(name, ()):
                    assigned.append((entry.path, chain))
        holder = self.classes.holder(order, name)
        if holder and not assigned:
            return self._class_member(receiver, holder, name)
        if holder:
            for binding in self.classes.read(holder).names[name]:
                if isinstance(binding, Function):
                    return None
                assigned.append((holder.path, binding))
        if not assigned:
            return None
        return self._attribute_holding([self.value(path, chain) for path, chain in assigned])

    def _class_member(self, receiver: Receiver, holder: ClassId, name: str) -> Value:
        bindings = self.classes.read(holder).names[name]
        found = self._bound(holder.path, bindings)
        if isinstance(found, Functions) and not chains_in(bindings):
            decorators = {self.value(holder.path, chain) for chain in found.options[0].decorators}
            if decorators.isdisjoint(_PROPERTIES):
                return replace(found, through=receiver)
            if receiver.is_instance and not found.options[0].is_async:
                return self._result(found)
            return None
        if isinstance(found, Receiver) and found.of.qualified == f"{holder.qualified}.{name}":
            return found
        return self._attribute_holding([found])

    def _attribute_holding(self, values: Sequence[Value]) -> Value:
        """An attribute that holds instances of one class. Anyone may store another there, as if annotated."""
        first = values[0]
        if isinstance(first, Container):
            # An empty literal beside the annotation says nothing against it.
            return first if all(value in (first, None) for value in values) else None
        if not isinstance(first, Receiver):
            return None
        for value in values:
            if not (isinstance(value, Receiver) and value.is_instance and value.of == first.of):
                return None
        if self.classes.holder(self.classes.order(first.of), "__get__"):
            return None
        return Receiver(first.of, True, "annotation")

    def _root(self, path: str, root: str) -> Value:
        if root.startswith(MODULE):
            return self.imported(path, root[1:])
        if root.startswith(CLASS):
            return Receiver(ClassId(path, root[1:]), False, "exact")
        if root == "?":
            return None
        if (bindings := self.snapshot.outline(path).names.get(root)) is not None:
            return self._bound(path, bindings)
        provider = self.provider(self.module_of(path), root)
        if provider == path:
            return None  # the name only fits one of the file's patterns
        if provider:
            return self.value(provider, (root,))
        return External(f"builtins.{root}") if hasattr(builtins, root) else None

    def _bound(self, path: str, bindings: Sequence[Binding]) -> Value:
        functions = functions_in(bindings)
        if not functions:
            return self._common_value(path, chains_in(bindings))
        if len(functions) == len(bindings):
            return Functions(path, tuple(functions))
        return None

    def _common_value(self, path: str, chains: Iterable[Chain]) -> Value:
        """None unless all the chains lead to the same thing."""
        values = {self.value(path, chain) for chain in chains}
        return values.pop() if len(values) == 1 else None

    def imported(self, path: str, dotted: str) -> Value:
        layout = self.snapshot.layout
        names = dotted.lstrip(".").split(".")
        if dotted.startswith("."):
            module = layout.relative(path, len(dotted) - len(dotted.lstrip(".")))
        else:
            top = names.pop(0)
            module = layout.top(top, path)
            if module is None:
                return External(dotted)
            # The file may have put another module of that name first.
            is_package = layout.is_top_level(module) and module.path != f"{module.stems[0]}.py"
            is_ambiguous = not is_package and len(layout.stems_named(top)) > 1
            if is_ambiguous and self.snapshot.outline(path).edits_search_path:
                return None
        for name in filter(None, names):
            if module is None or module.opaque:
                return None
            package, module = module, layout.child(module, name)
            if module is None:
                return Absent(package, name)
        return module

    def step(self, value: Value, step: str) -> Value:
        if isinstance(value, External):
            return _external_step(value, step)
        if isinstance(value, Receiver):
            return self._receiver_step(value, step)
        if isinstance(value, Module) and step.isidentifier():
            return self._module_member(value, step)
        if isinstance(value, Functions) and step == CALL:
            return self._call(value)
        if isinstance(value, Container):
            return _container_step(value, step)
        if isinstance(value, Coroutine) and step == AWAIT:
            return self._result(value.of)
        return None

    def _receiver_step(self, receiver: Receiver, step: str) -> Value:
        if step.isidentifier():
            return self.member(receiver, step, self.classes.order_for(receiver))
        if step == SEQUENCE:
            return Container(receiver, "sequence")
        if step == MAPPING:
            return Container(receiver, "mapping")
        if receiver.is_instance:
            return None
        if step == CALL and self.classes.builds_itself(receiver.of):
            return replace(receiver, is_instance=True)
        if step == TYPED:
            return Receiver(receiver.of, True, "annotation")
        if step == SUPER:
            return Receiver(receiver.of, True, "super")
        # In a metaclass, `self` stands for any class that is made with it.
        if step in (SELF, CLS) and not self.classes.is_metaclass(receiver.of):
            return Receiver(receiver.of, step == SELF, "self")
        return None

    def _module_member(self, module: Module, name: str) -> Value:
        provider = self.provider(module, name)
        if provider:
            if found := self.value(provider, (name,)):
                return found
            if self._hides_submodule(module, name, provider):
                return None
        return self.snapshot.layout.child(module, name)

    def _hides_submodule(self, package: Module, name: str, provider: str) -> bool:
        """A package's own binding hides its submodule, unless that is `from . import name`."""
        for binding in self.snapshot.outline(provider).names.get(name, ()):
            if isinstance(binding, Function) or not binding[0].startswith(MODULE):
                return True
            if binding[1:] != (name,) or self.value(provider, binding[:1]) != package:
                return True
        return False

    def _call(self, called: Functions) -> Value:
        for function in called.options:
            if not self.all_keep_signature(called.path, function.decorators):
                return None
        is_async = called.options[0].is_async
        for function in called.options:
            if is_context_manager(function) or function.is_async != is_async:
                return None
        return Coroutine(called) if is_async else self._result(called)

    def _result(self, called: Functions) -> Value:
        result = self._common_value(called.path, [function.returns for function in called.options])
        return result if isinstance(result, Receiver | Container | External) else None


def _star_gives(outline: Outline, name: str) -> bool:
    """Whether `import *` from the module would bring the name, if the module has it."""
    if outline.exported is not None:
        return name in outline.exported
    return not name.startswith("_") or "__all__" in outline.names


def _new_modules(values: Iterable[Value], known: Collection[Module]) -> list[Module]:
    return [value for value in values if isinstance(value, Module) and value not in known]


def _external_step(external: External, step: str) -> Value:
    if step in (ITEM, EACH, AWAIT):
        return None  # a library's container or future may hold anything
    if step == SEQUENCE:
        return External(f"builtins.list.{CALL}")
    if step == MAPPING:
        return External(f"builtins.dict.{CALL}")
    if step == TYPED:
        return External(f"{external.dotted}.{CALL}")
    return External(f"{external.dotted}.{step}")


def _container_step(container: Container, step: str) -> Value:
    match container.gives, step:
        case ("sequence", "[]" | "<each>") | ("mapping", "[]") | ("an item", "()"):
            return container.of
        case ("sequence", "pop" | "popleft") | ("mapping", "get" | "pop"):
            return replace(container, gives="an item")
        case ("mapping", "values"):
            return replace(container, gives="a sequence")
        case ("a sequence", "()"):
            return replace(container, gives="sequence")
    return None


def matches_pattern(namespace: Namespace, name: str) -> bool:
    return any(re.fullmatch(pattern, name) for pattern in namespace.patterns)
