"""A patch file as people save it, to its patches: encodings, line ends, mailboxes and preambles."""

import hashlib
import os
import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise

from stack.errors import BadInput
from stack.series.format.diff_parser import NO_BINARY_DATA, NORMAL_HUNK, parse_diffs
from stack.series.format.model import MAX_PATCH_BYTES, MAX_PATCH_LINES, FileDiff, PatchFile
from stack.text import byte_order, split_lines

_MAIL_START = re.compile(rb"^From \S+ +\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d [^\n]{4,12}\n(?=[\w-]+:)", re.M)
_DIFF_START = re.compile(rb"^(diff --(git|cc|combined) |--- .*\n\+\+\+ |\*{15}$|%s)" % NO_BINARY_DATA, re.M)
_FIRST_HEADER = re.compile(rb"^(diff --git |--- |\+\+\+ ).*\n", re.M)
_STAT_SUMMARY = re.compile(
    rb"^ \d+ files? changed.*\n(?: (?:create|delete|rename|copy|mode|rewrite) .*\n)*+", re.M
)
DIFFSTAT = re.compile(
    rb"(?:^ \S.*\| +(?:\d|Bin).*\n)++(?:%s)?|%s" % (_STAT_SUMMARY.pattern, _STAT_SUMMARY.pattern), re.M
)
_SEPARATOR = re.compile(rb"^---[ \t\r]*\n", re.M)
_PREFIXED = re.compile(rb'^(diff --git "?a/|--- "?a/|\+\+\+ "?b/)', re.M)
_ENCODED = re.compile(
    rb"^content-(transfer-encoding: *(base64|quoted-printable)|type: *multipart/)", re.M | re.I
)
_COVER_LETTER = re.compile(rb"^Subject: \[[^\]\n]{0,80}PATCH[^\]\n]{0,80} 0+/\d+\]", re.M)
_INTERDIFF = re.compile(rb"^(Interdiff|Range-diff).*:$", re.M)
_NAMED_ONLY = re.compile(
    rb"^(?:Only in .+: (?!.*(?:~|\.(?:orig|rej|o|pyc))$).|"
    rb"(?:Files|Symbolic links) .+ differ$|File .+ is a .+ while file |diff .+\n%s)" % NORMAL_HUNK,
    re.M,
)
_CREATED = re.compile(rb"^ create mode \d+ (.+)", re.M)
_QUOTED_HUNK = re.compile(rb"^[ \t>]++\+\+\+ .*\n[ \t>]++@@ -\d", re.M)


def parse_patch_file(content: bytes, name: str, strip: int | None = None) -> list[PatchFile]:
    """`strip` is patch's -p. Without one it is 1, or 0 where only that finds the files."""
    text, saved_with_crlf = _plain_text(content, name)
    note, mails = _mails(text)
    patches, cover = [], b""
    for number, (first_line, mail) in enumerate(mails, 1):
        preamble, start, mail = _split(mail, name)
        if _is_cover_letter(mail, preamble, start, name):
            cover += note + mail
            note = b""
            continue
        body = mail[start:]
        body_line = first_line + mail.count(b"\n", 0, start)
        diffs = parse_diffs(body, name, body_line, strip)
        if not diffs:
            _require_empty_commit(mail, name)
        open_to_p0 = strip is None and b"diff --git " not in body and not _PREFIXED.search(body)
        patches.append(
            PatchFile(
                name=name if len(mails) == 1 else f"{name}#{number}",
                sha256=hashlib.sha256(body).hexdigest(),
                preamble=note + preamble,
                diffs=diffs,
                unstripped=_read_at_p0(body, name, body_line) if open_to_p0 else (),
                saved_with_crlf=saved_with_crlf,
                notes=mail[len(preamble) : start],
                body=body,
                cover=cover,
                unread=tuple(_unread(mail, start, diffs, name, first_line)),
            )
        )
        cover = note = b""
    return patches


def _plain_text(content: bytes, name: str) -> tuple[bytes, bool]:
    """The patch as it was before an editor saved it, and whether it was saved with CRLF line ends."""
    if len(content) > MAX_PATCH_BYTES or content.count(b"\n") > MAX_PATCH_LINES:
        raise BadInput(
            f"{name} has more than {MAX_PATCH_BYTES:,} bytes or {MAX_PATCH_LINES:,} lines",
            "check that this file is a patch; if so, split it",
        )
    text = without_byte_order_mark(content, name)
    if b"\r@@ -" in text and b"\n@@ -" not in text:
        raise BadInput(f"{name} has bare CR line ends", "save the file with LF line ends")
    header = _FIRST_HEADER.search(text)
    sample_line = header[0] if header else text[: text.find(b"\n") + 1]
    if sample_line.endswith(b"\r\n"):
        return text.replace(b"\r\n", b"\n"), True
    return text, False


def _is_cover_letter(mail: bytes, preamble: bytes, diff_start: int, name: str) -> bool:
    """A mail with the number 0, and with no diff but an interdiff."""
    if not (_COVER_LETTER.search(preamble) or name.endswith("0000-cover-letter.patch")):
        return False
    return diff_start == len(mail) or bool(_INTERDIFF.search(mail, 0, diff_start))


