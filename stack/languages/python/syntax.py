"""Parsing, and small questions about parse trees."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import Literal, TypeAlias

MAX_BYTES = 2_000_000
_COLLECTIONS = ("frozenset", "set", "tuple")

FunctionNode: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef
Unreadable: TypeAlias = Literal["syntax", "size", "depth"]

# These hold statements, or nothing that refers to anything.
_SKIPPED_FIELDS = {"ctx", "op", "ops", "level", "simple", "conversion", "is_async", "type_comment", "kind"}
_BLOCK_FIELDS = {"body", "orelse", "finalbody"}


class _ExpressionFields(dict[type[ast.AST], tuple[str, ...]]):
    def __missing__(self, kind: type[ast.AST]) -> tuple[str, ...]:
        skipped = _SKIPPED_FIELDS if issubclass(kind, ast.expr) else _SKIPPED_FIELDS | _BLOCK_FIELDS
        self[kind] = tuple(name for name in getattr(kind, "_fields", ()) if name not in skipped)
        return self[kind]


EXPRESSION_FIELDS = _ExpressionFields()  # for a kind of node, the fields that may hold expressions


def expressions_in(root: ast.expr) -> list[ast.AST]:
    """As `ast.walk`, but quicker. The list also has the nodes' strings and constants."""
    found: list[ast.AST] = [root]
    for node in found:
        for field in EXPRESSION_FIELDS[type(node)]:
            child = getattr(node, field)
            if type(child) is list:
                found += child
            else:
                found.append(child)
    return found


def parse(source: bytes) -> ast.Module | Unreadable:
    if len(source) > MAX_BYTES:
        return "size"
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (RecursionError, MemoryError):
        return "depth"
    except (SyntaxError, ValueError) as error:
        return "depth" if str(error).startswith("too many") else "syntax"


def last_name(node: ast.AST | None) -> str:
    """The `c` of `a.b.c`, `a.b.c(...)` or `a.b.c[...]`."""
    if isinstance(node, ast.Call):
        node = node.func
    elif isinstance(node, ast.Subscript):
        node = node.value
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute):
        return node.attr
    return ""


def text_of(node: ast.AST | None) -> str | None:
    """A string literal's value, with any lone surrogate replaced so that it can be stored."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value.encode("utf-8", "replace").decode()
    return None


def is_none(node: object) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def literal_texts(node: ast.AST | None) -> list[str] | None:
    """The strings of a literal collection, or a dictionary's keys. None where it holds anything else."""
    if isinstance(node, ast.Call) and last_name(node) in _COLLECTIONS and len(node.args) == 1:
        node = node.args[0]
    if not isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict):
        return None
    items = node.keys if isinstance(node, ast.Dict) else node.elts
    texts = list(map(text_of, items))
    if None in texts:
        return None
    return list(filter(None, texts))


def name_pattern(node: ast.expr) -> str | None:
    """A regular expression for the names that a computed string can be, if any part of it is fixed."""
    storable = _pattern(node).encode("utf-8", "replace").decode().replace("?", "_")
    pattern = re.sub(r"(\.\*)+", ".*", storable)
    if pattern == ".*" or pattern.count(".*") > 4:
        return None
    return pattern


def _pattern(node: ast.expr) -> str:
    match node:
        case ast.Constant(value=str(text)):
            return re.escape(text)
        case ast.JoinedStr(values=parts):
            return "".join(map(_pattern, parts))
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _pattern(left) + _pattern(right)
        case ast.BinOp(left=ast.Constant(value=str(text)), op=ast.Mod()):
            return ".*".join(map(re.escape, re.split(r"%[^a-z]*[a-z]", text)))
        case ast.Call(func=ast.Attribute(value=ast.Constant(value=str(text)), attr="format")):
            return ".*".join(map(re.escape, re.split(r"\{[^}]*\}", text)))
    return ".*"


def targets_in(target: ast.expr) -> Iterator[ast.expr]:
    """The names, attributes and items that an assignment's target unpacks to."""
    if isinstance(target, ast.Tuple | ast.List):
        for item in target.elts:
            yield from targets_in(item)
    elif isinstance(target, ast.Starred):
        yield from targets_in(target.value)
    else:
        yield target


def unquoted(annotation: ast.expr) -> ast.expr:
    text = text_of(annotation)
    if not text:
        return annotation
    parsed = parse(f"({text})".encode())
    if isinstance(parsed, ast.Module) and parsed.body and isinstance(parsed.body[0], ast.Expr):
        return parsed.body[0].value
    return annotation


def without_none(annotation: ast.expr) -> ast.expr:
    """The `X` of `"X"`, `Optional[X]`, `X | None` or `Final[X]`."""
    node = unquoted(annotation)
    if isinstance(node, ast.BinOp) and (is_none(node.left) or is_none(node.right)):
        return without_none(node.left if is_none(node.right) else node.right)
    if isinstance(node, ast.Subscript) and last_name(node) in ("Optional", "Final", "ClassVar", "Annotated"):
        if isinstance(node.slice, ast.Tuple) and node.slice.elts:
            return without_none(node.slice.elts[0])
        return without_none(node.slice)
    return node


def annotated_class(annotation: ast.expr) -> ast.expr:
    """Like `without_none`, and also the `C` of `C[T]`."""
    node = without_none(annotation)
    return node.value if isinstance(node, ast.Subscript) else node


def parameters(arguments: ast.arguments) -> list[ast.arg]:
    starred = filter(None, (arguments.vararg, arguments.kwarg))

    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *starred]


def import_source(node: ast.ImportFrom) -> str:
    return "." * node.level + (node.module or "")
