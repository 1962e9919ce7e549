"""A document as Markdown that fits a GitHub pull request."""

from collections.abc import Sequence
from dataclasses import dataclass

from stack.report import markdown
from stack.report.description.blocks import (
    Block,
    Bullets,
    Code,
    Diff,
    Document,
    Folded,
    Inline,
    Item,
    Paragraph,
    Prose,
    Section,
    Strong,
    Table,
    Text,
)

GITHUB_LIMIT = 65_536
_SHORTENED = "Shortened to fit. `patchstack report --format html` has everything."


@dataclass(frozen=True)
class _Room:
    """The most rows in one list, and the most characters in one piece of text."""

    rows: int
    characters: int


_ALL = _Room(GITHUB_LIMIT, GITHUB_LIMIT)
_TIGHTER = (
    *(_Room(rows, 10 * rows) for rows in (1000, 400, 200, 150, 100, 70, 50, 35, 25)),
    *(_Room(rows, 150) for rows in (18, 12, 8, 5)),
    _Room(3, 60),
)


def as_markdown(document: Document) -> str:
    for room in (_ALL, *_TIGHTER):
        parts = [
            f"# {_inline(document.title, room)}",
            *(_block(block, room) for block in document.opening),
            *(_section(section, room) for section in document.sections),
            *([] if room is _ALL else [_SHORTENED]),
        ]
        text = "\n\n".join(parts) + "\n"
        # Bytes, and a browser's CRLF for each line, are the most that the limit could be counted in.
        if len(text.encode()) + text.count("\n") <= GITHUB_LIMIT:
            break
    return text


def _section(section: Section, room: _Room) -> str:
    if section.markdown and len(section.markdown) <= 100 * room.rows:
        return section.markdown
    return "\n\n".join([f"## {section.title}", *(_block(block, room) for block in section.blocks)])


def _block(block: Block, room: _Room) -> str:
    match block:
        case Paragraph(text):
            return _text(text, room)
        case Bullets(items):
            return _bullets(items, room)
        case Table(header, rows):
            shown = [[_text(cell, room) for cell in row] for row in rows[: room.rows]]
            return markdown.table(header, shown + [[more] for more in _more(len(rows), room)])
        case Diff(text):
            lines = [line[: room.characters] for line in text.splitlines()]
            return markdown.diff([*lines[: room.rows], *_more(len(lines), room)])
        case Folded(summary, body):
            return markdown.folded(summary, _block(body, room))


def _bullets(items: Sequence[Item], room: _Room) -> str:
    shown = [
        "\n".join(filter(None, (_text(item.text, room), _bullets(item.below, room))))
        for item in items[: room.rows]
    ]
    return markdown.bullets(shown + _more(len(items), room))


def _more(rows: int, room: _Room) -> list[str]:
    return [f"and {rows - room.rows:,} more"] if rows > room.rows else []


def _text(text: Text, room: _Room) -> str:
    return "".join(_inline(part, room) for part in text)


def _inline(part: Inline, room: _Room) -> str:
    plain = part if isinstance(part, str) else part.text
    if len(plain) > room.characters:
        plain = plain[: room.characters].rpartition(" ")[0] or plain[: room.characters]
        plain += "..."
    match part:
        case Code(url=url):
            return markdown.link(markdown.code(plain), url)
        case Strong():
            return f"**{markdown.text(plain)}**"
        case Prose(links=links):
            return markdown.text(plain, links)
        case _:
            # Escaping trims a text, and here the spaces at its ends part it from its neighbours.
            return " " * plain.startswith(" ") + markdown.text(plain) + " " * (plain.lstrip()[-1:] == " ")
