"""What the tree-sitter languages share. Each adds a query and a few tables.

| Capture | Marks |
|---|---|
| `@name` | What is defined; `@local` if it counts only in a function. A `@pattern` binds several. |
| `@field` `@key` `@alias` | A member of the type around it; one of no type; a name that is also a use |
| `@parameters` `@type` `@base` `@owner` | Of that definition. `@whole` is all of it. |
| `@function` `@class` `@space` `@block` | What encloses code. `@title` names one and defines nothing. |
| `@enum` | A type whose members need no qualifier |
| `@private` `@public` | Exceptions to `is_private`. `@global` is no local even inside a function. |
| `@use` | A name. `@member` has a `@receiver` or a `@type`, and `@qualified` has a `@qualifier`. |
| `@callee` `@arguments` `@flat` | A call; and tokens that are code, though the grammar leaves them flat |
| `@inline` `@override` | A macro's body; and a method that a base, or a `@type`, must have too |
| `@guard` `@guarded` | A condition; and the code that counts only where the names in it are defined |
| `@module` | An import. It may have an `@imported` name and a `@name`, or be `@unnamed` or `@opened`. |
| `@unclear` `@ignored` | Text in which names may mean anything; and in which they mean nothing |
"""

import functools
import importlib
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Literal, Protocol

from stack.languages.lexing import NEVER
from stack.languages.source import Definition, Import, as_name, word
from stack.languages.text import Braces

if TYPE_CHECKING:
    from tree_sitter import Language, Query, Tree

    from stack.languages.parsed.facts import Defined, Facts

Grammar = tuple[str, str]  # a module, and the function in it that gives the language
UNPARSED = "it would not parse"  # or else the grammar is older than the code
_TEXT_NODE = re.compile("string|char|comment")
_BLOCK = re.compile(rb"\{\r?\n((?:[ \t#].*\n|\r?\n)++)(?=\})")
_PAIRS = ((b"{", b"}"), (b"/*", b"*/"), (b"#if", b"#endif"))


class Listing(Protocol):
    """The files of a tree."""

    def named(self, ending: str) -> Sequence[str]:
        """The files whose path ends in these whole parts."""

    def within(self, folder: str) -> Sequence[str]: ...

    def read(self, path: str) -> bytes:
        """Empty where there is no such file."""


