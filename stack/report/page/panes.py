"""Production, upstream and the result side by side: highlighted, with the changed words marked."""

import difflib
import functools
import re
from collections.abc import Sequence
from typing import Any

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.lexers.special import TextLexer
from pygments.token import Comment, Keyword, Name, Number, String, is_token_subtype
from pygments.util import ClassNotFound

from stack.bump.review.code import Code
from stack.git.diffs import changed_lines
from stack.text import decode, printable, split_lines

_CLASSES = (
    (Comment, "c"),
    (String, "s"),
    (Keyword, "k"),
    (Number, "m"),
    (Name.Function, "f"),
    (Name.Class, "f"),
    (Name.Decorator, "f"),
    (Name.Builtin, "b"),
)
_WORD = re.compile(r"\w+|\s+|.")
_LONGEST_LINE = 2000  # characters that are highlighted
_MOST_ROWS = 3000

# Text, its class, and whether it is changed.
Piece = tuple[str, str, bool]


def pane_rows(code: Code, span: range, reach: int) -> dict[str, Any]:
    """The decision's lines, and at least `reach` more on each side.

    It starts at their function, if that is near.
    """
    function = code.function_around(span)
    start = max(span.start - reach, 0)
    start = min(start, max(function.start, start - 4 * reach))
    window = range(start, min(span.stop + reach, len(code.lines), start + _MOST_ROWS))
    rows = list(code.rows(window))[: 2 * _MOST_ROWS]
    versions = (code.production, code.upstream, code.result)
    production, upstream, result = (
        _highlighted(code.path, text, [row[column] for row in rows]) for column, text in enumerate(versions)
    )
    forks, upstreams = (
        changed_lines(code.old_base, code.production),
        changed_lines(code.old_base, code.upstream),
    )
    shown, position = [], window.start
    for old, new, now in rows:
        before, beside, after = production.get(old), upstream.get(new), result.get(now)
        origin = "upstream" if new in upstreams else ""
        if now in code.forks_lines:
            origin = "fork"
        # The result's changed words are those that production lacks, or else those that upstream does.
        compared = beside if before in (None, after) else before
        is_in_focus = now in span if now is not None else span.start <= position <= span.stop
        cells = [
            _cell(old, before, after, "fork" if old in forks else ""),
            _cell(new, beside, after, "upstream" if new in upstreams else ""),
            _cell(now, after, compared, origin),
        ]
        shown.append({"cells": cells, "focus": is_in_focus, "header": now == function.start})
        position += now is not None
    return {"rows": shown, "above": window.start, "below": len(code.lines) - window.stop}


def _cell(line: int | None, own: list[Piece] | None, other: list[Piece] | None, origin: str) -> object:
    if line is None or own is None:
        return None
    differs = other is None or _text(own) != _text(other)
    pieces = _with_changes(own, _text(other)) if differs and other else own
    return {"line": line + 1, "origin": origin, "differs": differs, "pieces": pieces}


def _text(pieces: Sequence[Piece]) -> str:
    return "".join(text for text, _, _ in pieces)


def _with_changes(pieces: Sequence[Piece], other: str) -> list[Piece]:
    """Lines that have little in common get no marks: all of them has changed."""
    words = [(word, kind) for text, kind, _ in pieces for word in _WORD.findall(text)]
    if len(words) > _LONGEST_LINE:
        return list(pieces)
    matcher = difflib.SequenceMatcher(None, [word for word, _ in words], _WORD.findall(other), autojunk=False)
    if matcher.ratio() < 0.5:
        return list(pieces)
    same = {
        number for start, _, size in matcher.get_matching_blocks() for number in range(start, start + size)
    }
    marked: list[Piece] = []
    for number, (word, kind) in enumerate(words):
        if marked and marked[-1][1:] == (kind, number not in same):
            word = marked.pop()[0] + word
        marked.append((word, kind, number not in same))
    return marked


def _highlighted(path: str, text: bytes, wanted: Sequence[int | None]) -> dict[int | None, list[Piece]]:
    numbers = [number for number in wanted if number is not None]
    lines = split_lines(text)
    plain = [printable(decode(lines[number]).rstrip("\r\n")) for number in numbers]
    is_minified = any(len(line) > _LONGEST_LINE for line in plain)
    lexer = TextLexer() if is_minified else _lexer(path.rpartition("/")[2])
    pieces: list[list[Piece]] = [[]]
    for _, token, value in lexer.get_tokens_unprocessed("\n".join(plain) + "\n"):
        kind = next((name for family, name in _CLASSES if is_token_subtype(token, family)), "")
        for number, part in enumerate(value.split("\n")):
            if number:
                pieces.append([])
            if part and pieces[-1] and pieces[-1][-1][1] == kind:
                part = pieces[-1].pop()[0] + part
            if part:
                pieces[-1].append((part, kind, False))
    return dict(zip(numbers, pieces, strict=False))


@functools.cache
def _lexer(name: str) -> Lexer:
    try:
        return get_lexer_for_filename(name)
    except ClassNotFound:
        return TextLexer()
