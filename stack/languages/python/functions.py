"""The facts about one `def`."""

import ast

from stack.languages.python.facts import UNKNOWN, Function, Signature
from stack.languages.python.scopes import Annotated, Scope
from stack.languages.python.syntax import FunctionNode, is_none, last_name


def read_function(node: FunctionNode, around: Scope, scopes: dict[ast.AST, Scope]) -> Function:
    return Function(
        node.name,
        _signature(node.args),
        tuple(around.chain(decorator) for decorator in node.decorator_list),
        around.value(Annotated(node.returns)) if node.returns else UNKNOWN,
        _is_transparent(scopes[node], scopes),
        isinstance(node, ast.AsyncFunctionDef) and not _yields(node),
        _returned(scopes[node]),
    )


def _yields(node: FunctionNode) -> bool:
    return any(isinstance(inner, ast.Yield | ast.YieldFrom) for inner in ast.walk(node))


def _returned(scope: Scope) -> int:
    lengths = set()
    for statement, _ in scope.statements:
        if type(statement) is ast.Return:
            value = scope.assigned(statement.value)
            if value is None or is_none(value):
                continue  # which cannot be unpacked either
            if type(value) is not ast.Tuple or any(type(item) is ast.Starred for item in value.elts):
                return 0
            lengths.add(len(value.elts))
        elif type(statement) is ast.Expr and isinstance(statement.value, ast.Yield | ast.YieldFrom):
            return 0
    return lengths.pop() if len(lengths) == 1 else 0


def _signature(arguments: ast.arguments) -> Signature:
    positional = tuple(argument.arg for argument in arguments.posonlyargs + arguments.args)
    keywords = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    return Signature(
        positional,
        len(arguments.posonlyargs),
        tuple(argument.arg for argument in arguments.kwonlyargs),
        (
            *positional[len(positional) - len(arguments.defaults) :],
            *(argument.arg for argument, default in keywords if default),
        ),
        arguments.vararg is not None,
        arguments.kwarg is not None,
    )


def _is_transparent(scope: Scope, scopes: dict[ast.AST, Scope]) -> bool:
    """Whether it returns what it was given, a wrapper that only forwards, or a decorator that does."""
    assert isinstance(scope.node, FunctionNode)
    results = [statement.value for statement, _ in scope.statements if isinstance(statement, ast.Return)]
    given = next(
        (argument.arg for argument in scope.node.args.args if argument.arg not in ("self", "cls")), ""
    )
    for result in results:
        bound = scope.bound.get(result.id, []) if isinstance(result, ast.Name) else []
        if len(bound) != 1:
            return False
        if isinstance(inner := bound[0], FunctionNode):
            if not (_forwards(inner, given) or (inner.args.args and _is_transparent(scopes[inner], scopes))):
                return False
        elif last_name(result) != given or _alters(scope):
            return False
    return bool(results)


def _alters(scope: Scope) -> bool:
    """A class decorator can return its argument and still have given it a constructor."""
    return any(last_name(target) in ("__init__", "__new__") for target, _ in scope.writes) or any(
        isinstance(statement, ast.Expr) and last_name(statement.value) in ("setattr", "dataclass")
        for statement, _ in scope.statements
    )


def _forwards(wrapper: FunctionNode, wrapped: str) -> bool:
    """`def wrapper(*args, **kwargs)` that uses them only in `wrapped(*args, **kwargs)`."""
    arguments = wrapper.args
    if not (arguments.vararg and arguments.kwarg) or arguments.args or arguments.kwonlyargs:
        return False
    both = (arguments.vararg.arg, arguments.kwarg.arg)
    forwarding = f"{wrapped}(*{both[0]}, **{both[1]})"
    nodes = list(ast.walk(wrapper))
    calls = [ast.unparse(node) for node in nodes if isinstance(node, ast.Call) and last_name(node) == wrapped]
    uses = sum(isinstance(node, ast.Name) and node.id in both for node in nodes)
    return set(calls) == {forwarding} and uses == 2 * len(calls)
