"""Conflict markers in diff3 style: reading git's, and writing ours."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from stack.text import split_lines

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
        # The file's own text can hold a line of equals signs, as under a heading.
        splits = [n for n in range(middle + 1, end) if lines[n].rstrip(b"\r\n") == b"=" * size]
        if end == len(lines) or not splits or any(line.startswith(opened[0]) for line in lines[at + 1 : end]):
            return []
        hunks = [
            Hunk(
                b"".join(lines[at + 1 : middle]),
                b"".join(lines[middle + 1 : n]),
                b"".join(lines[n + 1 : end]),
            )
            for n in splits
        ]
        fitting = [h for h in hunks if h.base.rstrip(b"\r\n") in base and h.fork.rstrip(b"\r\n") in fork]
        segments += [b"".join(lines[done:at]), (fitting or hunks)[0]]
        done = at = end + 1
    segments.append(b"".join(lines[done:]))
    return [segment for segment in segments if segment] if done else []


def _next_marker(lines: Sequence[bytes], start: int, marker: bytes, oid_length: int) -> int:
    # Git abbreviates the base's label; the fork's is a whole id.
    digits = b"{%d}" % oid_length if marker.startswith(b">") else b"{4,}"
    pattern = re.compile(re.escape(marker) + rb" [0-9a-f]" + digits + rb"(:|\r?\n)")
    return next((n for n in range(start + 1, len(lines)) if pattern.match(lines[n])), len(lines))


def render(segments: Iterable[Segment], labels: tuple[str, str, str] = ("upstream", "base", "fork")) -> bytes:
    """The file, with markers around each hunk."""
    upstream, base, fork = (label.encode("utf-8", "replace") for label in labels)
    parts = []
    for segment in segments:
        if isinstance(segment, bytes):
            parts.append(segment)
            continue
        sides = (segment.upstream, segment.base, segment.fork)
        end = b"\r\n" if any(side.endswith(b"\r\n") for side in sides) else b"\n"
        for marker, side in zip((b"<<<<<<< " + upstream, b"||||||| " + base, b"======="), sides, strict=True):
            parts += [marker, end, side, end if side and not side.endswith(b"\n") else b""]
        parts += [b">>>>>>> " + fork, end]
    return b"".join(parts)


def marker_lines(content: bytes) -> list[tuple[int, bytes]]:
    """The lines that look like conflict markers, with their numbers from 1."""
    found = []
    number, counted_to = 1, 0
    for match in _MARKER.finditer(content):
        number += content.count(b"\n", counted_to, match.start())
        counted_to = match.start()
        found.append((number, match.group().rstrip(b"\r")))
    return found
