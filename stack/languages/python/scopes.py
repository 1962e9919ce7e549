"""The scopes of a file and what each binds, from its statements alone: expressions are not walked."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from stack.languages.python.facts import (
    AWAIT,
    CALL,
    CLASS,
    CLS,
    EACH,
    ITEM,
    MAPPING,
    SELF,
    SEQUENCE,
    SUPER,
    TYPED,
    UNKNOWN,
    Chain,
    imported,
)
from stack.languages.python.syntax import (
    FunctionNode,
    annotated_class,
    import_source,
    is_none,
    last_name,
    parameters,
    targets_in,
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
_IMPLICIT_CLASS_METHODS = ("__new__", "__init_subclass__", "__class_getitem__")


@dataclass(frozen=True)
class Annotated:
    annotation: ast.expr
    mark: str = TYPED


@dataclass(frozen=True)
class Looped:
    """What a loop's variable holds."""

    over: ast.expr


class Guard(NamedTuple):
    """What surrounds a statement in its scope."""

    caught: frozenset[str] = frozenset()  # the exceptions that are expected of it
    fallback_for: tuple[Chain, ...] = ()
    lacking: str = ""  # an object that `hasattr` has just found to be of another version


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
        steps = []
        while True:
            if isinstance(node, ast.Attribute):
                steps.append(node.attr)
                node = node.value
            elif isinstance(node, ast.Call):
                steps.append(CALL)
                if isinstance(node.func, ast.Name) and node.func.id == "super":
                    return self._super(node, steps[-2::-1])
                if (module := imported_by_name(node)) is not None:
                    return (*imported(module), *steps[-2::-1])
                node = node.func
            elif isinstance(node, ast.Subscript):
                steps += [] if isinstance(node.slice, ast.Slice) else [ITEM]
                node = node.value
            elif isinstance(node, ast.Await):
                steps.append(AWAIT)
                node = node.value
            else:
                break
        if not isinstance(node, ast.Name):
            return UNKNOWN
        root = hidden[node.id] if hidden and node.id in hidden else self.variable(node.id)
        return (
            UNKNOWN if root is UNKNOWN or len(root) + len(steps) > _LONGEST_CHAIN else (*root, *steps[::-1])
        )

    def _super(self, call: ast.Call, steps: Sequence[str]) -> Chain:
        owner = self.method_of
        if owner and (not call.args or last_name(call.args[0]) == owner.name.rpartition(".")[2]):
            return (CLASS + owner.name, SUPER, *steps)
        return UNKNOWN

    def variable(self, name: str) -> Chain:
        if name not in self._chains:
            self._chains[name] = UNKNOWN  # what it is to a value that mentions it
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
        """For a variable that is set once, its value."""
        bound = self.bound.get(node.id, []) if type(node) is ast.Name else []
        return bound[0] if len(bound) == 1 and isinstance(bound[0], ast.expr) else node

    def values(self, name: str) -> list[Chain]:
        """All that is assigned to one of this scope's names, but for None."""
        return [self.value(bound) for bound in self.bound[name] if not is_none(bound)]

    def value(self, bound: Bound) -> Chain:
        if isinstance(bound, Annotated):
            inner, container = _contained(bound.annotation)
            named, owner = (
                annotated_class(inner),
                self if isinstance(self.node, ast.ClassDef) else self.method_of,
            )
            chain = (CLASS + owner.name,) if owner and last_name(named) == "Self" else self.chain(named)
            return chain if chain is UNKNOWN else (*chain, bound.mark, *container)
        if isinstance(bound, Looped):
            chain = self.chain(bound.over)
            return chain if chain is UNKNOWN else (*chain, EACH)
        if isinstance(bound, tuple):
            return bound
        if isinstance(bound, ast.expr):
            return self.chain(bound)
        return UNKNOWN if isinstance(self.node, ast.ClassDef) else (self.qualify(bound.name),)


def imported_by_name(call: ast.Call) -> str | None:
    """The module of `import_module("a.b")`."""
    if (
        type(call.func) in (ast.Name, ast.Attribute)
        and len(call.args) == 1
        and last_name(call) == "import_module"
    ):
        text = text_of(call.args[0])
        return text if text and all(map(str.isidentifier, text.split("."))) else None
    return None


