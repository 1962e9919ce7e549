"""What surrounds a statement: the errors that are expected of it, and the probes that it stands under."""

import ast
import re
from typing import NamedTuple

from stack.languages.python.facts import Chain, imported
from stack.languages.python.syntax import expressions_in, import_source, last_name, targets_in

OTHER_VERSION = "<version>"  # stands among the caught exceptions, in a branch for some version
ON_PURPOSE = "<raises>"  # stands among them where a test wants one
_VERSION = re.compile(r"version_info|__version__|VERSION|^Version$|python_version|^(IS_)?PY_?\d")
_COMPOUND = {
    ast.If,
    ast.For,
    ast.AsyncFor,
    ast.While,
    ast.With,
    ast.AsyncWith,
    ast.Try,
    ast.TryStar,
    ast.Match,
}


class Guard(NamedTuple):
    """What surrounds a statement in its scope."""

    caught: frozenset[str] = frozenset()  # the exceptions that are expected of it
    fallback_for: tuple[Chain, ...] = ()  # the imports whose failure leads to it
    lacking: str = ""  # an object, as its `ast.dump`, for which `hasattr` has just said no


def imports_of(statement: ast.stmt) -> list[tuple[ast.alias, Chain]]:
    if isinstance(statement, ast.Import):
        return [(alias, imported(alias.name)) for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        source = import_source(statement)
        if statement.names[0].name == "*":
            return [(statement.names[0], imported(source))]
        return [(alias, imported(source, alias.name)) for alias in statement.names]
    return []


def tests_a_version(test: ast.expr) -> bool:
    """Of Python, or of a library."""
    for node in expressions_in(test):
        if type(node) is ast.Name and _VERSION.search(node.id):
            return True
        if type(node) is ast.Attribute and _VERSION.search(node.attr):
            return True
    return False


def flattened(
    body: list[ast.stmt], around: Guard
) -> tuple[list[tuple[ast.stmt, Guard]], list[list[ast.stmt]]]:
    """A scope's statements at any depth of if, try and the like, and its blocks."""
    statements = []
    blocks = [body]
    # A stack, not recursion: a long elif ladder nests as deep as it is long.
    pending = [(statement, around) for statement in reversed(body)]
    while pending:
        entry = pending.pop()
        statements.append(entry)
        statement, guard = entry
        if type(statement) not in _COMPOUND:
            continue
        if pending and (lacking := _probed_before_return(statement)):
            following, its_guard = pending[-1]
            pending[-1] = following, its_guard._replace(lacking=lacking)
        for block, inner in reversed(_blocks(statement, guard)):
            blocks.append(block)
            pending += [(child, inner) for child in reversed(block)]
    return statements, blocks


def _blocks(statement: ast.stmt, guard: Guard) -> list[tuple[list[ast.stmt], Guard]]:
    match statement:
        case ast.If() if lacking := _probed_object(statement.test):
            return [(statement.body, guard), (statement.orelse, guard._replace(lacking=lacking))]
        case ast.If() if tests_a_version(statement.test):
            guard = guard._replace(caught=guard.caught | {OTHER_VERSION})
            return [(statement.body, guard), (statement.orelse, guard)]
        case ast.If() | ast.For() | ast.AsyncFor() | ast.While():
            return [(statement.body, guard), (statement.orelse, guard)]
        case ast.With() | ast.AsyncWith():
            for item in statement.items:
                if expected := _expected_by(item.context_expr):
                    guard = guard._replace(caught=guard.caught.union(expected))
            return [(statement.body, guard)]
        case ast.Try() | ast.TryStar():
            return _try_blocks(statement, guard)
        case ast.Match():
            return [(case.body, guard) for case in statement.cases]
    return []


def _try_blocks(statement: ast.Try | ast.TryStar, guard: Guard) -> list[tuple[list[ast.stmt], Guard]]:
    tried = []
    for inner in statement.body:
        for _, chain in imports_of(inner):
            tried.append(chain)
    caught = guard.caught.union(*map(_caught_by, statement.handlers))
    blocks = [(statement.body, guard._replace(caught=caught))]
    for handler in statement.handlers:
        blocks.append((handler.body, guard._replace(fallback_for=tuple(tried))))
    return [*blocks, (statement.orelse, guard), (statement.finalbody, guard)]


def _probed_before_return(statement: ast.stmt) -> str:
    """The `x` of `if hasattr(x, ...): return`."""
    if type(statement) is ast.If and type(statement.body[-1]) is ast.Return:
        return _probed_object(statement.test)
    return ""


def _probed_object(test: ast.expr) -> str:
    match test:
        case ast.Call(ast.Name("hasattr"), [probed, _]) if last_name(probed) != "self":
            return ast.dump(probed)
    return ""


def _expected_by(manager: ast.expr) -> list[str]:
    """The exceptions that a context manager swallows."""
    errors: list[str] = []
    if isinstance(manager, ast.Call) and last_name(manager).startswith(
        ("suppress", "raises", "assertRaises")
    ):
        for argument in manager.args:
            errors += map(last_name, targets_in(argument))
        if not last_name(manager).startswith("suppress"):
            errors.append(ON_PURPOSE)
    return errors


def _caught_by(handler: ast.ExceptHandler) -> set[str]:
    last = handler.body[-1]
    # A handler that raises in turn excuses nothing, unless that skips a test.
    if isinstance(last, ast.Raise) and "skip" not in last_name(last.exc).lower():
        return set()
    if not handler.type:
        return {"Exception"}
    names = set(map(last_name, targets_in(handler.type)))
    if "BaseException" in names:
        names.add("Exception")
    return names
