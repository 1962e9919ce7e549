"""The lines that a reviewer should look at."""

import functools
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence

from stack.compare.lines import DiffHunk, DiffLine, words
from stack.compare.matching import Matching
from stack.compare.records import Excerpt, RemovedLines
from stack.compare.stacks import StackCommit
from stack.compare.wordings import Wordings
from stack.text import decode

_GAP = " ..."


def missing_hunks(patch: StackCommit, gone: Container[DiffLine]) -> Iterator[Excerpt]:
    """Blank lines and brackets alone make no hunk missing, unless the patch has nothing else."""
    wordless = not any(line.has_words for line in patch.lines)
    for hunk in patch.hunks:
        lines = [line for line in hunk.lines if line in gone]
        if any(line.has_words or wordless for line in lines):
            yield _excerpt(hunk, lines)


def removed_upstream(matching: Matching, carriers: Sequence[StackCommit]) -> Iterator[RemovedLines]:
    """What the carried patches take out of the new base beyond what the old stack took out of the old one."""
    strays = {line for line in matching.strays if line not in matching.partner}
    moved = {line.opposite for line in strays}
    unpaired = _unpaired_removals(matching)
    old_removals = functools.cache(lambda file: Wordings.of(unpaired[file]))
    for patch in carriers:
        for hunk in patch.hunks:
            removed = [line for line in hunk.removed if line in strays and line.key not in moved]
            if removed and (lines := _unintended(hunk, removed, old_removals)):
                yield RemovedLines(patch.commit.oid, patch.commit.subject, _excerpt(hunk, lines))


def _unpaired_removals(matching: Matching) -> dict[str, list[DiffLine]]:
    """By file, the lines that the old stack removes and the new one does not remove word for word."""
    unpaired = defaultdict(list)
    for line in matching.old_lines:
        if line.sign != "-" or not line.stands:
            continue
        if line not in matching.partner or matching.partner[line].text != line.text:
            unpaired[line.file].append(line)
    return unpaired


def _unintended(
    hunk: DiffHunk, removed: Sequence[DiffLine], old_removals: Callable[[str], Wordings]
) -> list[DiffLine]:
    kept_words = words(hunk.added)
    replacements = Wordings.of(hunk.added)
    unintended = []
    for line in removed:
        # A line whose every word is in its replacement was merged by hand, not removed.
        if words([line]) <= kept_words:
            continue
        # The old stack may have removed an earlier form of the line. If a similar line takes its place,
        # though, then upstream's change to the line has been thrown away.
        if not old_removals(line.file).hold_a_form_of(line) or replacements.hold_a_form_of(line):
            unintended.append(line)
    return unintended


def _excerpt(hunk: DiffHunk, lines: Sequence[DiffLine]) -> Excerpt:
    rows = []
    previous: DiffLine | None = None
    for line in lines:
        if previous and previous.sign == line.sign and previous.number + 1 != line.number:
            rows.append(_GAP)
        rows.append(line.sign + decode(line.shown).removesuffix("\r"))
        previous = line

    return Excerpt(hunk.path, lines[0].number, "".join(f"{row}\n" for row in rows))
