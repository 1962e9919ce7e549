"""What surrounds a statement: the errors that are expected of it, and the probes that it stands under."""

import ast
from typing import NamedTuple

from stack.languages.python.facts import (
    Chain,
    imported,
)
from stack.languages.python.syntax import (
    import_source,
    last_name,
    targets_in,
)


class Guard(NamedTuple):
    """What surrounds a statement in its scope."""

    caught: frozenset[str] = frozenset()  # the exceptions that are expected of it
    fallback_for: tuple[Chain, ...] = ()
    lacking: str = ""  # an object that `hasattr` has just found to be of another version


def imports_of(statement: ast.stmt) -> list[tuple[ast.alias, Chain]]:
    if isinstance(statement, ast.Import):
        return [(alias, imported(alias.name)) for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        source = import_source(statement)
        return [(a, imported(source) if a.name == "*" else imported(source, a.name)) for a in statement.names]
    return []


def flattened(
    body: list[ast.stmt], around: Guard
) -> tuple[list[tuple[ast.stmt, Guard]], list[list[ast.stmt]]]:
    """A scope's statements at any depth of if, try and the like, and its blocks."""
    statements, blocks = [], [body]
    # A stack, not recursion: a long elif ladder nests as deep as it is long.
    pending = [(statement, around) for statement in reversed(body)]
    while pending:
        statement, guard = entry = pending.pop()
        statements.append(entry)
        leaves = type(statement) is ast.If and type(statement.body[-1]) is ast.Return
        if leaves and pending and (lacking := _probed_object(vars(statement)["test"])):
            pending[-1] = pending[-1][0], pending[-1][1]._replace(lacking=lacking)
        if type(statement) in _COMPOUND:
            for block, inner in reversed(_blocks(statement, guard)):
                blocks.append(block)
                pending += [(child, inner) for child in reversed(block)]
    return statements, blocks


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


def _blocks(statement: ast.stmt, guard: Guard) -> list[tuple[list[ast.stmt], Guard]]:
    match statement:
        case ast.If() if lacking := _probed_object(statement.test):
            return [(statement.body, guard), (statement.orelse, guard._replace(lacking=lacking))]
        case ast.If() | ast.For() | ast.AsyncFor() | ast.While():
            return [(statement.body, guard), (statement.orelse, guard)]
        case ast.With() | ast.AsyncWith():
            expected = [name for item in statement.items for name in _expected_by(item.context_expr)]
            return [
                (statement.body, guard._replace(caught=guard.caught.union(expected)) if expected else guard)
            ]
        case ast.Try() | ast.TryStar():
            caught = guard.caught.union(*map(_caught_by, statement.handlers))
            tried = tuple(chain for inner in statement.body for _, chain in imports_of(inner))
            return [
                (statement.body, guard._replace(caught=caught)),
                *((handler.body, guard._replace(fallback_for=tried)) for handler in statement.handlers),
                (statement.orelse, guard),
                (statement.finalbody, guard),
            ]
        case ast.Match():
            return [(case.body, guard) for case in statement.cases]
    return []


def _probed_object(test: ast.expr) -> str:
    match test:
        case ast.Call(ast.Name("hasattr"), [probed, _]) if last_name(probed) != "self":
            return ast.dump(probed)
    return ""


def _expected_by(manager: ast.expr) -> list[str]:
    if isinstance(manager, ast.Call) and last_name(manager).startswith(
        ("suppress", "raises", "assertRaises")
    ):
        return [last_name(error) for argument in manager.args for error in targets_in(argument)]
    return []


def _caught_by(handler: ast.ExceptHandler) -> set[str]:
    names = {last_name(error) for error in targets_in(handler.type)} if handler.type else {"Exception"}
    if "BaseException" in names:
        names.add("Exception")
    last = handler.body[-1]
    # A handler that raises in turn excuses nothing, unless that skips a test.
    fails = isinstance(last, ast.Raise) and not (last.exc and "skip" in last_name(last.exc).lower())
    return set() if fails else names
