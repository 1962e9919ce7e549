"""Python through the protocol.

Layout is read from the text; only definitions need a file that parses.
"""

import ast
import builtins
import functools
import keyword
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from stack.languages.lexing import QUOTED
from stack.languages.python.import_lines import parse_bindings
from stack.languages.python.syntax import FunctionNode, parse, targets_in
from stack.languages.source import NAME, Definition, Import, Member, Source, as_name, indent, word

if TYPE_CHECKING:
    from stack.languages.python.scopes import Scope

_HEADER = re.compile(rb"\s*(?:async\s+)?(def|class)\s+(%s)" % NAME)
# It starts with the line end before it, which a search finds far sooner than it finds `^`.
_IMPORT = re.compile(
    rb"\n([ \t]*+(?:from [\w. ]+ import[ \t]*\((?:[^)#]|#[^\n]*)*+\)|(?:from|import) (?:\\\r?\n|[^\n#;])*))"
)
_FUNCTION = re.compile(rb"\n([ \t]*+)(?:async )?def ")
_SENTENCE = re.compile(rb"\w \w")
_DECORATED_WITHIN = 40  # lines


class Python(Source):
    suffixes = (".py", ".pyi")
    is_code = True
    reserved = frozenset(name.encode() for name in (*keyword.kwlist, *dir(builtins), "self", "cls"))
    definers = frozenset((b"def", b"class"))
    IMPORT = re.compile(rb"\s*(import|from) ")
    COMMENT, STRING = rb"#[^\n]*", QUOTED
    LONG_STRING = rb"""(?s:\"\"\"(?:[^"\\]++|\\.|"(?!""))*+\"\"\"|\'\'\'(?:[^'\\]++|\\.|'(?!''))*+\'\'\')"""

    @functools.cached_property
    def module(self) -> ast.Module | None:
        parsed = parse(self.text)
        return parsed if isinstance(parsed, ast.Module) else None

    def syntax(self) -> list[object] | None:
        if self.module is None:
            return None
        found: list[object] = []
        for node in ast.walk(self.module):
            fields = [_shape(value) for _, value in ast.iter_fields(node)]
            found.append((type(node), fields))
        for token in self.tokens(self.text):
            if token.kind == "comment":
                found.append(token.text.rstrip())
        return found

    def module_near(self, spans: Sequence[range]) -> ast.Module | None:
        """Quicker than `module`: the functions that lie clear of these lines are left empty."""
        lines = list(self.lines)
        line = counted = done = 0
        for header in _FUNCTION.finditer(self.text):
            line += self.text.count(b"\n", counted, header.end())
            counted = header.end()
            if line >= done and not self.is_in_long_text(line):
                # Its decorators lie somewhere after the function before it.
                start, done = done, self._function_end(line, header)
                if not any(span.start <= done and start <= span.stop for span in spans):
                    lines[line:done] = [header[1] + b"def _(): pass", *[b""] * (done - line - 1)]
        parsed = parse(b"\n".join(lines))
        return parsed if isinstance(parsed, ast.Module) else self.module

    def _function_end(self, line: int, header: re.Match[bytes]) -> int:
        counted = header.end()
        outdented = re.compile(rb"\n[ \t]{0,%d}+[\w@\x80-\xff]" % len(header[1]))
        for found in outdented.finditer(self.text, counted):
            line += self.text.count(b"\n", counted, found.end())
            counted = found.end()
            if not self.is_in_long_text(line):
                return line
        return len(self.lines)

    @functools.cached_property
    def _scopes(self) -> list["Scope"]:
        # Its records load msgspec, which reading a file's layout has no need of.
        from stack.languages.python.binding import read_scopes

        return read_scopes(self.module) if self.module else []

    def definitions(self) -> list[Definition]:
        """Functions and classes, and what a module or a class assigns."""
        found = []
        for scope in self._scopes:
            around = tuple(part.partition("~")[0] for part in scope.name.split(".") if part)
            for statement, _ in scope.statements:
                if isinstance(statement, FunctionNode | ast.ClassDef):
                    found.append(Definition(statement.name, around, lines_of(statement)))
                elif not isinstance(scope.node, FunctionNode):
                    for name in _assigned_names(statement):
                        found.append(Definition(name, around, lines_of(statement)))
        return found

    def imports(self) -> list[Import]:
        return self._imports

    @functools.cached_property
    def _imports(self) -> list[Import]:
        found = []
        line = counted = 0
        for statement in _IMPORT.finditer(b"\n" + self.text):
            line += self.text.count(b"\n", counted, statement.start())
            counted = statement.start()
            if not self.is_in_long_text(line):
                lines = range(line, line + statement[1].count(b"\n") + 1)
                is_plain = not indent(statement[1])
                for binding in parse_bindings(statement[1]) or ():
                    found.append(Import(as_name(binding.bound), binding.origin, lines, is_plain))
        return found

    def _uses_on(self, line: int, name: bytes) -> bool:
        """A string counts where it could be an annotation, an exported name or an f-string."""
        if super()._uses_on(line, name):
            return True
        code = self.code(line)
        for token in self.tokens(code):
            if token.kind != "string":
                continue
            is_formatted = b"f" in code[max(token.start - 2, 0) : token.start].lower()
            if not is_formatted and _SENTENCE.search(token.text):
                continue
            for found in word(name).finditer(token.text):
                if not token.text.endswith(b".", 0, found.start()):
                    return True
        return False

    def members(self, lines: range) -> list[Member] | None:
        from stack.languages.python.members import read_members

        return read_members(self, lines)

    def name_of(self, line: int) -> str | None:
        """A decorator belongs to what it decorates."""
        text = self.lines[line]
        if not text.lstrip().startswith(b"@"):
            header = _HEADER.match(text)
            return as_name(header[2]) if header else None
        for below in self.lines[line + 1 : line + _DECORATED_WITHIN]:
            if header := _HEADER.match(below):
                return as_name(header[2])
        return None

    def runs_in_order(self, line: int) -> bool:
        """True for a statement in a function, but not for an item in brackets."""
        parent = self.parent(line)
        if parent is None:
            return False
        if not self.code(parent).rstrip().endswith(b":") and not _HEADER.match(self.lines[parent]):
            return False
        for above in self.enclosing(line):
            if header := _HEADER.match(self.lines[above]):
                return header[1] == b"def"
        return False

    def _is_documentation(self, start: int, end: int) -> bool:
        line_start = self.text.rfind(b"\n", 0, start) + 1
        before = self.text[max(line_start - 200, 0) : line_start].rstrip()
        after = self.text[end : end + 200].partition(b"\n")[0].strip()
        is_alone = self.text[line_start:start].strip().lower() in (b"", b"r", b"u") and not after
        return is_alone and not before.endswith((b"(", b",", b"[", b"=", b"\\", b"+"))


def lines_of(statement: ast.stmt) -> range:
    first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    return range(first - 1, statement.end_lineno or first)


def _assigned_names(statement: ast.stmt) -> Iterator[str]:
    targets = []
    if isinstance(statement, ast.Assign):
        targets = statement.targets
    elif isinstance(statement, ast.AnnAssign):
        targets = [statement.target]
    for target in targets:
        for single in targets_in(target):
            if isinstance(single, ast.Name):
                yield single.id


def _shape(field: object) -> object:
    """A node's field without what lies below it. Unlike `ast.dump`, this does not recurse into deep code."""
    if isinstance(field, list):
        return [_shape(item) for item in field]
    return type(field) if isinstance(field, ast.AST) else repr(field)
