"""Writing to standard output and error."""

import contextlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from typing import TextIO

import click

_repeated = ("", "")  # a global option, and a regular expression for the commands that it goes before


_held: list[str] | None = None


@contextlib.contextmanager
def holding_output() -> Iterator[list[str]]:
    """Collect what would go to standard output, drawn as for the terminal."""
    global _held
    _held = []
    try:
        yield _held
    finally:
        _held = None


def stream(err: bool) -> TextIO:
    return sys.stderr if err else sys.stdout


def write_line(line: str, err: bool = False) -> None:
    encoding = stream(err).encoding or "utf-8"
    write(line.encode(encoding, "backslashreplace").decode(encoding) + "\n", err)


def write(text: str | bytes, err: bool = False) -> None:
    if _held is not None and not err:
        _held.append(os.fsdecode(text))
        return
    try:
        click.echo(text, nl=False, err=err)
    except BrokenPipeError:
        # A reader that has seen enough, such as head, changes neither the work nor the exit code.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream(err).fileno())


def repeat_option(option: str, commands: Iterable[str]) -> None:
    """Put a global option into every command that is suggested from now on."""
    global _repeated
    _repeated = (option, "|".join(commands))


def as_typed_next(text: str) -> str:
    """The text, with the repeated option in each command that it suggests."""
    option, commands = _repeated
    if not option:
        return text
    return re.sub(rf"\bpatchstack (?=({commands})\b)", lambda found: found[0] + option, text)
