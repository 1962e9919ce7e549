"""Strict, friendly reading of YAML: every value is the text that was typed, and knows its line."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from stack.errors import BadInput, near_miss
from stack.text import byte_order

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 200_000

_Read = TypeVar("_Read")
_Default = TypeVar("_Default")


@dataclass(frozen=True)
class Position:
    """A line of a file, for errors that name it."""

    file: str
    line: int

    def error(self, message: str, hint: str) -> BadInput:
        return BadInput(f"{self.file}:{self.line}: {message}", hint)


@dataclass(frozen=True)
class Value:
    node: Node
    name: str
    file: Path

    @property
    def place(self) -> Position:
        return Position(self.file.name, self.node.start_mark.line + 1)

    @property
    def is_blank(self) -> bool:
        return isinstance(self.node, ScalarNode) and not self.node.value and not self.node.style

    def text(self) -> str:
        if not isinstance(self.node, ScalarNode):
            raise self.place.error(f'"{self.name}" must be text', "put the value in quotes")
        if not self.node.value.strip() or "\0" in self.node.value:
            raise self.place.error(
                f'"{self.name}" has no usable value',
                'give it one, in quotes if it starts with "#", or remove it',
            )
        return str(self.node.value)

    def flag(self) -> bool:
        word = self.text().lower()
        if word not in ("true", "false", "yes", "no", "on", "off"):
            raise self.place.error(f'"{self.name}" is "{self.text()}"', "write true or false")
        return word in ("true", "yes", "on")

    def number(self) -> int:
        word = self.text()
        if not (word.isascii() and word.isdigit() and len(word) < 10):
            raise self.place.error(f'"{self.name}" is "{word}"', "write a whole number")
        return int(word)

    def path(self) -> Path:
        """A path on this machine, relative to the manifest."""
        text = self.text()
        if text.startswith("~/"):
            return self.file.parent / Path(text).expanduser()
        return self.file.parent / text

    def items(self) -> list["Value"]:
        if self.is_blank:
            return []
        if not isinstance(self.node, SequenceNode):
            raise self.place.error(f'"{self.name}" must be a list', 'start each entry with "- "')
        return [Value(item, self.name, self.file) for item in self.node.value]

    def section(self, *keys: str) -> "Fields":
        """This value as a mapping that may hold only `keys`."""
        if self.is_blank:
            return Fields(self, {})
        if not isinstance(self.node, MappingNode):
            raise self.place.error(f'"{self.name}" must hold keys', f"its keys are: {', '.join(keys)}")
        values: dict[str, Value] = {}
        for key_node, node in self.node.value:
            key = Value(key_node, "a key", self.file)
            name = key.text()
            if name not in keys:
                hint = near_miss(name, keys, f"the keys here are: {', '.join(keys)}")
                raise key.place.error(f'unknown key "{name}" in {self.name}', hint)
            if name in values:
                first = values[name].place.line
                raise key.place.error(
                    f'duplicate key "{name}", first given on line {first}', "keep one of them"
                )
            values[name] = Value(node, name, self.file)
        return Fields(self, values)


@dataclass(frozen=True)
class Fields:
    whole: Value
    values: dict[str, Value]

    @property
    def place(self) -> Position:
        return self.whole.place

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def __getitem__(self, key: str) -> Value:
        if key not in self.values:
            raise self.place.error(f'{self.whole.name} lacks the key "{key}"', f'add "{key}: ..."')
        return self.values[key]

    def optional(self, key: str, read: Callable[[Value], _Read], default: _Default) -> _Read | _Default:
        return read(self[key]) if key in self else default

    def text(self, key: str) -> str | None:
        return self.optional(key, Value.text, None)

    def items(self, key: str) -> list[Value]:
        return self.optional(key, Value.items, [])


def decode_manifest(content: bytes, file: Path) -> str:
    """The text with plain line ends and no byte-order mark."""
    if len(content) > MAX_BYTES:
        raise BadInput(
            f"{file.name} is larger than {MAX_BYTES:,} bytes", "check that this file is the manifest"
        )
    mark, codec = byte_order(content)
    try:
        text = content.removeprefix(mark).decode(codec)
    except UnicodeDecodeError as error:
        place = Position(file.name, content.count(b"\n", 0, error.start) + 1)
        raise place.error("the text is not UTF-8", "save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_yaml(text: str, file: Path) -> Value:
    try:
        root = _compose(YAML(typ="base", pure=True).parse(text), file)
    except MarkedYAMLError as error:
        raise _syntax_error(error, text, file) from None
    except (YAMLError, AssertionError, ValueError) as error:
        place = Position(file.name, text.count("\n", 0, getattr(error, "position", 0)) + 1)
        raise place.error(f"not valid YAML: {str(error).splitlines()[0]}", "retype that line") from None
    if root is None:
        raise BadInput(f"{file.name} is empty", "remove it and run: patchstack init BASE..TIP")
    return Value(root, "the manifest", file)


def _compose(stream: Iterator[events.Event], file: Path) -> Node | None:
    """Nodes from the parser's events, stopping as soon as nesting or aliases pass a limit."""
    top = SequenceNode(None, [])
    open_nodes: list[tuple[Node, str | None, int]] = [(top, None, 0)]
    anchors: dict[str | None, tuple[Node, int]] = {}
    values = 0
    for event in stream:
        place = Position(file.name, event.start_mark.line + 1)
        node: Node
        if isinstance(event, events.CollectionStartEvent):
            kind = MappingNode if isinstance(event, events.MappingStartEvent) else SequenceNode
            node = kind(None, [], event.start_mark, flow_style=event.flow_style)
            open_nodes.append((node, event.anchor, values))
            if len(open_nodes) > MAX_DEPTH:
                raise place.error(
                    f"nested more than {MAX_DEPTH} levels deep", "check the brackets and indentation"
                )
            continue
        if isinstance(event, events.CollectionEndEvent):
            node, anchor, before = open_nodes.pop()
            node.end_mark = event.end_mark
            if isinstance(node, MappingNode):
                node.value = list(zip(node.value[::2], node.value[1::2], strict=True))
            anchors[anchor] = node, values - before
        elif isinstance(event, events.ScalarEvent):
            node = ScalarNode(None, event.value, event.start_mark, event.end_mark, style=event.style)
            anchors[event.anchor] = node, 0
        elif isinstance(event, events.AliasEvent):
            if event.anchor not in anchors:
                raise place.error(
                    f'"*{event.anchor}" names no anchor', 'put text that starts with "*" in quotes'
                )
            node, size = anchors[event.anchor]
            values += size
        else:
            continue
        values += 1
        if values > MAX_VALUES:
            raise place.error(
                f"more than {MAX_VALUES:,} values once aliases are expanded", "use fewer aliases"
            )
        open_nodes[-1][0].value.append(node)
    return _only_document(top, file)


def _only_document(top: SequenceNode, file: Path) -> Node | None:
    documents: list[Node] = [node for node in top.value if node.value]
    if len(documents) > 1:
        place = Position(file.name, documents[1].start_mark.line + 1)
        raise place.error("a second document", 'remove the "---"')
    return documents[0] if documents else None


def _syntax_error(error: MarkedYAMLError, text: str, file: Path) -> BadInput:
    lines = text.split("\n")
    marks = (error.problem_mark, error.context_mark)
    marked = [mark.line for mark in marks if mark and mark.line < len(lines)]
    for line in marked:
        if "\t" in lines[line]:
            return Position(file.name, line + 1).error("a tab, which YAML does not allow here", "use spaces")
    # A bracket or quote that is never closed is noticed only on a later line.
    context = error.context or ""
    if not marked:
        line = 0
    elif error.context_mark and ("flow" in context or "quoted" in context):
        line = marked[-1]
    else:
        line = marked[0]
    return Position(file.name, line + 1).error(
        f"not valid YAML: {error.problem}",
        'check indentation and brackets, and put text that holds "#", ":", "," or a bracket in quotes',
    )
