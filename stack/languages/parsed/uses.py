"""The names that a file uses, from what its language's query captures."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from stack.languages.parsed.captures import Captures, Match, ParsedScope, first_captured
from stack.languages.parsed.facts import Used, Way
from stack.languages.parsed.nodes import (
    count_arguments,
    count_parameters,
    is_name,
    names_under,
    path_to_name,
    text_of,
    type_name,
)
from stack.languages.source import NAME, as_name, word

_SELF = ("self", "this", "Self")
_REQUIRED = re.compile(rb"(?:^|&&)\s*(?:defined\b[\s(]*)?(\w+)[\s)]*(?=&&|$)")  # a term of an `#if`


def read_uses(captures: Captures, definitions: set[int]) -> dict[str, list[tuple[Used, list[int]]]]:
    """By name, each use with its lines. `definitions` has the offsets of the names that are being defined."""
    used = defaultdict(list)
    for use, lines in _UseReader(captures, definitions).read().items():
        used[use.name].append((use, list(lines)))
    return dict(used)


class _UseReader:
    def __init__(self, captures: Captures, definitions: set[int]) -> None:
        self._captures = captures
        self._language = captures.language
        self._taken = definitions | captures.ignored  # the offsets of the names that are accounted for
        self._lines: dict[Used, dict[int, None]] = defaultdict(dict)  # in order, and each once

    def read(self) -> dict[Used, dict[int, None]]:
        matches = self._captures.matches
        for match in matches["module"]:
            self._read_import(match)
        for node in self._captures.nodes("flat"):
            for capture, match in _in_flat_tokens(node):
                matches[capture].append(match)
        self._read_unclear()
        for node in self._captures.nodes("inline"):
            self._read_macro(node)
        for match in matches["override"]:
            self._add(self._override(match), match["override"][0])
        for match in matches["guard"]:
            self._taken.update(_guarded(match))
        self._read_names()
        return self._lines

    def _add(self, use: Used, node: Node) -> None:
        self._lines[use][node.start_point[0]] = None

    def _read_import(self, match: Match) -> None:
        node = match["module"][0]
        module, imported = self._captures.origin(match)
        if "string" in node.type:
            self._add(Used(module, "module"), node)
        if imported:
            name = match["imported"][0]
            self._taken.add(name.start_byte)
            self._add(Used(imported, "imported", module), name)

    def _read_unclear(self) -> None:
        for node in self._captures.nodes("unclear"):
            for name in re.findall(NAME, node.text or b""):
                self._add(Used(as_name(name), "unclear"), node)
        for error in self._captures.nodes("error"):
            for node in filter(is_name, error.children):
                self._taken.add(node.start_byte)
                self._add(Used(text_of(node), "unclear"), node)

    def _read_macro(self, body: Node) -> None:
        """Its names count as plain uses, unless they are parameters, members or pasted together."""
        text = body.text or b""
        own = set()
        if head := body.prev_named_sibling:
            own = {name.text for name in names_under(head)}
        tokens = self._language.tokens(text)
        for at, token in enumerate(tokens):
            if token.kind != "name" or token.text in own:
                continue
            if at > 0 and tokens[at - 1].text in b".>:#":
                continue
            if at + 1 < len(tokens) and tokens[at + 1].text in b"#:":
                continue
            line = body.start_point[0] + text.count(b"\n", 0, token.start)
            self._lines[Used(as_name(token.text), "plain")][line] = None

    def _override(self, match: Match) -> Used:
        """A method that names its trait is like a call of the trait's, in which `self` is not counted."""
        node = match["override"][0]
        fewest, most = count_parameters(self._language, match["parameters"][0]) or (None, None)
        if "type" in match:
            trait = type_name(self._language, match["type"][0])
            return Used(text_of(node), "member", arguments=fewest, receiver=(trait,))
        owner = self._captures.scope_at(node).owners[-1:]
        return Used(text_of(node), "member", arguments=most, receiver=owner, is_override=True)

    def _read_names(self) -> None:
        matches = self._captures.matches
        argument_counts = {}
        for match in matches["callee"]:
            if path := path_to_name(self._language, match["callee"][0]):
                argument_counts[path[-1].start_byte] = count_arguments(self._language, match["arguments"][0])
        for capture in ("member", "qualified", "use"):
            for match in matches[capture]:
                path = path_to_name(self._language, match[capture][0])
                if not path:
                    continue
                name = path[-1]
                # In the pattern `S { a }`, one name is both a member and a new local.
                is_both = capture == "member" and "type" in match
                if is_both or name.start_byte not in self._taken:
                    self._taken.add(name.start_byte)
                    if use := self._use(name, match, argument_counts.get(name.start_byte)):
                        self._add(use, name)

    def _use(self, node: Node, match: Match, arguments: int | None) -> Used | None:
        """None for the use of a local."""
        name = text_of(node)
        scope = self._captures.scope_at(node)
        if "member" in match:
            return self._use_through(name, "member", match, scope, arguments)
        if "qualified" in match:
            return self._use_through(name, "qualified", match, scope, arguments)
        if defined := scope.find(name):
            if defined.origin and defined.origin[1] and arguments is not None:
                module, imported = defined.origin
                return Used(imported, "imported", module, arguments, is_repeat=True)
            if defined.function is not None:
                return None
        return Used(name, "plain", "", arguments, (), scope.owners, scope.spaces, scope.function or "")

    def _use_through(
        self, name: str, way: Way, match: Match, scope: ParsedScope, arguments: int | None
    ) -> Used:
        """The use of a name that is reached through a receiver, a qualifier or a type."""
        via = ""
        receiver: tuple[str, ...] = ()
        if "type" in match:
            receiver = (type_name(self._language, match["type"][0]),)
        elif before := first_captured(match, "receiver", "qualifier"):
            via = type_name(self._language, before)
            defined = scope.find(via) if is_name(before) else None
            if defined and defined.origin and not defined.origin[1]:
                return Used(name, "imported", defined.origin[0], arguments)
            if way == "member":
                receiver = self._receiver(before, scope)
            elif via == "Self" and scope.owners:
                via = scope.owners[-1]
        return Used(name, way, via, arguments, receiver, scope.owners, scope.spaces, scope.function or "")

    def _receiver(self, node: Node, scope: ParsedScope) -> tuple[str, ...]:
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


def _in_flat_tokens(tokens: Node) -> Iterator[tuple[str, Match]]:
    """What the query would have captured, had the tokens been parsed."""
    row = tokens.children
    for before, sign, name, after in zip([tokens, *row], row, row[1:], row[2:], strict=False):
        if name.type != "identifier":
            continue
        if sign.type == ".":
            yield "member", {"member": [name], "receiver": [before]}
        elif sign.type == "::":
            yield "qualified", {"qualified": [name], "qualifier": [before]}
        if after.type == tokens.type and after.children[0].type == "(":
            yield "callee", {"callee": [name], "arguments": [after]}


def _guarded(match: Match) -> Iterator[int]:
    """The offsets of a name in code that is compiled only where that name is defined."""
    region, condition = match["guarded"][0], match["guard"][0]
    terms = condition.text or b""
    if b"||" in terms:
        return
    alternative = region.child_by_field_name("alternative")
    start = condition.end_byte
    end = alternative.start_byte if alternative else region.end_byte
    code = (region.text or b"")[start - region.start_byte : end - region.start_byte]
    for name in set(_REQUIRED.findall(terms)):
        for found in word(name).finditer(code):
            yield start + found.start()
