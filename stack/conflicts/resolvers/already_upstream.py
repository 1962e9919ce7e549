"""Upstream made the fork's change too, perhaps among others: take upstream's side."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

from stack.conflicts.resolvers.scene import Scene
from stack.conflicts.source import indent
from stack.git.diffs import edits
from stack.git.markers import Hunk
from stack.text import split_lines

_ALIKE = 0.6
_MOST_COMPARISONS = 20_000

# A line with the lines that it is nested under: the same words in another block are another line.
Placed = tuple[bytes, ...]


def resolve(scene: Scene) -> bytes | None:
    return scene.hunk.upstream if upstream_includes_fork(scene.hunk) else None


def upstream_includes_fork(hunk: Hunk) -> bool:
    upstream, base, fork = (_placed(side) for side in (hunk.upstream, hunk.base, hunk.fork))
    in_upstream, in_base, in_fork = Counter(upstream), Counter(base), Counter(fork)
    added, removed = in_fork - in_base, in_base - in_fork
    if not (added or removed) or added - (in_upstream - in_base) or removed - (in_base - in_upstream):
        return False
    # Brackets and the like turn up in any change.
    if not any(any(map(str.isalnum, line[-1].decode("latin-1"))) for line in added + removed):
        return False
    # A decorator belongs to the definition below the hunk.
    if fork and fork[-1][-1].lstrip().startswith(b"@") and fork[-1] not in _closing_decorators(upstream):
        return False
    remaining = iter(upstream)
    in_order = all(line in remaining for line in fork if line in in_upstream)
    upstream_only = [line[-1] for line in in_upstream - in_base - added]
    return (
        in_order and _deletions_agree(hunk) and not _reworded([line[-1] for line in removed], upstream_only)
    )


def _placed(text: bytes) -> list[Placed]:
    placed: list[Placed] = []
    parents: list[bytes] = []
    for line in filter(bytes.strip, map(bytes.rstrip, split_lines(text))):
        while parents and len(indent(parents[-1])) >= len(indent(line)):
            parents.pop()
        parents.append(line)
        placed.append(tuple(parents))
    return placed


def _closing_decorators(lines: Sequence[Placed]) -> Sequence[Placed]:
    start = len(lines)
    while start and lines[start - 1][-1].lstrip().startswith(b"@"):
        start -= 1
    return lines[start:]


def _deletions_agree(hunk: Hunk) -> bool:
    """Where the fork only deletes, upstream must put nothing in the place of those lines."""
    rewritten = [edit for edit in edits(hunk.base, hunk.upstream) if edit.new_end > edit.new_start]
    return not any(
        other.old_start < edit.old_end and edit.old_start < other.old_end
        for edit in edits(hunk.base, hunk.fork)
        if edit.new_start == edit.new_end
        for other in rewritten
    )


def _reworded(removed: Sequence[bytes], upstream_only: Sequence[bytes]) -> bool:
    """Whether a line that the fork removes may live on upstream in other words."""
    if len(removed) * len(upstream_only) > _MOST_COMPARISONS:
        return True
    pairs = ((old.strip(), new.strip()) for old in removed for new in upstream_only)
    matchers = (SequenceMatcher(None, old[:200], new[:200]) for old, new in pairs if len(old) > 3)
    return any(matcher.quick_ratio() > _ALIKE and matcher.ratio() > _ALIKE for matcher in matchers)
