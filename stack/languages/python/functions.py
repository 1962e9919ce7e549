"""The facts about one `def`."""

import ast

from stack.languages.python.facts import UNKNOWN, Function, Signature
from stack.languages.python.scopes import Annotated, Scope
from stack.languages.python.syntax import FunctionNode, is_none, last_name


def read_function(node: FunctionNode, around: Scope, scopes: dict[ast.AST, Scope]) -> Function:
    return Function(
        name=node.name,
        signature=_signature(node.args),
        decorators=tuple(map(around.chain, node.decorator_list)),
        returns=around.value(Annotated(node.returns)) if node.returns else UNKNOWN,
        transparent=_is_transparent(scopes[node], scopes),
        is_async=isinstance(node, ast.AsyncFunctionDef) and not _yields(node),
        returned=_returned_length(scopes[node]),
    )


def _yields(node: FunctionNode) -> bool:
    return any(isinstance(inner, ast.Yield | ast.YieldFrom) for inner in ast.walk(node))


def _returned_length(scope: Scope) -> int:
    """The length of the tuple that a function always returns, or else 0."""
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
    positional = [argument.arg for argument in arguments.posonlyargs + arguments.args]
    optional = positional[len(positional) - len(arguments.defaults) :]
    keyword_only = []
    for argument, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        keyword_only.append(argument.arg)
        if default:
            optional.append(argument.arg)
    return Signature(
        positional=tuple(positional),
        positional_only=len(arguments.posonlyargs),
        keyword_only=tuple(keyword_only),
        optional=tuple(optional),
        any_positional=arguments.vararg is not None,
        any_keyword=arguments.kwarg is not None,
    )


def _is_transparent(scope: Scope, scopes: dict[ast.AST, Scope]) -> bool:
    """Whether it returns what it was given, a wrapper that only forwards, or a decorator that does."""
    assert isinstance(scope.node, FunctionNode)
    results = [statement.value for statement, _ in scope.statements if isinstance(statement, ast.Return)]
    given = _first_parameter(scope.node)
    for result in results:
        if not isinstance(result, ast.Name):
            return False
        bound = scope.bound.get(result.id, [])
        if len(bound) != 1:
            return False
        if isinstance(inner := bound[0], FunctionNode):
            if not (_forwards(inner, given) or (inner.args.args and _is_transparent(scopes[inner], scopes))):
                return False
        elif result.id != given or _may_add_constructor(scope):
            return False
    return bool(results)


def _first_parameter(function: FunctionNode) -> str:
    for argument in function.args.args:
        if argument.arg not in ("self", "cls"):
            return argument.arg
    return ""


def _may_add_constructor(scope: Scope) -> bool:
    """A class decorator can return its argument and still have given it a constructor."""
    for target, _ in scope.writes:
        if last_name(target) in ("__init__", "__new__"):
            return True
    for statement, _ in scope.statements:
        if isinstance(statement, ast.Expr) and last_name(statement.value) in ("setattr", "dataclass"):
            return True
    return False


def _forwards(wrapper: FunctionNode, wrapped: str) -> bool:
    """`def wrapper(*args, **kwargs)` that uses them only in `wrapped(*args, **kwargs)`."""
    arguments = wrapper.args
    if not (arguments.vararg and arguments.kwarg) or arguments.args or arguments.kwonlyargs:
        return False
    args, kwargs = arguments.vararg.arg, arguments.kwarg.arg
    calls = []
    uses = 0
    for node in ast.walk(wrapper):
        if isinstance(node, ast.Call) and last_name(node) == wrapped:
            calls.append(ast.unparse(node))
        elif isinstance(node, ast.Name) and node.id in (args, kwargs):
            uses += 1
    return set(calls) == {f"{wrapped}(*{args}, **{kwargs})"} and uses == 2 * len(calls)
