"""The text above a diff, to a commit's author and message and back: mail headers, DEP-3 fields or prose."""

import base64
import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

from stack.errors import newer_format
from stack.git.objects import Commit
from stack.series.format.mail_fields import (
    as_text,
    decode_words,
    encode_words,
    format_moment,
    format_name,
    parse_moment,
    parse_person,
)
from stack.series.format.model import PatchFile
from stack.series.format.patch_parser import DIFFSTAT

VERSION = 1
ID_FIELD = "X-Patchstack-Id"
_EXACT_FIELD = "X-Patchstack-Exact"

_FIELD = re.compile(r"([A-Za-z][\w-]*):(.*(?:\n[ \t].*)*+)\n")
_CHARSET = re.compile(rb'^content-type:.*charset="?([\w-]+)', re.M | re.I)
_MESSAGE_FIELDS = ("subject", "description")
_COMMIT_FIELDS = (*_MESSAGE_FIELDS, "from", "author", "date", "last-update")
# Fields that are read into the commit, or that only carry a mail. Every other one becomes a trailer.
_NO_TRAILER = re.compile(
    r"subject|description|from|author|date|(author|commit)date|commit|merge|index|to|cc|message-id"
    r"|in-reply-to|references|mime-version|content-.*|x-(patchstack-.*|mailer)"
)
# A mail that was delivered has dozens of fields, so there only a packager's are kept.
_PACKAGER_FIELD = re.compile(r"origin|bug(-.+)?|forwarded|cve|.*upstream.*|.*-by|last-update")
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
    """Text that people add to a patch, outside its mail."""

    above: str = ""  # before the mail's first header
    below: str = ""  # after the "---" line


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
    described = describe(patch)
    person, _, moment = commit.author.rpartition(b"> ")
    if described.person not in (None, person + b">") or described.moment not in (None, moment):
        return False
    if exported_id(patch):
        return (described.message, described.encoding) == (commit.message, commit.encoding)
    fields, prose, _ = _read_patch(patch)
    message_fields = [(key, value) for key, value in fields if key.lower() in _MESSAGE_FIELDS]
    bare = _visible(message_fields, prose, _Remarks(), patch.name)
    return _line_set(bare.message) <= _line_set(commit.message) <= _line_set(described.message)


def _line_set(message: bytes) -> set[bytes]:
    lines = _FILE_NUMBER.sub(b"", message).splitlines()
    return {b" ".join(line.split()) for line in lines} - {b""}


def exported_id(patch: PatchFile) -> str | None:
    fields, _, _ = _read_patch(patch)
    return dict(fields).get(ID_FIELD, "").strip() or None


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
    """The header fields, the prose and the remarks."""
    preamble = patch.preamble.replace(b"\r\n", b"\n")
    above = _text_above_mail(as_text(preamble, None))
    mail = preamble.split(b"\n", above.count("\n"))[-1]
    named = _CHARSET.search(mail.partition(b"\n\n")[0])
    charset = named[1] if named else None
    fields, prose = _read_fields(as_text(mail, charset))
    _, _, notes = patch.notes.replace(b"\r\n", b"\n").partition(b"\n")
    return fields, prose, _Remarks(above, _read_notes(as_text(notes, charset)))


def _text_above_mail(text: str) -> str:
    header = _HEADER_START.search(text)
    if not header:
        return ""
    fields_at_top, _ = _read_fields(text)
    return "" if fields_at_top else text[: header.start()]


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
    if not re.fullmatch(rb"[^<>\0]*<[^<>\0]*>", person) or not re.fullmatch(rb"\d{1,18} [-+]\d{4,6}", moment):
        return None
    if b"\0" in encoding + message:
        return None
    return Description(person, moment, message, encoding or None)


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
    if not any(name.lower() in _COMMIT_FIELDS for name, _ in fields):
        fields, at = [], 0
    # A mail that someone else sent names its author again at the top of the body.
    if sender := re.compile(r"\n(From):([^<\n]*<.*>)\n\n").match(text, at):
        fields, at = [(sender[1], sender[2]), *fields], sender.end()
    return fields, _without_diff_command(text[at:])


