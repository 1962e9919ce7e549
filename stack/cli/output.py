"""Everything that reaches the terminal. All text passes through `printable`, so users' text stays text."""

import contextlib
import json
import os
import re
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import click

from stack.progress import Progress
from stack.text import printable

SCHEMA = 1

Style: TypeAlias = Literal["", "bold", "dim", "good", "bad", "warn", "name"]
Part: TypeAlias = str | tuple[str, Style]

_STYLES: dict[Style, dict[str, Any]] = {
    "bold": {"bold": True},
    "dim": {"dim": True},
    "good": {"fg": "green"},
    "bad": {"fg": "red"},
    "warn": {"fg": "yellow"},
    "name": {"fg": "cyan"},
}
_SECONDS_BETWEEN_LOG_LINES = 5
_SECONDS_BETWEEN_FRAMES = 0.1

_repeated = ("", "")


def say(*parts: Part, err: bool = False) -> None:
    """One line, from plain and styled parts."""
    stream = sys.stderr if err else sys.stdout
    line = "".join(_styled(part) for part in parts).rstrip(" ")
    encoding = stream.encoding or "utf-8"
    _write(line.encode(encoding, "backslashreplace").decode(encoding) + "\n", err)


def _write(text: str | bytes, err: bool = False) -> None:
    try:
        click.echo(text, nl=False, err=err)
    except BrokenPipeError:
        # A reader that has seen enough, such as head, changes neither the work nor the exit code.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), (sys.stderr if err else sys.stdout).fileno())


def _split(part: Part) -> tuple[str, Style]:
    return (printable(part), "") if isinstance(part, str) else (printable(part[0]), part[1])


def _styled(part: Part) -> str:
    text, style = _split(part)
    return click.style(text, **_STYLES[style]) if style and not os.environ.get("NO_COLOR") else text


def width() -> int:
    return shutil.get_terminal_size((120, 24)).columns


def fit(text: str, room: int) -> str:
    """`text`, cut short to fit. For subjects; paths and commands must stay whole."""
    text, room = printable(text), max(room, 12)
    return text if len(text) <= room else text[: room - 3] + "..."


def local_time(seconds: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def paragraph(text: str, indent: str = "", style: Style = "") -> None:
    """Prose, wrapped between words."""
    import textwrap

    for line in textwrap.wrap(
        printable(text), width() - len(indent), break_long_words=False, break_on_hyphens=False
    ):
        say(indent, (line, style))


def table(rows: Iterable[Sequence[Part]], indent: str = "  ", cut_last: bool = True) -> None:
    """Aligned columns, one line for each row, so that the output can be searched."""
    cells = [[_split(part) for part in row] for row in rows]
    columns = max(map(len, cells), default=0)
    widths = [max(len(row[n][0]) for row in cells if n < len(row)) for n in range(columns)]
    for *first, (last, style) in cells:
        padded: list[Part] = [(text.ljust(widths[n] + 2), tone) for n, (text, tone) in enumerate(first)]
        room = width() - len(indent) - sum(widths[: len(first)]) - 2 * len(first)
        say(indent, *padded, (fit(last, room) if cut_last else last, style))


def diff(text: str, indent: str = "") -> None:
    styles: dict[str, Style] = {"+": "good", "-": "bad", "@": "name"}
    for line in text.removesuffix("\n").split("\n") if text else ():
        say(indent, (line.removesuffix("\r"), styles.get(line[:1], "")))


def repeat_option(option: str, commands: Iterable[str]) -> None:
    """Put a global option into every command that is suggested from now on."""
    global _repeated
    _repeated = (option, "|".join(commands))


def _as_typed_next(text: str) -> str:
    option, commands = _repeated
    return (
        re.sub(rf"\bpatchstack (?=({commands})\b)", lambda found: found[0] + option, text) if option else text
    )


def next_step(*steps: str | tuple[str, str]) -> None:
    """The commands to type next, each with an optional reason."""
    say()
    for number, step in enumerate(steps):
        command, why = (step, "") if isinstance(step, str) else step
        say(
            ("      " if number else "Next: ", "bold"),
            (_as_typed_next(command), "name"),
            (f"  # {why}" if why else "", "dim"),
        )


def notice(text: str) -> None:
    """Something that the user should know and that is not the command's result."""
    say(("note: ", "warn"), text, err=True)


def error(message: str, hint: str) -> None:
    say(("error: ", "bad"), message, err=True)
    say(("hint: ", "warn"), _as_typed_next(hint), err=True)


def emit(document: Mapping[str, Any]) -> None:
    """The one JSON document of a command."""
    _write(json.dumps({"schema": SCHEMA, **document}, indent=2) + "\n")


def write_document(text: str) -> None:
    """A whole Markdown or HTML document, which its maker has escaped."""
    _write(text.encode("utf-8", "backslashreplace"))


@contextlib.contextmanager
def progress() -> Iterator[Progress]:
    """A bar on a terminal. In a pipe or CI, a line on stderr every few seconds."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def log(task: str, done: int, total: int) -> None:
            nonlocal last
            if time.monotonic() - last > _SECONDS_BETWEEN_LOG_LINES:
                last = time.monotonic()
                say(f"{task}: {done}/{total}" if total else f"{task}...", err=True)

        yield log
        return

    with _bar() as show:
        yield show


@contextlib.contextmanager
def _bar() -> Iterator[Progress]:
    """Drawing erases the cursor's line, so the bar moves by itself only while git cannot be asking there."""
    import threading

    from rich import console, live, progress

    from stack.git.process import waiting_for_git

    terminal = console.Console(stderr=True)
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=terminal,
    )
    row = bar.add_task("Working", total=None)
    # The empty line under the bar is where a prompt starts.
    screen = live.Live(
        console.Group(bar, ""), console=terminal, auto_refresh=False, transient=True, redirect_stdout=False
    )
    ended, drawn_at = threading.Event(), 0.0

    def show(task: str, done: int, total: int) -> None:
        nonlocal drawn_at
        title = fit(task, 40)
        is_new = title != bar.tasks[0].description
        bar.update(row, description=title, completed=done, total=total or None)
        if is_new or time.monotonic() - drawn_at > _SECONDS_BETWEEN_FRAMES:
            drawn_at = time.monotonic()
            screen.refresh()

    def animate() -> None:
        while not ended.wait(_SECONDS_BETWEEN_FRAMES):
            if not waiting_for_git.count:
                screen.refresh()

    animation = threading.Thread(target=animate, daemon=True)
    with screen:
        terminal.show_cursor()
        animation.start()
        try:
            yield show
        finally:
            ended.set()
            animation.join()
