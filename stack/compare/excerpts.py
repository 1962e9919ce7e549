"""The lines that a reviewer should look at."""

import functools
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence

from stack.compare.lines import DiffHunk, Line, words
from stack.compare.matching import Matching
from stack.compare.records import Excerpt, RemovedLines
from stack.compare.stacks import StackCommit
from stack.compare.wordings import Wordings
from stack.text import decode

_GAP = " ..."


def missing_hunks(patch: StackCommit, gone: Container[Line]) -> Iterator[Excerpt]:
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
    unpaired = defaultdict(list)
    for line in (line for patch in matching.old for line in patch.lines if line.sign == "-" and line.stands):
        if line not in matching.partner or matching.partner[line].text != line.text:
            unpaired[line.file].append(line)
    forerunners = functools.cache(lambda file: Wordings.of(unpaired[file]))

    def unintended(hunk: DiffHunk) -> list[Line]:
        lines = [line for line in hunk.removed if line in strays and line.key not in moved]
        if not lines:
            return []
        kept, replacements = words(hunk.added), Wordings.of(hunk.added)
        return [
            line
            for line in lines
            # A line whose every word is in its replacement was merged by hand, not removed.
            if not words([line]) <= kept
            # The old stack may have removed an earlier form of the line. If a like one takes its place,
            # though, then upstream's change to the line has been thrown away.
            if not forerunners(line.file).hold_a_form_of(line) or replacements.hold_a_form_of(line)
        ]

    for patch in carriers:
        for hunk in patch.hunks:
            if lines := unintended(hunk):
                yield RemovedLines(patch.commit.oid, patch.commit.subject, _excerpt(hunk, lines))


def _excerpt(hunk: DiffHunk, lines: Sequence[Line]) -> Excerpt:
    rows = []
    for previous, line in zip([None, *lines], lines, strict=False):
        if previous and previous.sign == line.sign and previous.number + 1 != line.number:
            rows.append(_GAP)
        rows.append(line.sign + decode(line.shown).removesuffix("\r"))
    return Excerpt(hunk.path, lines[0].number, "".join(f"{row}\n" for row in rows))
