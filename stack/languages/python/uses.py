"""What a file refers to: imports, attributes and calls."""

import ast
import builtins
from collections.abc import Iterable, Sequence

from stack.languages.python.duplicates import find_duplicates
from stack.languages.python.facts import (
    CLASS,
    SELF,
    UNKNOWN,
    Arguments,
    Chain,
    Outline,
    Reference,
    Uses,
    is_dunder,
)
from stack.languages.python.scopes import Annotated, Guard, Scope, imports_of
from stack.languages.python.syntax import FunctionNode, last_name, parameters, text_of

_BUILTINS = frozenset(dir(builtins))
_BUILTIN_ATTRIBUTES = frozenset(
    name for kind in (str, bytes, list, dict, set, int, float) for name in dir(kind)
)
_LEAVES = {ast.Constant, type(None), str}
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# Statements are visited through their scope, and the other fields hold nothing that refers to anything.
_SKIPPED_FIELDS = {"ctx", "op", "ops", "level", "simple", "conversion", "is_async", "type_comment", "kind"}
_BLOCK_FIELDS = {"body", "orelse", "finalbody"}


class _ChildFields(dict[type[ast.AST], tuple[str, ...]]):
    def __missing__(self, kind: type[ast.AST]) -> tuple[str, ...]:
        skipped = _SKIPPED_FIELDS if issubclass(kind, ast.expr) else _SKIPPED_FIELDS | _BLOCK_FIELDS
        self[kind] = tuple(name for name in getattr(kind, "_fields", ()) if name not in skipped)
        return self[kind]


_CHILD_FIELDS = _ChildFields()


def read_uses(scopes: Sequence[Scope], outline: Outline) -> Uses:
    lines: dict[Reference, list[int]] = {}
    probed: dict[Scope | None, set[str]] = {None: set()}
    for scope in scopes:
        reader = _Reader(scope, has_stars=bool(outline.stars))
        for statement, guard in scope.statements:
            reader.read(statement, guard)
        probed[scope] = reader.probed | probed[scope.parent]
        for reference, line in reader.references(probed[scope]):
            lines.setdefault(reference, []).append(line)
    for statement, _ in scopes[0].statements if outline.exported else ():
        if isinstance(statement, ast.Assign) and last_name(statement.targets[0]) == "__all__":
            for node in ast.walk(statement.value):
                if isinstance(node, ast.Constant) and (name := text_of(node)):
                    lines.setdefault(Reference("export", "", (name,)), []).append(node.lineno)
    return Uses(list(lines.items()), [found for scope in scopes for found in find_duplicates(scope)])


