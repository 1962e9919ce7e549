"""The repairs that a machine made."""

from collections.abc import Sequence

from stack.bump.records.step import MadeRepair, Step
from stack.conflicts.records import COMMAND
from stack.report.entries import INDENT, fact, label
from stack.report.screen import Line, View
from stack.text import counted, short


def repaired_view(picks: Sequence[Step] | None, branch: str) -> View:
    """`picks` is None where no repair was asked for."""
    if picks is None:
        return
    if picks:
        repairs: set[MadeRepair] = set()
        for pick in picks:
            repairs.update(pick.mends)
        yield Line((f"Made {counted(len(repairs), 'repair')}", "good"), f" on {branch}")
    else:
        yield Line("No repair was made.")
    for pick in picks:
        remark = ", to be reviewed" if pick.has_guess else ""
        yield Line("  in ", (pick.fold or pick.id, "name"), (remark, "warn"))
        yield from _made_view(pick.mends)
    yield Line()


def _made_view(repairs: Sequence[MadeRepair]) -> View:
    for repair in repairs:
        broken = f"{repair.path}: {repair.broken}" if repair.path else repair.broken
        yield from fact("broken", broken)
        if cause := repair.cause:
            yield Line(INDENT, label("cause"), (short(cause.commit), "warn"), " ", cause.subject, cut=True)
        how = f"by the resolver: {repair.how}" if repair.by == COMMAND else repair.how
        yield from fact("mended", how)
