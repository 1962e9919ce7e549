"""A run of Python import statements as items that keep their text."""

import functools
import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stack.languages.source import NAME, as_name, indent, line_end
from stack.text import split_lines

_LINE_LENGTH = 88  # black's and ruff's default
_FROM = re.compile(rb"from\s+([\w.]+)\s+import\b\s*(.*)", re.DOTALL)
_PLAIN = re.compile(rb"import\s+(.*)", re.DOTALL)
_ALIAS = re.compile(rb"(%s(?:\.%s)*)(?:\s+as\s+(%s))?" % (NAME, NAME, NAME))
_COMMENT = re.compile(rb"#[^\n]*")


class Binding(NamedTuple):
    module: bytes  # empty for a plain `import`
    name: bytes
    alias: bytes

    @property
    def bound(self) -> bytes:
        return self.alias or self.name.partition(b".")[0]

    @property
    def origin(self) -> tuple[str, ...]:
        return tuple(as_name(part) for part in (self.module, self.name) if part)

    @property
    def text(self) -> bytes:
        return self.name + b" as " + self.alias if self.alias else self.name


@dataclass(frozen=True)
class Item:
    """A statement, or a blank or comment line."""

    key: tuple[bytes, int]  # what it imports from, or its text; and how many such came before it
    text: bytes
    bindings: tuple[Binding, ...] = ()


def parse_items(text: bytes, margin: bytes) -> list[Item] | None:
    """None unless the text holds nothing but whole imports at this margin, comments and blank lines."""
    items = []
    seen: Counter[bytes] = Counter()
    lines = iter(split_lines(text))
    for statement in lines:
        title, bindings = statement.strip(), None
        if code := _COMMENT.sub(b"", statement).strip():
            while b"(" in code and not code.endswith(b")") and (line := next(lines, b"")):
                statement += line
                code += b" " + _COMMENT.sub(b"", line).strip()
            bindings = None if code.endswith(b"\\") else parse_bindings(code)
            if not bindings or indent(statement) != margin:
                return None
            title = b"from " + bindings[0].module if bindings[0].module else b"import " + bindings[0].name
        items.append(Item((title, seen[title]), statement, bindings or ()))
        seen[title] += 1
    return items


@functools.lru_cache(maxsize=4096)
def parse_bindings(statement: bytes) -> tuple[Binding, ...] | None:
    code = _COMMENT.sub(b"", statement).replace(b"\\", b"").strip()
    if found := _FROM.fullmatch(code):
        module, names = found.groups()
        if names.startswith(b"(") and names.endswith(b")"):
            names = names[1:-1].strip().removesuffix(b",")
    elif found := _PLAIN.fullmatch(code):
        module, names = b"", found[1]
    else:
        return None
    aliases = [_ALIAS.fullmatch(name.strip()) for name in names.split(b",")]
    bindings = tuple(Binding(module, alias[1], alias[2] or b"") for alias in aliases if alias)
    return bindings if len(bindings) == len(aliases) else None


def top_level_bindings(text: bytes) -> set[Binding]:
    statements = re.findall(rb"^(?:from [^\n(#]*\([^)]*\)|(?:from|import) [^\n#]*)", text, re.MULTILINE)
    return {b for code in statements for b in parse_bindings(code) or ()}


def write_statement(bindings: Sequence[Binding], versions: Sequence[Item]) -> bytes | None:
    """The statement in the style of its versions. None where a comment of theirs would be lost."""
    first = versions[0].text
    margin, end = indent(first), line_end(first)
    module = bindings[0].module
    head = margin + (b"from " + module + b" import " if module else b"import ")
    one_line = head + b", ".join(binding.text for binding in bindings)
    layouts = [split_lines(version.text) for version in versions]
    longest = max(_LINE_LENGTH, *(len(lines[0].rstrip()) for lines in layouts))
    tall = [lines for lines in layouts if len(lines) > 1]
    if not module or (len(tall) < len(layouts) and len(one_line) <= longest):
        comments = {found.rstrip() for version in versions for found in _COMMENT.findall(version.text)}
        text = one_line + b"".join(b"  " + comment for comment in sorted(comments)) + end
    else:
        own_lines = {_COMMENT.sub(b"", line).strip(): line for lines in tall for line in lines[1:-1]}
        inner = indent(tall[0][1]) if tall else margin + b"    "
        opening = max((lines[0] for lines in tall if b"(" in lines[0]), key=len, default=b"")
        text = opening if _COMMENT.sub(b"", opening).rstrip().endswith(b"(") else head + b"(" + end
        text += b"".join(own_lines.get(b.text + b",", inner + b.text + b"," + end) for b in bindings)
        text += margin + b")" + end
    kept = all(found.rstrip() in text for version in versions for found in _COMMENT.findall(version.text))
    return text if kept else None


def without_names(statement: bytes, names: Container[str]) -> bytes | None:
    """One statement, less what binds these names. None where it cannot be written so."""
    match parse_items(statement, indent(statement)):
        case [item] if item.bindings:
            left = [binding for binding in item.bindings if as_name(binding.bound) not in names]
            return write_statement(left, [item]) if left else b""
    return None
