"""The text above a diff, to a commit's author and message and back: mail headers, DEP-3 fields or prose."""

import base64
import re
import textwrap
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from email import errors, header, utils

from stack.errors import newer_format
from stack.git.objects import Commit
from stack.series.format.model import PatchFile
from stack.series.format.patch_parser import DIFFSTAT

VERSION = 1
ID_FIELD = "X-Patchstack-Id"
_EXACT_FIELD = "X-Patchstack-Exact"

_LONGEST_DECODED = 20_000  # the standard library's decoder is quadratic
_FIELD = re.compile(r"([A-Za-z][\w-]*):(.*(?:\n[ \t].*)*+)\n")
_CHARSET = re.compile(rb'^content-type:.*charset="?([\w-]+)', re.M | re.I)
_DESCRIBING = ("subject", "description", "from", "author", "date", "last-update")
# Fields that are read into the commit, or that only carry a mail. Every other one becomes a trailer.
_NO_TRAILER = re.compile(
    r"subject|description|from|author|date|(author|commit)date|commit|merge|index|to|cc|message-id"
    r"|in-reply-to|references|mime-version|content-.*|x-(patchstack-.*|mailer)"
)
# A mail that was delivered has dozens of fields, so there only a packager's are kept.
_PACKAGERS = re.compile(r"origin|bug(-.+)?|forwarded|cve|.*upstream.*|.*-by|last-update")
_DELIVERED = ("received", "return-path", "delivered-to", "list-id")
_NOTES = "Patch-notes:"  # in a message, what follows this line stands below "---" in a file
_FILE_NUMBER = re.compile(rb"\A\d+[-_]")  # in a subject that came from a name, which may be renumbered
_HEADER_START = re.compile(
    r"^(From \S+ .*\d\d:\d\d.*\n[\w-]+:|# HG changeset patch$|commit [0-9a-f]{40}.*\n(Merge|Author):"
    r"|From: .*\n(.+\n){0,9}?Subject: )",
    re.M,
)
_MERCURIAL = re.compile(r"\s*# HG changeset patch\n((?:# .*\n)*+)")
_SUBVERSION = re.compile(r"\s*(?:-{72}\n)?r\d+ \| (.*?) \| ([\d: +-]+) .*\| \d+ lines?\n")
_MAIL_PREFIX = re.compile(r"\[(?=[^\]]*\bPATCH(\b|v\d))[^\]]*\]\s*")
_DIFF_COMMAND = re.compile(r"Index: |={10,}$|-{72}$|diff -|Only in .*: |$")
# Lines that git am, git apply or patch would take for the end of the message, a header or part of a diff.
_MISREAD = re.compile(
    r"^(?=[ \tX]*(---|\+\+\+ |\*\*\*|@@ -|diff -|Index:|Prereq:|Binary files? |Cannot display: "
    r"|\d[\d,]*[acd][\d,]*$)"
    r"|From |(?i:from|subject|date):|\[PATCH| \d+ files? changed| \S.* \| +(\d|Bin))",
    re.M,
)


@dataclass(frozen=True)
class Description:
    person: bytes | None  # "Name <address>"
    moment: bytes | None  # "1700000000 +0100"
    message: bytes
    encoding: bytes | None = None


@dataclass(frozen=True)
class _Remarks:
    above: str = ""  # the mail
    below: str = ""  # the "---" line


def describe(patch: PatchFile) -> Description:
    fields, prose, remarks = _read_patch(patch)
    visible = _visible(fields, prose, remarks, patch.name)
    exact = _read_exact(dict(fields).get(_EXACT_FIELD, ""), patch.name)
    # If someone has edited the readable text since the export, the edit counts.
    if exact and _read_back(*_format_visible(exact), patch.name) == visible:
        return exact
    return visible


