"""A document that has no format yet. Every string in it is plain text, for the format to escape."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from stack.report.links import Links


@dataclass(frozen=True)
class Code:
    text: str
    url: str | None = None


@dataclass(frozen=True)
class Strong:
    text: str


@dataclass(frozen=True)
class Prose:
    """What a person wrote: it may be long, and its PR numbers lead to `links`."""

    text: str
    links: Links


Inline: TypeAlias = str | Code | Strong | Prose
Text: TypeAlias = Sequence[Inline]


@dataclass(frozen=True)
class Paragraph:
    text: Text


@dataclass(frozen=True)
class Diff:
    text: str


@dataclass(frozen=True)
class Item:
    text: Text
    below: Sequence["Item"] = ()


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Item]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Text]]


@dataclass(frozen=True)
class Folded:
    summary: str
    body: "Block"


Block: TypeAlias = Paragraph | Bullets | Table | Diff | Folded


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    markdown: str | None = None  # a fuller form, with its heading, for Markdown to use where it fits


@dataclass(frozen=True)
class Document:
    title: str
    opening: Sequence[Block]
    sections: Sequence[Section]


def bullets(items: Iterable[Item], summary: str = "", long: int = 12) -> list[Block]:
    """Nothing for no items. A list of more than `long` lines is folded under `summary`, if it has one."""
    listed = Bullets(list(items))
    if not listed.items:
        return []
    size = sum(1 + len(item.below) for item in listed.items)
    return [Folded(summary, listed) if summary and size > long else listed]


def within_words(items: Sequence[Item], words: int) -> list[Block]:
    """The items that fit, and the others folded."""
    shown = 0
    for item in items:
        words -= sum(len((part if isinstance(part, str) else part.text).split()) for part in item.text)
        if words < 0 and shown:
            break
        shown += 1
    return [*bullets(items[:shown]), *bullets(items[shown:], f"{len(items) - shown} more", long=0)]


def joined(texts: Iterable[Inline], at_most: int = 6) -> list[Inline]:
    listed = list(texts)
    parts = [part for text in listed[:at_most] for part in (", ", text)][1:]
    return parts + ([f" and {len(listed) - at_most} more"] if listed[at_most:] else [])
