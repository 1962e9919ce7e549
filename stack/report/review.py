"""The likely resolutions that wait for a person."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from stack.bump.review.review import Decision, Review
from stack.report.entries import INDENT, compact, fact, heading, label
from stack.report.mends import mends_view
from stack.report.screen import DiffLines, Line, Next, View, Wrapped
from stack.text import counted, short, some


def review_view(reviews: Sequence[Review], in_full: bool) -> View:
    waiting = [review for review in reviews if review.pick.review == "pending"]
    if waiting:
        size = counted(
            sum(len(each.decisions) + bool(each.pick.mends) for each in waiting), "likely resolution"
        )
        yield Line(("To review: ", "bold"), f"{size} in {some((review.pick.id for review in waiting), 10)}")
    elif not reviews:
        yield Line(("Nothing waits for review.", "good"))
    for review in reviews if in_full else ():
        yield from _show_pick(review, several_runs=len({each.run.branch for each in reviews}) > 1)
    if waiting:
        name = waiting[0].pick.id
        yield Next(
            (f"patchstack review {name} --accept", "or --accept-all" if waiting[1:] else ""),
            (
                f"patchstack review {name} --reject",
                "take it back" if waiting[0].pick.mends else "stop there and resolve it yourself",
            ),
        )
    else:
        yield Next("patchstack status")


def _show_pick(review: Review, several_runs: bool) -> View:
    pick = review.pick
    yield Line()
    yield Line(
        (pick.id, "name"),
        f" on {review.run.branch}" * several_runs,
        f" ({pick.review}): ",
        pick.subject,
        cut=True,
    )
    if review.is_changed and review.decisions:
        yield Wrapped("It was edited or repaired after this. What it does now is at the end.", style="warn")
    for decision in review.decisions:
        yield from _show_decision(review, decision)
    yield from mends_view(pick.mends)
    for path, diff in review.repaired:
        yield from heading("*", path, None, None)
        yield DiffLines(compact(diff), 2 * INDENT)
    for conflict in pick.conflicts:
        if conflict.unused:
            yield from fact("unused", f"{', '.join(conflict.unused)}, in {conflict.path}")
    if pick.outcome == "empty":
        yield Wrapped("Nothing is left of the pick.", style="warn")
    for path, diff in review.remainder:
        yield Line()
        yield Line(
            ("What it does now in " if review.is_changed else "What is left of the pick in ", "bold"),
            (path, "bold"),
        )
        yield DiffLines(diff, INDENT)


def _show_decision(review: Review, decision: Decision) -> View:
    conflict, hunk = decision.conflict, decision.hunk
    yield Line()
    yield from heading("*", conflict.path, hunk.line if hunk else None, hunk.symbol if hunk else None)
    yield from fact("evidence", f"{decision.resolver}: {decision.evidence}")
    for oid in list(dict.fromkeys(hunk.causes if hunk else conflict.all_causes))[:1]:
        yield Line(INDENT, label("cause"), (short(oid), "warn"), " ", review.causes[oid].subject, cut=True)
    if hunk:
        yield from fact("upstream", "did this:")
        yield DiffLines(compact(decision.upstreams_diff), 2 * INDENT)
    yield from fact(
        "result", "this, on top of upstream's side:" if decision.diff else "upstream's side as it is"
    )
    if decision.diff:
        yield DiffLines(compact(decision.diff), 2 * INDENT)
    if decision.discarded:
        whose = "that had no conflict" if conflict.kind == "clean" else "of the pick"
        yield from fact("discarded", f"{counted(len(decision.discarded), 'line')} {whose}:")
        yield DiffLines("\n".join(f"-{line}" for line in decision.discarded), 2 * INDENT)


def review_document(reviews: Sequence[Review], accepted: Sequence[str]) -> dict[str, Any]:
    return {"accepted": list(accepted), "picks": [_pick(review) for review in reviews]}


def _pick(review: Review) -> dict[str, Any]:
    pick = review.pick
    return {
        "id": pick.id,
        "branch": review.run.branch,
        "subject": pick.subject,
        "outcome": pick.outcome,
        "review": pick.review,
        "resolutions": [
            {
                "path": each.conflict.path,
                "line": each.hunk and each.hunk.line,
                "symbol": each.hunk and each.hunk.symbol,
                "resolver": each.resolver,
                "evidence": each.evidence,
                "diff": each.diff,
                "discarded": each.discarded,
            }
            for each in review.decisions
        ],
        "mends": [asdict(mend) for mend in pick.mends],
        "repaired": [{"path": path, "diff": diff} for path, diff in review.repaired],
        "left": [{"path": path, "diff": diff} for path, diff in review.remainder],
        "unused": {conflict.path: conflict.unused for conflict in pick.conflicts if conflict.unused},
    }