def describes(patch: PatchFile, commit: Commit) -> bool:
    """Whether a header still says what the commit does. It may say more: `git am` drops fields and notes."""
    said = describe(patch)
    person, _, moment = commit.author.rpartition(b"> ")
    if said.person not in (None, person + b">") or said.moment not in (None, moment):
        return False
    if exported_id(patch):
        return (said.message, said.encoding) == (commit.message, commit.encoding)
    fields, prose, _ = _read_patch(patch)
    plain = _visible(
        [field for field in fields if field[0].lower() in _DESCRIBING[:2]], prose, _Remarks(), patch.name
    )
    least, message, most = (
        {b" ".join(line.split()) for line in _FILE_NUMBER.sub(b"", text).splitlines()} - {b""}
        for text in (plain.message, commit.message, said.message)
    )
    return least <= message <= most


def exported_id(patch: PatchFile) -> str | None:
    return dict(_read_patch(patch)[0]).get(ID_FIELD, "").strip() or None


def format_description(commit: Commit, patch_id: str) -> bytes:
    """A mail's headers and body. What a mail cannot carry exactly is repeated in a header of its own."""
    person, _, moment = commit.author.rpartition(b"> ")
    exact = Description(person + b">", moment, commit.message, commit.encoding)
    visible, notes = _format_visible(exact)
    head, _, body = visible.partition("\n\n")
    head += f"\n{ID_FIELD}: {patch_id}"
    if _read_back(visible, notes, patch_id) != exact:
        packed = base64.encodebytes(
            b"\n".join([person + b">", moment, commit.encoding or b"", commit.message])
        )
        head += f"\n{_EXACT_FIELD}: {VERSION}\n" + textwrap.indent(packed.decode(), " ").rstrip()
    return f"From {'0' * 40} Mon Sep 17 00:00:00 2001\n{head}\n\n{body}---\n{notes}".encode()


def _read_patch(patch: PatchFile) -> tuple[list[tuple[str, str]], str, _Remarks]:
    preamble, notes = (part.replace(b"\r\n", b"\n") for part in (patch.preamble, patch.notes))
    text = _as_text(preamble, None)
    found = _HEADER_START.search(text)
    above = text[: found.start()] if found and not _read_fields(text)[0] else ""
    mail = preamble.split(b"\n", above.count("\n"))[-1]
    charset = _CHARSET.search(mail.partition(b"\n\n")[0])
    text, below = (
        _as_text(part, charset[1] if charset else None) for part in (mail, notes.partition(b"\n")[2])
    )
    return *_read_fields(text), _Remarks(above, _read_notes(below))


def _read_back(text: str, notes: str, name: str) -> Description:
    return _visible(*_read_fields(text), _Remarks(below=_read_notes(notes)), name)


def _read_notes(text: str) -> str:
    return _without_diff_command(DIFFSTAT.sub(b"", text.encode()).decode())


def _without_diff_command(text: str) -> str:
    lines = text.split("\n")
    while lines and _DIFF_COMMAND.match(lines[-1]):
        lines.pop()
    return "\n".join(lines)


def _read_exact(value: str, name: str) -> Description | None:
    found = re.fullmatch(r"\s*([0-9]{1,9})\s(.*)", value, re.S)
    if not found:
        return None
    if int(found[1]) > VERSION:
        raise newer_format(f"{name}: the {_EXACT_FIELD} header", found[1], VERSION)
    try:
        person, moment, encoding, message = base64.b64decode(found[2]).split(b"\n", 3)
    except ValueError:
        return None
    sound = re.fullmatch(rb"[^<>\0]*<[^<>\0]*>", person) and re.fullmatch(rb"\d{1,18} [-+]\d{4,6}", moment)
    return (
        Description(person, moment, message, encoding or None)
        if sound and b"\0" not in encoding + message
        else None
    )


def _as_text(content: bytes, encoding: bytes | None) -> str:
    for charset in (encoding or b"utf-8", b"utf-8"):
        try:
            return content.decode(charset.decode()).encode().decode().replace("\0", "")
        except (LookupError, ValueError):
            continue
    return content.decode("latin-1").replace("\0", "")


