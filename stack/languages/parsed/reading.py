"""From what a language's query captures to the facts of a file."""

import bisect
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace
from tree_sitter import Node, Query, QueryCursor, Tree

from stack.languages.parsed.facts import Defined, Facts, Used, Way
from stack.languages.parsed.nodes import (
    binders,
    count_arguments,
    count_parameters,
    is_name,
    leaves,
    text_of,
    type_name,
    way_in,
)
from stack.languages.parsed.source import Parsed
from stack.languages.source import NAME, as_name, word

Match = dict[str, list[Node]]
_ENCLOSURES = ("function", "class", "enum", "space", "block")
_SELF = ("self", "this", "Self")
_REQUIRED = re.compile(rb"(?:^|&&)\s*(?:defined\b[\s(]*)?(\w+)[\s)]*(?=&&|$)")  # a term of an `#if`


@dataclass
class _Scope:
    kind: str
    end: int
    outer: "_Scope | None" = None
    owners: tuple[str, ...] = ()
    spaces: tuple[str, ...] = ()
    function: str | None = None
    is_private: bool = False
    title: Node | None = None
    names: dict[str, Defined] = field(default_factory=dict)

    def find(self, name: str) -> Defined | None:
        scope: _Scope | None = self
        while scope and name not in scope.names:
            scope = scope.outer
        return scope.names[name] if scope else None


def read_facts(language: type[Parsed], tree: Tree, query: Query) -> Facts:
    return _Reader(language, tree, query).facts()


def _in_flat_tokens(tokens: Node) -> Iterator[tuple[str, Match]]:
    """What the query would have captured, had they been parsed."""
    row = tokens.children
    for first, sign, name, after in zip([tokens, *row], row, row[1:], row[2:], strict=False):
        if name.type == "identifier":
            if sign.type == ".":
                yield "member", {"member": [name], "receiver": [first]}
            elif sign.type == "::":
                yield "qualified", {"qualified": [name], "qualifier": [first]}
            if after.type == tokens.type and after.children[0].type == "(":
                yield "callee", {"callee": [name], "arguments": [after]}


def _guarded(match: Match) -> Iterator[int]:
    """The offsets of a name in code that is compiled only where that name is defined."""
    region, condition = match["guarded"][0], match["guard"][0]
    text, other = condition.text or b"", region.child_by_field_name("alternative")
    if b"||" not in text:
        names = set(_REQUIRED.findall(text))
        start, end = condition.end_byte, other.start_byte if other else region.end_byte
        whole = (region.text or b"")[start - region.start_byte : end - region.start_byte]
        for name in names:
            yield from (start + found.start() for found in word(name).finditer(whole))


