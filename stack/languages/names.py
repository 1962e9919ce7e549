"""The names in a fragment of code, and the part that each plays. This goes by tokens, for any language."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from stack.languages.source import Source, Token, indent

_OPENING, _CLOSING = (b"(", b"[", b"{"), (b")", b"]", b"}")
_BEFORE_A_WHOLE_VALUE = (b"if", b"elif", b"while", b"return", b"=")
_BINDERS = (b"for", b"as", b"import", b"let", b"var", b"const", b"del")


class Role(NamedTuple):
    """Equal names in equal roles are taken to mean one thing."""

    kind: Literal["plain", "attribute", "keyword"]
    owner: bytes = b""  # the receiver of an attribute, or what a keyword is passed to


def names_in(language: type[Source], text: bytes) -> set[bytes]:
    return {token.text for token in language.tokens(text) if token.kind == "name"} - language.reserved


def written_in(language: type[Source], text: bytes) -> set[bytes]:
    """The names that lines assign, bind or define."""
    found: set[bytes] = set()
    tokens = [token for token in language.tokens(text) if token.kind != "comment"]
    for before, token in pairwise(tokens):
        if token.kind == "name" and (before.text in _BINDERS or before.text in language.definers):
            found.add(token.text)
    for statement in statements_in(language, text):
        if statement[-1].text != b",":
            found.update(_targets(statement, text))
    return found - language.reserved


def statements_in(language: type[Source], text: bytes) -> list[list[Token]]:
    """The tokens of each line, with those of the lines that its round or square brackets run on to."""
    found: list[list[Token]] = []
    depth = end = 0
    for token in language.tokens(text):
        if token.kind != "comment":
            if not found or (depth <= 0 and b"\n" in text[end : token.start]):
                found.append([])
                depth = 0
            found[-1].append(token)
            depth += (token.text in _OPENING[:2]) - (token.text in _CLOSING[:2])
            end = token.start + len(token.text)
    return found


def _targets(tokens: list[Token], text: bytes) -> list[bytes]:
    depth, is_annotation = 0, False
    names: list[bytes] = []
    for token, following in pairwise(tokens):
        depth += (token.text in _OPENING) - (token.text in _CLOSING)
        if depth == 0 and _is_assignment(text, token):
            return names
        is_annotation |= depth == 0 and token.text == b":"
        if token.kind == "name" and depth == 0 and not is_annotation and following.text != b".":
            names.append(token.text)
    return []


def _is_assignment(text: bytes, token: Token) -> bool:
    before, after = text[max(token.start - 1, 0) : token.start], text[token.start + 1 : token.start + 2]
    return token.text == b"=" and before not in (b"=", b"!", b"<", b">") and after not in (b"=", b">")


def roles_in(source: Source, lines: range) -> Iterator[tuple[Token, Role]]:
    """Each name in these lines, with offsets from the start of the first."""
    text = b"\n".join(source.lines[lines.start : lines.stop])
    tokens = [token for token in source.tokens(text) if token.kind != "comment"]
    callees = [_open_call(source, lines.start)]
    for at, token in enumerate(tokens):
        before = tokens[at - 1].text if at else b""
        if token.text in _OPENING:
            callees.append(before if token.text == b"(" else None)
        elif token.text in _CLOSING:
            callees = callees[:-1] or [None]
        elif token.kind != "name":
            continue
        elif before == b"." or text[max(token.start - 2, 0) : token.start] == b"->":
            yield token, Role("attribute", _receiver(tokens, at - 1 if before == b"." else at - 2))
        elif callees[-1] and tokens[at + 1 : at + 2] and _is_assignment(text, tokens[at + 1]):
            yield token, Role("keyword", callees[-1])
        else:
            yield token, Role("plain")


def _open_call(source: Source, line: int) -> bytes | None:
    parent = source.parent(line) if line < len(source.lines) else None
    last = [] if parent is None else source.tokens(source.code(parent))[-2:]
    return last[0].text if len(last) == 2 and last[1].text == b"(" else None


def _receiver(tokens: list[Token], dot: int) -> bytes:
    return next(
        (token.text for token in reversed(tokens[max(dot - 3, 0) : dot]) if token.kind == "name"), b""
    )


def without_layout(language: type[Source], text: bytes) -> list[bytes]:
    """The tokens, without the line breaks, closing commas and outer brackets that a formatter adds."""
    found: list[bytes] = []
    opened: list[int] = []  # each open bracket's index in `found`
    tokens, end = language.tokens(text), 0
    for at, token in enumerate(tokens):
        gap, end = text[end : token.start], token.start + len(token.text)
        starts_line = b"\n" in gap or not at
        if starts_line and not opened:
            found.append(b"\n" + indent(gap.rpartition(b"\n")[2] + b"."))
        if token.text in _OPENING:
            opened.append(len(found))
        elif token.text in _CLOSING and opened:
            start = opened.pop()
            before = found[start - 1]
            is_grouping = found[start] == b"(" and (before in _BEFORE_A_WHOLE_VALUE or before in b"(,[:{")
            is_last = text[end : end + 80].partition(b"\n")[0].strip() in (b"", b":")
            # The comma of a tuple with one item means something.
            if starts_line and found[-1] == b"," and not (is_grouping and found[start:].count(b",") == 1):
                found.pop()
            if (
                starts_line
                and is_last
                and before in _BEFORE_A_WHOLE_VALUE
                and found[start] == b"("
                and found[-1] != b","
            ):
                del found[start]
                continue
        found.append(token.text)
    return found
