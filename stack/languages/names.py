"""The names in a fragment of code, and the part that each plays. This goes by tokens, for any language."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise, takewhile
from typing import Literal, NamedTuple

from stack.languages.source import NAME, Source, Token, indent

_OPENING, _CLOSING = (b"(", b"[", b"{"), (b")", b"]", b"}")
_BEFORE_A_WHOLE_VALUE = (b"if", b"elif", b"while", b"return", b"=")
_BINDERS = (b"for", b"as", b"import", b"let", b"var", b"const", b"del")
_AFTER_A_PATTERN = (b"in", b"of", b"=", b":", b";")
_KEYWORDS = frozenset(
    b"if elif else for while with try except finally return yield await assert raise "
    b"in is not and or match case del".split()
)
_NAME = re.compile(NAME)
_FILLED_IN = re.compile(rb"\{[^}]*\}|\$\w+")


class Role(NamedTuple):
    """Equal names in equal roles are taken to mean one thing."""

    kind: Literal["plain", "attribute", "keyword"]
    owner: bytes = b""  # the receiver of an attribute, or what a keyword is passed to


def names_in(language: type[Source], text: bytes) -> set[bytes]:
    """Also those that a string may fill in, as `{name}` or `$name`."""
    found = set()
    for token in language.tokens(text):
        if token.kind == "name":
            found.add(token.text)
        elif token.kind == "string":
            found.update(_NAME.findall(b" ".join(_FILLED_IN.findall(token.text))))
    return found - language.reserved


def written_in(language: type[Source], text: bytes) -> set[bytes]:
    """The names that lines assign, bind or define."""
    found: set[bytes] = set()
    for statement in statements_in(language, text):
        for at, (token, following) in enumerate(pairwise(statement), 1):
            if token.text in _BINDERS or token.text in language.definers:
                found.update(_bound_by(token.text, statement[at:]))
            elif token.kind == "name" and text.startswith((b":=", b"++", b"--"), following.start):
                found.add(token.text)
        if statement[-1].text != b",":
            found.update(_targets(statement, text))
    return found - language.reserved


def _bound_by(keyword: bytes, rest: list[Token]) -> list[bytes]:
    """One name, or each of a tuple or pattern."""
    if keyword not in (b"for", b"del") and not (keyword in _BINDERS and rest[0].text in _OPENING):
        rest = rest[:1]
    pattern = takewhile(lambda token: token.text not in _AFTER_A_PATTERN, rest)
    return [token.text for token in pattern if token.kind == "name"]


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
    found: list[bytes] = []
    names: list[bytes] = []
    unpacks: list[bool] = []  # for each open bracket, whether it may hold targets, as a call's cannot
    is_annotation, before = False, None
    for token, following in pairwise(tokens):
        if token.text in _OPENING:
            unpacks.append(not _ends_a_value(before))
        elif token.text in _CLOSING:
            unpacks = unpacks[:-1]
        elif not unpacks and _is_assignment(text, token):
            found, names, is_annotation = found + names, [], False
        elif not unpacks and token.text in (b":", b";"):
            is_annotation = token.text == b":" and tokens[0].text not in _KEYWORDS
            names = names if is_annotation else []
        elif token.kind == "name" and all(unpacks) and not is_annotation and following.text != b".":
            names.append(token.text)
        before = token.text
    return found


def _ends_a_value(token: bytes | None) -> bool:
    """Whether a bracket after it is a call or a subscript."""
    return token is not None and token not in _KEYWORDS and (token in _CLOSING or bool(_NAME.match(token)))


def _is_assignment(text: bytes, token: Token) -> bool:
    before, after = text[max(token.start - 1, 0) : token.start], text[token.start + 1 : token.start + 2]
    is_shift = text[max(token.start - 2, 0) : token.start] in (b"<<", b">>")
    is_comparison = before in (b"=", b"!", b"<", b">") and not is_shift
    return token.text == b"=" and not is_comparison and after not in (b"=", b">")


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
            may_be_tuple = found[start] == (b"[" if _ends_a_value(before) else b"(")
            is_last = text[end : end + 80].partition(b"\n")[0].strip() in (b"", b":")
            # The comma of a tuple with one item means something: `(a,)` and `x[a,]`.
            if (
                starts_line
                and found[-1] == b","
                and not (may_be_tuple and _is_one_item(found[start + 1 : -1]))
            ):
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


def _is_one_item(tokens: list[bytes]) -> bool:
    depths = accumulate((token in _OPENING) - (token in _CLOSING) for token in tokens)
    return not any(token == b"," and not depth for token, depth in zip(tokens, depths, strict=True))
