"""What a file refers to: imports, attributes and calls."""

import ast
import builtins
from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec

from stack.languages.python.binding import loop_variables
from stack.languages.python.duplicates import find_duplicates
from stack.languages.python.facts import (
    CLASS,
    EACH,
    SELF,
    UNKNOWN,
    Chain,
    Duplicate,
    Outline,
    Reference,
    Result,
    Uses,
    is_dunder,
)
from stack.languages.python.guards import ON_PURPOSE, OTHER_VERSION, Guard, imports_of
from stack.languages.python.implied import implied_references
from stack.languages.python.indirect import (
    FUNCTIONS,
    arguments_of,
    indirect_references,
    is_probe,
    patched_name,
    spelt_out,
)
from stack.languages.python.scopes import Annotated, Looped, Scope
from stack.languages.python.syntax import (
    EXPRESSION_FIELDS,
    FunctionNode,
    expressions_in,
    last_name,
    parameters,
    text_of,
)

_Probe = tuple[str, str]  # an attribute, and its object as its `ast.dump`
Hidden = Mapping[str, Chain]  # the names of the lambdas and comprehensions around

# For a kind of node, the fields whose value it consumes, and how.
_CONSUMERS: dict[type[ast.AST], tuple[Result, tuple[str, ...]]] = {
    ast.Await: ("awaited", ("value",)),
    ast.Expr: ("dropped", ("value",)),
    ast.Subscript: ("opened", ("value",)),
    ast.For: ("opened", ("iter",)),
    ast.comprehension: ("opened", ("iter",)),
    ast.withitem: ("opened", ("context_expr",)),
    ast.BinOp: ("opened", ("left", "right")),
    ast.Compare: ("tested", ("left",)),
    ast.UnaryOp: ("tested", ("operand",)),
    **dict.fromkeys((ast.If, ast.While, ast.IfExp, ast.Assert), ("tested", ("test",))),
}
_NOTED = {*_CONSUMERS, ast.Assign, ast.NamedExpr, ast.AugAssign}
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_OPENING = frozenset(("len", "range", "int", "float", "sum", "sorted", "enumerate", "list", "tuple", "set"))
_AWAITING = frozenset(("run", "gather", "create_task", "ensure_future", "wait_for", "shield"))
_BUILTINS = frozenset(dir(builtins))
_BUILTIN_ATTRIBUTES = frozenset[str]().union(*map(dir, (str, bytes, list, dict, set, int, float)))
_EXPECTED = ("AttributeError", "ImportError", "ModuleNotFoundError", "TypeError", "Exception")
_WANTS_ATTRIBUTE_ERROR = frozenset(("AttributeError", ON_PURPOSE))
_WANTS_TYPE_ERROR = frozenset(("TypeError", ON_PURPOSE))
_LEAVES = {ast.Constant, type(None), str}
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_HIDING = {ast.Lambda, *_COMPREHENSIONS}


def read_uses(scopes: Sequence[Scope], outline: Outline) -> Uses:
    lines: dict[Reference, list[int]] = {}
    probed: dict[Scope | None, set[_Probe]] = {None: set()}
    patched: set[str] = set()
    duplicates: list[Duplicate] = []
    for scope in scopes:
        reader = _Reader(scope, has_stars=bool(outline.stars))
        for statement, guard in scope.statements:
            reader.read(statement, guard)
        probed[scope] = reader.probed | probed[scope.parent]
        for reference, line in (*reader.references(probed[scope]), *implied_references(scope)):
            lines.setdefault(reference, []).append(line)
        patched |= reader.patched
        duplicates += find_duplicates(scope)
    if outline.exported:
        for reference, line in _exports(scopes[0]):
            lines.setdefault(reference, []).append(line)
    return Uses(list(lines.items()), duplicates, sorted(patched))


def _exports(module: Scope) -> Iterator[tuple[Reference, int]]:
    for statement, _ in module.statements:
        if isinstance(statement, ast.Assign) and last_name(statement.targets[0]) == "__all__":
            for node in ast.walk(statement.value):
                if isinstance(node, ast.Constant) and (name := text_of(node)):
                    yield Reference("export", "", (name,)), node.lineno


