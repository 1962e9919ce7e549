"""Conflict markers in diff3 style: reading git's, and writing ours."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from stack.text import split_lines

_DIVIDER = re.compile(rb"^=======\r?$", re.MULTILINE)
_MARKER = re.compile(rb"^(?:<{7,}|>{7,}|\|{7,})(?:[ \t].*|\r)?$", re.MULTILINE)


@dataclass(frozen=True)
class Hunk:
    """Lines that upstream and the fork both changed."""

    upstream: bytes
    base: bytes
    fork: bytes


# A conflicted file is a run of these: bytes that merged, and hunks that did not.
Segment: TypeAlias = bytes | Hunk


def parse_markers(merged: bytes, label: bytes, base: bytes, fork: bytes) -> list[Segment]:
    """Split a merged file. `label` is git's name for our side, which no line of the file itself holds.

    A merge driver writes what markers it likes. Unless all of them have three sides, there are no segments.
    """
    opening = re.compile(rb"(<+) " + re.escape(label))
    lines = split_lines(merged)
    segments: list[Segment] = []
    done = at = 0
    while at < len(lines):
        opened = opening.match(lines[at])
        if not opened:
            at += 1
            continue
        size = len(opened[1])
        middle = _next_marker(lines, at, b"|" * size, len(label))
        end = _next_marker(lines, middle, b">" * size, len(label))
        if end == len(lines) or any(line.startswith(opened[0]) for line in lines[at + 1 : end]):
            return []
        sides = _split_at_divider(lines[middle + 1 : end], b"=" * size, base, fork)
        if sides is None:
            return []
        upstream_side = b"".join(lines[at + 1 : middle])
        segments += [b"".join(lines[done:at]), Hunk(upstream_side, *sides)]
        done = at = end + 1
    if not segments:
        return []
    segments.append(b"".join(lines[done:]))
    return [segment for segment in segments if segment]


def _split_at_divider(
    lines: Sequence[bytes], divider: bytes, base: bytes, fork: bytes
) -> tuple[bytes, bytes] | None:
    """A hunk's base side and fork side.

    The file's own text can hold a line of equals signs, as under a heading. So the divider that counts is
    the first whose two sides occur in the files `base` and `fork`, or else the first of all.
    """
    first = None
    for at, line in enumerate(lines):
        if line.rstrip(b"\r\n") != divider:
            continue
        base_side, fork_side = b"".join(lines[:at]), b"".join(lines[at + 1 :])
        if base_side.rstrip(b"\r\n") in base and fork_side.rstrip(b"\r\n") in fork:
            return base_side, fork_side
        first = first or (base_side, fork_side)
    return first


def _next_marker(lines: Sequence[bytes], start: int, marker: bytes, oid_length: int) -> int:
    # Git abbreviates the base's label; the fork's is a whole id.
    digits = b"{%d}" % oid_length if marker.startswith(b">") else b"{4,}"
    pattern = re.compile(re.escape(marker) + rb" [0-9a-f]" + digits + rb"(:|\r?\n)")
    for at in range(start + 1, len(lines)):
        if pattern.match(lines[at]):
            return at
    return len(lines)


def render(segments: Iterable[Segment], labels: tuple[str, str, str] = ("upstream", "base", "fork")) -> bytes:
    """The file, with markers around each hunk."""
    upstream, base, fork = labels
    markers = (f"<<<<<<< {upstream}", f"||||||| {base}", "=======")
    parts = []
    for segment in segments:
        if isinstance(segment, bytes):
            parts.append(segment)
            continue
        sides = (segment.upstream, segment.base, segment.fork)
        end = b"\r\n" if any(side.endswith(b"\r\n") for side in sides) else b"\n"
        for marker, side in zip(markers, sides, strict=True):
            parts += [marker.encode("utf-8", "replace"), end, side]
            if side and not side.endswith(b"\n"):
                parts.append(end)
        parts += [f">>>>>>> {fork}".encode("utf-8", "replace"), end]
    return b"".join(parts)


def marker_lines(content: bytes) -> list[tuple[int, bytes]]:
    """The lines that look like conflict markers, with their numbers from 1."""
    if not any(sign * 7 in content for sign in (b"<", b"|", b">")):
        return []
    found = []
    number, counted_to = 1, 0
    for match in _MARKER.finditer(content):
        number += content.count(b"\n", counted_to, match.start())
        counted_to = match.start()
        found.append((number, match.group().rstrip(b"\r")))
    return found


def first_marker(content: bytes, sides: Sequence[bytes]) -> int | None:
    """Its line number. Markers that a side has in its own right, as in a merge tool's test, do not count."""
    allowed: set[bytes] = set()
    for side in sides:
        allowed.update(line for _, line in marker_lines(side))
    for number, line in marker_lines(content):
        if line not in allowed:
            return number
    if b"=======" not in content or any(_DIVIDER.search(side) for side in sides):
        return None
    if divider := _DIVIDER.search(content):
        return content.count(b"\n", 0, divider.start()) + 1
    return None