def _mercurial_fields(header: str) -> list[tuple[str, str]]:
    fields = [("Author", user) for user in re.findall(r"^# User (.*)", header, re.M)]
    # Mercurial counts a zone's seconds westward.
    for seconds, west in re.findall(r"^# Date (\d{1,11}) (-?\d{1,5})\b", header, re.M):
        hours, minutes = divmod(abs(int(west)) // 60, 60)
        zone = hours * 100 + minutes
        if int(west) > 0:
            zone = -zone
        fields.append(("Date", format_moment(f"{seconds} {zone:+05d}".encode())))
    return fields


def _visible(fields: list[tuple[str, str]], prose: str, remarks: _Remarks, name: str) -> Description:
    """What the readable text says, whatever the exact header holds."""
    first = {key.lower(): value for key, value in reversed(fields)}
    paragraphs = [*_message_paragraphs(first, prose, name), remarks.above, _trailers(fields)]
    if remarks.below.strip():
        paragraphs.append(f"{_NOTES}\n" + remarks.below.strip("\n"))
    kept = [part.strip("\n").rstrip() for part in paragraphs if part.strip()]
    author = first.get("from") or first.get("author") or ""
    # DEP-3 allows more fields after the prose.
    if not author and (late_author := re.search(r"^Author:(.*)", prose, re.M)):
        author = late_author[1]
    return Description(
        parse_person(author),
        parse_moment(first.get("date") or first.get("last-update") or ""),
        ("\n\n".join(kept) + "\n").encode(errors="replace"),
    )


def _message_paragraphs(fields: Mapping[str, str], prose: str, name: str) -> list[str]:
    """Where the text has no subject, the file's name is one."""
    subject = decode_words(fields.get("subject", ""))
    if prefix := _MAIL_PREFIX.match(subject):
        subject = subject[prefix.end() :]
    summary, _, details = fields.get("description", "").partition("\n")
    details = re.sub(r"^\.$", "", textwrap.dedent(details), flags=re.M)
    paragraphs = [subject, summary.strip(), details]
    # `git show` indents the message, and gives it no field.
    if not any(paragraphs):
        prose = textwrap.dedent(prose)
    paragraphs.append(prose)
    text = "".join(paragraphs).lstrip()
    if not text or (not (subject or summary) and _starts_with_packager_field(text)):
        paragraphs.insert(0, re.sub(r"\.(patch|diff)(\.\w+)?$", "", name.rpartition("/")[2], flags=re.I))
    return paragraphs


def _starts_with_packager_field(text: str) -> bool:
    field = _FIELD.match(text + "\n")
    return bool(field and _PACKAGER_FIELD.fullmatch(field[1].lower()))


def _trailers(fields: list[tuple[str, str]]) -> str:
    if any(key.lower() in _DELIVERED for key, _ in fields):
        kept = [(key, value) for key, value in fields if _PACKAGER_FIELD.fullmatch(key.lower())]
    else:
        kept = [(key, value) for key, value in fields if not _NO_TRAILER.fullmatch(key.lower())]
    return "\n".join(f"{key}:{value}" for key, value in kept)


def _format_visible(description: Description) -> tuple[str, str]:
    """The text above "---", and that below it."""
    name, _, address = as_text(description.person or b"", description.encoding).partition("<")
    message = as_text(description.message, description.encoding)
    lines = [line.rstrip() for line in re.split(r"\r\n?|\n", message.strip())]
    blank = lines.index("") if "" in lines else len(lines)
    subject, body = " ".join(lines[:blank]), "\n".join(lines[blank:]).strip("\n")
    body, _, notes = f"\n\n{body}".partition(f"\n\n{_NOTES}\n")
    body = body.strip("\n")
    # Without a prefix of ours, `git am -k` keeps the subject as it is.
    prefix = "[PATCH] " if _MAIL_PREFIX.match(subject) else ""
    fields = [
        f"From: {format_name(name.strip())} <{address}",
        f"Date: {format_moment(description.moment or b'')}",
        f"Subject: {prefix}{encode_words(subject)}".rstrip(),
    ]
    if not (address + body + notes).isascii():
        fields += [
            "MIME-Version: 1.0",
            "Content-Type: text/plain; charset=UTF-8",
            "Content-Transfer-Encoding: 8bit",
        ]
    return "\n".join(fields) + "\n\n" + _quote_misread_lines(body), _quote_misread_lines(notes)


def _quote_misread_lines(text: str) -> str:
    return _MISREAD.sub("> ", text) + "\n" if text else ""
