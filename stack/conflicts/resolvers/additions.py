"""Both sides add Python definitions, fields or named arguments under distinct names: keep both."""

import ast
import re
import warnings
from dataclasses import dataclass

from stack.conflicts.resolvers.scene import Scene
from stack.conflicts.source import PYTHON, in_docstring, indent, line_end, statement_lines, word
from stack.text import split_lines

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_CONTINUES = re.compile(rb"\s*(?:else|elif|except|finally)\b")


@dataclass(frozen=True)
class _Unit:
    name: str
    value: ast.expr | None = None
    is_definition: bool = False


def resolve(scene: Scene) -> bytes | None:
    hunk = scene.hunk
    if not scene.path.endswith(PYTHON) or hunk.base.strip() or in_docstring(scene.before):
        return None
    firsts = [next(iter(statement_lines(split_lines(side))), b"") for side in (hunk.upstream, hunk.fork)]
    margin = indent(firsts[0])
    if not all(firsts) or indent(firsts[1]) != margin or not _stands_alone(scene, margin):
        return None
    header = _header(scene.before, margin)
    upstream, fork = _units(header, hunk.upstream, margin), _units(header, hunk.fork, margin)
    if not upstream or not fork or _clash(scene, header, upstream, fork):
        return None
    end = line_end(hunk.upstream)
    text = hunk.upstream if hunk.upstream.endswith(b"\n") else hunk.upstream + end
    touching = split_lines(text)[-1].strip() and split_lines(hunk.fork)[0].strip()
    if touching and (upstream[-1].is_definition or fork[0].is_definition):
        text += end if margin else 2 * end
    return text + hunk.fork


def _stands_alone(scene: Scene, margin: bytes) -> bool:
    """Whether no line around the hunk belongs to what is added, as a decorator or a shared last line does."""
    below = next(iter(statement_lines(split_lines(scene.after[:4000]))), b"")
    if len(indent(below)) > len(margin) or (indent(below) == margin and _CONTINUES.match(below)):
        return False
    above = statement_lines(reversed(split_lines(scene.before)))
    openers = (
        line for line in above if len(indent(line)) <= len(margin) and not line.strip().startswith(b")")
    )
    return not next(openers, b"").startswith(margin + b"@")


def _header(before: bytes, margin: bytes) -> bytes:
    """The line that opens the block or bracket that the hunk is in; empty at the top level."""
    above = statement_lines(reversed(split_lines(before))) if margin else ()
    outer = (line.strip() for line in above if len(indent(line)) < len(margin))
    return next((line for line in outer if not line.startswith(b")")), b"")


def _units(header: bytes, text: bytes, margin: bytes) -> list[_Unit] | None:
    """What the text adds, or None where any of it depends on its position."""
    if not header or header.startswith((b"class ", b"def __init__(")):
        body = _parse(b"if 1:\n" + text if margin else text)
        if body and margin:
            body = body[0].body if isinstance(body[0], ast.If) and len(body) == 1 else []
        units = [_statement_unit(node, in_method=header.startswith(b"def ")) for node in body]
        if units and all(units):
            return [unit for unit in units if unit]
    if not text.rstrip().endswith(b",") and not re.search(rb",\s*#[^\n]*\s*$", text):
        return None
    if header.endswith(b"(") and header.startswith((b"def ", b"async def ")):
        return _parameters(text)
    if header.endswith(b"("):
        return _keywords(text)
    return _entries(text) if header.endswith(b"{") else None


def _statement_unit(node: ast.stmt, in_method: bool) -> _Unit | None:
    match node:
        case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=value):
            if isinstance(target, ast.Name) and not in_method:
                return _Unit(target.id, value)
            if isinstance(target, ast.Attribute) and in_method and ast.unparse(target.value) == "self":
                return _Unit(target.attr, value)
    return _Unit(node.name, is_definition=True) if isinstance(node, _DEFINITIONS) and not in_method else None


def _parameters(text: bytes) -> list[_Unit] | None:
    match _parse(b"def f(\n" + text + b"\n): pass"):
        case [ast.FunctionDef(args=ast.arguments([], names, None, [], _, None, defaults))]:
            # Callers give a parameter that has no default by position.
            if len(names) == len(defaults):
                return [_Unit(name.arg) for name in names]
    return None


def _keywords(text: bytes) -> list[_Unit] | None:
    match _parse(b"f(\n" + text + b"\n)"):
        case [ast.Expr(ast.Call(ast.Name(), [], keywords))] if all(keyword.arg for keyword in keywords):
            return [_Unit(str(keyword.arg)) for keyword in keywords]
    return None


def _entries(text: bytes) -> list[_Unit] | None:
    match _parse(b"{\n" + text + b"\n}"):
        case [ast.Expr(ast.Dict(keys))]:
            names = [_Unit(str(key.value)) for key in keys if isinstance(key, ast.Constant)]
            return names if len(names) == len(keys) else None
    return None


def _parse(source: bytes) -> list[ast.stmt]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source.decode("utf-8", "replace")).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _clash(scene: Scene, header: bytes, upstream: list[_Unit], fork: list[_Unit]) -> bool:
    if {unit.name for unit in upstream} & {unit.name for unit in fork}:
        return True
    for unit in fork:
        # Upstream may have added the same thing further off.
        pattern = word(unit.name.encode())
        if pattern.search(scene.files.upstream) and not pattern.search(scene.files.base):
            return True
    if not header.startswith(b"class "):
        return False
    values = [
        {ast.dump(unit.value) for unit in side if isinstance(unit.value, ast.Constant)}
        for side in (upstream, fork)
    ]
    same_member_value = re.search(rb"(Enum|Flag)\b", header) and values[0] & values[1]
    # In a dataclass, a field with no default cannot follow one that has a default.
    bare_after_default = any(unit.value for unit in upstream) and not (fork[0].value or fork[0].is_definition)
    return bool(same_member_value or bare_after_default)
