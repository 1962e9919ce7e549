"""Drawing a view. rich is loaded only for colour, tables, wrapping and wide characters."""

import os
import shutil
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from stack.cli.streams import as_typed_next, stream, write, write_line
from stack.masking import masked
from stack.report.screen import Columns, DiffLines, Drawn, Line, Next, Notice, Part, Style, Verbatim, Wrapped
from stack.text import printable

if TYPE_CHECKING:
    from rich.console import Console

_STYLES: dict[Style, str] = {
    "bold": "bold",
    "dim": "dim",
    "good": "green",
    "bad": "red",
    "warn": "yellow",
    "name": "cyan",
}
_DIFF_STYLES: dict[str, Style] = {"+": "good", "-": "bad", "@": "name"}
_NARROWEST = 12
_GAP = 2  # between columns
_ENDLESS = 100_000  # a width at which rich wraps nothing


def show(*blocks: Drawn | Iterable[Drawn]) -> None:
    for block in blocks:
        match block:
            case Line():
                _line(block)
            case Wrapped():
                _wrapped(block)
            case Columns():
                _columns(block)
            case DiffLines():
                _diff_lines(block)
            case Verbatim(content):
                write(content)
            case Notice(text):
                say(("note: ", "warn"), masked(text), err=True)
            case Next():
                _next(block)
            case _:
                show(*block)


def say(*parts: Part, err: bool = False) -> None:
    """One line. All text passes through `printable`, so users' text stays text."""
    coloured = _has_colour(err)
    line = ""
    for text, style in map(_split, parts):
        line += _in_colour(text, style) if coloured and style else text
    write_line(line.rstrip(" "), err)


def _in_colour(text: str, style: Style) -> str:
    from rich.style import Style as Colour

    return Colour.parse(_STYLES[style]).render(text)


def _has_colour(err: bool) -> bool:
    return stream(err).isatty() and not os.environ.get("NO_COLOR")


def _split(part: Part) -> tuple[str, Style]:
    if isinstance(part, str):
        return printable(part), ""
    text, style = part
    return printable(text), style


def _width() -> int:
    return shutil.get_terminal_size((120, 24)).columns


def _size(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def fit(text: str, room: int) -> str:
    text, room = printable(text), max(room, _NARROWEST)
    if _size(text) <= room:
        return text
    from rich.cells import set_cell_size

    return set_cell_size(text, room - 3) + "..."


def _cut_last(parts: Iterable[Part], used: int) -> list[Part]:
    """Shorten the last part, to fit a line of which `used` columns are taken already."""
    *first, (last, style) = map(_split, parts)
    room = _width() - used - sum(_size(text) for text, _ in first)
    return [*first, (fit(last, room), style)]


def _console() -> "Console":
    from rich.console import Console

    coloured = _has_colour(err=False)
    return Console(
        width=_ENDLESS, force_terminal=coloured, color_system="standard" if coloured else None, _environ={}
    )


def _line(line: Line) -> None:
    parts = _cut_last(line.parts, 0) if line.cut else line.parts
    say(*parts)


def _diff_lines(block: DiffLines) -> None:
    if not block.text:
        return
    for line in block.text.removesuffix("\n").split("\n"):
        style = _DIFF_STYLES.get(line[:1], "")
        _line(Line(block.indent, (line.removesuffix("\r"), style), cut=block.cut))


def _wrapped(block: Wrapped) -> None:
    room = max(_width() - len(block.indent + block.label), _NARROWEST)
    label = block.label
    for line in _wrap(printable(block.text).strip(), room):
        say(block.indent, (label, "dim"), (line, block.style))
        label = " " * len(label)


def _wrap(text: str, room: int) -> list[str]:
    if not text:
        return []
    if _size(text) <= room:
        return [text]
    from rich.text import divide_line  # type: ignore[attr-defined]

    # A word that is too long, such as a path, stays whole.
    breaks = divide_line(text, room, fold=False)
    return [text[start:end].strip() for start, end in pairwise([0, *breaks, len(text)])]


def _columns(block: Columns) -> None:
    rows = [list(map(_split, row)) for row in block.rows]
    if not rows:
        return
    from rich.table import Table
    from rich.text import Text

    widths = _column_widths(rows)
    table = Table.grid(padding=(0, _GAP, 0, 0))
    for *first, last in rows:
        cells: list[Part] = [*first, last]
        if block.cut_last:
            used = len(block.indent) + sum(widths[: len(first)])
            cells[-1:] = _cut_last([last], used)
        table.add_row(*(Text.assemble((text, _STYLES.get(style, ""))) for text, style in map(_split, cells)))
    console = _console()
    with console.capture() as drawn:
        console.print(table)
    lines = drawn.get().split("\n")[:-1]
    for number, line in enumerate(lines):
        write_line((block.indent + line).rstrip(" "))
        if number < len(block.details):
            show(*block.details[number])


def _column_widths(rows: Sequence[Sequence[tuple[str, Style]]]) -> list[int]:
    """Each includes the gap after its column."""
    widths = [0] * max(map(len, rows))
    for row in rows:
        for column, (text, _) in enumerate(row):
            widths[column] = max(widths[column], _size(text) + _GAP)
    return widths


def _next(block: Next) -> None:
    if block.steps:
        say()
    label = "Next: "
    for step in block.steps:
        command, why = (step, "") if isinstance(step, str) else step
        comment = f"  # {why}" if why else ""
        say((label, "bold"), (as_typed_next(command), "name"), (comment, "dim"))
        label = " " * len(label)
