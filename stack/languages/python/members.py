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
_WEAKEST_FIRST = ("none", "reads", "registers", "calls")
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
    if parent is None:
        return _block_members(_statements(text), b"", is_record=False)
    if members := _class_members(source, parent, lines, text):
        return members
    if not source.first_code(reversed(lines)).rstrip().endswith(b","):
        return None
    return _bracket_members(source, parent, first, text)


def _class_members(source: Source, parent: int, lines: range, text: bytes) -> list[Member] | None:
    """What the lines add to the body of a class or of its `__init__`."""
    header = source.code(parent).strip()
    if not header.startswith((b"class ", b"def __init__(")):
        return None
    wrapped = _statements(b"if 1:\n" + text)
    if len(wrapped) != 1 or not isinstance(wrapped[0], ast.If):
        return None
    # A class with a base or a decorator may be a record, whose fields are given by position.
    is_record = b"(" in header or _is_decorated(source, parent)
    members = _block_members(wrapped[0].body, header, is_record)
    if members and is_record:
        # An auto() further down counts on from the member before it.
        below = range(lines.stop, source.block_of(parent).stop)
        if any(b"auto()" in source.code(line) for line in below):
            return [replace(member, is_ordered=True) for member in members]
    return members


def _block_members(body: list[ast.stmt], header: bytes, is_record: bool) -> list[Member] | None:
    members = []
    for node in body:
        member = _statement_member(node, header, is_record)
        if member is None:
            return None
        members.append(member)
    return members or None


def _bracket_members(source: Source, parent: int, first: int, text: bytes) -> list[Member] | None:
    """What the lines add to a signature, a call or a dictionary."""
    header = source.code(parent).strip()
    if header.endswith(b"(") and header.startswith((b"def ", b"async def ")):
        return _parameters(text, by_name=_follows_a_star(source, parent, first))
    named = _TABLE.fullmatch(header)
    table = as_name(named[1]) if named else ""
    if header.lower().endswith(b"dict("):
        return _keywords(text, table)
    if header.endswith(b"("):
        return _keywords(text, None)
    if header.endswith(b"{"):
        return _entries(text, table)
    return None


def _follows_a_star(source: Source, signature: int, parameter: int) -> bool:
    for line in range(signature + 1, parameter):
        if source.parent(line) == signature and source.code(line).lstrip().startswith(b"*"):
            return True
    return False


def _stands_alone(source: Source, first: int, lines: range) -> bool:
    """Whether no line around belongs to what is added, as a decorator or a shared last line does."""
    margin = indent(source.lines[first])
    below = source.first_code(range(lines.stop, len(source.lines)))
    if len(indent(below)) > len(margin) or (indent(below) == margin and _CONTINUES.match(below)):
        return False
    return not _is_decorated(source, first)


def _is_decorated(source: Source, line: int) -> bool:
    margin = indent(source.lines[line])
    for above in reversed(range(line)):
        text = source.lines[above]
        if source.is_statement(above) and len(indent(text)) <= len(margin):
            return text.startswith(margin + b"@")
    return False


def _statement_member(node: ast.stmt, header: bytes, is_record: bool) -> Member | None:
    in_method = header.startswith(b"def ")
    match node:
        case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=value):
            if isinstance(target, ast.Attribute) and in_method and ast.unparse(target.value) == "self":
                return Member(target.attr, effect=_effect([value]))
            if isinstance(target, ast.Name) and not in_method:
                if is_record and isinstance(node, ast.AnnAssign):
                    return Member(target.id, is_ordered=True, is_required=not value, effect=_effect([value]))
                return _variable(target.id, value, is_enum=bool(_ENUM.search(header)))
    if isinstance(node, FunctionNode | ast.ClassDef) and not in_method:
        return Member(node.name, _registration(node), is_definition=True, effect=_defining(node))
    return None


