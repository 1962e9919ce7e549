"""What some lines add to a module, class, signature, call or dictionary."""

import ast
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from stack.languages.python.syntax import FunctionNode, last_name, parse
from stack.languages.source import NAME, Effect, Member, Source, as_name, indent

_CONTINUES = re.compile(rb"\s*(?:else|elif|except|finally)\b")
_ENUM = re.compile(rb"(Enum|Flag)\b")
_TABLE = re.compile(rb"(?:self\.)?(%s)\s*(?::[^=]*)?=\s*(?:\{|dict\()" % NAME)
# Decorators and bases that keep no list of what they are given.
_INERT = frozenset(
    b"staticmethod classmethod property setter cached_property cache lru_cache wraps contextmanager "
    b"abstractmethod overload override final dataclass object Exception Enum IntEnum StrEnum Flag IntFlag "
    b"NamedTuple TypedDict Protocol ABC".split()
)
_ARITHMETIC: dict[type[ast.operator], Callable[[int, int], Any]] = {
    ast.LShift: operator.lshift,
    ast.Pow: operator.pow,
    ast.Add: operator.add,
    ast.Mult: operator.mul,
    ast.BitOr: operator.or_,
}


def read_members(source: Source, lines: range) -> list[Member] | None:
    first = next((line for line in lines if source.code(line).strip()), None)
    if first is None or source.is_in_long_text(lines.start) or not _stands_alone(source, first, lines):
        return None
    text = b"\n".join(source.lines[lines.start : lines.stop]) + b"\n"
    parent = source.parent(first)
    header = b"" if parent is None else source.code(parent).strip()
    if not header or header.startswith((b"class ", b"def __init__(")):
        body = _statements(b"if 1:\n" + text if header else text)
        if body and header:
            body = body[0].body if isinstance(body[0], ast.If) and len(body) == 1 else []
        is_record = parent is not None and (b"(" in header or _is_decorated(source, parent))
        found = [_statement(node, header, is_record) for node in body]
        if found and all(found):
            # An auto() further down counts on from the member before it.
            below = (
                range(lines.stop, source.block_of(parent).stop) if parent is not None and is_record else ()
            )
            is_counted = any(b"auto()" in source.code(line) for line in below)
            return [replace(each, is_ordered=True) if is_counted else each for each in found if each]
    last = next(code for line in reversed(lines) if (code := source.code(line).strip()))
    if parent is None or not last.endswith(b","):
        return None
    if header.endswith(b"(") and header.startswith((b"def ", b"async def ")):
        above = (line for line in range(parent + 1, first) if source.parent(line) == parent)
        return _parameters(text, by_name=any(source.code(line).lstrip().startswith(b"*") for line in above))
    table = as_name(named[1]) if (named := _TABLE.fullmatch(header)) else ""
    if header.endswith(b"("):
        return _keywords(text, table if header.lower().endswith(b"dict(") else None)
    return _entries(text, table) if header.endswith(b"{") else None


def _stands_alone(source: Source, first: int, lines: range) -> bool:
    """Whether no line around belongs to what is added, as a decorator or a shared last line does."""
    margin = indent(source.lines[first])
    below = next(
        (code for n in range(lines.stop, len(source.lines)) if (code := source.code(n)).strip()), b""
    )
    if len(indent(below)) > len(margin) or (indent(below) == margin and _CONTINUES.match(below)):
        return False
    return not _is_decorated(source, first)


def _is_decorated(source: Source, line: int) -> bool:
    above = (source.lines[n] for n in reversed(range(line)) if source.is_statement(n))
    margin = indent(source.lines[line])
    return next((text for text in above if len(indent(text)) <= len(margin)), b"").startswith(margin + b"@")


def _statement(node: ast.stmt, header: bytes, is_record: bool) -> Member | None:
    """A class with a base or a decorator may be a record, whose fields are given by position."""
    in_method, in_class = header.startswith(b"def "), header.startswith(b"class ")
    match node:
        case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=value):
            if isinstance(target, ast.Attribute) and in_method and ast.unparse(target.value) == "self":
                return Member(target.attr, effect=_effect([value]))
            if isinstance(target, ast.Name) and not in_method:
                is_field = in_class and is_record and isinstance(node, ast.AnnAssign)
                is_enum = in_class and bool(_ENUM.search(header))
                is_constant = target.id.isupper() or is_enum
                is_automatic = isinstance(value, ast.Call) and (is_enum or last_name(value) == "auto")
                claim = _value(value, is_constant) if value and not (is_automatic or is_field) else None
                is_required = is_field and not value
                return Member(
                    target.id, claim, is_field or is_automatic, is_required, effect=_effect([value])
                )
    if isinstance(node, FunctionNode | ast.ClassDef) and not in_method:
        return Member(node.name, _registration(node), is_definition=True, effect=_defining(node))
    return None


