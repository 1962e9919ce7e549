"""Working out what took the place of each hunk, from the file before and after a person resolved it."""

from collections.abc import Sequence
from itertools import count

from stack.conflicts.draft import settled_span
from stack.conflicts.records import HunkRecord
from stack.git.diffs import deltas
from stack.text import split_lines

_FENCE = b"\x01 the edge of a hunk \x01\n"


def align(settled: bytes, hunks: Sequence[HunkRecord], resolved: bytes) -> list[bytes | None]:
    """The text in the place of each hunk; None where a line next to it changed, which hides its edge."""
    # The sides show the diff which of several equal lines is the context. But they can also draw it
    # away from the context, so the alignment that keeps more of the context wins.
    guides = [hunk.upstream + hunk.fork if hunk.resolution is None else hunk.resolution for hunk in hunks]
    guided_cost, guided = _align(settled, hunks, guides, resolved)
    unguided_cost, unguided = _align(settled, hunks, [b""] * len(hunks), resolved)
    if unguided_cost < guided_cost:
        return unguided
    return guided


def _align(
    settled: bytes, hunks: Sequence[HunkRecord], guides: Sequence[bytes], resolved: bytes
) -> tuple[int, list[bytes | None]]:
    """How many lines outside the hunks differ, and the hunks' texts."""
    old, new = split_lines(settled), split_lines(resolved)
    skeleton: list[bytes] = []
    spans = []
    done = 0
    for hunk, guide in zip(hunks, guides, strict=True):
        span = settled_span(hunk)
        skeleton += old[done : span.start]
        inside = split_lines(_FENCE + guide + _FENCE)
        spans.append((len(skeleton), len(skeleton) + len(inside)))
        skeleton += inside
        done = span.stop
    skeleton += old[done:]

    kept = kept_lines(b"".join(skeleton), resolved) | {-1: -1, len(skeleton): len(new)}
    context = set(range(len(skeleton)))
    texts: list[bytes | None] = []
    for start, end in spans:
        context.difference_update(range(start, end))
        if start - 1 in kept and end in kept:
            texts.append(b"".join(new[kept[start - 1] + 1 : kept[end]]))
        else:
            texts.append(None)
    still_there = len(context & kept.keys())
    unexplained = len(new) - still_there - sum(len(split_lines(text or b"")) for text in texts)
    return len(context) - still_there + unexplained, texts


def kept_lines(old: bytes, new: bytes) -> dict[int, int]:
    """For each line of `old` that is unchanged, its index in `new`."""
    kept: dict[int, int] = {}
    old_at = new_at = 0
    for edit in deltas(old, new):
        kept.update(zip(range(old_at, edit.old_start), count(new_at)))
        old_at, new_at = edit.old_end, edit.new_end
    kept.update(zip(range(old_at, len(split_lines(old))), count(new_at)))
    return kept
