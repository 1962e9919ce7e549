"""From what a language's query captures to the facts of a file: first its definitions, then its uses."""

from collections import defaultdict

from msgspec.structs import replace
from tree_sitter import Node, Query, Tree

from stack.languages.parsed.captures import SCOPE_KINDS, Captures, Match, ParsedScope, first_captured
from stack.languages.parsed.facts import Defined, Facts
from stack.languages.parsed.nodes import (
    binders,
    count_parameters,
    names_under,
    path_to_name,
    text_of,
    type_name,
)
from stack.languages.parsed.source import Parsed
from stack.languages.parsed.uses import read_uses


def read_facts(language: type[Parsed], tree: Tree, query: Query) -> Facts:
    captures = Captures(language, tree, query)
    definitions = _DefinitionReader(captures)
    defined = definitions.read()
    return Facts(
        defined=defined,
        used=read_uses(captures, definitions.offsets),
        types=_read_types(captures),
        opened=_read_opened(captures),
        unparsed=tuple(node.start_point[0] for node in captures.nodes("error")),
    )


def read_definitions(language: type[Parsed], tree: Tree, query: Query) -> dict[str, list[Defined]]:
    return _DefinitionReader(Captures(language, tree, query)).read()


def _read_types(captures: Captures) -> dict[str, list[str]]:
    language = captures.language
    types: dict[str, list[str]] = {}
    for capture in ("class", "enum", "base"):
        for match in captures.matches[capture]:
            for title in match.get("name") or match.get("title") or ():
                types.setdefault(type_name(language, title), []).extend(_base_names(language, match))
    for owner in captures.nodes("owner"):
        types.setdefault(type_name(language, owner), [])
    return types


def _base_names(language: type[Parsed], match: Match) -> list[str]:
    names = []
    for base in match.get("base", ()):
        if name := type_name(language, base):
            names.append(name)
        else:
            names += [text_of(node) for node in names_under(base) if node.type == "type_identifier"]
    return names


def _read_opened(captures: Captures) -> tuple[str, ...]:
    modules = []
    for match in captures.matches["opened"]:
        modules.append(captures.origin(match)[0] if "module" in match else "")
    return tuple(dict.fromkeys(modules))


class _DefinitionReader:
    """It also enters each definition among the names of its scope, where uses look it up."""

    def __init__(self, captures: Captures) -> None:
        self._captures = captures
        self._language = captures.language
        self._defined: dict[str, dict[tuple[int, str], Defined]] = defaultdict(dict)
        self.offsets: set[int] = set()  # of the names that are being defined, and so are no uses

    def read(self) -> dict[str, list[Defined]]:
        matches = self._captures.matches
        for capture in ("name", "local", "field", "key", "alias"):
            for match in matches[capture]:
                self._define(match, capture)
        for match in matches["pattern"]:
            for leaf in binders(self._language, match["pattern"][0]):
                self._define({"name": [leaf], "whole": match.get("whole", [leaf])}, "name")
        for match in matches["unnamed"]:
            self._define_unnamed_import(match)
        return {name: list(by_place.values()) for name, by_place in self._defined.items()}

    def _define(self, match: Match, capture: str) -> None:
        path = path_to_name(self._language, match[capture][0])
        if not path or path[-1].start_byte in self._captures.ignored:
            return
        leaf = path[-1]
        if capture not in ("alias", "key"):
            self.offsets.add(leaf.start_byte)
        scope = self._captures.scope_at(leaf)
        if scope.outer and scope.title == path[0]:
            scope = scope.outer
        if capture == "local" and (scope.function is None or scope.kind in ("class", "enum")):
            return
        self._add(self._describe(match, capture, path, scope), leaf, scope)

    def _describe(self, match: Match, capture: str, path: list[Node], scope: ParsedScope) -> Defined:
        whole = first_captured(match, "whole", *SCOPE_KINDS) or path[-1]
        qualifiers, name = self._captures.qualified_name(path[0], match)
        owner = _owner(capture, qualifiers, scope)
        declared_type = parameters = ""
        takes = None
        if parameter_list := _parameter_list(match, path):
            takes = count_parameters(self._language, parameter_list)
            parameters = " ".join(text_of(parameter_list).split())
        elif "type" in match:
            declared_type = type_name(self._language, match["type"][0])
        return Defined(
            name,
            whole.start_point[0],
            whole.end_point[0],
            owner=owner,
            spaces=scope.spaces,
            function=None if owner or "global" in match else scope.function,
            is_private=not owner and self._is_private(match, capture, whole, scope),
            is_alias=capture == "alias",
            is_in_owner=scope.kind != "enum",
            type=declared_type,
            takes=takes,
            parameters=parameters,
            origin=self._captures.origin(match) if "module" in match else None,
        )

    def _is_private(self, match: Match, capture: str, whole: Node, scope: ParsedScope) -> bool:
        if whole.id in self._captures.private or (capture == "alias" and "private" in match):
            return True
        return scope.is_private and whole.id not in self._captures.public

    def _define_unnamed_import(self, match: Match) -> None:
        node = match["module"][0]
        line = node.start_point[0]
        module, _ = self._captures.origin(match)
        for name in self._language.names_of_module(module):
            self._add(
                Defined(name, line, line, is_private=True, origin=(module, "")), node, self._captures.top
            )

    def _add(self, defined: Defined, leaf: Node, scope: ParsedScope) -> None:
        key = leaf.start_byte, defined.owner
        earlier = self._defined[defined.name].get(key)
        if earlier:
            defined = _combined(earlier, defined, scope)
        self._defined[defined.name][key] = defined
        if defined.owner or defined.is_alias:
            return
        while scope.outer and scope.kind == "enum":
            scope = scope.outer
        # A name that one block defines twice has no one type.
        first = scope.names.get(defined.name)
        if first is not None and first is not earlier and first.type != defined.type:
            defined = replace(defined, type="")
        scope.names[defined.name] = defined


def _owner(capture: str, qualifiers: list[str], scope: ParsedScope) -> str:
    """The type that a definition is a member of: "?" if that has no name, and "" if there is none."""
    if capture == "field" and scope.owners:
        return scope.owners[-1]
    if capture in ("field", "key"):
        return "?"
    if qualifiers and capture != "alias":
        return qualifiers[-1]
    if scope.kind in ("class", "enum"):
        return scope.owners[-1]
    return ""


def _parameter_list(match: Match, path: list[Node]) -> Node | None:
    """The innermost one on the path to the name, or else the one that the query captured."""
    for node in reversed(path):
        if parameters := node.child_by_field_name("parameters"):
            return parameters
    if "parameters" in match:
        return match["parameters"][-1]
    return None


def _combined(earlier: Defined, later: Defined, scope: ParsedScope) -> Defined:
    """Several patterns may match one definition, and each tells a part."""
    return replace(
        later,
        line=min(earlier.line, later.line),
        last_line=max(earlier.last_line, later.last_line),
        is_private=earlier.is_private if later.is_private == scope.is_private else later.is_private,
        type=earlier.type or later.type,
        takes=earlier.takes or later.takes,
        parameters=earlier.parameters or later.parameters,
        origin=earlier.origin or later.origin,
    )
