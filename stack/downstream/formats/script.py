"""The commands of a Dockerfile or shell script, as words, with the variables whose values the file gives."""

import contextlib
import json
import re
import shlex
from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple, TypeAlias

# In a Dockerfile, a continuation reaches across comments and blank lines.
_CONTINUATION = r"\\[ \t]*\n(?:[ \t]*(?:\#[^\n]*)?\n)*+"
# A quote ends with its line at the latest, so that a stray one cannot hide the rest of the file.
_QUOTED = rf""" "(?:{_CONTINUATION}|\\.|[^"\n])*+" | '(?:{_CONTINUATION}|[^'\n])*+' """
_TOKEN = re.compile(
    rf"""{_CONTINUATION} | \#[^\n]* | (?P<end>[\n;&|()])
    | (?P<word>(?: {_QUOTED} | \$\([^()\n]*+\) | \\[^\s] | [^\s;&|()\\] )++)""",
    re.VERBOSE,
)
_PIECE = re.compile(rf"{_QUOTED} | \\.", re.VERBOSE)
_BEFORE_REDIRECTION = re.compile(
    rf"(?: {_QUOTED} | \\. | \$\([^()]*+\) | \$\{{[^}}]*+\}} | [^>] )*+", re.VERBOSE
)
_JSON_STRING = r'"(?:\\.|[^"\\\n])*+"'
_EXEC_FORM = re.compile(rf"(?<=\s)\[(?:[ \t,]|{_CONTINUATION}|{_JSON_STRING})++\](?=[ \t]*$)", re.MULTILINE)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?[-=]([^{}]*))?\})")
# Variables that are made of each other would otherwise grow without bound.
_MAX_VALUE_LENGTH = 4_000
_MAX_VALUES = 32
_NESTING = {"if": 1, "case": 1, "fi": -1, "esac": -1}
_BEFORE_ASSIGNMENTS = ("ARG", "ENV", "RUN", "EXPORT", "LOCAL", "READONLY", "THEN", "ELSE", "DO")

Variables: TypeAlias = dict[str, list[str]]


class Word(NamedTuple):
    text: str
    line: int
    redirection: str = ""  # from an unquoted ">" on


def commands(script: str) -> Iterator[list[Word]]:
    """Each command, and those of a script that it hands to `sh -c`. Each value of a variable gives words."""
    return _commands(script, 1, {})


def _commands(script: str, line: int, variables: Variables) -> Iterator[list[Word]]:
    depth = 0  # of "if" and "case"
    for typed in _split(_EXEC_FORM.sub(_as_shell_form, script), line):
        texts = [word.text for word in typed]
        depth += sum(_NESTING.get(text, 0) for text in texts[:2])
        if texts[0].upper() == "ENV" and len(texts) > 2 and "=" not in texts[1]:
            typed = [Word(f"{texts[1]}={' '.join(texts[2:])}", typed[1].line)]
        assigns = all("=" in word.text or word.text.upper() in _BEFORE_ASSIGNMENTS for word in typed)
        command: list[Word] = []
        for index, word in enumerate(typed):
            if index and _is_inner_script(texts[index - 1], word.text):
                yield from _commands(_unquoted(word.text), word.line, variables)
            elif assigns and re.match(r"\w+\+?=", word.text):
                command += _assign(word, variables, in_branch=depth > 0)
            else:
                command += _words(word, variables)
        yield command


def _is_inner_script(option: str, text: str) -> bool:
    """As in: sh -c "pip install x"."""
    return bool(re.fullmatch(r"-[a-z]*c", option)) and text[0] in "\"'" and " " in text


def _assign(word: Word, variables: Variables, in_branch: bool) -> list[Word]:
    """Set the variable. Returns the assignment once for each value that it may give."""
    name, _, typed = word.text.partition("=")
    if name.endswith("+"):
        name = name.removesuffix("+")
        typed = f"${{{name}}}{typed}"
    values = [value[:_MAX_VALUE_LENGTH] for value in _expand(typed, variables)]
    # Which branch runs is not known, so the values of all of them count.
    earlier = variables.get(name, []) if in_branch else []
    variables[name] = [*values, *earlier][:_MAX_VALUES]
    return [Word(f"{name}={value}", word.line) for value in values]


def _words(word: Word, variables: Variables) -> Iterator[Word]:
    """The words that the shell makes of one that was typed."""
    head = _BEFORE_REDIRECTION.match(word.text)
    before = head[0] if head else word.text
    redirection = _expand(word.text[len(before) :], variables)[0]
    is_quoted = re.search(r"""["']|\$\(""", before)
    for value in _expand(before, variables):
        parts = [value] if is_quoted else value.split()
        *others, last = parts or [""]
        for part in others:
            yield Word(part, word.line)
        yield Word(last, word.line, redirection)


def _as_shell_form(array: re.Match[str]) -> str:
    """RUN ["pip", "install"] as RUN pip install, on the same lines."""

    def word(token: re.Match[str]) -> str:
        with contextlib.suppress(ValueError):
            return shlex.quote(json.loads(token[0]).replace("\n", ";"))
        return " " if token[0] == "," else token[0]

    return re.sub(rf"{_CONTINUATION}|{_JSON_STRING}|,", word, array[0][1:-1])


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
        text = piece[0]
        if text.startswith('"'):
            return re.sub(r'\\(["$\\])', r"\1", text[1:-1])
        if text.startswith("'"):
            return text[1:-1]
        return text.removeprefix("\\")

    return _PIECE.sub(bare, word)


def _expand(word: str, variables: Variables) -> list[str]:
    if len(word) > _MAX_VALUE_LENGTH:
        return [word]
    bare = re.sub(_CONTINUATION, "", _unquoted(word))
    choices, at = [], 0
    for used in _VARIABLE.finditer(bare):
        name, default = used[1] or used[2], used[3]
        values = [value or default or used[0] for value in variables.get(name, [""])]
        choices += [[bare[at : used.start()]], list(dict.fromkeys(values))]
        at = used.end()
    return ["".join(parts) for parts in islice(product(*choices, [bare[at:]]), _MAX_VALUES)]