class _Reader:
    """Collects one scope's nodes first, since a walrus or `hasattr` further on changes what they mean."""

    def __init__(self, scope: Scope, has_stars: bool) -> None:
        self._scope = scope
        self._has_stars = has_stars
        self._imports: list[tuple[Reference, int]] = []
        self._nodes: list[tuple[ast.Attribute | ast.Call | ast.Name, Hidden, frozenset[str]]] = []
        self._results: dict[ast.AST, tuple[Result, int]] = {}  # what is done with an expression's value
        self._unpacked: dict[ast.AST, int] = {}
        self._updated: set[ast.AST] = set()
        self._lacking = ""
        self.patched: set[str] = set()
        self._declared_self = _declared_self(scope)
        self.probed: set[_Probe] = set()  # what the scope asks for with hasattr or getattr

    def read(self, statement: ast.stmt, guard: Guard) -> None:
        if type(statement) is not ast.Import and type(statement) is not ast.ImportFrom:
            self._lacking = guard.lacking
            self._walk([statement], {}, guard.caught)
        else:
            for alias, chain in imports_of(statement):
                reference = Reference(
                    "import",
                    self._scope.name,
                    chain,
                    swallowed="Exception" in guard.caught,
                    fallback_for=guard.fallback_for,
                    is_optional="ModuleNotFoundError" in guard.caught,
                    is_allowed_for=not guard.caught.isdisjoint(("ImportError", OTHER_VERSION)),
                )
                self._imports.append((reference, alias.lineno))

    def _walk(self, pending: list[ast.AST], hidden: Hidden, caught: frozenset[str]) -> None:
        for node in pending:
            kind = type(node)
            if kind in _LEAVES:
                continue
            if type(node) is ast.Name:
                if self._has_stars:
                    self._nodes.append((node, hidden, caught))
                continue
            if type(node) is ast.Attribute:
                if not (self._lacking and self._lacking == ast.dump(node.value)):
                    self._nodes.append((node, hidden, caught))
                pending.append(node.value)
                continue
            if type(node) is ast.Call:
                self._nodes.append((node, hidden, caught))
                self._note_arguments(node)
            elif kind in _HIDING:
                self._walk(list(ast.iter_child_nodes(node)), self._hidden_inside(node, hidden), caught)
                continue
            elif kind in _NOTED:
                self._note(node)
            for field in EXPRESSION_FIELDS[kind]:
                child = getattr(node, field)
                if type(child) is list:
                    pending += child
                else:
                    pending.append(child)

    def _note(self, node: ast.AST) -> None:
        """Note what a node does with the values or the names in it."""
        if type(node) is ast.Compare and type(node.ops[0]) in _ORDERINGS:
            self._results |= dict.fromkeys((node.left, node.comparators[0]), ("opened", 0))
        elif type(node) in _CONSUMERS:
            result, fields = _CONSUMERS[type(node)]
            for field in fields:
                self._results[getattr(node, field)] = result, 0
            if type(node) is ast.Subscript and type(held := self._scope.assigned(node.value)) is ast.Call:
                self._results.setdefault(held, (result, 0))
        elif type(node) is ast.Assign and type(target := node.targets[0]) is ast.Tuple:
            self._note_unpacking(target, node.value)
        elif type(node) is ast.NamedExpr:
            self._scope.bind(node.target.id, UNKNOWN)
        elif type(node) is ast.AugAssign and type(node.target) is ast.Attribute:
            node.target.ctx = ast.Load()
            self._updated.add(node.target)

    def _note_arguments(self, call: ast.Call) -> None:
        if len(call.args) > 1 and is_probe(call) and (name := text_of(call.args[1])):
            self.probed.add((name, ast.dump(call.args[0])))
        function = call.func
        if type(function) is ast.Name:
            if function.id in _OPENING and self._is_builtin(function.id):
                self._results |= dict.fromkeys(call.args[:1], ("opened", 0))
        elif type(function) is ast.Attribute and function.attr in _AWAITING:
            awaited = call.args if function.attr == "gather" else call.args[:1]
            if last_name(function.value) == "asyncio":
                self._results |= dict.fromkeys(awaited, ("awaited", 0))

    def _note_unpacking(self, target: ast.Tuple, value: ast.expr) -> None:
        value = self._scope.assigned(value) or value
        has_star = any(type(item) is ast.Starred for item in target.elts)
        count = 0 if has_star else len(target.elts)
        self._results[value] = "opened", count
        if type(value) is ast.Await:
            self._unpacked[value.value] = count

    def _hidden_inside(self, node: ast.AST, hidden: Hidden) -> Hidden:
        inner = {**hidden, **dict.fromkeys(_own_names(node), UNKNOWN)}
        for loop in getattr(node, "generators", ()):
            for target, looped in loop_variables(loop.target, loop.iter):
                if not isinstance(looped, Looped):
                    continue
                over = self._scope.chain(looped.over, inner)
                if type(target) is ast.Name and over is not UNKNOWN:
                    inner[target.id] = (*over, EACH)
        return inner

    def _call(self, node: ast.Call, hidden: Hidden, caught: frozenset[str]) -> Iterator[Reference]:
        callee = self._chain(node.func, hidden)
        if callee is not UNKNOWN and not caught >= _WANTS_TYPE_ERROR and not self._is_builtin(callee[0]):
            given = arguments_of(node)
            if node in self._results:
                result, count = self._results[node]
                unpacked = self._unpacked.get(node, count)
                given = msgspec.structs.replace(given, result=result, unpacked=unpacked)
            yield Reference("call", self._scope.name, callee, given)
        if type(node.func) is ast.Attribute and node.func.attr not in FUNCTIONS:
            return
        node = spelt_out(node, self._scope)
        if last_name(node) in FUNCTIONS and node.args and caught.isdisjoint(_EXPECTED):
            yield from self._indirect(node, hidden)

    def _indirect(self, call: ast.Call, hidden: Hidden) -> Iterator[Reference]:
        if name := patched_name(call):
            self.patched.add(name)
        for kind, chain, arguments in indirect_references(call, lambda node: self._chain(node, hidden)):
            if not is_dunder(chain[-1]) and (kind != "read" or chain[-1] not in dict(self.probed)):
                yield Reference(kind, self._scope.name, chain, arguments)

    def _attribute(self, node: ast.Attribute, chain: Chain, caught: frozenset[str]) -> Iterator[Reference]:
        is_set = type(node.ctx) is ast.Store
        if (is_set or node in self._updated) and not _expects_frozen(caught):
            yield Reference("write", self._scope.name, chain)
        if not is_set and (chain[0] != "?" or node.attr not in _BUILTIN_ATTRIBUTES):
            use = self._results.get(node, ("passed",))[0]
            yield Reference(
                "read",
                self._scope.name,
                chain,
                is_tested=use in ("tested", "opened"),
                is_opened=use == "opened",
            )

    def references(self, probed: set[_Probe]) -> Iterable[tuple[Reference, int]]:
        yield from self._imports
        probed_names = dict(probed)
        for node, hidden, caught in self._nodes:
            found: Iterable[Reference] = ()
            line, is_probed = node.lineno, False
            if type(node) is ast.Attribute:
                line, is_probed = node.end_lineno or 0, node.attr in probed_names
                is_expected = caught >= _WANTS_ATTRIBUTE_ERROR or (
                    is_probed and (node.attr, ast.dump(node.value)) in probed
                )
                if not (is_expected or is_dunder(node.attr)):
                    found = self._attribute(node, (*self._chain(node.value, hidden), node.attr), caught)
            elif type(node) is ast.Call:
                found, line = self._call(node, hidden, caught), node.func.end_lineno or 0
            elif type(node) is ast.Name and self._needs_a_star_import(node, hidden, caught):
                found = [Reference("name", self._scope.name, (node.id,))]
            for reference in found:
                if not (caught or is_probed):
                    yield reference, line
                    continue
                error = "TypeError" if reference.kind == "call" else "AttributeError"
                is_allowed_for = OTHER_VERSION in caught or error in caught
                if is_probed or is_allowed_for:
                    reference = msgspec.structs.replace(
                        reference, is_allowed_for=is_allowed_for, is_probed_elsewhere=is_probed
                    )
                yield reference, line

    def _needs_a_star_import(self, node: ast.Name, hidden: Hidden, caught: frozenset[str]) -> bool:
        if type(node.ctx) is not ast.Load or "NameError" in caught:
            return False
        name = node.id
        if name in hidden or name in _BUILTINS or is_dunder(name):
            return False
        return name not in self._scope.owner(name).bound

    def _is_builtin(self, name: str) -> bool:
        return name in _BUILTINS and name not in self._scope.owner(name).bound

    def _chain(self, node: ast.expr, hidden: Hidden) -> Chain:
        chain = self._scope.chain(node, hidden)
        if self._declared_self and chain[:2] == self._declared_self[0]:
            return (*self._declared_self[1], *chain[2:])
        return chain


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
    names = []
    for loop in node.generators:
        for inner in expressions_in(loop.target):
            if isinstance(inner, ast.Name):
                names.append(inner.id)
    return names


def _expects_frozen(caught: frozenset[str]) -> bool:
    """A test that expects a frozen object to refuse a write names the error itself."""
    return any("Frozen" in name or name == "Exception" for name in caught)
