"""Whether two definitions do the same, as far as their code shows."""

import ast
import builtins
from collections.abc import Iterator, Mapping, Sequence

from stack.checks.python.definitions import DEFINING
from stack.checks.repairs.python.trees import code_of, field_of, is_same_code, path_of
from stack.languages.python.syntax import FunctionNode, last_name, parameters
from stack.languages.python.words import has_line
from stack.languages.source import word

_WITHOUT_EFFECT = ("annotation", "returns", "type_comment", "kind")


def differ_in_names_only(
    old: Sequence[ast.stmt], new: Sequence[ast.stmt], renamed: Mapping[str, str], before: bytes, after: bytes
) -> bool:
    """Those are the given ones, local ones, and those that their files, `before` and `after`, rename too."""
    pairs = set(_words(list(old), list(new), renamed))
    if None in pairs:
        return False
    changed = {each for each in pairs if each and each[0] != each[1]} - set(renamed.items())
    variables = _variables(old)
    is_one_for_one = all(
        sum(other is not None and other[side] == each[side] for other in pairs) == 1
        for each in changed
        for side in (0, 1)
    )
    return is_one_for_one and all(
        one in variables or _is_renamed(one, other, before, after) for one, other in changed
    )


def _words(old: object, new: object, renamed: Mapping[str, str]) -> Iterator[tuple[str, str] | None]:
    """The identifiers that stand in the same places, and None for any other difference."""
    pending = [(old, new)]
    for one, other in pending:
        if type(one) is not type(other):
            yield None
        elif isinstance(one, ast.Constant) and isinstance(other, ast.Constant):
            text = repr(one.value)
            if repr(other.value) not in (text, *(text.replace(*each) for each in renamed.items())):
                yield None
        elif isinstance(one, ast.AST):
            fields = (each for each in one._fields if each not in _WITHOUT_EFFECT)
            pending += ((field_of(one, each), field_of(other, each)) for each in fields)
        elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
            pending += zip(one, other, strict=True)
        elif isinstance(one, str) and isinstance(other, str):
            yield one, other
        elif one != other:
            yield None


def _variables(code: Sequence[ast.stmt]) -> set[str]:
    functions = (node for each in code for node in ast.walk(each) if isinstance(node, FunctionNode))
    return {
        node.arg if isinstance(node, ast.arg) else node.id
        for function in functions
        for node in ast.walk(function)
        if isinstance(node, ast.arg) or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    }


def _is_renamed(old: str, new: str, before: bytes, after: bytes) -> bool:
    is_swapped = not word(old.encode()).search(after) and not word(new.encode()).search(before)
    is_own = has_line(before, old, DEFINING) and has_line(after, new, DEFINING)
    return is_swapped and is_own and not hasattr(builtins, old)


def forwards_to(code: Sequence[ast.stmt], name: str, target: Sequence[ast.stmt]) -> bool:
    """Whether a definition is an alias of `name`, or a function that at most warns and hands all on to it."""
    match code:
        case [ast.Assign(value=ast.Name(id=other) | ast.Attribute(attr=other))]:
            return other == name
        case [ast.FunctionDef() as function]:
            body = [each for each in code_of(function) if "warn" not in last_name(vars(each).get("value"))]
            value = body[0].value if len(body) == 1 and isinstance(body[0], ast.Return) else None
            if isinstance(value, ast.Call):
                return last_name(value) == name and _hands_on(function, value, target)
            is_property = "property" in map(last_name, function.decorator_list)
            return is_property and value is not None and path_of(value) == ("self", name)
    return False


def _hands_on(function: ast.FunctionDef, call: ast.Call, target: Sequence[ast.stmt]) -> bool:
    taken = [each.arg for each in parameters(function.args) if each.arg not in ("self", "cls")]
    given = [ast.unparse(each).lstrip("*") for each in call.args]
    given += [ast.unparse(each.value) for each in call.keywords if each.arg in (None, last_name(each.value))]
    takes_anything = len(taken) == bool(function.args.vararg) + bool(function.args.kwarg)
    takes_the_same = any(
        isinstance(each, FunctionNode) and is_same_code(function.args, each.args, {}) for each in target
    )
    is_all = sorted(given) == sorted(taken) and len(given) == len(call.args) + len(call.keywords)
    return (
        is_all and given[: len(call.args)] == taken[: len(call.args)] and (takes_anything or takes_the_same)
    )