def _contained(annotation: ast.expr) -> tuple[ast.expr, tuple[str, ...]]:
    """The `C` of `list[C]` or `dict[str, C]`, with the mark of the container."""
    node = without_none(annotation)
    if isinstance(node, ast.Subscript):
        name, items = (
            last_name(node).lower(),
            node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice],
        )
        is_uniform = name == "tuple" and len(items) == 2 and getattr(items[1], "value", None) is ...
        if (name in _SEQUENCES and len(items) == 1) or is_uniform:
            return items[0], (SEQUENCE,)
        if name in _MAPPINGS and len(items) == 2:
            return items[1], (MAPPING,)
    return annotation, ()


def read_scopes(module: ast.Module) -> list[Scope]:
    """The module's scope, then the others, each after the one around it."""
    scopes = [Scope(module, "", None)]
    taken: set[str] = set()
    for scope in scopes:
        if isinstance(scope.node, FunctionNode):
            _bind_parameters(scope, scope.node)
        _flatten(scope)
        for statement, guard in scope.statements:
            if isinstance(statement, FunctionNode):
                scope.bind(statement.name, statement)
                scopes.append(Scope(statement, scope.qualify(statement.name), scope))
            elif isinstance(statement, ast.ClassDef):
                # Two branches can each define a class of one name.
                name = scope.qualify(statement.name)
                name += f"~{len(taken)}" if name in taken else ""
                taken.add(name)
                scope.bind(statement.name, (CLASS + name,))
                scopes.append(Scope(statement, name, scope, guard))
            else:
                _bind_statement(scope, statement)
    return scopes


