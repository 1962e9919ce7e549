"""The regular expressions that tell a language's comments and strings from its code."""

import functools
import re
from typing import Literal, NamedTuple

QUOTED = rb""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
NEVER = rb"(?!)"
WORD = re.compile(rb"[\w\x80-\xff]+")
_NUMBER = rb"\d[\w.]*"

TokenKind = Literal["name", "number", "string", "comment", "symbol"]


class Token(NamedTuple):
    kind: TokenKind
    text: bytes
    start: int  # its offset in the text


class TokenForms(NamedTuple):
    """The pattern of each kind of token. The long ones may span lines."""

    name: bytes
    comment: bytes
    string: bytes
    long_comment: bytes
    long_string: bytes


@functools.cache
def lexer(forms: TokenForms) -> re.Pattern[bytes]:
    """Each match is one token, in a group that is named for its kind."""
    kinds = {
        "comment": forms.long_comment + b"|" + forms.comment,
        "string": forms.long_string + b"|" + forms.string,
        "number": _NUMBER,
        "name": forms.name,
        "symbol": rb"\S",
    }
    return re.compile(b"|".join(b"(?P<%s>%s)" % (kind.encode(), form) for kind, form in kinds.items()))


@functools.cache
def up_to_bracket(forms: TokenForms) -> re.Pattern[bytes]:
    """One match passes over all the tokens before the next bracket, which is its group."""
    skipped = (forms.long_comment, forms.comment, forms.long_string, forms.string, _NUMBER, forms.name)
    return re.compile(rb"(?:%s|[^][(){}])*+([][(){}]|\Z)" % b"|".join(skipped))


@functools.cache
def before_comment(string: bytes, comment: bytes) -> re.Pattern[bytes]:
    """Matches a line up to its comment."""
    return re.compile(rb"""(?:(?!%s)(?:[^"'#/;]++|%s|.))*+""" % (comment, string))


@functools.cache
def up_to_long_text(forms: TokenForms) -> re.Pattern[bytes]:
    """One match passes over all the code before the next long string or comment."""
    long = (forms.long_comment, forms.long_string)
    if long == (NEVER, NEVER):
        return re.compile(NEVER)
    skipped = rb"""[^"'`#/]++|(?!%s|%s)(?:%s|%s|.)""" % (*long, forms.comment, forms.string)
    return re.compile(b"(?:%s)*+(?:(?P<comment>%s)|(?P<string>%s))" % (skipped, *long))
