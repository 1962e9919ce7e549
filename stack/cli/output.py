"""What a command prints besides a view: notices, errors, documents and progress."""

import contextlib
import json
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from stack.cli.streams import as_typed_next, write
from stack.cli.terminal import fit, say, show
from stack.masking import masked
from stack.progress import Progress
from stack.report.screen import Notice

SCHEMA = 1

_SECONDS_BETWEEN_LOG_LINES = 5
_SECONDS_BETWEEN_FRAMES = 0.1


def notice(text: str) -> None:
    """Something that the user should know and that is not the command's result."""
    show(Notice(text))


def error(message: str, hint: str, choices: Sequence[tuple[str, str]] = ()) -> None:
    say(("error: ", "bad"), masked(message), err=True)
    if not choices:
        say(("hint: ", "warn"), as_typed_next(masked(hint)), err=True)
    for number, (command, when) in enumerate(choices):
        label = "  or: " if number else "hint: "
        say((label, "warn"), as_typed_next(masked(command)), (f"  # {when}", "dim"), err=True)


def emit(document: Mapping[str, Any]) -> None:
    """The one JSON document of a command."""
    write(json.dumps({"schema": SCHEMA, **document}, indent=2) + "\n")


def progress() -> contextlib.AbstractContextManager[Progress]:
    """A bar on a terminal. In a pipe or CI, a line on stderr every few seconds."""
    return _bar() if sys.stderr.isatty() else _log_lines()


@contextlib.contextmanager
def _log_lines() -> Iterator[Progress]:
    logged_at = time.monotonic()

    def log(task: str, done: int, total: int) -> None:
        nonlocal logged_at
        if time.monotonic() - logged_at > _SECONDS_BETWEEN_LOG_LINES:
            logged_at = time.monotonic()
            say(f"{task}: {done}/{total}" if total else f"{task}...", err=True)

    yield log


@contextlib.contextmanager
def _bar() -> Iterator[Progress]:
    """Drawing erases the cursor's line, so the animation pauses while git runs and may show a prompt."""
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
    ended = threading.Event()
    drawn_at = 0.0

    def advance(task: str, done: int, total: int) -> None:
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
            yield advance
        finally:
            ended.set()
            animation.join()
