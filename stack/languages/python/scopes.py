"""A scope of a file, and what its names and expressions stand for."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from stack.languages.python.facts import (
    AWAIT,
    CALL,
    CLASS,
    EACH,
    ITEM,
    MAPPING,
    SEQUENCE,
    SUPER,
    TYPED,
    UNKNOWN,
    Chain,
    imported,
)
from stack.languages.python.guards import Guard
from stack.languages.python.syntax import (
    FunctionNode,
    annotated_class,
    is_none,
    last_name,
    text_of,
    without_none,
)

_LONGEST_CHAIN = 12
_SEQUENCES = (
    "list",
    "sequence",
    "mutablesequence",
    "iterable",
    "iterator",
    "collection",
    "set",
    "frozenset",
    "deque",
)
_MAPPINGS = ("dict", "mapping", "mutablemapping", "defaultdict", "ordereddict")


@dataclass(frozen=True)
class Annotated:
    annotation: ast.expr
    mark: str = TYPED


@dataclass(frozen=True)
class Looped:
    """What a loop's variable holds."""

    over: ast.expr


Bound: TypeAlias = ast.expr | FunctionNode | Annotated | Looped | Chain


@dataclass(eq=False)
class Scope:
    node: ast.Module | ast.ClassDef | FunctionNode
    name: str  # qualified; empty for the module
    parent: "Scope | None"
    guard: Guard = field(default_factory=Guard)  # a class's body runs under what surrounds the class
    bound: dict[str, list[Bound]] = field(default_factory=dict)
    statements: list[tuple[ast.stmt, Guard]] = field(default_factory=list)  # at any depth of if, try...
    blocks: list[list[ast.stmt]] = field(default_factory=list)
    writes: list[tuple[ast.Attribute | ast.Subscript, Bound]] = field(default_factory=list)
    outer: dict[str, "Scope"] = field(default_factory=dict)  # names declared global or nonlocal
    _chains: dict[str, Chain] = field(default_factory=dict)

    def qualify(self, name: str) -> str:
        return f"{self.name}.{name}" if self.name else name

    @property
    def method_of(self) -> "Scope | None":
        """The class, for a method or a function inside one."""
        scope = self.parent
        while scope and not isinstance(scope.node, ast.ClassDef):
            scope = scope.parent
        return scope

    @property
    def module(self) -> "Scope":
        scope = self
        while scope.parent:
            scope = scope.parent
        return scope

    def owner(self, name: str) -> "Scope":
        """The scope whose variable `name` is here."""
        scope = self
        while scope.parent:
            if name in scope.bound and (scope is self or not isinstance(scope.node, ast.ClassDef)):
                return scope
            scope = scope.outer.get(name) or scope.parent
        return scope

    def bind(self, name: str, value: Bound) -> None:
        self.outer.get(name, self).bound.setdefault(name, []).append(value)

    def chain(self, node: ast.expr, hidden: Mapping[str, Chain] | None = None) -> Chain:
        """`node` with local variables replaced by what they hold. `hidden` names are a comprehension's."""
        steps = []  # from the last to the first
        while not isinstance(node, ast.Name):
            if isinstance(node, ast.Attribute):
                steps.append(node.attr)
                node = node.value
            elif isinstance(node, ast.Call):
                if isinstance(node.func, ast.Name) and node.func.id == "super":
                    return self._super(node, steps[::-1])
                if (module := imported_by_name(node)) is not None:
                    return imported(module, *steps[::-1])
                steps.append(CALL)
                node = node.func
            elif isinstance(node, ast.Subscript):
                if not isinstance(node.slice, ast.Slice):
                    steps.append(ITEM)
                node = node.value
            elif isinstance(node, ast.Await):
                steps.append(AWAIT)
                node = node.value
            else:
                return UNKNOWN
        root = hidden[node.id] if hidden and node.id in hidden else self.variable(node.id)
        if root is UNKNOWN or len(root) + len(steps) > _LONGEST_CHAIN:
            return UNKNOWN
        return root + tuple(steps[::-1]) if steps else root

    def _super(self, call: ast.Call, steps: Sequence[str]) -> Chain:
        owner = self.method_of
        if owner and (not call.args or last_name(call.args[0]) == owner.name.rpartition(".")[2]):
            return (CLASS + owner.name, SUPER, *steps)
        return UNKNOWN

    def variable(self, name: str) -> Chain:
        if name not in self._chains:
            self._chains[name] = UNKNOWN  # ends the recursion where its value mentions it
            owner = self.owner(name)
            if owner.parent is None:
                self._chains[name] = (name,)
            elif owner is not self:
                self._chains[name] = owner.variable(name)
            else:
                chains = set(self.values(name))
                # An instance that is built in place of a missing argument is of its declared class.
                chains -= {(*chain[:-1], CALL) for chain in chains if chain[-1] == TYPED}
                self._chains[name] = chains.pop() if len(chains) == 1 else UNKNOWN
        return self._chains[name]

    def assigned(self, node: ast.expr | None) -> ast.expr | None:
        """For a variable that is set once, its value. Anything else is returned as it is."""
        if type(node) is ast.Name:
            bound = self.bound.get(node.id, [])
            if len(bound) == 1 and isinstance(bound[0], ast.expr):
                return bound[0]
        return node

    def values(self, name: str) -> list[Chain]:
        """All that is assigned to one of this scope's names, but for None."""
        return [self.value(bound) for bound in self.bound[name] if not is_none(bound)]

    def value(self, bound: Bound) -> Chain:
        if isinstance(bound, Annotated):
            inner, container = _contained(bound.annotation)
            chain = self._class_chain(annotated_class(inner))
            return chain if chain is UNKNOWN else (*chain, bound.mark, *container)
        if isinstance(bound, Looped):
            chain = self.chain(bound.over)
            return chain if chain is UNKNOWN else (*chain, EACH)
        if isinstance(bound, tuple):
            return bound
        if isinstance(bound, ast.expr):
            return self.chain(bound)
        if isinstance(self.node, ast.ClassDef):
            return UNKNOWN
        return (self.qualify(bound.name),)

    def _class_chain(self, annotation: ast.expr) -> Chain:
        if last_name(annotation) == "Self":
            owner = self if isinstance(self.node, ast.ClassDef) else self.method_of
            if owner:
                return (CLASS + owner.name,)
        return self.chain(annotation)


def imported_by_name(call: ast.Call) -> str | None:
    """The module of `import_module("a.b")`."""
    if len(call.args) == 1 and last_name(call) == "import_module":
        text = text_of(call.args[0])
        if text and all(map(str.isidentifier, text.split("."))):
            return text
    return None


def _contained(annotation: ast.expr) -> tuple[ast.expr, tuple[str, ...]]:
    """The `C` of `list[C]` or `dict[str, C]`, with the mark of the container."""
    node = without_none(annotation)
    if isinstance(node, ast.Subscript):
        name = last_name(node).lower()
        items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]

        is_uniform = name == "tuple" and len(items) == 2 and getattr(items[1], "value", None) is ...
        if (name in _SEQUENCES and len(items) == 1) or is_uniform:
            return items[0], (SEQUENCE,)
        if name in _MAPPINGS and len(items) == 2:
            return items[1], (MAPPING,)
    return annotation, ()
