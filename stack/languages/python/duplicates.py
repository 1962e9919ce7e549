"""One name defined twice in one block: what a mangled resolution or an already-upstream pick leaves."""

import ast
from collections.abc import Iterator, Sequence

from stack.languages.python.facts import Duplicate
from stack.languages.python.scopes import Scope
from stack.languages.python.syntax import FunctionNode, last_name, text_of

_MEANT_TO_REPEAT = {"overload", "register", "dispatch", "setter", "getter", "deleter"}


def find_duplicates(scope: Scope) -> Iterator[Duplicate]:
    for block in scope.blocks:
        yield from _repeated_options(scope, block)
        seen: dict[str, int] = {}
        for position, statement in enumerate(block):
            name = _defined_name(statement, scope)
            if not name or name == "_":
                continue
            if name in seen and not _builds_on(name, block[seen[name] + 1 : position + 1], scope):
                first = block[seen[name]]
                identical = ast.dump(first) == ast.dump(statement)
                yield Duplicate(scope.name, name, statement.lineno, first.lineno, identical)
            seen[name] = position


def _repeated_options(scope: Scope, block: Sequence[ast.stmt]) -> Iterator[Duplicate]:
    seen: dict[tuple[str, str], int] = {}
    groups: dict[str, str] = {}  # they share their parser's options
    for statement in block:
        called = getattr(getattr(statement, "value", None), "func", None)
        if not seen and not getattr(called, "attr", "").endswith(("add_argument", "_group")):
            continue  # most statements, spared the slow patterns below
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(parser), "add_argument"), flags)):
                parser = groups.get(parser, parser)
                for flag in map(text_of, flags):
                    if not flag or not flag.startswith("-"):
                        continue
                    if (parser, flag) in seen and not _resolves_conflicts(scope):
                        first = seen[parser, flag]
                        yield Duplicate(scope.name, flag, statement.lineno, first, False, is_option=True)
                    seen[parser, flag] = statement.lineno
            case ast.Assign([ast.Name(group)], ast.Call(ast.Attribute(ast.Name(parser), maker))) if (
                maker.endswith("_group")
            ):
                groups[group] = groups.get(parser, parser)
            case ast.Assign(targets=[ast.Name(parser)]) if seen:
                seen = {key: line for key, line in seen.items() if key[0] != parser}


def _resolves_conflicts(scope: Scope) -> bool:
    for node in ast.walk(scope.module.node):
        if isinstance(node, ast.keyword) and node.arg == "conflict_handler":
            return True
    return False


def _defined_name(statement: ast.stmt, scope: Scope) -> str | None:
    if isinstance(statement, FunctionNode | ast.ClassDef):
        if _MEANT_TO_REPEAT.isdisjoint(map(last_name, statement.decorator_list)):
            return statement.name
        return None
    if isinstance(scope.node, FunctionNode):
        return None
    match statement:
        case ast.AnnAssign(target=ast.Name(id=name)) if scope.parent or (name.isupper() and statement.value):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) if name.isupper():
            return name
    return None


def _builds_on(name: str, statements: Sequence[ast.stmt], scope: Scope) -> bool:
    """Whether the first definition is put to use before the second replaces it."""
    pending: list[ast.AST] = list(statements)
    for node in pending:
        if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load):
            return True
        # The body of a method or a global function runs later, and sees only the last definition.
        if isinstance(node, FunctionNode) and not isinstance(scope.node, FunctionNode):
            pending += node.decorator_list
        else:
            pending += ast.iter_child_nodes(node)

    return False
