"""Comparing parse trees."""

import ast
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeGuard

from stack.languages.python.facts import CALL
from stack.languages.python.syntax import FunctionNode, text_of
from stack.repairs.meanings import words_of

DefinitionNode = FunctionNode | ast.ClassDef
_MARKED = (
    ast.operator,
    ast.cmpop,
    ast.unaryop,
    ast.boolop,
    ast.Dict,
    ast.List,
    ast.Set,
    ast.Tuple,
    ast.Subscript,
)
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


class Leaf(NamedTuple):
    text: str
    is_name: bool = False


def own_children(node: ast.AST) -> Iterator[tuple[str, int | None, ast.AST]]:
    """Each child with its field and index. Of a statement, only those of its header."""
    is_statement = isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case)
    for field, value in ast.iter_fields(node):
        if field == "ctx" or (is_statement and field in _BLOCKS):
            continue
        if isinstance(value, ast.AST):
            yield field, None, value
        elif isinstance(value, list):
            for index, child in enumerate(value):
                if isinstance(child, ast.AST):
                    yield field, index, child


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    pending = [node]
    for current in pending:
        yield current
        for _, _, child in own_children(current):
            pending.append(child)


def blocks_of(node: ast.AST) -> Iterator[ast.AST]:
    for field in _BLOCKS:
        yield from getattr(node, field, ())


def path_of(node: ast.AST) -> tuple[str, ...] | None:
    """`a.b().c` as its steps. None for anything but names, attributes and calls with no arguments."""
    steps = []
    while not isinstance(node, ast.Name):
        if isinstance(node, ast.Attribute):
            steps.append(node.attr)
            node = node.value
        elif is_bare_call(node):
            steps.append(CALL)
            node = node.func
        else:
            return None
    return (node.id, *reversed(steps))


def is_bare_call(node: ast.AST | None) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and not node.args and not node.keywords


def is_variable_named(node: ast.AST, name: str) -> bool:
    """Whether a node is a variable, a parameter or a keyword with this name."""
    return name in (getattr(node, "id", None), getattr(node, "arg", None))


def spelt(steps: tuple[str, ...]) -> str:
    return ".".join(steps).replace(f".{CALL}", CALL)


def leaves(node: ast.AST, without: ast.AST | None = None) -> list[Leaf]:
    """The names, constants, operators and brackets in order. A path counts as one name."""
    found, pending = [], [node]
    while pending:
        current = pending.pop()
        if current is without:
            continue
        path = path_of(current)
        if path and not (without and without in ast.walk(current)):
            found.append(Leaf(spelt(path), is_name=True))
            continue
        if leaf := _own_leaf(current):
            found.append(leaf)
        pending += reversed([child for _, _, child in own_children(current)])
    return found


def _own_leaf(node: ast.AST) -> Leaf | None:
    if isinstance(node, ast.Constant):
        return Leaf(repr(node.value))
    if isinstance(node, _MARKED):
        return Leaf(type(node).__name__)
    if name := getattr(node, "attr", None) or getattr(node, "arg", None) or getattr(node, "name", None):
        return Leaf(name, is_name=True)
    return None


def are_alike(old: list[Leaf], new: list[Leaf]) -> bool:
    """The same but for names that the commit seems to rename too. Swapping two is a change."""
    if len(old) != len(new):
        return False
    for was, now in zip(old, new, strict=True):
        if was == now:
            continue
        is_replaced = was.is_name and now.is_name and was not in new and now not in old
        if not (is_replaced and _resembles(was.text, now.text)):
            return False
    return True


def _resembles(old: str, new: str) -> bool:
    before, after = words_of(old.rpartition(".")[2]), words_of(new.rpartition(".")[2])
    return 2 * len(before & after) > len(before)


def is_same_code(old: ast.AST, new: ast.AST, renamed: Mapping[str, str]) -> bool:
    """The same but for docstrings, and these names."""
    pending: list[tuple[object, object]] = [(old, new)]
    for one, other in pending:
        if type(one) is not type(other):
            return False
        if isinstance(one, ast.AST):
            for name in one._fields:
                pending.append((_field_of(one, name), _field_of(other, name)))
        elif isinstance(one, list) and isinstance(other, list):
            if len(one) != len(other):
                return False
            pending += zip(one, other, strict=True)
        elif one != other and not (isinstance(one, str) and renamed.get(one) == other):
            return False
    return True


def _field_of(node: object, name: str) -> object:
    if name == "body" and isinstance(node, DefinitionNode):
        return code_of(node)
    return getattr(node, name, None)


def code_of(node: DefinitionNode) -> list[ast.stmt]:
    """Its body, without a docstring."""
    first = node.body[0]
    if isinstance(first, ast.Expr) and text_of(first.value) is not None:
        return node.body[1:]
    return node.body


def is_distinctive(node: DefinitionNode) -> bool:
    """Whether two unrelated definitions are unlikely to be the same as this."""
    for statement in code_of(node):
        if not isinstance(statement, ast.Raise) and any(leaf.is_name for leaf in leaves(statement)):
            return True
    return False


def definition_in(module: ast.Module | None, owner: str, name: str) -> ast.stmt | None:
    """The one statement that defines a name of the module, or of a class in it."""
    if module is None:
        return None
    node: ast.AST = module
    for part in (*filter(None, owner.split(".")), name):
        found = _defining(node, part)
        if len(found) != 1:
            return None
        node = found[0]
    return node if isinstance(node, ast.stmt) else None


def holder_in(module: ast.Module | None, owner: str) -> ast.AST | None:
    """The class of this dotted name, or with no name, the module."""
    if not owner:
        return module
    outer, _, name = owner.rpartition(".")
    return definition_in(module, outer, name)


def definitions_in(module: ast.Module | None, owner: str, name: str) -> list[ast.stmt]:
    """All statements that define a name, with the assignments to `self` in the class's methods."""
    holder = holder_in(module, owner)
    if holder is None:
        return []
    found = _defining(holder, name)
    if owner:
        pending = [holder]
        for node in pending:
            pending += blocks_of(node)
            if isinstance(node, ast.stmt) and ("self", name) in map(path_of, _targets(node)):
                found.append(node)
    return found


def _defining(node: ast.AST, name: str) -> list[ast.stmt]:
    found, pending = [], list(blocks_of(node))
    for child in pending:
        if isinstance(child, ast.stmt) and name in _defined_by(child):
            found.append(child)
        elif not isinstance(child, DefinitionNode):
            pending += blocks_of(child)
    return found


def _defined_by(node: ast.AST) -> list[str]:
    if isinstance(node, DefinitionNode):
        return [node.name]
    return [target.id for target in _targets(node) if isinstance(target, ast.Name)]


def _targets(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.AnnAssign):
        return [node.target]
    return node.targets if isinstance(node, ast.Assign) else []