class Parsed(Braces):
    title: ClassVar[str]
    GRAMMAR: ClassVar[Grammar]
    QUERY: ClassVar[str]
    # Where a name that a file does not define may come from.
    sharing: ClassVar[Literal["project", "folder", "imports"]]
    is_private: ClassVar[bool] = False
    has_implicit_receiver: ClassVar[bool] = False  # a method reaches its type's members by name alone
    counts_arguments: ClassVar[bool] = True
    # Finds, with no parser, each type that a file may give members or bases.
    TYPE: ClassVar[re.Pattern[bytes]]
    INNER: ClassVar[tuple[str, ...]]  # the fields that lead to a node's name, and nodes that end in theirs
    ACCESS: ClassVar[str] = "field_expression"  # the kind of node for `a.b`
    ACCESS_SIGNS: ClassVar[tuple[str, ...]] = (".",)
    BINDERS: ClassVar[tuple[str, ...]] = ("identifier",)  # the kinds of name that a pattern binds
    CONSTRUCTOR: ClassVar[str] = ""  # the member that takes a call of its type
    OPTIONAL: ClassVar[frozenset[str]] = frozenset()  # kinds of parameter
    VARIADIC: ClassVar[frozenset[str]] = frozenset()  # kinds of parameter or argument that stand for many
    WRAPPERS: ClassVar[frozenset[str]] = frozenset()  # types that pass on the members of what they hold
    NOISE: ClassVar[re.Pattern[bytes]] = re.compile(NEVER)  # its group is hidden from the grammar
    VERBATIM: ClassVar[frozenset[str]] = frozenset({"ERROR"})  # kinds of node in which spacing may be meaning
    IMPORT_STATEMENT: ClassVar[bytes]  # its whole lines
    AROUND_IMPORTS: ClassVar[bytes] = b"%s"  # wraps an import statement into a file that parses
    imports_in_order: ClassVar[bool] = False
    is_well_parsed: ClassVar[bool] = True  # what the grammar rejects is most likely wrong
    VENDORED: ClassVar[str] = ""  # the folder that holds copies of dependencies
    GENERATORS: ClassVar[tuple[str, ...]] = ()  # files from which a build may make definitions

    @classmethod
    def locate(cls, module: str, path: str, files: Listing) -> Sequence[str]:
        """The files that an import in `path` may mean."""
        return ()

    @classmethod
    def names_of_module(cls, module: str) -> list[str]:
        """What an import that gives no name of its own may bind."""
        return []

    @classmethod
    def hides_its_name(cls, statement: bytes) -> bool:
        """Whether an import binds a name that its text does not tell."""
        return False

    @classmethod
    def spaces_of(cls, path: str) -> tuple[str, ...]:
        """The namespaces that a file is in by its place."""
        return ()

    @classmethod
    def may_define(cls, text: bytes, name: str) -> bool:
        """False if it shows with no parser that the file has nothing of this name that can be called."""
        return True

    @classmethod
    def passes_on(cls, text: bytes, space: str) -> bool:
        """Whether a file may make the names of a namespace those of the one around it."""
        return True

    @classmethod
    def is_shared(cls, path: str) -> bool:
        """Whether even what the file keeps private becomes part of other files."""
        return False

    @classmethod
    def is_compiled(cls, path: str, files: Listing) -> bool:
        return True

    @classmethod
    @functools.cache
    def build(cls) -> str:
        """The version of its grammar, for what is cached."""
        from importlib.metadata import version

        return version(cls.GRAMMAR[0])

    @functools.cached_property
    def facts(self) -> "Facts":
        from stack.languages.parsed.reading import read_facts

        return read_facts(type(self), self._parse(), _query(self.GRAMMAR, self.QUERY))

    def defined(self) -> dict[str, list["Defined"]]:
        """That part of the facts alone."""
        from stack.languages.parsed.reading import read_definitions

        return read_definitions(type(self), self._parse(), _query(self.GRAMMAR, self.QUERY))

    def _parse(self, text: bytes | None = None) -> "Tree":
        from tree_sitter import Parser

        return Parser(_language(self.GRAMMAR)).parse(text or self.NOISE.sub(_blanked, self.text))

    def syntax(self) -> list[object] | None:
        found: list[object] = []
        pending = [self._parse(self.text).root_node]
        while pending:
            node = pending.pop()
            is_text = node.type in self.VERBATIM or _TEXT_NODE.search(node.type)
            if is_text or not node.child_count:
                found.append((node.type, node.text))
            else:
                found.append((node.type, node.child_count))
                pending += reversed(node.children)
        return found

    def flaw(self) -> str | None:
        if self.is_well_parsed:
            return (super().flaw() or UNPARSED) if self._has_error else None
        flaw = super().flaw()
        return flaw if flaw and self._has_error else None

    @functools.cached_property
    def _has_error(self) -> bool:
        return self._parse().root_node.has_error

    def imports(self) -> list[Import]:
        """Each statement, by its text. What it binds is in the facts."""
        found = []
        line = counted = 0
        for match in re.finditer(b"(?m)^" + self.IMPORT_STATEMENT, self.text):
            line += self.text.count(b"\n", counted, match.start())
            counted = match.start()
            parent = self.parent(line)
            if not self.is_in_long_text(line) and (parent is None or self._holds_imports(parent)):
                found.append(Import("", (as_name(match[0]),), range(line, line + match[0].count(b"\n"))))
        return found

    def _holds_imports(self, line: int) -> bool:
        return True

    def definitions(self) -> list[Definition]:
        found = []
        for same_name in self.facts.defined.values():
            for defined in same_name:
                if defined.function is None and not defined.origin:
                    scope = tuple(filter(None, (*defined.spaces, defined.owner)))
                    found.append(Definition(defined.name, scope, range(defined.line, defined.last_line + 1)))
        return sorted(found, key=lambda definition: definition.lines.start)


def without_other_blocks(text: bytes, name: bytes) -> bytes:
    """Far quicker to parse: each block at the margin is emptied, unless it has the name."""
    has_name = word(name).search

    def emptied(block: re.Match[bytes]) -> bytes:
        inside = block[1]
        is_closed = all(inside.count(opening) == inside.count(closing) for opening, closing in _PAIRS)
        is_needed = has_name(inside) or not is_closed or inside.count(b"`") % 2
        return block[0] if is_needed else b"{\n"

    return _BLOCK.sub(emptied, text)


def _blanked(found: re.Match[bytes]) -> bytes:
    """The match, with spaces in place of the group that matched."""
    group = found.lastindex or 0
    start = found.start(group) - found.start()
    end = found.end(group) - found.start()

    return found[0][:start] + re.sub(rb"[^\n]", b" ", found[0][start:end]) + found[0][end:]


@functools.cache
def _language(grammar: Grammar) -> "Language":
    from tree_sitter import Language

    return Language(getattr(importlib.import_module(grammar[0]), grammar[1])())


@functools.cache
def _query(grammar: Grammar, query: str) -> "Query":
    from tree_sitter import Query

    return Query(_language(grammar), query + "[(ERROR) (MISSING)] @error")