def _unread(
    mail: bytes, start: int, diffs: tuple[FileDiff, ...], name: str, line: int
) -> Iterator[tuple[str, str]]:
    """A message and a hint for each change that git and patch would skip in silence.

    A message may quote a diff, if a real one follows.
    """
    lines = split_lines(mail[start:])
    for diff in diffs:
        first, end = diff.span
        lines[first:end] = [b"\n"] * (end - first)
    prose = mail[:start] + b"".join(lines)
    changed = {posixpath.basename(diff.path) for diff in diffs}
    for created in _CREATED.finditer(mail, 0, start) if diffs else ():
        path = os.fsdecode(created[1].strip())
        if posixpath.basename(path) not in changed and not path.startswith('"'):
            hint = "make the patch again; or remove that line, if the file is not meant"
            yield f"{name}: its summary adds {path}, and it has no diff for that file", hint
    checks = (
        (_NAMED_ONLY, 0, "this change has no unified diff", "make the patch again with diff -ruN"),
        (_QUOTED_HUNK, start if diffs else 0, "this diff is indented or quoted", "move it to the margin"),
    )
    for pattern, offset, what, hint in checks:
        if found := pattern.search(prose, offset):
            number = line + prose.count(b"\n", 0, found.start())
            yield (
                f"{name}:{number}: {what}, so it would be passed over",
                f"{hint}; or remove it, if it is not meant",
            )


def looks_like_patch(content: bytes) -> bool:
    return bool(re.search(rb"^(diff --git |--- .*\n\+\+\+ .*\n@@ -|%s)" % NORMAL_HUNK, content, re.M))


def _read_at_p0(body: bytes, name: str, line: int) -> tuple[FileDiff, ...]:
    try:
        return parse_diffs(body, name, line, 0)
    except BadInput:
        return ()


def without_byte_order_mark(content: bytes, name: str) -> bytes:
    """UTF-16, which is what PowerShell's ">" writes, becomes UTF-8."""
    mark, codec = byte_order(content)
    content = content.removeprefix(mark)
    try:
        if codec == "utf-8":
            return content
        return content.decode(codec).encode()
    except UnicodeError:
        raise BadInput(f"{name} starts as UTF-16 text, but is not", "save the file as UTF-8") from None


def _mails(text: bytes) -> tuple[bytes, list[tuple[int, bytes]]]:
    """A note above the first mail, and each mail with its first line's number. Other text is one mail."""
    starts = [found.start() for found in _MAIL_START.finditer(text)]
    if not starts or _DIFF_START.search(text, 0, starts[0]):
        starts.insert(0, 0)
    mails, line = [], 1 + text.count(b"\n", 0, starts[0])
    for start, end in pairwise([*starts, len(text)]):
        mails.append((line, text[start:end]))
        line += text.count(b"\n", start, end)
    return text[: starts[0]], mails


def _split(mail: bytes, name: str) -> tuple[bytes, int, bytes]:
    """The preamble, the offset of the diff, and the decoded mail that the offset is in."""
    head, _, _ = mail.partition(b"\n\n")
    if _ENCODED.search(head) and not _DIFF_START.search(head):
        mail = head + b"\n\n" + _decoded_body(mail, name)
    # A diff before git's own diffstat is one that the message quotes.
    diff = _DIFF_START.search(mail, _diffstat_end(mail))
    start = diff.start() if diff else len(mail)
    preamble_end = max((found.start() for found in _SEPARATOR.finditer(mail, 0, start)), default=start)
    return mail[:preamble_end], start, mail


def _diffstat_end(mail: bytes) -> int:
    """Where the diffstat that git puts between "---" and the diff ends, or 0 if there is none."""
    for stat in _STAT_SUMMARY.finditer(mail):
        if mail.startswith(b"\ndiff --git ", stat.end()):
            if _SEPARATOR.search(mail, 0, stat.end()):
                return stat.end()
            return 0
    return 0


def _decoded_body(mail: bytes, name: str) -> bytes:
    import email

    try:
        parts = [part.get_payload(decode=True) for part in email.message_from_bytes(mail).walk()]
    except (RecursionError, ValueError):
        raise BadInput(f"{name} is a mail that cannot be decoded", "save the patch as plain text") from None
    return b"".join(part for part in parts if isinstance(part, bytes))


def _require_empty_commit(mail: bytes, name: str) -> None:
    """A file without a diff is an empty commit only if it is a mail that shows no trace of one."""
    head = mail.lstrip().partition(b"\n\n")[0]
    is_mail = all(re.search(rb"^%s:" % field, head, re.M) for field in (b"From", b"Subject"))
    if re.search(rb"^(@@ -|\+\+\+ |--- \S|diff -| \S.* \| +(\d|Bin))", mail, re.M):
        raise BadInput(
            f'{name} has parts of a diff, but no "---" and "+++" lines that name a file',
            "the patch may be cut short; make it again",
        )
    if not is_mail:
        cause = "is empty" if not mail.strip() else "holds no diff"
        raise BadInput(f"{name} {cause}", "give a file made by git diff, git format-patch or diff -u")
