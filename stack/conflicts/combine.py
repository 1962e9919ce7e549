"""Joining two sets of edits to one text, for the small texts inside and around hunks."""

from collections.abc import Sequence
from itertools import pairwise

from stack.git.diffs import deltas
from stack.text import split_lines

SliceEdit = tuple[int, int, tuple[bytes, ...]]  # base[start:end] becomes these


def line_replacements(base: bytes, changed: bytes) -> list[SliceEdit]:
    lines = split_lines(changed)
    replacements = []
    for start, end, new_start, new_end in deltas(base, changed):
        replacements.append((start, end, tuple(lines[new_start:new_end])))
    return replacements


def combine_lines(base: bytes, one: bytes, other: bytes) -> bytes | None:
    """`base` with the edits of both sides, or None where they collide. As in git, adjacent ones do."""
    if base == one or one == other:
        return other
    if base == other:
        return one
    return combine(split_lines(base), [*line_replacements(base, one), *line_replacements(base, other)])


def combine(base: Sequence[bytes], replacements: Sequence[SliceEdit]) -> bytes | None:
    ordered = sorted(set(replacements))
    if any(next_start <= end for (_, end, _), (next_start, _, _) in pairwise(ordered)):
        return None
    parts = list(base)
    for start, end, new in reversed(ordered):
        parts[start:end] = new
    return b"".join(parts)
