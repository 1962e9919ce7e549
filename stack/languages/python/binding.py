"""Reading what each scope of a file binds, from its statements alone: expressions are not walked."""

import ast

from stack.languages.python.facts import (
    CLASS,
    CLS,
    SELF,
    UNKNOWN,
    imported,
)
from stack.languages.python.guards import flattened, imports_of
from stack.languages.python.scopes import Annotated, Bound, Looped, Scope
from stack.languages.python.syntax import (
    FunctionNode,
    last_name,
    parameters,
    targets_in,
)

_IMPLICIT_CLASS_METHODS = ("__new__", "__init_subclass__", "__class_getitem__")


def read_scopes(module: ast.Module) -> list[Scope]:
    """The module's scope, then the others, each after the one around it."""
    scopes = [Scope(module, "", None)]
    taken: set[str] = set()
    for scope in scopes:
        if isinstance(scope.node, FunctionNode):
            _bind_parameters(scope, scope.node)
        scope.statements, scope.blocks = flattened(scope.node.body, scope.guard)
        for statement, guard in scope.statements:
            if isinstance(statement, FunctionNode):
                scope.bind(statement.name, statement)
                scopes.append(Scope(statement, scope.qualify(statement.name), scope))
            elif isinstance(statement, ast.ClassDef):
                # Two branches can each define a class of one name.
                name = scope.qualify(statement.name)
                if name in taken:
                    name += f"~{len(taken)}"
                taken.add(name)
                scope.bind(statement.name, (CLASS + name,))
                scopes.append(Scope(statement, name, scope, guard))
            else:
                _bind_statement(scope, statement)
    return scopes


def _bind_parameters(scope: Scope, function: FunctionNode) -> None:
    arguments = function.args
    for argument in parameters(arguments):
        is_starred = argument is arguments.vararg or argument is arguments.kwarg
        if argument.annotation and not is_starred:
            scope.bound[argument.arg] = [Annotated(argument.annotation)]
        else:
            scope.bound[argument.arg] = [UNKNOWN]
    positional = arguments.posonlyargs or arguments.args
    if positional and scope.parent and (receiver := _receiver(function, positional[0], scope.parent)):
        scope.bound[positional[0].arg] = [receiver]


def _receiver(function: FunctionNode, first: ast.arg, around: Scope) -> Bound | None:
    """What the first parameter holds, if that is the instance or the class of a method."""
    decorators = [last_name(decorator) for decorator in function.decorator_list]
    if "staticmethod" in decorators:
        return None
    if isinstance(around.node, ast.ClassDef):
        if "classmethod" in decorators or function.name in _IMPLICIT_CLASS_METHODS or first.arg == "cls":
            return (CLASS + around.name, CLS)
        # Under any other name it is often a plain function that the class only holds.
        if first.arg == "self":
            return (CLASS + around.name, SELF)
    elif first.arg == "self" and first.annotation:
        return Annotated(first.annotation, SELF)
    return None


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
            _bind_with(scope, statement)
        case ast.Import() | ast.ImportFrom():
            _bind_import(scope, statement)
        case ast.Try() | ast.TryStar():
            _bind_handlers(scope, statement.handlers)
        case ast.Match():
            _bind_captures(scope, statement)
        case ast.Global() | ast.Nonlocal():
            _declare_outer(scope, statement)
        case _ if type(statement).__name__ == "TypeAlias":  # from Python 3.12
            _bind_target(scope, vars(statement)["name"], UNKNOWN)


def _bind_with(scope: Scope, statement: ast.With | ast.AsyncWith) -> None:
    for item in statement.items:
        if not item.optional_vars:
            continue
        entered: Bound = UNKNOWN
        if type(statement) is ast.With:
            entered = ast.Call(ast.Attribute(item.context_expr, "__enter__"), [], [])
        _bind_target(scope, item.optional_vars, entered)


def _bind_import(scope: Scope, statement: ast.Import | ast.ImportFrom) -> None:
    for alias, chain in imports_of(statement):
        if alias.asname:
            scope.bind(alias.asname, chain)
        elif "." in alias.name:
            top = alias.name.partition(".")[0]
            scope.bind(top, imported(top))
        elif alias.name != "*":
            scope.bind(alias.name, chain)


def _bind_handlers(scope: Scope, handlers: list[ast.ExceptHandler]) -> None:
    for handler in handlers:
        if handler.name:
            scope.bind(handler.name, Annotated(handler.type) if handler.type else UNKNOWN)


def _bind_captures(scope: Scope, statement: ast.Match) -> None:
    for case in statement.cases:
        for node in ast.walk(case.pattern):
            if captured := getattr(node, "name", None) or getattr(node, "rest", None):
                scope.bind(captured, UNKNOWN)


def _declare_outer(scope: Scope, statement: ast.Global | ast.Nonlocal) -> None:
    if not scope.parent:
        return
    for name in statement.names:
        if isinstance(statement, ast.Global):
            scope.outer[name] = scope.module
        else:
            scope.outer[name] = scope.parent.owner(name)


def loop_variables(target: ast.expr, over: ast.expr) -> list[tuple[ast.expr, Bound]]:
    """Each part of a loop's target, with what it holds."""
    match target, over:
        case _, ast.Call(ast.Name("sorted" | "reversed" | "list" | "tuple"), [inner]):
            return loop_variables(target, inner)
        case ast.Tuple([number, item]), ast.Call(ast.Name("enumerate"), [inner, *_]):
            return [(number, UNKNOWN), *loop_variables(item, inner)]
        case ast.Tuple(items), ast.Call(ast.Name("zip"), inners) if len(items) == len(inners):
            variables = []
            for item, inner in zip(items, inners, strict=True):
                variables += loop_variables(item, inner)
            return variables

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
