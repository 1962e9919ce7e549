"""What a definition relies on without naming it: a class or method on its bases, and a test on fixtures."""

import ast
from collections.abc import Iterator

from stack.languages.python.facts import CLASS, UNKNOWN, Reference, is_dunder
from stack.languages.python.scopes import Bound, Scope
from stack.languages.python.syntax import FunctionNode, last_name, text_of


def implied_references(scope: Scope) -> Iterator[tuple[Reference, int]]:
    """Each with its line."""
    node, parent = scope.node, scope.parent
    if isinstance(node, ast.ClassDef):
        yield Reference("class", scope.name, (CLASS + scope.name,)), node.lineno
    for marks in scope.bound.get("pytestmark", ()):
        for name, line in _marked_fixtures(marks):
            yield Reference("fixture", scope.name, (*UNKNOWN, name)), line
    if not (isinstance(node, FunctionNode) and parent):
        return
    if isinstance(parent.node, ast.ClassDef) and parent.node.bases and not is_dunder(node.name):
        yield Reference("method", scope.name, (CLASS + parent.name, node.name)), node.lineno
    if node.name.startswith("test") or "fixture" in map(last_name, node.decorator_list):
        for name, line in _requested_fixtures(node, parent):
            if name not in ("self", "cls"):
                yield Reference("fixture", scope.name, (*UNKNOWN, name)), line


def _marked_fixtures(marks: Bound) -> Iterator[tuple[str, int]]:
    """The fixtures that a `pytestmark` asks for, with their lines."""
    if not isinstance(marks, ast.expr):
        return
    for node in ast.walk(marks):
        if isinstance(node, ast.Call) and last_name(node) == "usefixtures":
            for argument in node.args:
                yield text_of(argument) or "?", argument.lineno


def _requested_fixtures(function: FunctionNode, around: Scope) -> Iterator[tuple[str, int]]:
    """The fixtures that a function asks for by a parameter or a decorator, with their lines."""
    parametrized: set[str] = set()
    used = []
    for decorator in (*function.decorator_list, *getattr(around.node, "decorator_list", ())):
        if last_name(decorator) == "parametrize":
            for names in _texts_in(decorator):
                parametrized.update(map(str.strip, names.split(",")))
        elif last_name(decorator) == "usefixtures":
            used += _texts_in(decorator)
    arguments = function.args
    for argument in arguments.args[: len(arguments.args) - len(arguments.defaults)]:
        if argument.arg not in parametrized:
            yield argument.arg, argument.lineno
    for name in used:
        yield name, function.lineno


def _texts_in(node: ast.AST) -> list[str]:
    return list(filter(None, map(text_of, ast.walk(node))))
