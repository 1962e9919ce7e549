"""Where a bump stands: the one screen that ends every command that picks, and `status`."""

from collections.abc import Iterable, Sequence

from stack.bump.records.run import Run, Stop
from stack.bump.release.ruling import Ruling
from stack.bump.review.decision import CHECK, PERSON, REPAIR, UNKNOWN, Decision
from stack.checks.findings import CheckResult
from stack.conflicts.records import COMMAND
from stack.report.findings import check_view, is_shown_as_test, listed_findings
from stack.report.picks import picks_view, source_view, tally
from stack.report.screen import Columns, DiffLines, Drawn, Line, Next, Style, View, Wrapped
from stack.report.tests import failures_view
from stack.text import counted, decode, short, some

_SHOWN = 5  # rows of one list
_PICKS_SHOWN = 10
_ERRORS_SHOWN = 3


def standing_view(
    ruling: Ruling, stop: Iterable[Drawn], more: Iterable[Drawn] = (), resolved: str | None = None
) -> View:
    """`stop` explains any conflict, `more` is a command's own, and `resolved` was the stop before."""
    run = ruling.run
    assert run
    yield _stopped(run, run.stop) if run.stop else _headline(run, ruling)
    if run.release == "rolled-back":
        yield Line((f"Production was rolled back from {run.branch}.", "warn"))
    yield from source_view(run)
    yield Wrapped(f"Picks: {tally(run)}")
    if not run.stop:
        yield from picks_view([pick for pick in run.patches if pick.is_gone], ruling.decisions)
        yield from _sure_repairs(run)
        yield from _checks(ruling.checks)
    yield from more
    if run.stop:
        # A machine's guesses can wait for the end. What a person has just thrown away cannot.
        own = [decision for decision in ruling.decisions.waiting if decision.by == PERSON]
        yield from _waiting([decision for decision in own if decision.pick == resolved], resolved)
        yield Line()
        yield from stop
        if run.stop.is_obsolete:
            yield Line()
            yield Line(
                (f"Its tests already pass on bare {run.onto.ref}, so you may be able to drop it.", "good")
            )
    else:
        yield from _waiting(ruling.decisions.waiting, resolved)
        yield from _needs(run, ruling)
    yield Next(*ruling.steps)


def _stopped(run: Run, stop: Stop) -> Line:
    pick = run.pick(stop.picks[0])
    place = f"pick {run.patches.index(pick) + 1} of {len(run.patches)}" if pick in run.patches else "a repair"
    return Line(("Stopped at a conflict", "bad"), " in ", (pick.id, "name"), f", {place} onto {run.onto.ref}")


def _headline(run: Run, ruling: Ruling) -> Line:
    size = f"{counted(run.size, 'commit')} on {run.onto.ref}, at {short(run.head)}"
    return Line((run.branch, "name"), " ", verdict_of(run, ruling), f": {size}")


def verdict_of(run: Run, ruling: Ruling) -> tuple[str, Style]:
    verdict: tuple[str, Style] = ("is ready", "good")
    if ruling.reasons - {"review", "unchecked"}:
        verdict = ("needs you", "bad")
    elif "review" in ruling.reasons:
        verdict = ("waits for review", "warn")
    elif ruling.reasons:
        verdict = ("is not checked", "warn")
    elif run.release == "rolled-back":
        verdict = ("passes the gate", "warn")
    elif not run.release and not run.checks.is_tested:
        verdict = ("is untested", "warn")
    elif run.release:
        verdict = ("is promoted", "good")
    return verdict


def _sure_repairs(run: Run) -> View:
    ways: set[str] = set()
    for pick in run.picks:
        if not pick.reason:
            ways.update(repair.how for repair in pick.mends if not repair.likely)
    if ways:
        more = f" And {len(ways) - _SHOWN} more." if len(ways) > _SHOWN else ""
        yield Wrapped(" ".join(sorted(ways)[:_SHOWN]) + more, label="Sure repairs: ")


def _checks(checks: CheckResult | None) -> View:
    if checks:
        yield from check_view(checks)


def _waiting(decisions: Sequence[Decision], resolved: str | None) -> View:
    if not decisions:
        return
    by_pick: dict[str, list[Decision]] = {}
    for decision in decisions:
        by_pick.setdefault(decision.pick or decision.path, []).append(decision)
    yield Line()
    yield Line((f"Waits for review: {counted(len(decisions), 'decision')}", "warn"))
    rows = [[name, some(dict.fromkeys(map(who_decided, own)), 2)] for name, own in by_pick.items()]
    yield Columns(rows[:_PICKS_SHOWN])
    if len(rows) > _PICKS_SHOWN:
        yield Line((f"  and {counted(len(rows) - _PICKS_SHOWN, 'more pick')}", "dim"))
    yield from _losses(decisions, resolved)


def who_decided(decision: Decision) -> str:
    if decision.state == "rejected":
        return "rejected, and still there"
    if decision.by == COMMAND:
        what = "a repair by the resolver" if decision.kind == "repair" else "by the resolver"
        mark = ", which changes a test" if decision.changes_a_test else ""
        return f"{what}{mark}: {decision.evidence or 'it gave no reason'}"
    if decision.by == REPAIR:
        return f"a repair: {decision.evidence}"
    if decision.by == PERSON:
        return f"by hand: {decision.evidence or 'it throws lines away, and has no note'}"
    if decision.by in (UNKNOWN, CHECK):
        return decision.evidence
    return f"likely: {decision.by}" if decision.is_guess else decision.by


def _losses(decisions: Sequence[Decision], resolved: str | None) -> View:
    """What a person threw away: in the pick just resolved, or else the first of it."""
    losses = [decision for decision in decisions if decision.by == PERSON and decision.lost]
    shown = [decision for decision in losses if resolved and decision.is_of(resolved)][:_SHOWN] or losses[:1]
    for decision in shown:
        yield Line("  ", (decision.path, "name"), f" loses {counted(len(decision.lost), 'line')}:")
        yield DiffLines("\n".join(f"-{decode(line)}" for line in decision.lost[:_SHOWN]), "    ", cut=True)
    if shown and shown[0].pick:
        yield Line((f'  If that is meant, say why: patchstack note {shown[0].pick} "..."', "dim"))


def _needs(run: Run, ruling: Ruling) -> View:
    objections = [
        objection for objection in ruling.objections if objection.reason not in ("review", "unchecked")
    ]
    if not objections:
        return
    yield Line()
    yield Line(("Needs you", "bad"))
    for objection in objections:
        yield Wrapped(f"{objection.message}.", "  ")
    if ruling.checks and ruling.checks.new_errors:
        errors = [error for error in ruling.checks.new_errors if not is_shown_as_test(error)]
        yield Line()
        yield from failures_view(ruling.checks, _ERRORS_SHOWN, with_hunks=True)
        yield from listed_findings(errors[:_ERRORS_SHOWN], run.ids_by_commit)
        if len(errors) > _ERRORS_SHOWN:
            yield Line((f"and {len(errors) - _ERRORS_SHOWN} more, which patchstack check lists", "dim"))
