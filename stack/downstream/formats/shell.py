"""The `==` pins of pip commands in Dockerfiles and shell scripts."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from packaging.markers import Marker

from stack.downstream.formats.declared import Declared, Opener
from stack.downstream.textfile import TextFile
from stack.manifest.fields import Position

# A continuation, which in a Dockerfile reaches across comments and blank lines.
_GOES_ON = r"\\[ \t]*\n(?:[ \t]*(?:\#[^\n]*)?\n)*+"
# A quote ends with its line at the latest, so that a stray one cannot hide the rest of the file.
_TOKEN = re.compile(
    rf"""{_GOES_ON} | \#[^\n]* | (?P<end>[\n;&|()])
    | (?P<word>(?: "(?:{_GOES_ON}|\\.|[^"\n])*+" | '(?:{_GOES_ON}|[^'\n])*+'
                 | \$\([^()\n]*+\) | \\[^\s] | [^\s;&|()\\] )++)""",
    re.VERBOSE,
)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-([^{}]*))?\})")
_INSTALLER = re.compile(r"(?i)(.*[/${])?(pip[\d.]*|uv)\}?")
# Variables that are made of each other would otherwise grow without bound.
_MAX_VALUE_LENGTH = 4_000


def read_shell(file: TextFile, open_file: Opener) -> Declared:
    declared = Declared()
    for word, line in _installed(file.plain, 1, {}):
        place = Position(file.name, line)
        if "://" in word:
            declared.add_location(word, place)
        elif "==" not in word.partition(";")[0] or word.startswith("-"):
            continue
        elif "$" in word or "`" in word:
            declared.notes.append(f"{file.name}:{line}: {word} is not checked, since it holds a variable")
        else:
            declared.add(word, "install", place)
    declared.entries = [
        replace(entry, only_on=Marker('sys_platform == "linux"')) for entry in declared.entries
    ]
    return declared


def _installed(script: str, first_line: int, variables: dict[str, str]) -> Iterator[tuple[str, int]]:
    """The arguments of each install command, with their lines."""
    for command in _commands(script, first_line):
        keyword = command[0][0].upper()
        assigns = keyword in ("ARG", "ENV", "EXPORT") or all("=" in word for word, _ in command)
        seen_installer = installs = False
        for index, (word, line) in enumerate(command):
            value = _expand(word, variables)
            if assigns and (assignment := re.fullmatch(r"(\w+)=(.*)", value)):
                variables[assignment[1]] = assignment[2][:_MAX_VALUE_LENGTH]
            elif keyword == "ENV" and index == 2 and "=" not in command[1][0]:
                variables[command[1][0]] = value[:_MAX_VALUE_LENGTH]
            elif installs:
                yield from ((part, line) for part in _arguments(word, value))
            elif index and re.fullmatch(r"-[a-z]*c", command[index - 1][0]) and word[0] in "\"'":
                yield from _installed(word[1:-1].replace('\\"', '"'), line, variables)
            else:
                bare = value.strip("[],")  # RUN ["pip", "install", ...]
                installs = seen_installer and bare in ("install", "add")
                seen_installer = seen_installer or any(map(_INSTALLER.fullmatch, bare.split()))


def _commands(script: str, line: int) -> Iterator[list[tuple[str, int]]]:
    command: list[tuple[str, int]] = []
    for token in _TOKEN.finditer(script + "\n\n"):
        if token["word"]:
            command.append((token["word"], line))
        elif token["end"] and command:
            yield command
            command = []
        line += token[0].count("\n")
    if command:
        yield command


def _expand(word: str, variables: Mapping[str, str]) -> str:
    """A word without its quotes, and with the variables whose values the file gives."""
    if len(word) > _MAX_VALUE_LENGTH:
        return word
    bare = re.sub(r""""([^"]*)"|'([^']*)'""", lambda quoted: quoted[1] or quoted[2] or "", word)
    return _VARIABLE.sub(
        lambda used: variables.get(used[1] or used[2]) or used[3] or used[0], re.sub(_GOES_ON, "", bare)
    )


def _arguments(word: str, value: str) -> list[str]:
    if word.endswith(('",', '"]')):
        return [value[:-1]]
    if '"' in word or "'" in word:
        return [value]
    # Outside quotes, ">" starts a redirection.
    return [part.partition(">")[0].replace("\\", "") for part in value.split()]
