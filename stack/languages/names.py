"""The names in a fragment of code, and the role of each. This goes by tokens, for any language."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from stack.languages.lexing import Token
from stack.languages.source import NAME, Source, indent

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
    """The names in the code, and those that a string may fill in, as `{name}` or `$name`."""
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
    """The name that a keyword binds, or all the names of a tuple or pattern."""
    takes_pattern = keyword in (b"for", b"del") or (keyword in _BINDERS and rest[0].text in _OPENING)
    if not takes_pattern:
        rest = rest[:1]
    names = []
    for token in rest:
        if token.text in _AFTER_A_PATTERN:
            break
        if token.kind == "name":
            names.append(token.text)
    return names


def statements_in(language: type[Source], text: bytes) -> list[list[Token]]:
    """The tokens of each line, with those of the lines that its round or square brackets run on to."""
    found: list[list[Token]] = []
    depth = end = 0
    for token in language.tokens(text):
        if token.kind == "comment":
            continue
        if not found or (depth <= 0 and b"\n" in text[end : token.start]):
            found.append([])
            depth = 0
        found[-1].append(token)
        if token.text in (b"(", b"["):
            depth += 1
        elif token.text in (b")", b"]"):
            depth -= 1
        end = token.start + len(token.text)
    return found


def _targets(tokens: list[Token], text: bytes) -> list[bytes]:
    """The names that one statement assigns to."""
    found: list[bytes] = []
    names: list[bytes] = []
    unpacks: list[bool] = []  # for each open bracket, whether it may hold targets, as a call's cannot
    is_annotation = False
    before = None
    for token, following in pairwise(tokens):
        if token.text in _OPENING:
            unpacks.append(not _ends_a_value(before))
        elif token.text in _CLOSING:
            unpacks = unpacks[:-1]
        elif not unpacks and _is_assignment(text, token):
            found += names
            names = []
            is_annotation = False
        elif not unpacks and token.text in (b":", b";"):
            is_annotation = token.text == b":" and tokens[0].text not in _KEYWORDS
            if not is_annotation:
                names = []
        elif token.kind == "name" and all(unpacks) and not is_annotation and following.text != b".":
            names.append(token.text)
        before = token.text
    return found


def _ends_a_value(token: bytes | None) -> bool:
    """Whether a bracket after it is a call or a subscript."""
    return token is not None and token not in _KEYWORDS and (token in _CLOSING or bool(_NAME.match(token)))


def _is_assignment(text: bytes, token: Token) -> bool:
    if token.text != b"=":
        return False
    before = text[max(token.start - 2, 0) : token.start]
    after = text[token.start + 1 : token.start + 2]
    is_comparison = before.endswith((b"=", b"!", b"<", b">")) and before not in (b"<<", b">>")
    return not is_comparison and after not in (b"=", b">")


def roles_in(source: Source, lines: range) -> Iterator[tuple[Token, Role]]:
    """Each name in these lines, with offsets from the start of the first."""
    text = b"\n".join(source.lines[lines.start : lines.stop])
    tokens = [token for token in source.tokens(text) if token.kind != "comment"]
    callees = [_open_call(source, lines.start)]  # for each open bracket; None unless it is a call's
    for at, token in enumerate(tokens):
        if token.text == b"(" and at:
            callees.append(tokens[at - 1].text)
        elif token.text in _OPENING:
            callees.append(None)
        elif token.text in _CLOSING:
            callees = callees[:-1] or [None]
        elif token.kind == "name":
            yield token, _role(text, tokens, at, callees[-1])


def _role(text: bytes, tokens: list[Token], at: int, callee: bytes | None) -> Role:
    if at and tokens[at - 1].text == b".":
        return Role("attribute", _receiver(tokens, at - 1))
    if text.endswith(b"->", 0, tokens[at].start):
        return Role("attribute", _receiver(tokens, at - 2))
    if callee and at + 1 < len(tokens) and _is_assignment(text, tokens[at + 1]):
        return Role("keyword", callee)
    return Role("plain")


def _open_call(source: Source, line: int) -> bytes | None:
    """The function whose arguments a line is among."""
    if line >= len(source.lines) or (parent := source.parent(line)) is None:
        return None
    tokens = source.tokens(source.code(parent))
    if len(tokens) >= 2 and tokens[-1].text == b"(":
        return tokens[-2].text
    return None


def _receiver(tokens: list[Token], dot: int) -> bytes:
    for token in reversed(tokens[max(dot - 3, 0) : dot]):
        if token.kind == "name":
            return token.text
    return b""


def without_layout(language: type[Source], text: bytes) -> list[bytes]:
    """The tokens, without the line breaks, closing commas and outer brackets that a formatter adds."""
    found: list[bytes] = []
    opened: list[int] = []  # each open bracket's index in `found`
    end = 0
    for at, token in enumerate(language.tokens(text)):
        gap = text[end : token.start]
        end = token.start + len(token.text)
        starts_line = b"\n" in gap or not at
        if starts_line and not opened:
            found.append(b"\n" + indent(gap.rpartition(b"\n")[2] + b"."))
        if token.text in _OPENING:
            opened.append(len(found))
        elif token.text in _CLOSING and opened:
            start = opened.pop()
            if starts_line and _ends_in_spare_comma(found, start):
                found.pop()
            if starts_line and _wraps_whole_value(found, start, text[end : end + 80]):
                del found[start]
                continue
        found.append(token.text)
    return found


def _ends_in_spare_comma(tokens: list[bytes], bracket: int) -> bool:
    """The comma of a tuple with one item means something: `(a,)` and `x[a,]`."""
    if tokens[-1] != b",":
        return False
    tuple_bracket = b"[" if _ends_a_value(tokens[bracket - 1]) else b"("
    return tokens[bracket] != tuple_bracket or not _is_one_item(tokens[bracket + 1 : -1])


def _wraps_whole_value(tokens: list[bytes], bracket: int, following: bytes) -> bool:
    """Whether a bracket only lets a value span lines. `following` is the text after its closing one."""
    if tokens[bracket] != b"(" or tokens[bracket - 1] not in _BEFORE_A_WHOLE_VALUE or tokens[-1] == b",":
        return False
    return following.partition(b"\n")[0].strip() in (b"", b":")


def _is_one_item(tokens: list[bytes]) -> bool:
    depth = 0
    for token in tokens:
        if token in _OPENING:
            depth += 1
        elif token in _CLOSING:
            depth -= 1
        elif token == b"," and not depth:
            return False
    return True
