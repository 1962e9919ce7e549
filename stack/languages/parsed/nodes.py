"""Small questions about the nodes of a parse tree."""

import sys
from collections.abc import Iterator

from tree_sitter import Node

from stack.languages.parsed.facts import ANY_NUMBER
from stack.languages.parsed.source import Parsed
from stack.languages.source import as_name

_NAMES = {
    "self",
    "this",
    "identifier",
    "field_identifier",
    "namespace_identifier",
    "package_identifier",
    "private_property_identifier",
    "property_identifier",
    "shorthand_field_identifier",
    "shorthand_property_identifier",
    "shorthand_property_identifier_pattern",
    "type_identifier",
}


def text_of(node: Node) -> str:
    return sys.intern(as_name(node.text or b""))


def is_name(node: Node) -> bool:
    return node.type in _NAMES


def names_under(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        node = pending.pop()
        if is_name(node):
            yield node
        pending += reversed(node.named_children)


def binders(language: type[Parsed], pattern: Node) -> Iterator[Node]:
    """The names that a pattern binds, as against those that it matches."""
    pending = [pattern]
    while pending:
        node = pending.pop()
        if node.type in language.BINDERS:
            yield node
        elif "scoped" not in node.type:
            matched = [node.child_by_field_name(name) for name in ("type", "condition", "right", "key")]
            pending += [child for child in node.named_children if child not in matched]


def path_to_name(language: type[Parsed], node: Node) -> list[Node]:
    """The nodes from a declarator, callee or type down to its name. Empty where it has none."""
    path = [node]
    while not is_name(node):
        inner = next(filter(None, map(node.child_by_field_name, language.INNER)), None)
        if inner is None and node.type in language.INNER and node.named_child_count:
            inner = node.named_children[-1]
        if inner is None:
            return []
        path.append(inner)
        node = inner
    return path


def type_name(language: type[Parsed], node: Node) -> str:
    """For a wrapper such as `Box<T>`, the name of what it holds."""
    path = path_to_name(language, node)
    if not path:
        return ""
    name = text_of(path[-1])
    if name in language.WRAPPERS and len(path) > 1 and path[-1].next_named_sibling:
        held = path[-1].next_named_sibling.named_children
        return type_name(language, held[0]) if held else ""
    return name


def items_in(brackets: Node) -> list[list[Node]]:
    """What stands between the commas."""
    items: list[list[Node]] = [[]]
    for child in brackets.children[1:-1]:
        if child.type == ",":
            items.append([])
        elif "comment" not in child.type and child.type != "attribute_item":
            items[-1].append(child)
    return [item for item in items if item]


def count_arguments(language: type[Parsed], arguments: Node) -> int | None:
    """None where they cannot be counted."""
    if arguments.has_error or not language.counts_arguments:
        return None
    items = items_in(arguments)
    is_flat = arguments.type == "token_tree"
    for item in items:
        for part in item:
            # Among flat tokens, a comma may belong to a closure or to a generic type.
            if part.type in language.VARIADIC or (is_flat and part.type in ("|", "<")):
                return None
    return len(items)


def count_parameters(language: type[Parsed], parameters: Node) -> tuple[int, int] | None:
    """The fewest and the most arguments that they take. None where a directive stands among them."""
    if b"\n#" in (parameters.text or b"") or not language.counts_arguments:
        return None
    fewest = most = 0
    for first, *_ in items_in(parameters):
        kinds = {first.type, *(child.type for child in first.children)}
        if kinds & language.VARIADIC:
            return fewest, ANY_NUMBER
        if first.text != b"void" and "this" not in kinds:
            size = max(len(first.children_by_field_name("name")), 1)
            most += size
            if not kinds & language.OPTIONAL:
                fewest += size

    return fewest, most
