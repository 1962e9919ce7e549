"""The commands of a Dockerfile or shell script, as words, with the variables whose values the file gives."""

import contextlib
import json
import re
import shlex
from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple, TypeAlias

# A continuation, which in a Dockerfile reaches across comments and blank lines.
_GOES_ON = r"\\[ \t]*\n(?:[ \t]*(?:\#[^\n]*)?\n)*+"
# A quote ends with its line at the latest, so that a stray one cannot hide the rest of the file.
_QUOTED = rf""" "(?:{_GOES_ON}|\\.|[^"\n])*+" | '(?:{_GOES_ON}|[^'\n])*+' """
_TOKEN = re.compile(
    rf"""{_GOES_ON} | \#[^\n]* | (?P<end>[\n;&|()])
    | (?P<word>(?: {_QUOTED} | \$\([^()\n]*+\) | \\[^\s] | [^\s;&|()\\] )++)""",
    re.VERBOSE,
)
_PIECE = re.compile(rf"{_QUOTED} | \\.", re.VERBOSE)
_BEFORE_REDIRECTION = re.compile(
    rf"(?: {_QUOTED} | \\. | \$\([^()]*+\) | \$\{{[^}}]*+\}} | [^>] )*+", re.VERBOSE
)
_JSON_STRING = r'"(?:\\.|[^"\\\n])*+"'
_EXEC_FORM = re.compile(rf"(?<=\s)\[(?:[ \t,]|{_GOES_ON}|{_JSON_STRING})++\](?=[ \t]*$)", re.MULTILINE)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?[-=]([^{}]*))?\})")
# Variables that are made of each other would otherwise grow without bound.
_MAX_VALUE_LENGTH = 4_000
_MAX_VALUES = 32
_BEFORE_ASSIGNMENTS = ("ARG", "ENV", "RUN", "EXPORT", "LOCAL", "READONLY", "THEN", "ELSE", "DO")

Variables: TypeAlias = dict[str, list[str]]


class Word(NamedTuple):
    text: str
    line: int
    redirection: str = ""  # from an unquoted ">" on


def commands(script: str, line: int = 1, variables: Variables | None = None) -> Iterator[list[Word]]:
    """Each command, and those of a script that it hands to `sh -c`. Each value of a variable gives words."""
    variables = {} if variables is None else variables
    depth = 0
    for typed in _split(_EXEC_FORM.sub(_as_shell_form, script), line):
        texts = [word.text for word in typed]
        depth += sum((text in ("if", "case")) - (text in ("fi", "esac")) for text in texts[:2])
        if texts[0].upper() == "ENV" and len(texts) > 2 and "=" not in texts[1]:
            typed = [Word(f"{texts[1]}={' '.join(texts[2:])}", typed[1].line)]
        assigns = all("=" in word.text or word.text.upper() in _BEFORE_ASSIGNMENTS for word in typed)
        command: list[Word] = []
        for index, (text, number, _) in enumerate(typed):
            if index and re.fullmatch(r"-[a-z]*c", texts[index - 1]) and text[0] in "\"'" and " " in text:
                yield from commands(_unquoted(text), number, variables)
            elif assigns and re.match(r"\w+\+?=", text):
                name, _, value = text.partition("=")
                if name.endswith("+"):
                    name, value = name[:-1], f"${{{name[:-1]}}}{value}"
                values = [each[:_MAX_VALUE_LENGTH] for each in _expand(value, variables)]
                # Which branch runs is not known, so the values of all of them count.
                variables[name] = [*values, *(variables.get(name, ()) if depth > 0 else ())][:_MAX_VALUES]
                command += [Word(f"{name}={each}", number) for each in values]
            else:
                command += _words(text, number, variables)
        yield command


def _words(text: str, line: int, variables: Variables) -> Iterator[Word]:
    head = _BEFORE_REDIRECTION.match(text)
    before = head[0] if head else text
    for value in _expand(before, variables):
        *first, last = [value] if re.search(r"""["']|\$\(""", before) else value.split() or [""]
        yield from (Word(part, line) for part in first)
        yield Word(last, line, _expand(text[len(before) :], variables)[0])


def _as_shell_form(array: re.Match[str]) -> str:
    """RUN ["pip", "install"] as RUN pip install, on the same lines."""

    def word(token: re.Match[str]) -> str:
        with contextlib.suppress(ValueError):
            return shlex.quote(json.loads(token[0]).replace("\n", ";"))
        return " " if token[0] == "," else token[0]

    return re.sub(rf"{_GOES_ON}|{_JSON_STRING}|,", word, array[0][1:-1])


def _split(script: str, line: int) -> Iterator[list[Word]]:
    command: list[Word] = []
    for token in _TOKEN.finditer(script + "\n\n"):
        if token["word"]:
            command.append(Word(token["word"], line))
        elif token["end"] and command:
            yield command
            command = []
        line += token[0].count("\n")
    if command:
        yield command


def _unquoted(word: str) -> str:
    def bare(piece: re.Match[str]) -> str:
        if piece[0][0] == '"':
            return re.sub(r'\\(["$\\])', r"\1", piece[0][1:-1])
        return piece[0][1:-1] if piece[0][0] == "'" else piece[0][1:]

    return _PIECE.sub(bare, word)


def _expand(word: str, variables: Variables) -> list[str]:
    if len(word) > _MAX_VALUE_LENGTH:
        return [word]
    bare = re.sub(_GOES_ON, "", _unquoted(word))
    choices, at = [], 0
    for used in _VARIABLE.finditer(bare):
        values = [value or used[3] or used[0] for value in variables.get(used[1] or used[2], [""])]
        choices += [[bare[at : used.start()]], list(dict.fromkeys(values))]
        at = used.end()
    return ["".join(parts) for parts in islice(product(*choices, [bare[at:]]), _MAX_VALUES)]
