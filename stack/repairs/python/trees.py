"""Comparing parse trees."""

import ast
from collections.abc import Iterator, Mapping
from typing import NamedTuple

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
            yield from ((field, at, each) for at, each in enumerate(value) if isinstance(each, ast.AST))


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    pending = [node]
    for each in pending:
        yield each
        pending += (child for _, _, child in own_children(each))


def blocks_of(node: ast.AST) -> Iterator[ast.AST]:
    return (child for field in _BLOCKS for child in getattr(node, field, ()))


def path_of(node: ast.AST) -> tuple[str, ...] | None:
    """`a.b().c` as its steps. None for anything but names, attributes and calls with no arguments."""
    steps = []
    while not isinstance(node, ast.Name):
        if isinstance(node, ast.Attribute):
            steps.append(node.attr)
            node = node.value
        elif is_bare_call(node) and isinstance(node, ast.Call):
            steps.append(CALL)
            node = node.func
        else:
            return None
    return (node.id, *reversed(steps))


def is_bare_call(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Call) and not node.args and not node.keywords


def spelt(steps: tuple[str, ...]) -> str:
    return ".".join(steps).replace(f".{CALL}", CALL)


def leaves(node: ast.AST, without: ast.AST | None = None) -> list[Leaf]:
    """The names, constants, operators and brackets in order. A path counts as one name."""
    found, pending = [], [node]
    while pending:
        each = pending.pop()
        if each is without:
            continue
        path = path_of(each)
        if path and not (without and any(part is without for part in ast.walk(each))):
            found.append(Leaf(spelt(path), True))
            continue
        if isinstance(each, ast.Constant):
            found.append(Leaf(repr(each.value)))
        elif isinstance(each, _MARKED):
            found.append(Leaf(type(each).__name__))
        elif name := getattr(each, "attr", None) or getattr(each, "arg", None) or getattr(each, "name", None):
            found.append(Leaf(name, True))
        pending += reversed([child for _, _, child in own_children(each)])
    return found


def are_alike(old: list[Leaf], new: list[Leaf]) -> bool:
    """The same but for names that the commit seems to rename too. Swapping two is a change."""
    return len(old) == len(new) and all(
        a == b or (a.is_name and b.is_name and a not in new and b not in old and _resembles(a.text, b.text))
        for a, b in zip(old, new, strict=True)
    )


def _resembles(old: str, new: str) -> bool:
    before, after = (words_of(each.rpartition(".")[2]) for each in (old, new))
    return 2 * len(before & after) > len(before)


def is_same_code(old: ast.AST, new: ast.AST, renamed: Mapping[str, str]) -> bool:
    """The same but for docstrings, and these names."""
    pending: list[tuple[object, object]] = [(old, new)]
    for one, other in pending:
        if type(one) is not type(other):
            return False
        if isinstance(one, ast.AST):
            pending += ((field_of(one, name), field_of(other, name)) for name in one._fields)
        elif isinstance(one, list) and isinstance(other, list):
            if len(one) != len(other):
                return False
            pending += zip(one, other, strict=True)
        elif one != other and not (isinstance(one, str) and renamed.get(one) == other):
            return False
    return True


def field_of(node: object, name: str) -> object:
    return code_of(node) if name == "body" and isinstance(node, DefinitionNode) else getattr(node, name, None)


def code_of(node: DefinitionNode) -> list[ast.stmt]:
    first = node.body[0]
    return node.body[isinstance(first, ast.Expr) and text_of(first.value) is not None :]


def is_distinctive(node: ast.AST) -> bool:
    """Whether two unrelated definitions are unlikely to be the same as this."""
    body = code_of(node) if isinstance(node, DefinitionNode) else []
    return any(not isinstance(each, ast.Raise) and leaf.is_name for each in body for leaf in leaves(each))


def definition_in(module: ast.Module, owner: str, name: str) -> ast.stmt | None:
    """The one statement that defines a name of the module, or of a class in it."""
    node: ast.AST = module
    for part in (*filter(None, owner.split(".")), name):
        found = _defining(node, part)
        if len(found) != 1:
            return None
        node = found[0]
    return node if isinstance(node, ast.stmt) else None


def definitions_in(module: ast.Module, owner: str, name: str) -> list[ast.stmt]:
    """All that do, with the assignments to `self` in the class's methods."""
    holder = definition_in(module, *owner.rpartition(".")[::2]) if owner else module
    if holder is None:
        return []
    nodes: list[ast.AST] = [holder] if owner else []
    for each in nodes:
        nodes += blocks_of(each)
    on_self = (each for each in nodes if ("self", name) in map(path_of, _targets(each)))
    return [*_defining(holder, name), *(each for each in on_self if isinstance(each, ast.stmt))]


def _defining(node: ast.AST, name: str) -> list[ast.stmt]:
    found, pending = [], list(blocks_of(node))
    for each in pending:
        if isinstance(each, ast.stmt) and name in _defined_by(each):
            found.append(each)
        elif not isinstance(each, DefinitionNode):
            pending += blocks_of(each)
    return found


def _defined_by(node: ast.AST) -> list[str]:
    if isinstance(node, DefinitionNode):
        return [node.name]
    return [each.id for each in _targets(node) if isinstance(each, ast.Name)]


def _targets(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.AnnAssign):
        return [node.target]
    return node.targets if isinstance(node, ast.Assign) else []
