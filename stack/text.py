"""Small conversions between bytes, lines and text for people."""

import codecs
import re
import time
from collections.abc import Iterable

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")
# Control characters, bidirectional overrides, and the surrogates that stand for undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def split_lines(data: bytes) -> list[bytes]:
    """Lines as git counts them, with their ends: unlike `splitlines`, a lone CR ends nothing."""
    return _LINE.findall(data) if b"\r" in data else data.splitlines(keepends=True)


def decode(data: bytes) -> str:
    """File content as text, for display only."""
    return data.decode("utf-8", "replace")


def byte_order(content: bytes) -> tuple[bytes, str]:
    """The mark that a file starts with, if any, and the codec of the rest. Windows saves files so."""
    return next(((mark, codec) for mark, codec in _MARKS.items() if content.startswith(mark)), (b"", "utf-8"))


def printable(text: str) -> str:
    """One line that a terminal shows and does not obey."""
    return _UNPRINTABLE.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    code = ord(match.group())
    if 0xDC80 <= code <= 0xDCFF:
        code -= 0xDC00
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(names: Iterable[str], most: int = 3) -> str:
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most:,} more" if listed[most:] else "")


def shared_start(*sequences: Iterable[object]) -> int:
    """How many items they all begin with."""
    size = 0
    for column in zip(*sequences, strict=False):
        if len(set(column)) > 1:
            break
        size += 1
    return size


def short(oid: str) -> str:
    return oid[:10]


def bare_subject(subject: str) -> str:
    """A commit subject in lower case, without leading [tags] and (#123) references, for comparing."""
    untagged = re.sub(r"^(\s*\[[^\]]*\])+", "", subject)
    return " ".join(re.sub(r"\(\s*#\d+(\s*,\s*#\d+)*\s*\)", "", untagged).lower().split()) or subject


def pr_numbers(text: str) -> list[int]:
    return list(dict.fromkeys(int(number) for number in re.findall(r"(?<![\w&])#(\d{1,9})\b", text)))


def local_time(seconds: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def utc_time(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
