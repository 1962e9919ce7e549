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
    Outline,
    Reference,
    Result,
    Uses,
    is_dunder,
)
from stack.languages.python.guards import Guard, imports_of
from stack.languages.python.indirect import (
    FUNCTIONS,
    arguments_of,
    indirect_references,
    patched_name,
    spelt_out,
)
from stack.languages.python.scopes import Annotated, Looped, Scope
from stack.languages.python.syntax import FunctionNode, last_name, parameters, text_of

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
_TELLING = {*_CONSUMERS, ast.Assign, ast.NamedExpr, ast.AugAssign}
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_OPENING = frozenset(("len", "range", "int", "float", "sum", "sorted", "enumerate", "list", "tuple", "set"))
_AWAITING = frozenset(("run", "gather", "create_task", "ensure_future", "wait_for", "shield"))
_BUILTINS = frozenset(dir(builtins))
_BUILTIN_ATTRIBUTES = frozenset(
    name for kind in (str, bytes, list, dict, set, int, float) for name in dir(kind)
)
_EXPECTED = ("AttributeError", "ImportError", "ModuleNotFoundError", "TypeError", "Exception")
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
    patched: set[str] = set()
    for scope in scopes:
        reader = _Reader(scope, has_stars=bool(outline.stars))
        for statement, guard in scope.statements:
            reader.read(statement, guard)
        probed[scope] = reader.probed | probed[scope.parent]
        for reference, line in (*reader.references(probed[scope]), *_declared(scope)):
            lines.setdefault(reference, []).append(line)
        patched |= reader.patched
    for statement, _ in scopes[0].statements if outline.exported else ():
        if isinstance(statement, ast.Assign) and last_name(statement.targets[0]) == "__all__":
            for node in ast.walk(statement.value):
                if isinstance(node, ast.Constant) and (name := text_of(node)):
                    lines.setdefault(Reference("export", "", (name,)), []).append(node.lineno)
    duplicates = [found for scope in scopes for found in find_duplicates(scope)]
    return Uses(list(lines.items()), duplicates, sorted(patched))