class _Reader:
    """Collects one scope's nodes first, since a walrus or `hasattr` further on changes what they mean."""

    def __init__(self, scope: Scope, has_stars: bool) -> None:
        self._scope = scope
        self._has_stars = has_stars
        self._imports: list[tuple[Reference, int]] = []
        self._nodes: list[tuple[ast.Attribute | ast.Call | ast.Name, frozenset[str], frozenset[str]]] = []
        self._declared_self = _declared_self(scope)
        self.probed: set[str] = set()  # names that the scope asks for with hasattr or getattr

    def read(self, statement: ast.stmt, guard: Guard) -> None:
        if not isinstance(statement, ast.Import | ast.ImportFrom):
            self._walk([statement], frozenset(), guard.caught)
        elif not guard.caught & {"ImportError", "ModuleNotFoundError"}:
            for alias, chain in imports_of(statement):
                swallowed = "Exception" in guard.caught
                reference = Reference("import", self._scope.name, chain, None, swallowed, guard.fallback_for)
                self._imports.append((reference, alias.lineno))

    def _walk(self, pending: list[ast.AST], hidden: frozenset[str], caught: frozenset[str]) -> None:
        for node in pending:
            if type(node) is ast.Name:
                if self._has_stars:
                    self._nodes.append((node, hidden, caught))
                continue
            if type(node) is ast.Attribute:
                self._nodes.append((node, hidden, caught))
                pending.append(node.value)
                continue
            if type(node) in _LEAVES:
                continue
            if type(node) is ast.Call:
                self._nodes.append((node, hidden, caught))
                if len(node.args) > 1 and (name := _probed_name(node)):
                    self.probed.add(name)
            elif type(node) is ast.NamedExpr:
                self._scope.bind(node.target.id, UNKNOWN)
            elif type(node) is ast.AugAssign and type(node.target) is ast.Attribute:
                node.target.ctx = ast.Load()
            elif type(node) in _HIDING:
                self._walk(list(ast.iter_child_nodes(node)), hidden.union(_own_names(node)), caught)
                continue
            for field in _CHILD_FIELDS[type(node)]:
                child = getattr(node, field)
                if type(child) is list:
                    pending += child
                else:
                    pending.append(child)

    def references(self, probed: set[str]) -> Iterable[tuple[Reference, int]]:
        yield from self._imports
        scope = self._scope
        for node, hidden, caught in self._nodes:
            if type(node) is ast.Attribute:
                if node.attr not in probed and "AttributeError" not in caught and not is_dunder(node.attr):
                    receiver = self._chain(node.value, hidden)
                    if type(node.ctx) is not ast.Store:
                        if receiver is not UNKNOWN or node.attr not in _BUILTIN_ATTRIBUTES:
                            yield Reference("read", scope.name, (*receiver, node.attr)), node.end_lineno or 0
                    elif receiver is not UNKNOWN and SELF not in receiver:
                        yield Reference("write", scope.name, (*receiver, node.attr)), node.end_lineno or 0
            elif type(node) is ast.Call:
                callee = self._chain(node.func, hidden)
                if callee is not UNKNOWN and "TypeError" not in caught and not self._is_builtin(callee[0]):
                    yield Reference("call", scope.name, callee, _arguments(node)), node.func.end_lineno or 0
            elif type(node) is ast.Name and type(node.ctx) is ast.Load and "NameError" not in caught:
                name = node.id
                if not (
                    name in hidden or name in _BUILTINS or is_dunder(name) or name in scope.owner(name).bound
                ):
                    yield Reference("name", scope.name, (name,)), node.lineno

    def _is_builtin(self, name: str) -> bool:
        return name in _BUILTINS and name not in self._scope.owner(name).bound

    def _chain(self, node: ast.expr, hidden: frozenset[str]) -> Chain:
        chain = self._scope.chain(node, hidden)
        if self._declared_self and chain[:2] == self._declared_self[0]:
            return (*self._declared_self[1], *chain[2:])
        return chain


_HIDING = {ast.Lambda, *_COMPREHENSIONS}


def _declared_self(scope: Scope) -> tuple[Chain, Chain] | None:
    """For `def method(self: Host)`, the chain that `self` has and the one that it stands for."""
    owner, method = scope.method_of, scope
    while method.parent and method.parent is not owner:
        method = method.parent
    if not owner or not isinstance(method.node, FunctionNode):
        return None
    first = next(iter(parameters(method.node.args)), None)
    if not first or first.arg != "self" or not first.annotation or last_name(first.annotation) == "Self":
        return None
    return (CLASS + owner.name, SELF), method.value(Annotated(first.annotation, SELF))


def _own_names(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Lambda):
        return [argument.arg for argument in parameters(node.args)]
    assert isinstance(node, _COMPREHENSIONS)
    return [n.id for loop in node.generators for n in ast.walk(loop.target) if isinstance(n, ast.Name)]


def _probed_name(call: ast.Call) -> str | None:
    function = last_name(call)
    asks = function == "hasattr" or (function == "getattr" and len(call.args) == 3)
    return text_of(call.args[1]) if asks else None


def _arguments(call: ast.Call) -> Arguments:
    plain = [argument for argument in call.args if type(argument) is not ast.Starred]
    named = tuple([keyword.arg for keyword in call.keywords if keyword.arg])
    return Arguments(len(plain), named, len(plain) < len(call.args), len(named) < len(call.keywords))