def imports_of(statement: ast.stmt) -> list[tuple[ast.alias, Chain]]:
    if isinstance(statement, ast.Import):
        return [(alias, imported(alias.name)) for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        source = import_source(statement)
        return [(a, imported(source) if a.name == "*" else imported(source, a.name)) for a in statement.names]
    return []


def _bind_parameters(scope: Scope, function: FunctionNode) -> None:
    arguments = function.args
    for argument in parameters(arguments):
        starred = argument is arguments.vararg or argument is arguments.kwarg
        scope.bound[argument.arg] = [
            Annotated(argument.annotation) if argument.annotation and not starred else UNKNOWN
        ]
    first = next(iter(arguments.posonlyargs + arguments.args), None)
    decorators = [last_name(decorator) for decorator in function.decorator_list]
    if not first or not scope.parent or "staticmethod" in decorators:
        return
    if isinstance(scope.parent.node, ast.ClassDef):
        on_class = (
            "classmethod" in decorators or function.name in _IMPLICIT_CLASS_METHODS or first.arg == "cls"
        )
        # Under any other name it is often a plain function that the class only holds.
        if on_class or first.arg == "self":
            scope.bound[first.arg] = [(CLASS + scope.parent.name, CLS if on_class else SELF)]
    elif first.arg == "self" and first.annotation:
        scope.bound[first.arg] = [Annotated(first.annotation, SELF)]


def _flatten(scope: Scope) -> None:
    scope.blocks.append(scope.node.body)
    # A stack, not recursion: a long elif ladder nests as deep as it is long.
    pending = [(statement, scope.guard) for statement in reversed(scope.node.body)]
    while pending:
        statement, guard = entry = pending.pop()
        scope.statements.append(entry)
        leaves = type(statement) is ast.If and type(statement.body[-1]) is ast.Return
        if leaves and pending and (lacking := _probed_object(vars(statement)["test"])):
            pending[-1] = pending[-1][0], pending[-1][1]._replace(lacking=lacking)
        if type(statement) in _COMPOUND:
            for block, inner in reversed(_blocks(statement, guard)):
                scope.blocks.append(block)
                pending += [(child, inner) for child in reversed(block)]


_COMPOUND = {
    ast.If,
    ast.For,
    ast.AsyncFor,
    ast.While,
    ast.With,
    ast.AsyncWith,
    ast.Try,
    ast.TryStar,
    ast.Match,
}


def _blocks(statement: ast.stmt, guard: Guard) -> list[tuple[list[ast.stmt], Guard]]:
    match statement:
        case ast.If() if lacking := _probed_object(statement.test):
            return [(statement.body, guard), (statement.orelse, guard._replace(lacking=lacking))]
        case ast.If() | ast.For() | ast.AsyncFor() | ast.While():
            return [(statement.body, guard), (statement.orelse, guard)]
        case ast.With() | ast.AsyncWith():
            expected = [name for item in statement.items for name in _expected_by(item.context_expr)]
            return [
                (statement.body, guard._replace(caught=guard.caught.union(expected)) if expected else guard)
            ]
        case ast.Try() | ast.TryStar():
            caught = guard.caught.union(*map(_caught_by, statement.handlers))
            tried = tuple(chain for inner in statement.body for _, chain in imports_of(inner))
            return [
                (statement.body, guard._replace(caught=caught)),
                *((handler.body, guard._replace(fallback_for=tried)) for handler in statement.handlers),
                (statement.orelse, guard),
                (statement.finalbody, guard),
            ]
        case ast.Match():
            return [(case.body, guard) for case in statement.cases]
    return []


def _probed_object(test: ast.expr) -> str:
    match test:
        case ast.Call(ast.Name("hasattr"), [probed, _]) if last_name(probed) != "self":
            return ast.dump(probed)
    return ""


def _expected_by(manager: ast.expr) -> list[str]:
    if isinstance(manager, ast.Call) and last_name(manager).startswith(
        ("suppress", "raises", "assertRaises")
    ):
        return [last_name(error) for argument in manager.args for error in targets_in(argument)]
    return []


def _caught_by(handler: ast.ExceptHandler) -> set[str]:
    names = {last_name(error) for error in targets_in(handler.type)} if handler.type else {"Exception"}
    if "BaseException" in names:
        names.add("Exception")
    return names - {"Exception"} if isinstance(handler.body[-1], ast.Raise) else names


def _bind_statement(scope: Scope, statement: ast.stmt) -> None:
    match statement:
        case ast.Assign():
            for target in statement.targets:
                _bind_target(scope, target, statement.value)
        case ast.Expr() | ast.If() | ast.Return():
            pass  # the commonest statements, spared the tests below
        case ast.AnnAssign():
            _bind_target(scope, statement.target, Annotated(statement.annotation))
        case ast.AugAssign(target=ast.Name(id=name)) if name in scope.bound:
            scope.bind(name, UNKNOWN)
        case ast.For() | ast.AsyncFor():
            for target, looped in loop_variables(statement.target, statement.iter):
                _bind_target(scope, target, looped)
        case ast.With() | ast.AsyncWith():
            for item in statement.items:
                if item.optional_vars:
                    entered = ast.Call(ast.Attribute(item.context_expr, "__enter__"), [], [])
                    _bind_target(
                        scope, item.optional_vars, entered if type(statement) is ast.With else UNKNOWN
                    )
        case ast.Import() | ast.ImportFrom():
            for alias, chain in imports_of(statement):
                top = alias.name.partition(".")[0]
                if alias.name != "*":
                    scope.bind(
                        alias.asname or top, chain if alias.asname or top == alias.name else imported(top)
                    )
        case ast.Try() | ast.TryStar():
            for handler in statement.handlers:
                if handler.name:
                    scope.bind(handler.name, Annotated(handler.type) if handler.type else UNKNOWN)
        case ast.Match():
            for node in (node for case in statement.cases for node in ast.walk(case.pattern)):
                if captured := getattr(node, "name", None) or getattr(node, "rest", None):
                    scope.bind(captured, UNKNOWN)
        case ast.Global() if scope.parent:
            scope.outer.update(dict.fromkeys(statement.names, scope.owner("")))
        case ast.Nonlocal() if scope.parent:
            scope.outer.update({name: scope.parent.owner(name) for name in statement.names})
        case _ if type(statement).__name__ == "TypeAlias":  # from Python 3.12
            _bind_target(scope, vars(statement)["name"], UNKNOWN)


def loop_variables(target: ast.expr, over: ast.expr) -> list[tuple[ast.expr, Bound]]:
    match target, over:
        case _, ast.Call(ast.Name("sorted" | "reversed" | "list" | "tuple"), [inner]):
            return loop_variables(target, inner)
        case ast.Tuple([number, item]), ast.Call(ast.Name("enumerate"), [inner, *_]):
            return [(number, UNKNOWN), *loop_variables(item, inner)]
        case ast.Tuple(items), ast.Call(ast.Name("zip"), inners) if len(items) == len(inners):
            return [found for pair in zip(items, inners, strict=True) for found in loop_variables(*pair)]
        case ast.Tuple([key, value]), ast.Call(ast.Attribute(mapping, "items"), []):
            return [(key, UNKNOWN), (value, Looped(ast.Call(ast.Attribute(mapping, "values"), [], [])))]
    return [(target, Looped(over))]


def _bind_target(scope: Scope, target: ast.expr, value: Bound) -> None:
    for single in targets_in(target):
        held = value if single is target else UNKNOWN
        if isinstance(single, ast.Name):
            # An outer scope would read the value's names as its own.
            scope.bind(single.id, UNKNOWN if single.id in scope.outer else held)
        elif isinstance(single, ast.Attribute | ast.Subscript):
            scope.writes.append((single, held))
