"""Writing to standard output and error."""

import os
import re
import sys
from collections.abc import Iterable

import click

_repeated = ("", "")


def write_line(line: str, err: bool = False) -> None:
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    write(line.encode(encoding, "backslashreplace").decode(encoding) + "\n", err)


def write(text: str | bytes, err: bool = False) -> None:
    try:
        click.echo(text, nl=False, err=err)
    except BrokenPipeError:
        # A reader that has seen enough, such as head, changes neither the work nor the exit code.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), (sys.stderr if err else sys.stdout).fileno())


def repeat_option(option: str, commands: Iterable[str]) -> None:
    """Put a global option into every command that is suggested from now on."""
    global _repeated
    _repeated = (option, "|".join(commands))


def as_typed_next(text: str) -> str:
    option, commands = _repeated
    return (
        re.sub(rf"\bpatchstack (?=({commands})\b)", lambda found: found[0] + option, text) if option else text
    )
