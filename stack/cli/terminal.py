"""Drawing a view with rich, which measures wide characters. It is loaded only when there is such work."""

import os
import shutil
import sys
from collections.abc import Iterable
from itertools import chain, pairwise, repeat
from typing import TYPE_CHECKING

from stack.cli.streams import as_typed_next, write, write_line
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
_ENDLESS = 100_000


def show(*blocks: Drawn | Iterable[Drawn]) -> None:
    for block in blocks:
        match block:
            case Line():
                say(*_cut_last(block.parts, 0) if block.cut else block.parts)
            case Wrapped():
                _wrapped(block)
            case Columns():
                _columns(block)
            case DiffLines(text, indent, cut):
                for line in text.removesuffix("\n").split("\n") if text else ():
                    show(Line(indent, (line.removesuffix("\r"), _DIFF_STYLES.get(line[:1], "")), cut=cut))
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
    pieces = [_split(part) for part in parts]
    if _has_colour(err) and any(style for _, style in pieces):
        from rich.style import Style as Colour

        pieces = [
            (Colour.parse(_STYLES[style]).render(text) if style else text, "") for text, style in pieces
        ]
    write_line("".join(text for text, _ in pieces).rstrip(" "), err)


def _has_colour(err: bool) -> bool:
    return (sys.stderr if err else sys.stdout).isatty() and not os.environ.get("NO_COLOR")


def _split(part: Part) -> tuple[str, Style]:
    return (printable(part), "") if isinstance(part, str) else (printable(part[0]), part[1])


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
    *first, (last, style) = map(_split, parts)
    return [*first, (fit(last, _width() - used - sum(_size(text) for text, _ in first)), style)]


def _console() -> "Console":
    from rich.console import Console

    coloured = _has_colour(err=False)
    return Console(
        width=_ENDLESS, force_terminal=coloured, color_system="standard" if coloured else None, _environ={}
    )


def _wrapped(block: Wrapped) -> None:
    text, room = printable(block.text).strip(), max(_width() - len(block.indent + block.label), _NARROWEST)
    lines = [text] if text else []
    if _size(text) > room:
        from rich.text import divide_line  # type: ignore[attr-defined]

        # A word that is too long, such as a path, stays whole.
        lines = [
            text[start:end].strip()
            for start, end in pairwise([0, *divide_line(text, room, fold=False), len(text)])
        ]
    for number, line in enumerate(lines):
        say(block.indent, (" " * len(block.label) if number else block.label, "dim"), (line, block.style))


def _columns(block: Columns) -> None:
    rows = [[_split(part) for part in row] for row in block.rows]
    if not rows:
        return
    from rich.table import Table
    from rich.text import Text

    widths = [max(_size(row[n][0]) for row in rows if n < len(row)) + 2 for n in range(max(map(len, rows)))]
    table, console = Table.grid(padding=(0, 2, 0, 0)), _console()
    for *first, last in rows:
        cells = (
            [*first, *_cut_last([last], len(block.indent) + sum(widths[: len(first)]))]
            if block.cut_last
            else [*first, last]
        )
        table.add_row(*(Text.assemble((text, _STYLES.get(style, ""))) for text, style in map(_split, cells)))
    with console.capture() as drawn:
        console.print(table)
    for line, details in zip(drawn.get().split("\n")[:-1], chain(block.details, repeat(())), strict=False):
        write_line((block.indent + line).rstrip(" "))
        show(*details)


def _next(block: Next) -> None:
    if block.steps:
        say()
    for number, step in enumerate(block.steps):
        command, why = (step, "") if isinstance(step, str) else step
        say(
            ("      " if number else "Next: ", "bold"),
            (as_typed_next(command), "name"),
            (f"  # {why}" if why else "", "dim"),
        )
