"""What a language's query captures in one file, and the scope that each node is in."""

import bisect
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node, Query, QueryCursor, Tree

from stack.languages.parsed.facts import Defined
from stack.languages.parsed.nodes import names_under, path_to_name, text_of, type_name
from stack.languages.parsed.source import Parsed

Match = dict[str, list[Node]]  # the nodes of each capture
SCOPE_KINDS = ("function", "class", "enum", "space", "block")


@dataclass
class ParsedScope:
    kind: str
    end: int
    outer: "ParsedScope | None" = None
    owners: tuple[str, ...] = ()
    spaces: tuple[str, ...] = ()
    function: str | None = None
    is_private: bool = False
    title: Node | None = None
    names: dict[str, Defined] = field(default_factory=dict)

    def find(self, name: str) -> Defined | None:
        scope: ParsedScope | None = self
        while scope:
            if name in scope.names:
                return scope.names[name]
            scope = scope.outer
        return None


def first_captured(match: Match, *captures: str) -> Node | None:
    for capture in captures:
        if capture in match:
            return match[capture][0]
    return None


class Captures:
    def __init__(self, language: type[Parsed], tree: Tree, query: Query) -> None:
        self.language = language
        self.matches: dict[str, list[Match]] = defaultdict(list)  # under each capture that they have
        for _, match in QueryCursor(query).matches(tree.root_node):
            for capture in match:
                self.matches[capture].append(match)
        self.ignored: set[int] = set()  # the offsets of names that mean nothing
        for node in self.nodes("ignored"):
            for name in names_under(node):
                self.ignored.add(name.start_byte)
        self.private = {node.id for node in self.nodes("private")}
        self.public = {node.id for node in self.nodes("public")}
        self.top = ParsedScope("file", tree.root_node.end_byte + 1, is_private=language.is_private)
        self._starts = [0]
        self._scopes = [self.top]  # the innermost scope from each of the starts on
        self._read_scopes()

    def nodes(self, capture: str) -> Iterator[Node]:
        for match in self.matches[capture]:
            yield from match[capture]

    def scope_at(self, node: Node) -> ParsedScope:
        return self._scopes[bisect.bisect(self._starts, node.start_byte) - 1]

    def qualified_name(self, node: Node, match: Match) -> tuple[list[str], str]:
        """The types or namespaces that qualify a name, and the name."""
        path = path_to_name(self.language, node)
        qualifiers = [type_name(self.language, owner) for owner in match.get("owner", ())]
        for step in path:
            if qualifier := step.child_by_field_name("scope"):
                qualifiers.append(type_name(self.language, qualifier))
        return qualifiers, text_of(path[-1]) if path else ""

    def origin(self, match: Match) -> tuple[str, str]:
        """An import's module, and the name in it if it takes one."""
        node = match["module"][0]
        imported = "".join(map(text_of, match.get("imported", ())))
        if "string" in node.type:
            return text_of(node).strip("\"'`<>"), imported
        return type_name(self.language, node), imported

    def _read_scopes(self) -> None:
        # A node that is captured as several kinds of scope is the first of them.
        by_node = {}
        for kind in reversed(SCOPE_KINDS):
            for match in self.matches[kind]:
                node = match[kind][0]
                by_node[node.id] = node, kind, match
        outermost_first = sorted(
            by_node.values(), key=lambda entry: (entry[0].start_byte, -entry[0].end_byte)
        )
        for node, kind, match in outermost_first:
            self._close_scopes(node.start_byte)
            self._starts.append(node.start_byte)
            self._scopes.append(self._inner_scope(self._scopes[-1], node, kind, match))
        self._close_scopes(self.top.end - 1)

    def _close_scopes(self, offset: int) -> None:
        scope = self._scopes[-1]
        while scope.outer and scope.end <= offset:
            self._starts.append(scope.end)
            scope = scope.outer
            self._scopes.append(scope)

    def _inner_scope(self, outer: ParsedScope, node: Node, kind: str, match: Match) -> ParsedScope:
        is_private = outer.is_private or node.id in self.private
        title = first_captured(match, "name", "title")
        scope = ParsedScope(
            kind, node.end_byte, outer, outer.owners, outer.spaces, outer.function, is_private, title
        )
        if kind == "space":
            scope.owners = ()
            if title:
                scope.spaces += tuple(map(text_of, names_under(title)))
            return scope
        name = ""
        if title:
            qualifiers, name = self.qualified_name(title, match)
            scope.owners += tuple(qualifiers)
        if kind == "class" and not name and scope.owners:
            # The members of a type with no name are reached through what holds it.
            scope.owners += (scope.owners[-1],)
        elif kind in ("class", "enum"):
            scope.owners += (name or "?",)
        elif kind == "function" and scope.function is None:
            scope.function = name
        return scope
