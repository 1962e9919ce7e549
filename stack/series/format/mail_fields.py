"""The values of a mail's header fields, to git's form and back: encoded words, people and dates."""

import re
from datetime import UTC, datetime, timedelta, timezone
from email import errors, header, utils

_LONGEST_DECODED = 20_000  # the standard library's decoder is quadratic
_LONGEST_WORD = 54


def as_text(content: bytes, encoding: bytes | None) -> str:
    for charset in (encoding or b"utf-8", b"utf-8"):
        try:
            return content.decode(charset.decode()).encode().decode().replace("\0", "")
        except (LookupError, ValueError):
            continue
    return content.decode("latin-1").replace("\0", "")


def decode_words(value: str) -> str:
    """A header's text, unfolded and without RFC 2047's encoding."""
    text = re.sub(r"\n[ \t]+", " ", value).strip()
    if len(text) > _LONGEST_DECODED:
        return text
    word = r"=\?[\w-]+\?[qQbB]\?[!->@-~]*\?="
    return re.sub(rf"{word}(\s+{word})*", _decode_run, text)


def _decode_run(run: re.Match[str]) -> str:
    try:
        words = header.decode_header(run[0])
    except (errors.HeaderParseError, ValueError):
        return run[0]
    text = ""
    for word, charset in words:
        if isinstance(word, str):
            text += word
        else:
            text += as_text(word, (charset or "utf-8").encode(errors="replace"))
    return text


def encode_words(text: str) -> str:
    if _is_plain(text):
        return text
    words = [""]
    for letter in text:
        encoded = letter
        if not (letter.isascii() and letter.isalnum()):
            encoded = "".join(f"={byte:02X}" for byte in letter.encode())
        if len(words[-1] + encoded) > _LONGEST_WORD:
            words.append("")
        words[-1] += encoded
    return "\n ".join(f"=?UTF-8?q?{word}?=" for word in words)


def _is_plain(text: str) -> bool:
    return text.isascii() and text.isprintable() and "=?" not in text


def parse_person(value: str) -> bytes | None:
    """As git writes a person: "Name <address>"."""
    name, bracket, address = value.partition("<")
    if not bracket and (found := re.fullmatch(r"\s*([^\s@]+@\S+)(?:\s+\((.*)\))?\s*", value)):
        name, address = found[2] or found[1], found[1]
    name = name.strip()
    if len(name) > 1 and name[0] == name[-1] == '"':
        name = re.sub(r"\\(.)", r"\1", name[1:-1])
    name = re.sub(r"[<>\n]", "", decode_words(name)).strip()
    address = re.sub(r"[<>\n]", "", address.split(">")[0]).strip()
    if not (name or address):
        return None
    return f"{name or address} <{address}>".encode(errors="replace")


def format_name(name: str) -> str:
    if _is_plain(name) and re.search(r'[][()<>@,;:\\".]', name):
        name = f'"{utils.quote(name)}"'
    return encode_words(name)


def parse_moment(value: str) -> bytes | None:
    """As git writes a time: "1700000000 +0100"."""
    for parse in (utils.parsedate_to_datetime, datetime.fromisoformat):
        try:
            moment = parse(re.sub(r"(?<=:\d\d) (?=[-+]\d{4}$)", "", value.strip()))
            if not moment.tzinfo:
                moment = moment.replace(tzinfo=UTC)
        except (ValueError, OverflowError, IndexError):
            continue
        return f"{max(int(moment.timestamp()), 0)} {moment.strftime('%z')[:5]}".encode()
    return None


def format_moment(moment: bytes) -> str:
    try:
        seconds, zone = moment.split()
        offset = timedelta(hours=int(zone[:-2]), minutes=int(zone[:1] + zone[-2:]))
        return utils.format_datetime(datetime.fromtimestamp(int(seconds), timezone(offset)))
    except (ValueError, OverflowError, OSError):
        return utils.format_datetime(datetime.fromtimestamp(0, UTC))
