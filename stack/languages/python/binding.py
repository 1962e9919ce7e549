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
                name += f"~{len(taken)}" if name in taken else ""
                taken.add(name)
                scope.bind(statement.name, (CLASS + name,))
                scopes.append(Scope(statement, name, scope, guard))
            else:
                _bind_statement(scope, statement)
    return scopes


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
