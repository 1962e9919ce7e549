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


def arguments_of(call: ast.Call, skipped: int = 0) -> Arguments:
    given = call.args[skipped:]
    plain = [argument for argument in given if type(argument) is not ast.Starred]
    named = tuple([keyword.arg for keyword in call.keywords if keyword.arg])
    return Arguments(len(plain), named, len(plain) < len(given), len(named) < len(call.keywords))


def spelt_out(call: ast.Call, scope: Scope) -> ast.Call:
    """Under the name that an alias stands for, with a mock's target in its place and as one string."""
    function = call.func
    if type(function) is ast.Name:
        for bound in scope.owner(function.id).bound.get(function.id, ()):
            if type(bound) is tuple and bound[1:] and bound[-1] in FUNCTIONS:
                function = ast.Name(bound[-1])
    if last_name(function) not in ("patch", "object"):
        return call if function is call.func else ast.Call(function, call.args, call.keywords)
    named = [k.value for name in ("target", "attribute") for k in call.keywords if k.arg == name]
    return ast.Call(function, [_joined(each, scope) for each in (*call.args, *named)], call.keywords)


def _joined(node: ast.expr, scope: Scope) -> ast.expr:
    """f"{MODULE}.name", where MODULE is a constant."""
    parts = [getattr(part, "value", part) for part in node.values] if type(node) is ast.JoinedStr else [None]
    texts = [text_of(scope.owner(p.id).assigned(p)) if type(p) is ast.Name else p for p in parts]
    return ast.Constant("".join(map(str, texts))) if all(type(text) is str for text in texts) else node


def patched_name(call: ast.Call) -> str | None:
    """The name that `mock.patch`, `patch.object` or `monkeypatch.setattr` replaces."""
    name, is_method = last_name(call), isinstance(call.func, ast.Attribute)
    if name == "patch" or (name == "setattr" and is_method) or (name == "object" and _owner(call) == "patch"):
        text = next(filter(None, map(text_of, call.args[:2])), "").rpartition(".")[2]
        return text if text.isidentifier() else None
    return None


def indirect_references(call: ast.Call, chain_of: Callable[[ast.expr], Chain]) -> Iterator[Found]:
    name, first = last_name(call), call.args[0]
    second = text_of(call.args[1]) if call.args[1:] else None
    if patched := patched_name(call):
        yield from _patch_targets(call, patched, chain_of)
    elif isinstance(call.func, ast.Name) and name.endswith("attr") and second and second.isidentifier():
        is_probe = name == "hasattr" or (name == "getattr" and len(call.args) == 3)
        yield (
            "probe" if is_probe else "write" if name == "setattr" else "read",
            (*chain_of(first), second),
            None,
        )
    elif module := imported_by_name(call) or (name == "__import__" and not call.args[1:] and text_of(first)):
        yield "import", imported(module), None
    elif name == "to_thread" and _owner(call) == "asyncio" and chain_of(first) is not UNKNOWN:
        yield "call", chain_of(first), arguments_of(call, skipped=1)
    elif name in ("partial", "replace") and _owner(call) in (
        "",
        "functools",
        "dataclasses",
        "structs",
        "copy",
    ):
        target, given = chain_of(first), arguments_of(call, skipped=1)
        if target is not UNKNOWN and name == "partial":
            yield "call", target, Arguments(given.positional, given.keywords, True, True)
        elif target is not UNKNOWN and given.keywords and not given.positional:
            yield "replace", target, given


def _owner(call: ast.Call) -> str:
    return (last_name(call.func.value) or "?") if isinstance(call.func, ast.Attribute) else ""


def _patch_targets(call: ast.Call, name: str, chain_of: Callable[[ast.expr], Chain]) -> Iterator[Found]:
    may_be_absent = any(keyword.arg in ("create", "raising") for keyword in call.keywords)
    dotted = text_of(call.args[0])
    if dotted is None:
        chains = [(*chain_of(call.args[0]), name)]
    else:
        top, *steps = dotted.split(".")
        is_dotted_name = all(map(str.isidentifier, (top, *steps)))
        chains = [imported(top, *steps[: end + 1]) for end in range(len(steps) * is_dotted_name)]
    # A mock may stand in for a builtin in any module.
    for chain in chains[:-1] if may_be_absent or hasattr(builtins, name) else chains:
        yield "read", chain, None