def _read_fields(text: str) -> tuple[list[tuple[str, str]], str]:
    """The header fields, and the prose that is left."""
    text = re.sub(r"\A\s*(From \S+ .*\d\d:\d\d.*\n|commit [0-9a-f]{40}.*\n)?", "", text.rstrip() + "\n")
    if found := _MERCURIAL.match(text):
        return _mercurial_fields(found[1]), _without_diff_command(text[found.end() :])
    if found := _SUBVERSION.match(text):
        return [("Author", found[1]), ("Date", found[2])], _without_diff_command(text[found.end() :])
    if all(line.startswith("#") for line in text.split("\n") if line):
        text = re.sub(r"^# ?", "", text, flags=re.M)
    fields, at = [], 0
    while field := _FIELD.match(text, at):
        fields.append((field[1], field[2]))
        at = field.end()
    if not any(name.lower() in _DESCRIBING for name, _ in fields):
        fields, at = [], 0
    # A mail that someone else sent names its author again at the top of the body.
    if sender := re.compile(r"\n(From):([^<\n]*<.*>)\n\n").match(text, at):
        fields, at = [(sender[1], sender[2]), *fields], sender.end()
    return fields, _without_diff_command(text[at:])


def _mercurial_fields(header: str) -> list[tuple[str, str]]:
    fields = [("Author", user) for user in re.findall(r"^# User (.*)", header, re.M)]
    # Mercurial counts a zone's seconds westward.
    for seconds, west in re.findall(r"^# Date (\d{1,11}) (-?\d{1,5})\b", header, re.M):
        zone = b"%+05d" % int(f"{'-' if int(west) > 0 else ''}%02d%02d" % divmod(abs(int(west)) // 60, 60))
        fields.append(("Date", _format_moment(b"%s %s" % (seconds.encode(), zone))))
    return fields


def _visible(fields: list[tuple[str, str]], prose: str, remarks: _Remarks, name: str) -> Description:
    first = {key.lower(): value for key, value in reversed(fields)}
    subject = _decode_words(first.get("subject", ""))
    if prefix := _MAIL_PREFIX.match(subject):
        subject = subject[prefix.end() :]
    summary, _, details = first.get("description", "").partition("\n")
    details = re.sub(r"^\.$", "", textwrap.dedent(details), flags=re.M)
    paragraphs = [subject, summary.strip(), details]
    # `git show` indents the message, and gives it no field.
    paragraphs.append(prose if any(paragraphs) else textwrap.dedent(prose))
    opening = _FIELD.match("".join(paragraphs).lstrip() + "\n") if not (subject or summary) else None
    if not any(map(str.strip, paragraphs)) or (opening and _PACKAGERS.fullmatch(opening[1].lower())):
        paragraphs.insert(0, re.sub(r"\.(patch|diff)(\.\w+)?$", "", name.rpartition("/")[2], flags=re.I))
    below = remarks.below.strip() and f"{_NOTES}\n" + remarks.below.strip("\n")
    paragraphs += [remarks.above, _trailers(fields), below]
    kept = [part.strip("\n").rstrip() for part in paragraphs if part.strip()]
    # DEP-3 allows more fields after the prose.
    late_author = re.search(r"^Author:(.*)", prose, re.M)
    return Description(
        _person(first.get("from") or first.get("author") or (late_author[1] if late_author else "")),
        _moment(first.get("date") or first.get("last-update") or ""),
        ("\n\n".join(kept) + "\n").encode(errors="replace"),
    )


def _trailers(fields: list[tuple[str, str]]) -> str:
    delivered = any(key.lower() in _DELIVERED for key, _ in fields)
    return "\n".join(
        f"{key}:{value}"
        for key, value in fields
        if (_PACKAGERS.fullmatch(key.lower()) if delivered else not _NO_TRAILER.fullmatch(key.lower()))
    )


def _decode_words(value: str) -> str:
    """A header's text, unfolded and without RFC 2047's encoding."""

    def decoded(run: re.Match[str]) -> str:
        try:
            words = header.decode_header(run[0])
        except (errors.HeaderParseError, ValueError):
            return run[0]
        return "".join(
            word if isinstance(word, str) else _as_text(word, (charset or "utf-8").encode(errors="replace"))
            for word, charset in words
        )

    text = re.sub(r"\n[ \t]+", " ", value).strip()
    word = r"=\?[\w-]+\?[qQbB]\?[!->@-~]*\?="
    return text if len(text) > _LONGEST_DECODED else re.sub(rf"{word}(\s+{word})*", decoded, text)


def _person(value: str) -> bytes | None:
    name, bracket, address = value.partition("<")
    if not bracket:
        found = re.fullmatch(r"\s*([^\s@]+@\S+)(?:\s+\((.*)\))?\s*", value)
        name, address = (found[2] or found[1], found[1]) if found else (value, "")
    name = name.strip()
    if len(name) > 1 and name[0] == name[-1] == '"':
        name = re.sub(r"\\(.)", r"\1", name[1:-1])
    name, address = (
        re.sub(r"[<>\n]", "", part).strip() for part in (_decode_words(name), address.split(">")[0])
    )
    return f"{name or address} <{address}>".encode(errors="replace") if name or address else None


def _moment(value: str) -> bytes | None:
    for parse in (utils.parsedate_to_datetime, datetime.fromisoformat):
        try:
            moment = parse(re.sub(r"(?<=:\d\d) (?=[-+]\d{4}$)", "", value.strip()))
            moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        except (ValueError, OverflowError, IndexError):
            continue
        return f"{max(int(moment.timestamp()), 0)} {moment.strftime('%z')[:5]}".encode()
    return None


def _format_visible(description: Description) -> tuple[str, str]:
    """The text above "---", and that below it."""
    name, _, address = _as_text(description.person or b"", description.encoding).partition("<")
    message = _as_text(description.message, description.encoding)
    lines = [line.rstrip() for line in re.split(r"\r\n?|\n", message.strip())]
    blank = lines.index("") if "" in lines else len(lines)
    subject, body = " ".join(lines[:blank]), "\n".join(lines[blank:]).strip("\n")
    body, _, notes = f"\n\n{body}".partition(f"\n\n{_NOTES}\n")
    body, name = body.strip("\n"), name.strip()
    if _is_plain(name) and re.search(r'[][()<>@,;:\\".]', name):
        name = f'"{utils.quote(name)}"'
    fields = [
        f"From: {_encode_words(name)} <{address}",
        f"Date: {_format_moment(description.moment or b'')}",
        # Without a prefix of ours, `git am -k` keeps the subject as it is.
        f"Subject: {'[PATCH] ' if _MAIL_PREFIX.match(subject) else ''}{_encode_words(subject)}".rstrip(),
    ]
    if not (address + body + notes).isascii():
        fields += [
            "MIME-Version: 1.0",
            "Content-Type: text/plain; charset=UTF-8",
            "Content-Transfer-Encoding: 8bit",
        ]
    body, notes = (_MISREAD.sub("> ", text) + "\n" if text else "" for text in (body, notes))
    return "\n".join(fields) + "\n\n" + body, notes


def _is_plain(text: str) -> bool:
    return text.isascii() and text.isprintable() and "=?" not in text


def _encode_words(text: str) -> str:
    if _is_plain(text):
        return text
    letters = [
        letter
        if letter.isascii() and letter.isalnum()
        else "".join(f"={byte:02X}" for byte in letter.encode())
        for letter in text
    ]
    words = [""]
    for letter in letters:
        if len(words[-1] + letter) > 54:
            words.append("")
        words[-1] += letter
    return "\n ".join(f"=?UTF-8?q?{word}?=" for word in words)


def _format_moment(moment: bytes) -> str:
    try:
        seconds, zone = moment.split()
        offset = timedelta(hours=int(zone[:-2]), minutes=int(zone[:1] + zone[-2:]))
        return utils.format_datetime(datetime.fromtimestamp(int(seconds), timezone(offset)))
    except (ValueError, OverflowError, OSError):
        return utils.format_datetime(datetime.fromtimestamp(0, UTC))
