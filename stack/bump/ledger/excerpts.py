"""The lines that a reviewer should look at."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence

from stack.bump.ledger.lines import Hunk, Line, words
from stack.bump.ledger.matching import Matching
from stack.bump.ledger.records import Excerpt, Removal
from stack.bump.ledger.stacks import Patch
from stack.text import decode

_GAP = " ..."
_ALIKE = 0.6  # the share of their words from which two lines are forms of one line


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
    forerunners: dict[str, list[set[bytes]]] = defaultdict(list)
    for patch in matching.old:
        for line in matching.unclaimed(patch):
            if line.sign == "-":
                forerunners[line.file].append(words([line]))

    def unintended(line: Line, hunk: Hunk) -> bool:
        # A line whose every word is in its replacement was merged by hand, not removed.
        if line not in strays or line.key in moved or words([line]) <= words(hunk.added):
            return False
        # The old stack removed an earlier form of the line. If it put a like one in its place, though, then
        # upstream's change to the line has been thrown away.
        was_removed = _resembles(line, forerunners[line.file])
        return not was_removed or _resembles(line, (words([added]) for added in hunk.added))

    for patch in carriers:
        for hunk in patch.hunks:
            if lines := [line for line in hunk.removed if unintended(line, hunk)]:
                yield Removal(patch.commit.oid, patch.commit.subject, _excerpt(hunk, lines))


def _resembles(line: Line, others: Iterable[set[bytes]]) -> bool:
    own = words([line])
    return any(2 * len(own & other) > _ALIKE * (len(own) + len(other)) for other in others)


def _excerpt(hunk: Hunk, lines: Sequence[Line]) -> Excerpt:
    rows = []
    for previous, line in zip([None, *lines], lines, strict=False):
        if previous and previous.sign == line.sign and previous.number + 1 != line.number:
            rows.append(_GAP)
        rows.append(line.sign + decode(line.shown).removesuffix("\r"))
    return Excerpt(hunk.path, lines[0].number, "".join(f"{row}\n" for row in rows))
