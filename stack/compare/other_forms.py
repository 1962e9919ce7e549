"""Lines that are gone as they were written, and whose point is not."""

import re
from collections.abc import Collection, Sequence

from stack.compare.lines import PROSE, DiffHunk, DiffLine, normalized, text_of
from stack.compare.occurrences import occurrences
from stack.compare.upstream import Upstream
from stack.git.objects import Oid

_NUMBER = re.compile(rb"\d+(?:\.\d+)+")
_AROUND_A_NUMBER = re.compile(rb"[<>=^~]*\d+(?:\.[\dx]+)+(?:[-+.]\w+)*")


def in_another_layout(upstream: Upstream, hunk: DiffHunk) -> bool:
    """Whether upstream added the hunk's code to the same file, with other line breaks."""
    if not any(line.distinctive for line in hunk.added):
        return False
    old, new = (text_of(upstream.repo, entry) or b"" for entry in upstream.entries(hunk.added[0].file))
    if b"\n".join(line.text for line in hunk.added) in b"\n".join(map(normalized, new.split(b"\n"))):
        return False  # the very lines, whose place has been judged already
    code = _unspaced(b"".join(line.shown for line in hunk.added))
    return _unspaced(new).count(code) > _unspaced(old).count(code)


def gathered_news(upstream: Upstream, lines: Collection[DiffLine]) -> set[DiffLine]:
    """The lines of news fragments that the new base has in a changelog."""
    news = [line for line in lines if line.is_news and line.sign == "+" and line.distinctive]
    found = occurrences(upstream.repo, upstream.new, {line.text for line in news}, suffixes=PROSE)
    return {line for line in news if found[line.text]}


def has_later_versions(upstream: Upstream, tip: Oid, lines: Sequence[DiffLine]) -> bool:
    """Whether each line only set a version number, and the tip has a later one in its place."""
    return bool(lines) and all(_has_later_version(upstream, tip, line) for line in lines)


def _has_later_version(upstream: Upstream, tip: Oid, line: DiffLine) -> bool:
    own, frame = _version(line.text), _frame(line.text)
    is_a_version = len(own) == 3 or (len(own) == 2 and b"version" in line.text.lower())
    replaced = [_version(removed.text) for removed in line.hunk.removed if _frame(removed.text) == frame]
    if not (is_a_version and replaced):
        return False
    # To go below upstream's number is to hold something back, which a later one undoes.
    if own < replaced[0] and upstream.entries(line.file)[0]:
        return False
    lines = (upstream.repo.file(tip, line.file) or b"").split(b"\n")
    theirs = [_version(other) for other in lines if _frame(normalized(other)) == frame]
    return bool(theirs) and min(theirs) > own


def _version(text: bytes) -> tuple[int, ...]:
    found = _NUMBER.search(text)
    return tuple(map(int, found[0].split(b"."))) if found else ()


def _frame(text: bytes) -> bytes:
    return _AROUND_A_NUMBER.sub(b"0", text)


def _unspaced(text: bytes) -> bytes:
    """Without what a formatter changes."""
    return re.sub(rb",(?=[)\]}])", b"", b"".join(text.split())).replace(b"'", b'"')
