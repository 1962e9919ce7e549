"""Python through the protocol.

Layout is read from the text; definitions and names need a file that parses.
"""

import ast
import builtins
import functools
import keyword
import re
from typing import TYPE_CHECKING

from stack.languages.python.syntax import FunctionNode, import_source, parse, targets_in, text_of
from stack.languages.source import NAME, QUOTED, Definition, Import, Source, as_name

if TYPE_CHECKING:
    from stack.languages.python.scopes import Scope

_HEADER = re.compile(rb"\s*(?:async\s+)?(def|class)\s+(%s)" % NAME)
_DECORATED_WITHIN = 40  # lines


class Python(Source):
    suffixes = (".py", ".pyi")
    is_code = True
    reserved = frozenset(name.encode() for name in (*keyword.kwlist, *dir(builtins), "self", "cls"))
    COMMENT, STRING = rb"#[^\n]*", QUOTED
    LONG_STRING = rb"""(?s:\"\"\"(?:[^"\\]++|\\.|"(?!""))*+\"\"\"|\'\'\'(?:[^'\\]++|\\.|'(?!''))*+\'\'\')"""

    @functools.cached_property
    def module(self) -> ast.Module | None:
        parsed = parse(self.text)
        return parsed if isinstance(parsed, ast.Module) else None

    @functools.cached_property
    def _scopes(self) -> list["Scope"]:
        # Its records load msgspec, which reading a file's layout has no need of.
        from stack.languages.python.scopes import read_scopes

        return read_scopes(self.module) if self.module else []

    def definitions(self) -> list[Definition]:
        """Functions and classes, and what a module or a class assigns."""
        found = []
        for scope in self._scopes:
            around = tuple(part.partition("~")[0] for part in scope.name.split(".") if part)
            for statement, _ in scope.statements:
                names = []
                if isinstance(statement, FunctionNode | ast.ClassDef):
                    names = [statement.name]
                elif isinstance(statement, ast.Assign | ast.AnnAssign) and not isinstance(
                    scope.node, FunctionNode
                ):
                    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
                    names = [
                        one.id
                        for target in targets
                        for one in targets_in(target)
                        if isinstance(one, ast.Name)
                    ]
                found += [Definition(name, around, lines_of(statement)) for name in names]
        return found

    def imports(self) -> list[Import]:
        found = []
        for scope in self._scopes:
            for statement, _ in scope.statements:
                if isinstance(statement, ast.Import | ast.ImportFrom):
                    source = (import_source(statement),) if isinstance(statement, ast.ImportFrom) else ()
                    is_plain = scope.parent is None and statement.col_offset == 0
                    found += [
                        Import(
                            alias.asname or alias.name.partition(".")[0],
                            (*source, alias.name),
                            lines_of(statement),
                            is_plain,
                        )
                        for alias in statement.names
                    ]
        return found

    def uses(self) -> set[str]:
        """A string counts where it could be an annotation or an exported name."""
        if self.module is None:
            names = super().uses()
            strings = [
                as_name(token.text).strip("\"'") for token in self.tokens(self.text) if token.kind == "string"
            ]
            names.update(
                name
                for text in strings
                for field in re.findall(r"\{([^}]*)", text)
                for name in _names_in(field)
            )
        else:
            nodes = list(ast.walk(self.module))
            names = {
                node.id
                for node in nodes
                if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store)
            }
            strings = [text for node in nodes if (text := text_of(node))]
        return names.union(*(_names_in(text) for text in strings if not re.search(r"\w \w", text)))

    def name_of(self, line: int) -> str | None:
        """A decorator belongs to what it decorates."""
        lines = self.lines
        if lines[line].lstrip().startswith(b"@"):
            below = (_HEADER.match(text) for text in lines[line + 1 : line + _DECORATED_WITHIN])
            found = next(filter(None, below), None)
        else:
            found = _HEADER.match(lines[line])
        return as_name(found[2]) if found else None

    def runs_in_order(self, line: int) -> bool:
        above = list(self.enclosing(line))
        if not above or (
            not self.code(above[0]).rstrip().endswith(b":") and not _HEADER.match(self.lines[above[0]])
        ):
            return False
        header = next(filter(None, (_HEADER.match(self.lines[each]) for each in above)), None)
        return header is not None and header[1] == b"def"

    def _is_documentation(self, start: int, end: int) -> bool:
        line_start = self.text.rfind(b"\n", 0, start) + 1
        before = self.text[max(line_start - 200, 0) : line_start].rstrip()
        after = self.text[end : end + 200].partition(b"\n")[0].strip()
        is_alone = self.text[line_start:start].strip().lower() in (b"", b"r", b"u") and not after
        return is_alone and not before.endswith((b"(", b",", b"[", b"=", b"\\", b"+"))


def lines_of(statement: ast.stmt) -> range:
    first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    return range(first - 1, statement.end_lineno or first)


def _names_in(text: str) -> list[str]:
    return re.findall(r"(?<![\w.])[^\W\d]\w*", text)