def _variable(name: str, value: ast.expr | None, is_enum: bool) -> Member:
    if value is None:
        return Member(name)
    if isinstance(value, ast.Call) and (is_enum or last_name(value) == "auto"):
        return Member(name, is_ordered=True, effect=_effect([value]))
    return Member(name, _claim(value, is_constant=name.isupper() or is_enum), effect=_effect([value]))


def _effect(values: Iterable[ast.AST | None]) -> Effect:
    effect: Effect = "none"
    pending = list(filter(None, values))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Call | ast.NamedExpr | ast.Await | ast.Yield):
            return "calls"
        # These can see all that an object or a module has so far.
        if last_name(node) in ("__dict__", "__annotations__"):
            return "calls"
        if isinstance(node, ast.Name):
            effect = "reads"
        if isinstance(node, ast.Lambda):
            pending.append(node.args)
        else:
            pending += ast.iter_child_nodes(node)
    return effect


def _defining(node: FunctionNode | ast.ClassDef) -> Effect:
    """The effect of running a `def` or `class` statement."""
    receivers = list(node.decorator_list)  # of the new function or class
    effects: list[Effect] = []
    if isinstance(node, ast.ClassDef):
        receivers += node.bases
        receivers += [keyword.value for keyword in node.keywords]
        for statement in node.body:
            if isinstance(statement, FunctionNode | ast.ClassDef):
                effects.append(_defining(statement))
            elif isinstance(statement, ast.Assign | ast.AnnAssign):
                effects.append(_effect([statement.value]))
            else:
                effects.append(_effect([statement]))
    else:
        effects.append(_effect([*node.args.defaults, *node.args.kw_defaults]))
    if any(last_name(receiver).encode() not in _INERT for receiver in receivers):
        effects.append("registers")
    return max(effects, key=_WEAKEST_FIRST.index)


def _claim(node: ast.expr, is_constant: bool) -> str | None:
    """A string is a claim under any name. A constant also claims a number, however spelt, or a formula."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
        return repr(node.value) if node.value else None
    if not is_constant:
        return None
    if (number := _number(node)) is not None:
        return str(number)
    is_plain = isinstance(node, ast.Constant) and not isinstance(node.value, float)
    if is_plain or isinstance(node, ast.Call | ast.List | ast.Dict):
        return None
    return ast.dump(node)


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
    for decorator in node.decorator_list:
        if isinstance(decorator, ast.Call) and decorator.args:
            return ast.dump(decorator.func) + ast.dump(decorator.args[0])
    return None


def _parameters(text: bytes, by_name: bool) -> list[Member] | None:
    match _statements(b"def f(\n" + text + b"): pass"):
        case [ast.FunctionDef(args=ast.arguments([], names, None, [], _, None, defaults))]:
            # The other side's callers know nothing of a parameter, so it needs a default.
            if len(names) == len(defaults):
                members = []
                for name, default in zip(names, defaults, strict=True):
                    members.append(Member(name.arg, is_ordered=not by_name, effect=_effect([default])))
                return members
    return None


def _keywords(text: bytes, table: str | None) -> list[Member] | None:
    match _statements(b"f(\n" + text + b")"):
        case [ast.Expr(ast.Call(ast.Name(), [], keywords))]:
            members = []
            for keyword in keywords:
                if not keyword.arg:
                    return None
                members.append(Member(keyword.arg, effect=_effect([keyword.value]), table=table))
            return members
    return None


def _entries(text: bytes, table: str) -> list[Member] | None:
    match _statements(b"{\n" + text + b"}"):
        case [ast.Expr(ast.Dict(keys, values))]:
            members = []
            for key, value in zip(keys, values, strict=True):
                if not isinstance(key, ast.Constant):
                    return None
                number = _number(value)
                claim = None if number is None else str(number)
                members.append(Member(str(key.value), claim, effect=_effect([value]), table=table))
            return members

    return None


def _statements(source: bytes) -> list[ast.stmt]:
    parsed = parse(source.decode("utf-8", "replace").encode())
    return parsed.body if isinstance(parsed, ast.Module) else []
