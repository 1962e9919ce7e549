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
        title = statement.strip()
        bindings = None
        if code := _COMMENT.sub(b"", statement).strip():
            while b"(" in code and not code.endswith(b")") and (line := next(lines, b"")):
                statement += line
                code += b" " + _COMMENT.sub(b"", line).strip()
            bindings = parse_bindings(code)
            if not bindings or code.endswith(b"\\") or indent(statement) != margin:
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
    bindings = []
    for name in names.split(b","):
        alias = _ALIAS.fullmatch(name.strip())
        if not alias:
            return None
        bindings.append(Binding(module, alias[1], alias[2] or b""))
    return tuple(bindings)


def top_level_bindings(text: bytes) -> set[Binding]:
    statements = re.findall(rb"^(?:from [^\n(#]*\([^)]*\)|(?:from|import) [^\n#]*)", text, re.MULTILINE)
    bindings: set[Binding] = set()
    for statement in statements:
        bindings.update(parse_bindings(statement) or ())
    return bindings


def write_statement(bindings: Sequence[Binding], versions: Sequence[Item]) -> bytes | None:
    """The statement in the style of its versions. None where a comment of theirs would be lost."""
    first = versions[0].text
    module = bindings[0].module
    head = indent(first) + (b"from " + module + b" import " if module else b"import ")
    one_line = head + b", ".join(binding.text for binding in bindings)
    longest = _LINE_LENGTH
    tall = []
    comments: set[bytes] = set()
    for version in versions:
        lines = split_lines(version.text)
        longest = max(longest, len(lines[0].rstrip()))
        if len(lines) > 1:
            tall.append(lines)
        comments.update(map(bytes.rstrip, _COMMENT.findall(version.text)))
    if not module or (len(tall) < len(versions) and len(one_line) <= longest):
        return b"  ".join([one_line, *sorted(comments)]) + line_end(first)
    text = _in_brackets(head, bindings, tall, line_end(first))
    if any(comment not in text for comment in comments):
        return None
    return text


def _in_brackets(head: bytes, bindings: Sequence[Binding], tall: Sequence[list[bytes]], end: bytes) -> bytes:
    """One name on each line. Lines of the `tall` versions are reused, so that they keep their comments."""
    opening = b""
    line_of = {}
    for lines in tall:
        if b"(" in lines[0] and len(lines[0]) > len(opening):
            opening = lines[0]
        for line in lines[1:-1]:
            line_of[_COMMENT.sub(b"", line).strip()] = line
    if not _COMMENT.sub(b"", opening).rstrip().endswith(b"("):
        opening = head + b"(" + end
    margin = indent(head)
    inner = indent(tall[0][1]) if tall else margin + b"    "
    text = opening
    for binding in bindings:
        item = binding.text + b","
        text += line_of.get(item, inner + item + end)
    return text + margin + b")" + end


def without_names(statement: bytes, names: Container[str]) -> bytes | None:
    """One statement, less what binds these names. None where it cannot be written so."""
    match parse_items(statement, indent(statement)):
        case [item] if item.bindings:
            left = [binding for binding in item.bindings if as_name(binding.bound) not in names]
            return write_statement(left, [item]) if left else b""
    return None