def _effect(values: Iterable[ast.AST | None]) -> Effect:
    nodes, waiting = [], [value for value in values if value]
    while waiting:
        nodes.append(node := waiting.pop())
        waiting += [node.args] if isinstance(node, ast.Lambda) else ast.iter_child_nodes(node)
    if any(isinstance(node, ast.Call | ast.NamedExpr | ast.Await | ast.Yield) for node in nodes):
        return "calls"
    # These can see all that an object or a module has so far.
    if any(last_name(node) in ("__dict__", "__annotations__") for node in nodes):
        return "calls"
    return "reads" if any(isinstance(node, ast.Name) for node in nodes) else "none"


def _defining(node: FunctionNode | ast.ClassDef) -> Effect:
    if isinstance(node, ast.ClassDef):
        takers = [*node.decorator_list, *node.bases, *(keyword.value for keyword in node.keywords)]
        effects = {
            _defining(each)
            if isinstance(each, FunctionNode | ast.ClassDef)
            else _effect([each.value if isinstance(each, ast.Assign | ast.AnnAssign) else each])
            for each in node.body
        }
    else:
        takers, effects = node.decorator_list, {_effect([*node.args.defaults, *node.args.kw_defaults])}
    if any(last_name(taker).encode() not in _INERT for taker in takers):
        effects.add("registers")
    strongest_first: tuple[Effect, ...] = ("calls", "registers", "reads")
    return next((effect for effect in strongest_first if effect in effects), "none")


def _value(node: ast.expr, is_constant: bool) -> str | None:
    """A string is a claim under any name. A constant also claims a number, however spelt, or a formula."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
        return repr(node.value) if node.value else None
    if not is_constant:
        return None
    if (number := _number(node)) is not None:
        return str(number)
    is_plain = isinstance(node, ast.Constant) and not isinstance(node.value, float)
    return None if is_plain or isinstance(node, ast.Call | ast.List | ast.Dict) else ast.dump(node)


def _number(node: ast.expr) -> int | None:
    match node:
        case ast.Constant(value=int(number)) if not isinstance(number, bool):
            return number if number.bit_length() < 256 else None
        case ast.UnaryOp(ast.USub(), operand) if (negated := _number(operand)) is not None:
            return -negated
        case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
            one, other = _number(left), _number(right)
            if one is not None and other is not None and abs(one) < 2**32 and 0 <= other <= 128:
                return int(_ARITHMETIC[type(sign)](one, other))
    return None


def _registration(node: FunctionNode | ast.ClassDef) -> str | None:
    """A decorator such as `@app.route("/x")` files its definition under that key."""
    keyed = (d for d in node.decorator_list if isinstance(d, ast.Call) and d.args)
    return next((ast.dump(d.func) + ast.dump(d.args[0]) for d in keyed), None)


def _parameters(text: bytes, by_name: bool) -> list[Member] | None:
    match _statements(b"def f(\n" + text + b"): pass"):
        case [ast.FunctionDef(args=ast.arguments([], names, None, [], _, None, defaults))]:
            # The other side's callers know nothing of a parameter, so it needs a default.
            if len(names) == len(defaults):
                return [
                    Member(name.arg, is_ordered=not by_name, effect=_effect([default]))
                    for name, default in zip(names, defaults, strict=True)
                ]
    return None


def _keywords(text: bytes, table: str | None) -> list[Member] | None:
    match _statements(b"f(\n" + text + b")"):
        case [ast.Expr(ast.Call(ast.Name(), [], keywords))] if all(keyword.arg for keyword in keywords):
            return [Member(str(each.arg), effect=_effect([each.value]), table=table) for each in keywords]
    return None


def _entries(text: bytes, table: str) -> list[Member] | None:
    match _statements(b"{\n" + text + b"}"):
        case [ast.Expr(ast.Dict(keys, values))]:
            found = [
                Member(str(key.value), None if n is None else str(n), effect=_effect([value]), table=table)
                for key, value in zip(keys, values, strict=True)
                if isinstance(key, ast.Constant)
                for n in [_number(value)]
            ]
            return found if len(found) == len(keys) else None
    return None


def _statements(source: bytes) -> list[ast.stmt]:
    parsed = parse(source.decode("utf-8", "replace").encode())
    return parsed.body if isinstance(parsed, ast.Module) else []
