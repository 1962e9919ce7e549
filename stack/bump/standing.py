"""Where a patch stands with upstream, as commit messages say it: by a trailer, or by a tag in the subject."""

import re
from dataclasses import replace

from stack.compare.lookalikes import is_reverted
from stack.compare.records import Verdict
from stack.compare.upstream import Upstream
from stack.git.objects import Commit
from stack.manifest.model import Standing, Status
from stack.masking import masked
from stack.text import short

_TRAILER = re.compile(rb"^Upstream-Status: *([\w-]+)(.*)\n?", re.MULTILINE | re.IGNORECASE)
_LINK = re.compile(r"^Link: *(https?://\S+)", re.MULTILINE)
_URL = re.compile(r"https?://[^\s\]]+")
_BY_TRAILER: dict[str, Status] = {
    "pending": "pending",
    "submitted": "submitted",
    "backport": "backport",
    "accepted": "backport",
    "denied": "denied",
    "inappropriate": "local",
    "inactive-upstream": "local",
}
_BY_TAG: dict[str, Status] = {
    r"UPSTREAM: <(carry|drop)>:|(ANDROID|CHROMIUM):": "local",
    r"UPSTREAM: \d+:|(BACKPORT: )?FROMLIST:": "submitted",
    r"(UPSTREAM|BACKPORT|FROMGIT):": "backport",
}


def standing_in(commit: Commit) -> Standing | None:
    trailer = _TRAILER.search(commit.text.encode(errors="replace"))
    if trailer and (status := _BY_TRAILER.get(trailer[1].decode().lower())):
        url = _URL.search(trailer[2].decode())
        return Standing(status, masked(url[0]) if url else None)
    for tag, status in _BY_TAG.items():
        if re.match(rf"(\[\d+/\d+\] )?(?:{tag})", commit.subject):
            link = _LINK.search(commit.text) if status != "local" else None
            return Standing(status, masked(link[1]) if link else None)
    return None


def with_standing(commit: Commit, standing: Standing | None) -> Commit:
    """For an export. A message that says so already stays as it is."""
    if standing is None or standing == standing_in(commit):
        return commit
    word = next(word for word, status in _BY_TRAILER.items() if status == standing.status).title()
    line = f"Upstream-Status: {word}{f' [{masked(standing.url)}]' if standing.url else ''}\n".encode()
    if _TRAILER.search(commit.message):
        return replace(commit, message=_TRAILER.sub(lambda _: line, commit.message, count=1))
    message = commit.message.rstrip(b"\n") + b"\n"
    has_trailers = re.search(rb"\n\n(?:[A-Za-z][\w-]*: .*\n)+\Z", message)
    return replace(commit, message=message + (b"" if has_trailers else b"\n") + line)


def landing_of(upstream: Upstream, commit: Commit, standing: Standing | None, verdict: Verdict) -> str | None:
    """The evidence that a submitted patch is in the new base."""
    if standing is None or standing.status != "submitted":
        return None
    number = re.search(r"/(?:pull|merge_requests)/(\d+)", standing.url or "") or re.match(
        r"UPSTREAM: (\d+):", commit.subject
    )
    for oid, subject in upstream.subjects.items() if number else ():
        is_it = number and re.search(rf"\(#{number[1]}\)$|^Merge pull request #{number[1]}\b", subject)
        if is_it and not is_reverted(oid, upstream.subjects):
            return f"{short(oid)} {subject}"
    if verdict.verdict == "yes" or (verdict.verdict == "partly" and verdict.commits):
        return verdict.evidence[0] if verdict.evidence else "upstream has its lines"
    return None
