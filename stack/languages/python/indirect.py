"""Names inside strings, and calls that are made by way of another function."""

import ast
import builtins
from collections.abc import Callable, Iterator

from stack.languages.python.facts import UNKNOWN, Arguments, Chain, Kind, imported
from stack.languages.python.scopes import Scope, imported_by_name
from stack.languages.python.syntax import last_name, text_of

Found = tuple[Kind, Chain, Arguments | None]
FUNCTIONS = frozenset(
    (
        "getattr",
        "hasattr",
        "setattr",
        "delattr",
        "patch",
        "object",
        "import_module",
        "__import__",
        "partial",
        "replace",
        "to_thread",
    )
)
_LIBRARIES = ("", "functools", "dataclasses", "structs", "copy")  # of `partial` and `replace`


def arguments_of(call: ast.Call, skipped: int = 0) -> Arguments:
    given = call.args[skipped:]
    plain = [argument for argument in given if type(argument) is not ast.Starred]
    named = tuple([keyword.arg for keyword in call.keywords if keyword.arg])
    return Arguments(len(plain), named, len(plain) < len(given), len(named) < len(call.keywords))


def spelt_out(call: ast.Call, scope: Scope) -> ast.Call:
    """The call with an alias resolved, and with a mock's target as positional arguments of plain strings."""
    function = call.func
    if type(function) is ast.Name:
        for bound in scope.owner(function.id).bound.get(function.id, ()):
            if type(bound) is tuple and bound[1:] and bound[-1] in FUNCTIONS:
                function = ast.Name(bound[-1])
    if last_name(function) not in ("patch", "object"):
        return call if function is call.func else ast.Call(function, call.args, call.keywords)
    arguments = list(call.args)
    for name in ("target", "attribute"):
        arguments += [keyword.value for keyword in call.keywords if keyword.arg == name]
    return ast.Call(function, [_joined(argument, scope) for argument in arguments], call.keywords)


def _joined(node: ast.expr, scope: Scope) -> ast.expr:
    """f"{MODULE}.name" as one string, where MODULE is a constant."""
    if type(node) is not ast.JoinedStr:
        return node
    joined = ""
    for part in node.values:
        value = getattr(part, "value", part)
        if type(value) is ast.Name:
            value = text_of(scope.owner(value.id).assigned(value))
        if type(value) is not str:
            return node
        joined += value
    return ast.Constant(joined)


def is_probe(call: ast.Call) -> bool:
    """Whether it is `hasattr`, or `getattr` with a default."""
    name = last_name(call)
    return name == "hasattr" or (name == "getattr" and len(call.args) == 3)


def patched_name(call: ast.Call) -> str | None:
    """The name that `mock.patch`, `patch.object` or `monkeypatch.setattr` replaces."""
    name, is_method = last_name(call), isinstance(call.func, ast.Attribute)
    if name == "patch" or (name == "setattr" and is_method) or (name == "object" and _owner(call) == "patch"):
        text = next(filter(None, map(text_of, call.args[:2])), "").rpartition(".")[2]
        return text if text.isidentifier() else None
    return None


def indirect_references(call: ast.Call, chain_of: Callable[[ast.expr], Chain]) -> Iterator[Found]:
    name, first = last_name(call), call.args[0]
    if patched := patched_name(call):
        yield from _patch_targets(call, patched, chain_of)
    elif attribute := _named_attribute(call):
        yield _access_kind(call), (*chain_of(first), attribute), None
    elif module := _imported_module(call):
        yield "import", imported(module), None
    elif name == "to_thread" and _owner(call) == "asyncio" and chain_of(first) is not UNKNOWN:
        yield "call", chain_of(first), arguments_of(call, skipped=1)
    elif name in ("partial", "replace") and _owner(call) in _LIBRARIES and chain_of(first) is not UNKNOWN:
        given = arguments_of(call, skipped=1)
        if name == "partial":
            open_ended = Arguments(given.positional, given.keywords, more_positional=True, more_keywords=True)
            yield "call", chain_of(first), open_ended
        elif given.keywords and not given.positional:
            yield "replace", chain_of(first), given


def _named_attribute(call: ast.Call) -> str | None:
    """The `name` of `getattr(x, "name")` and its kin."""
    if isinstance(call.func, ast.Name) and call.func.id.endswith("attr") and len(call.args) > 1:
        name = text_of(call.args[1])
        if name and name.isidentifier():
            return name
    return None


def _access_kind(call: ast.Call) -> Kind:
    if is_probe(call):
        return "probe"
    return "write" if last_name(call) == "setattr" else "read"


def _imported_module(call: ast.Call) -> str | None:
    if last_name(call) == "__import__" and len(call.args) == 1:
        return text_of(call.args[0])
    return imported_by_name(call)


def _owner(call: ast.Call) -> str:
    """The `a` of `a.f()`: "?" if that has no name, and "" for a plain `f()`."""
    if isinstance(call.func, ast.Attribute):
        return last_name(call.func.value) or "?"
    return ""


def _patch_targets(call: ast.Call, name: str, chain_of: Callable[[ast.expr], Chain]) -> Iterator[Found]:
    may_be_absent = any(keyword.arg in ("create", "raising") for keyword in call.keywords)
    dotted = text_of(call.args[0])
    if dotted is None:
        chains = [(*chain_of(call.args[0]), name)]
    else:
        top, *steps = dotted.split(".")
        if not all(map(str.isidentifier, (top, *steps))):
            return
        chains = [imported(top, *steps[: end + 1]) for end in range(len(steps))]
    # A mock may stand in for a builtin in any module.
    if may_be_absent or hasattr(builtins, name):
        chains = chains[:-1]
    for chain in chains:
        yield "read", chain, None