class _Reader:
    def __init__(self, language: type[Parsed], tree: Tree, query: Query) -> None:
        self._language = language
        self._top = _Scope("file", tree.root_node.end_byte + 1, is_private=language.is_private)
        self._starts, self._scopes = [0], [self._top]  # the innermost scope from each offset on
        self._defined: dict[str, dict[tuple[int, str], Defined]] = defaultdict(dict)
        self._used: dict[Used, dict[int, None]] = defaultdict(dict)
        self._taken: set[int] = set()  # the offsets of the names that are accounted for
        self._types: dict[str, list[str]] = {}
        self._matches: dict[str, list[Match]] = defaultdict(list)
        for _, match in QueryCursor(query).matches(tree.root_node):
            for capture in match:
                self._matches[capture].append(match)
        self._ignored = {leaf.start_byte for node in self._nodes("ignored") for leaf in leaves(node)}
        self._private, self._public = ({n.id for n in self._nodes(each)} for each in ("private", "public"))

    def facts(self) -> Facts:
        self._read_scopes()
        for capture in ("name", "local", "field", "key", "alias"):
            for match in self._matches[capture]:
                self._define(match, capture)
        for match in self._matches["pattern"]:
            for leaf in binders(self._language, match["pattern"][0]):
                self._define({"name": [leaf], "whole": match.get("whole", [leaf])}, "name")
        for match in (match for capture in ("class", "enum", "base") for match in self._matches[capture]):
            self._add_type(match)
        for owner in self._nodes("owner"):
            self._types.setdefault(type_name(self._language, owner), [])
        for match in self._matches["module"]:
            self._import(match)
        self._read_uses()
        used = defaultdict(list)
        for use, lines in self._used.items():
            used[use.name].append((use, list(lines)))
        return Facts(
            {name: list(each.values()) for name, each in self._defined.items()},
            dict(used),
            self._types,
            tuple({self._origin(m)[0] if "module" in m else "": None for m in self._matches["opened"]}),
            tuple(node.start_point[0] for node in self._nodes("error")),
        )

    def _nodes(self, capture: str) -> Iterator[Node]:
        return (node for match in self._matches[capture] for node in match[capture])

    def _read_scopes(self) -> None:
        found = {
            m[kind][0].id: (m[kind][0], kind, m) for kind in _ENCLOSURES[::-1] for m in self._matches[kind]
        }
        scope = self._top
        for node, kind, match in sorted(found.values(), key=lambda f: (f[0].start_byte, -f[0].end_byte)):
            scope = self._inside(self._close(scope, node.start_byte), node, kind, match)
            self._starts.append(node.start_byte)
            self._scopes.append(scope)
        self._close(scope, self._top.end - 1)

    def _close(self, scope: _Scope, offset: int) -> _Scope:
        while scope.outer and scope.end <= offset:
            self._starts.append(scope.end)
            self._scopes.append(scope := scope.outer)
        return scope

    def _inside(self, outer: _Scope, node: Node, kind: str, match: Match) -> _Scope:
        title = next((match[each][0] for each in ("name", "title") if each in match), None)
        *qualifiers, name = self._spelling(title, match) if title else [""]
        owners, spaces, function = (*outer.owners, *qualifiers), outer.spaces, outer.function
        if kind == "space":
            owners, spaces = (), (*spaces, *(map(text_of, leaves(title)) if title else ()))
        elif kind in ("class", "enum"):
            # The members of a type with no name are reached through what holds it.
            owners = (*owners, name or (owners[-1] if owners and kind == "class" else "?"))
        elif function is None and (kind == "function" or outer.kind != "class"):
            function = name if kind == "function" else None
        is_private = self._language.is_private or outer.is_private or node.id in self._private
        return _Scope(kind, node.end_byte, outer, owners, spaces, function, is_private, title)

    def _spelling(self, node: Node, match: Match) -> list[str]:
        """A name, after the types or namespaces that qualify it."""
        way = way_in(self._language, node)
        scopes = [*match.get("owner", ()), *filter(None, (each.child_by_field_name("scope") for each in way))]
        return [*(type_name(self._language, each) for each in scopes), text_of(way[-1]) if way else ""]

    def _scope_at(self, node: Node) -> _Scope:
        return self._scopes[bisect.bisect(self._starts, node.start_byte) - 1]

    def _define(self, match: Match, capture: str) -> None:
        language, way = self._language, way_in(self._language, match[capture][0])
        if not way or way[-1].start_byte in self._ignored:
            return
        leaf, scope = way[-1], self._scope_at(way[-1])
        whole = next((match[each][0] for each in ("whole", *_ENCLOSURES) if each in match), leaf)
        if capture not in ("alias", "key"):
            self._taken.add(leaf.start_byte)
        if scope.outer and scope.title == way[0]:
            scope = scope.outer
        is_member = scope.kind in ("class", "enum")
        if capture == "local" and (scope.function is None or is_member):
            return
        *qualifiers, name = self._spelling(way[0], match)
        lists = [
            *match.get("parameters", ()),
            *filter(None, (n.child_by_field_name("parameters") for n in way)),
        ]
        is_private = whole.id in self._private or (scope.is_private and whole.id not in self._public)
        owner = qualifiers[-1] if qualifiers and capture != "alias" else scope.owners[-1] if is_member else ""
        if capture in ("field", "key"):
            owner = scope.owners[-1] if scope.owners and capture == "field" else "?"
        defined = Defined(
            name,
            whole.start_point[0],
            whole.end_point[0],
            owner=owner,
            spaces=scope.spaces,
            function=None if owner or "global" in match else scope.function,
            is_private=(is_private or (capture == "alias" and "private" in match)) and not owner,
            is_alias=capture == "alias",
            is_in_owner=scope.kind != "enum",
            type=type_name(language, match["type"][0]) if "type" in match and not lists else "",
            takes=count_parameters(language, lists[-1]) if lists else None,
            parameters=" ".join(text_of(lists[-1]).split()) if lists else "",
            origin=self._origin(match) if "module" in match else None,
        )
        self._add(defined, leaf, scope)

    def _add_type(self, match: Match) -> None:
        for title in match.get("name") or match.get("title") or ():
            bases = self._types.setdefault(type_name(self._language, title), [])
            for base in match.get("base", ()):
                name = type_name(self._language, base)
                bases += [name] if name else [text_of(n) for n in leaves(base) if n.type == "type_identifier"]

    def _add(self, defined: Defined, leaf: Node, scope: _Scope) -> None:
        # Several patterns may match one definition, and each tells a part.
        key = leaf.start_byte, defined.owner
        if other := self._defined[defined.name].get(key):
            parts = {part: getattr(other, part) for part in ("type", "takes", "parameters", "origin")}
            told = {part: value for part, value in parts.items() if value}
            defined = replace(
                defined,
                line=min(defined.line, other.line),
                last_line=max(defined.last_line, other.last_line),
                is_private=other.is_private if defined.is_private == scope.is_private else defined.is_private,
                **told,
            )
        self._defined[defined.name][key] = defined
        if not (defined.owner or defined.is_alias):
            while scope.outer and scope.kind == "enum":
                scope = scope.outer
            # A name that one block defines twice has no one type.
            first = scope.names.get(defined.name)
            is_ambiguous = first is not None and first is not other and first.type != defined.type
            scope.names[defined.name] = replace(defined, type="") if is_ambiguous else defined

    def _origin(self, match: Match) -> tuple[str, str]:
        node = match["module"][0]
        module = text_of(node).strip("\"'`<>") if "string" in node.type else type_name(self._language, node)
        return module, "".join(map(text_of, match.get("imported", ())))

    def _import(self, match: Match) -> None:
        node, (module, imported) = match["module"][0], self._origin(match)
        line = node.start_point[0]
        if "string" in node.type:
            self._used[Used(module, "module")][line] = None
        if imported:
            self._taken.add(match["imported"][0].start_byte)
            self._used[Used(imported, "imported", module)][match["imported"][0].start_point[0]] = None
        for name in self._language.names_of_module(module) if "unnamed" in match else ():
            self._add(Defined(name, line, line, is_private=True, origin=(module, "")), node, self._top)

    def _read_uses(self) -> None:
        language = self._language
        self._taken |= self._ignored
        for node in self._nodes("flat"):
            for capture, match in _in_flat_tokens(node):
                self._matches[capture].append(match)
        counts = {
            way[-1].start_byte: count_arguments(language, match["arguments"][0])
            for match in self._matches["callee"]
            if (way := way_in(language, match["callee"][0]))
        }
        for node in self._nodes("unclear"):
            for name in re.findall(NAME, node.text or b""):
                self._used[Used(as_name(name), "unclear")][node.start_point[0]] = None
        for node in (child for error in self._nodes("error") for child in error.children if is_name(child)):
            self._taken.add(node.start_byte)
            self._used[Used(text_of(node), "unclear")][node.start_point[0]] = None
        for node in self._nodes("inline"):
            self._read_macro(node)
        for match in self._matches["override"]:
            self._used[self._override(match)][match["override"][0].start_point[0]] = None
        for match in self._matches["guard"]:
            self._taken.update(_guarded(match))
        for capture in ("member", "qualified", "use"):
            for match in self._matches[capture]:
                way = way_in(language, match[capture][0])
                # In the pattern `S { a }`, one name is both a member and a new local.
                is_both = capture == "member" and "type" in match
                if way and (is_both or way[-1].start_byte not in self._taken):
                    self._taken.add(way[-1].start_byte)
                    if use := self._use(way, match, counts.get(way[-1].start_byte)):
                        self._used[use][way[-1].start_point[0]] = None

    def _override(self, match: Match) -> Used:
        """A method that names its trait is like a call of the trait's, in which `self` is not counted."""
        node, takes = match["override"][0], count_parameters(self._language, match["parameters"][0])
        if "type" in match:
            trait = type_name(self._language, match["type"][0])
            return Used(text_of(node), "member", "", takes[0] if takes else None, (trait,))
        owner = self._scope_at(node).owners[-1:]
        return Used(text_of(node), "member", "", takes[1] if takes else None, owner, is_override=True)

    def _read_macro(self, body: Node) -> None:
        """Its names count as plain uses, unless they are parameters, members or pasted together."""
        text, head = body.text or b"", body.prev_named_sibling
        own = {leaf.text for leaf in leaves(head)} if head else set()
        tokens = self._language.tokens(text)
        for before, token, after in zip([None, *tokens], tokens, [*tokens[1:], None], strict=False):
            is_joined = (before and before.text in b".>:#") or (after and after.text in b"#:")
            if token.kind == "name" and token.text not in own and not is_joined:
                line = body.start_point[0] + text.count(b"\n", 0, token.start)
                self._used[Used(as_name(token.text), "plain")][line] = None

    def _use(self, nodes: list[Node], match: Match, arguments: int | None) -> Used | None:
        name, scope = text_of(nodes[-1]), self._scope_at(nodes[-1])
        way: Way = "member" if "member" in match else "qualified" if "qualified" in match else "plain"
        via, receiver = "", tuple[str, ...]()
        if way == "plain":
            found = scope.find(name)
            if found and found.origin and found.origin[1] and arguments is not None:
                return Used(found.origin[1], "imported", found.origin[0], arguments, is_repeat=True)
            if found and found.function is not None:
                return None
        elif "type" in match:
            receiver = (type_name(self._language, match["type"][0]),)
        elif before := match.get("receiver") or match.get("qualifier"):
            via = type_name(self._language, before[0])
            found = scope.find(via) if is_name(before[0]) else None
            if found and found.origin and not found.origin[1]:
                return Used(name, "imported", found.origin[0], arguments)
            if way == "member":
                receiver = self._receiver(before[0], scope)
            elif via in _SELF[2:] and scope.owners:
                via = scope.owners[-1]
        return Used(name, way, via, arguments, receiver, scope.owners, scope.spaces, scope.function or "")

    def _receiver(self, node: Node, scope: _Scope) -> tuple[str, ...]:
        fields: list[str] = []
        while node.type == self._language.ACCESS:
            fields.insert(0, text_of(node.named_children[-1]))
            node = node.named_children[0]
        name = text_of(node) if is_name(node) else ""
        if found := scope.find(name):
            return (found.type, *fields)
        if scope.owners and name in _SELF:
            return (scope.owners[-1], *fields)
        if name and scope.owners and self._language.has_implicit_receiver:
            return (scope.owners[-1], name, *fields)
        return ("", *fields)
