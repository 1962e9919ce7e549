"""The message of a replayed commit. It is the source's, byte for byte, unless it is folded or renumbered."""

import functools
import re
from collections.abc import Sequence
from dataclasses import replace

from stack.git.objects import Commit
from stack.text import decode, pr_numbers

_NUMBER = re.compile(rb"\A\[\d+/\d+\] ?")
_SQUASH = re.compile(r"(fixup|squash|amend)! +(?:(?:fixup|squash|amend)! +)*(.+)")
_TRAILERS = re.compile(r"\n\n((?:[A-Za-z][\w-]*: .*\n)+)\Z")
_CO_AUTHOR = re.compile(r"^co-authored-by: *(.*\S)", re.IGNORECASE | re.MULTILINE)


def is_numbered(commit: Commit) -> bool:
    return bool(_NUMBER.match(commit.message))


def numbered(commit: Commit, number: int, total: int) -> Commit:
    return replace(commit, message=b"[%d/%d] " % (number, total) + _NUMBER.sub(b"", commit.message))


def unnumbered(commit: Commit) -> Commit:
    return replace(commit, message=_NUMBER.sub(b"", commit.message))


def person(header: bytes) -> str:
    """`Name <address>` from an author or committer header."""
    return decode(header.partition(b">")[0]) + ">"


def squash_request(commit: Commit) -> tuple[str, str] | None:
    """The kind of a fixup!, squash! or amend! commit, and how it names its target."""
    found = _SQUASH.match(commit.subject)
    return (found[1], found[2]) if found else None


def _squashed(text: str, part: Commit) -> str:
    """As in git, amend! replaces the message, squash! adds to it, and fixup! leaves it."""
    kind, _ = squash_request(part) or ("", "")
    body = part.text.strip("\n").partition("\n\n")[2].strip("\n")
    if not body or kind not in ("amend", "squash"):
        return text
    return f"{body}\n" if kind == "amend" else f"{text}\n{body}\n"


def folded(lead: Commit, parts: Sequence[Commit]) -> Commit:
    """`lead`, with a message that names what was folded into it and credits the authors."""
    if not parts:
        return lead
    text = functools.reduce(_squashed, parts, lead.text.rstrip("\n") + "\n")
    found = _TRAILERS.search(text)
    body, trailers = (text[: found.start() + 1], found[1]) if found else (text, "")
    credited = {person(lead.author).lower(), *(name.lower() for name in _CO_AUTHOR.findall(text))}
    included = ""
    for part in parts:
        subject = re.sub(r"\A\[\d+/\d+\] ?", "", part.subject)
        others = [f"#{number}" for number in pr_numbers(part.text) if number not in pr_numbers(subject)]
        if not squash_request(part):
            included += f"- {subject}{' (see ' + ', '.join(others) + ')' if others else ''}\n"
        for name in (person(part.author), *_CO_AUTHOR.findall(part.text)):
            if name.lower() not in credited:
                credited.add(name.lower())
                trailers += f"Co-authored-by: {name}\n"
    text = body + (f"\nFolded in:\n{included}" if included else "") + (f"\n{trailers}" if trailers else "")
    try:
        # The author's name is in the commit's encoding too, so that stays where it can.
        return replace(lead, message=text.encode((lead.encoding or b"utf-8").decode()))
    except (LookupError, ValueError):
        return replace(lead, message=text.encode(), encoding=None)
