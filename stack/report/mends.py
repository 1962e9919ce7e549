"""The repairs that a machine made."""

from collections.abc import Sequence

from stack.bump.records.step import MadeRepair, Step
from stack.conflicts.records import COMMAND
from stack.report.entries import INDENT, fact, label
from stack.report.screen import DiffLines, Line, View
from stack.text import counted, short


def repaired_view(picks: Sequence[Step] | None, branch: str) -> View:
    """None where no repair was asked for."""
    if picks is None:
        return
    count = len({mend for pick in picks for mend in pick.mends})
    yield (
        Line((f"Made {counted(count, 'repair')}", "good"), f" on {branch}")
        if picks
        else Line("No repair was made.")
    )
    for pick in picks:
        yield Line("  in ", (pick.fold or pick.id, "name"), (", to be reviewed" * pick.has_guess, "warn"))
        yield from mends_view(pick.mends, with_evidence=False)
    yield Line()


def mends_view(mends: Sequence[MadeRepair], with_evidence: bool = True) -> View:
    for mend in mends:
        yield from fact("broken", f"{mend.path}: {mend.broken}" if mend.path else mend.broken)
        if mend.cause:
            yield Line(
                INDENT, label("cause"), (short(mend.cause.commit), "warn"), " ", mend.cause.subject, cut=True
            )
        yield from fact("mended", f"by the resolver: {mend.how}" if mend.by == COMMAND else mend.how)
        for each in mend.evidence if with_evidence else ():
            yield from fact("evidence", f"{short(each.commit)}, in {each.path}:")
            yield DiffLines(each.hunk, 2 * INDENT)
