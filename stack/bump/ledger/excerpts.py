"""The lines that a reviewer should look at."""

from collections.abc import Container, Iterator, Sequence

from stack.bump.ledger.lines import Hunk, Line, words
from stack.bump.ledger.matching import Matching
from stack.bump.ledger.records import Excerpt, Removal
from stack.bump.ledger.stacks import Patch
from stack.text import decode


def missing_hunks(patch: Patch, gone: Container[Line]) -> Iterator[Excerpt]:
    """Blank lines and brackets alone make no hunk missing, unless the patch has nothing else."""
    wordless = not any(line.has_words for line in patch.lines)
    for hunk in patch.hunks:
        lines = [line for line in hunk.lines if line in gone]
        if any(line.has_words or wordless for line in lines):
            yield _excerpt(hunk, lines)


def removed_upstream(matching: Matching, carriers: Sequence[Patch]) -> Iterator[Removal]:
    """What the carried patches take out of the new base beyond what the old stack took out of the old one."""
    strays = {line for line in matching.strays if line not in matching.partner}
    moved = {line.opposite for line in strays}
    for patch in carriers:
        for hunk in patch.hunks:
            # A line whose every word is in its replacement was merged by hand, not removed.
            kept = words(hunk.added)
            lines = [
                line
                for line in hunk.removed
                if line in strays and line.key not in moved and not words([line]) <= kept
            ]
            if lines:
                yield Removal(patch.commit.oid, patch.commit.subject, _excerpt(hunk, lines))


def _excerpt(hunk: Hunk, lines: Sequence[Line]) -> Excerpt:
    diff = "".join(line.sign + decode(line.shown).rstrip("\r\n") + "\n" for line in lines)
    return Excerpt(hunk.path, lines[0].number, diff)