def _declared(scope: Scope) -> Iterator[tuple[Reference, int]]:
    """A class and a method rely on what their bases declare, and a test on fixtures."""
    node, parent = scope.node, scope.parent
    if isinstance(node, ast.ClassDef):
        yield Reference("class", scope.name, (CLASS + scope.name,)), node.lineno
    for marks in scope.bound.get("pytestmark", ()):
        calls = (n for n in ast.walk(marks) if isinstance(n, ast.Call)) if isinstance(marks, ast.expr) else ()
        for argument in (each for call in calls if last_name(call) == "usefixtures" for each in call.args):
            yield Reference("fixture", scope.name, (*UNKNOWN, text_of(argument) or "?")), argument.lineno
    if not (isinstance(node, FunctionNode) and parent):
        return
    if isinstance(parent.node, ast.ClassDef) and parent.node.bases and not is_dunder(node.name):
        yield Reference("method", scope.name, (CLASS + parent.name, node.name)), node.lineno
    if node.name.startswith("test") or "fixture" in map(last_name, node.decorator_list):
        decorators = [*node.decorator_list, *getattr(parent.node, "decorator_list", ())]
        texts = [(last_name(d), text_of(n) or "") for d in decorators for n in ast.walk(d)]
        given = {name.strip() for kind, text in texts if kind == "parametrize" for name in text.split(",")}
        arguments = node.args.args[: len(node.args.args) - len(node.args.defaults)]
        wanted = [(argument.arg, argument.lineno) for argument in arguments if argument.arg not in given]
        wanted += [(text, node.lineno) for kind, text in texts if kind == "usefixtures" and text]
        for name, line in wanted:
            if name not in ("self", "cls"):
                yield Reference("fixture", scope.name, (*UNKNOWN, name)), line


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
        self.probed: set[str] = set()  # names that the scope asks for with hasattr or getattr

    def read(self, statement: ast.stmt, guard: Guard) -> None:
        if type(statement) is not ast.Import and type(statement) is not ast.ImportFrom:
            self._lacking = guard.lacking
            self._walk([statement], {}, guard.caught)
        elif "ImportError" not in guard.caught:
            for alias, chain in imports_of(statement):
                swallowed = "Exception" in guard.caught
                reference = Reference(
                    "import",
                    self._scope.name,
                    chain,
                    None,
                    swallowed,
                    guard.fallback_for,
                    is_optional="ModuleNotFoundError" in guard.caught,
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
                if len(node.args) > 1 and (name := _probed_name(node)):
                    self.probed.add(name)
                self._note_arguments(node)
            elif kind in _HIDING:
                self._walk(list(ast.iter_child_nodes(node)), self._hiding(node, hidden), caught)
                continue
            elif kind in _TELLING:
                self._note(node)
            for field in _CHILD_FIELDS[kind]:
                child = getattr(node, field)
                if type(child) is list:
                    pending += child
                else:
                    pending.append(child)

    def _note(self, node: ast.AST) -> None:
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
        function = call.func
        if type(function) is ast.Name and function.id in _OPENING and self._is_builtin(function.id):
            self._results |= dict.fromkeys(call.args[:1], ("opened", 0))
        elif (
            type(function) is ast.Attribute
            and function.attr in _AWAITING
            and last_name(function.value) == "asyncio"
        ):
            self._results |= dict.fromkeys(
                call.args[: None if function.attr == "gather" else 1], ("awaited", 0)
            )

    def _note_unpacking(self, target: ast.Tuple, value: ast.expr) -> None:
        value = self._scope.assigned(value) or value
        count = 0 if any(type(item) is ast.Starred for item in target.elts) else len(target.elts)
        self._results[value] = "opened", count
        if type(value) is ast.Await:
            self._unpacked[value.value] = count

    def _hiding(self, node: ast.AST, hidden: Hidden) -> Hidden:
        inner = {**hidden, **dict.fromkeys(_own_names(node), UNKNOWN)}
        for loop in getattr(node, "generators", ()):
            for target, looped in loop_variables(loop.target, loop.iter):
                over = self._scope.chain(looped.over, inner) if isinstance(looped, Looped) else UNKNOWN
                if type(target) is ast.Name and over is not UNKNOWN:
                    inner[target.id] = (*over, EACH)
        return inner

    def _call(self, node: ast.Call, hidden: Hidden, caught: frozenset[str]) -> Iterator[Reference]:
        scope, callee = self._scope.name, self._chain(node.func, hidden)
        if callee is not UNKNOWN and "TypeError" not in caught and not self._is_builtin(callee[0]):
            given = arguments_of(node)
            if node in self._results:
                result, count = self._results[node]
                given = msgspec.structs.replace(
                    given, result=result, unpacked=self._unpacked.get(node, count)
                )
            yield Reference("call", scope, callee, given)
        if type(node.func) is ast.Attribute and node.func.attr not in FUNCTIONS:
            return
        node = spelt_out(node, self._scope)
        if last_name(node) in FUNCTIONS and node.args and caught.isdisjoint(_EXPECTED):
            self.patched.update(filter(None, [patched_name(node)]))
            for kind, chain, arguments in indirect_references(node, lambda each: self._chain(each, hidden)):
                if not is_dunder(chain[-1]) and (kind != "read" or chain[-1] not in self.probed):
                    yield Reference(kind, scope, chain, arguments)

    def _attribute(self, node: ast.Attribute, chain: Chain, caught: frozenset[str]) -> Iterator[Reference]:
        is_set = type(node.ctx) is ast.Store
        # A test that expects a frozen object to refuse names the error itself.
        if (is_set or node in self._updated) and not any(
            "Frozen" in name or name == "Exception" for name in caught
        ):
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

    def references(self, probed: set[str]) -> Iterable[tuple[Reference, int]]:
        yield from self._imports
        scope = self._scope
        for node, hidden, caught in self._nodes:
            if type(node) is ast.Attribute:
                if node.attr not in probed and "AttributeError" not in caught and not is_dunder(node.attr):
                    chain = (*self._chain(node.value, hidden), node.attr)
                    for reference in self._attribute(node, chain, caught):
                        yield reference, node.end_lineno or 0
            elif type(node) is ast.Call:
                for reference in self._call(node, hidden, caught):
                    yield reference, node.func.end_lineno or 0
            elif type(node) is ast.Name and type(node.ctx) is ast.Load and "NameError" not in caught:
                name = node.id
                if not (
                    name in hidden or name in _BUILTINS or is_dunder(name) or name in scope.owner(name).bound
                ):
                    yield Reference("name", scope.name, (name,)), node.lineno

    def _is_builtin(self, name: str) -> bool:
        return name in _BUILTINS and name not in self._scope.owner(name).bound

    def _chain(self, node: ast.expr, hidden: Hidden) -> Chain:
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
