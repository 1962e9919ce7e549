"""Joining two sets of edits to one text, for the small texts inside and around hunks."""

from collections.abc import Sequence
from itertools import pairwise

from stack.git.diffs import edits
from stack.text import split_lines

Replacement = tuple[int, int, tuple[bytes, ...]]  # base[start:end] becomes these


def line_replacements(base: bytes, changed: bytes) -> list[Replacement]:
    lines = split_lines(changed)
    return [(e.old_start, e.old_end, tuple(lines[e.new_start : e.new_end])) for e in edits(base, changed)]


def combine_lines(base: bytes, one: bytes, other: bytes, touching: bool = False) -> bytes | None:
    """`base` with the edits of both sides, or None where they collide.

    As in git, edits to adjacent lines collide, unless `touching` allows them.
    """
    if base == one or one == other:
        return other
    if base == other:
        return one
    return combine(
        split_lines(base), [*line_replacements(base, one), *line_replacements(base, other)], touching
    )


def combine(base: Sequence[bytes], replacements: Sequence[Replacement], touching: bool) -> bytes | None:
    ordered = sorted(set(replacements))
    for (start, end, _), (next_start, next_end, _) in pairwise(ordered):
        insert_at_one_place = start == end == next_start == next_end
        if next_start < end or insert_at_one_place or (next_start == end and not touching):
            return None
    parts = list(base)
    for start, end, new in reversed(ordered):
        parts[start:end] = new
    return b"".join(parts)
