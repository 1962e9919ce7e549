"""Following a chain through the imports and classes of one tree."""

import builtins
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from stack.checks.python.hierarchy import Hierarchy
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


class Resolver:
    def __init__(self, snapshot: Snapshot, decorators: Collection[str]) -> None:
        self.snapshot = snapshot
        self.classes = Hierarchy(snapshot, self.value)
        self.memo: dict[object, Any] = {}  # for what a rule works out about the whole tree
        self._decorators = decorators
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
            found = (
                self.step(self.value(path, chain[:-1]), chain[-1])
                if chain[1:]
                else self._root(path, chain[0])
            )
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
        outline = self.snapshot.outline(module.path) if module.path else Outline()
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
                listed = outline.exported is not None and name in outline.exported
                if not listed and (
                    outline.exported is not None or (name.startswith("_") and "__all__" not in outline.names)
                ):
                    continue
                if listed and name not in outline.names and self.snapshot.layout.child(source, name):
                    return source.path
            if name in outline.names or matches_pattern(outline, name):
                return source.path
            reached += [
                star for star in self.stars(source) if isinstance(star, Module) and star not in reached
            ]
        return None

    def stars(self, module: Module) -> list[Value]:
        outline = self.outline_of(module)
        if not outline or not module.path:
            return []
        return [self.value(module.path, (MODULE + star,)) for star in reversed(outline.stars)]

    def is_open(self, module: Module) -> bool:
        """Whether it may have names beyond those that can be listed."""
        reached = [module]
        for source in reached:
            outline = self.outline_of(source)
            if outline is None or (outline.answers_anything and (source is module or outline.exported)):
                return True
            if (
                source is not module
                and outline.exported is not None
                and not outline.dynamic
                and not outline.stars
            ):
                continue
            stars = self.stars(source)
            if outline.dynamic or not all(isinstance(star, Module) for star in stars):
                return True
            reached += [star for star in stars if isinstance(star, Module) and star not in reached]
        return False

    def keeps_signature(self, path: str, decorator: Chain) -> bool:
        named = tuple(step for step in decorator if step != CALL)
        found = self.value(path, named)
        spellings = {".".join(named).removeprefix(MODULE)}
        if isinstance(found, External):
            spellings.add(found.dotted)
        elif isinstance(found, Functions):
            if all(function.transparent for function in found.options):
                return True
            spellings.add(f"{self.snapshot.layout.dotted(stem_of(found.path))}.{found.options[0].name}")
        elif isinstance(found, Receiver):
            spellings.add(f"{self.snapshot.layout.dotted(stem_of(found.of.path))}.{found.of.name}")
        return (isinstance(found, External) and found.dotted in KEEP_SIGNATURE) or any(
            f".{spelling}".endswith(f".{given}") for spelling in spellings for given in self._decorators
        )

    def member(self, receiver: Receiver, name: str, order: Sequence[ClassId | External | None]) -> Value:
        """An attribute, looked up along `order`."""
        own = [entry for entry in order if isinstance(entry, ClassId)]
        assigned = [(c.path, chain) for c in own for chain in self.classes.read(c).attributes.get(name, ())]
        holder = self.classes.holder(order, name)
        if not assigned:
            return holder and self._class_member(receiver, holder, name)
        if holder:
            bindings = self.classes.read(holder).names[name]
            if any(isinstance(bound, Function) for bound in bindings):
                return None
            assigned += [(holder.path, bound) for bound in bindings if not isinstance(bound, Function)]
        return self._held(self.value(path, chain) for path, chain in assigned)

    def _class_member(self, receiver: Receiver, holder: ClassId, name: str) -> Value:
        bindings = self.classes.read(holder).names[name]
        found = self._bound(holder.path, bindings)
        if isinstance(found, Functions) and all(isinstance(bound, Function) for bound in bindings):
            decorators = {self.value(holder.path, chain) for chain in found.options[0].decorators}
            if any(External(dotted) in decorators for dotted in PROPERTIES):
                return self._result(found) if receiver.is_instance and not found.options[0].is_async else None
            return replace(found, through=receiver)
        if isinstance(found, Receiver) and found.of.qualified == f"{holder.qualified}.{name}":
            return found
        return self._held([found])

    def _held(self, values: Iterable[Value]) -> Value:
        """An attribute that holds instances of one class. Anyone may store another there, as if annotated."""
        values = list(values)
        if values and isinstance(values[0], Container):
            # An empty literal beside the annotation says nothing against it.
            return values[0] if all(value in (values[0], None) for value in values) else None
        held = {v.of if isinstance(v, Receiver) and v.is_instance else None for v in values}
        only = held.pop() if len(held) == 1 else None
        if only is None or self.classes.holder(self.classes.order(only), "__get__"):
            return None
        return Receiver(only, True, "annotation")

    def _root(self, path: str, root: str) -> Value:
        if root.startswith(MODULE):
            return self.imported(path, root[1:])
        if root.startswith(CLASS):
            return Receiver(ClassId(path, root[1:]), False, "exact")
        if root == "?":
            return None
        if (bindings := self.snapshot.outline(path).names.get(root)) is not None:
            return self._bound(path, bindings)
        if provider := self.provider(self.module_of(path), root):
            return self.value(provider, (root,)) if provider != path else None
        return External(f"builtins.{root}") if hasattr(builtins, root) else None

    def _bound(self, path: str, bindings: Sequence[Binding]) -> Value:
        functions = tuple(bound for bound in bindings if isinstance(bound, Function))
        if functions:
            return Functions(path, functions) if len(functions) == len(bindings) else None
        values = {self.value(path, bound) for bound in bindings if not isinstance(bound, Function)}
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
            if (
                not is_package
                and len(layout.stems_named(top)) > 1
                and self.snapshot.outline(path).edits_search_path
            ):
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
            if step in (ITEM, EACH, AWAIT):
                return None  # a library's container or future may hold anything
            if step in (SEQUENCE, MAPPING):
                return External(f"builtins.{'list' if step == SEQUENCE else 'dict'}.{CALL}")
            return External(f"{value.dotted}.{step}") if step != TYPED else External(f"{value.dotted}.{CALL}")
        if isinstance(value, Container):
            return _inside(value, step)
        if isinstance(value, Coroutine):
            return self._result(value.of) if step == AWAIT else None
        if step == CALL and isinstance(value, Functions):
            keeps = all(self.keeps_signature(value.path, d) for f in value.options for d in f.decorators)
            wraps = any("contextmanager" in chain[-1] for f in value.options for chain in f.decorators)
            kinds = {function.is_async for function in value.options}
            if not keeps or wraps or len(kinds) > 1:
                return None
            return Coroutine(value) if kinds.pop() else self._result(value)
        if isinstance(value, Module) and step.isidentifier():
            provider = self.provider(value, step)
            return (provider and self.value(provider, (step,))) or self._submodule(value, step, provider)
        if not isinstance(value, Receiver):
            return None
        if step.isidentifier():
            return self.member(value, step, next(self.classes.orders_for(value)))
        if step in (SEQUENCE, MAPPING):
            return Container(value, "sequence" if step == SEQUENCE else "mapping")
        if value.is_instance:
            return None
        if step == CALL:
            return replace(value, is_instance=True) if self.classes.builds_itself(value.of) else None
        if step in (SELF, CLS) and self.classes.is_metaclass(value.of):
            return None  # it stands for any class that is made with this one
        return {
            TYPED: Receiver(value.of, True, "annotation"),
            SELF: Receiver(value.of, True, "self"),
            CLS: Receiver(value.of, False, "self"),
            SUPER: Receiver(value.of, True, "super"),
        }.get(step)

    def _submodule(self, package: Module, name: str, provider: str | None) -> Module | None:
        """A package's own binding hides its submodule, unless that is `from . import name`."""
        bindings = self.snapshot.outline(provider).names.get(name, ()) if provider else ()
        imports_it = all(
            not isinstance(b, Function)
            and b[0].startswith(MODULE)
            and b[1:] == (name,)
            and provider
            and self.value(provider, b[:1]) == package
            for b in bindings
        )
        return self.snapshot.layout.child(package, name) if imports_it else None

    def _result(self, called: Functions) -> Value:
        results = {self.value(called.path, function.returns) for function in called.options}
        result = results.pop() if len(results) == 1 else None
        return result if isinstance(result, Receiver | Container | External) else None


def _inside(container: Container, step: str) -> Value:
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
