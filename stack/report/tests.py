"""What the fork's own commands said."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from stack.checks.findings import CheckResult
from stack.report.screen import Columns, DiffLines, Line, Part, Style, View, Wrapped
from stack.testing.records import IMPORTED, Judged, Verdict
from stack.text import counted, short

if TYPE_CHECKING:
    from stack.testing.needed import Need

_MESSAGE_LINES = 9
_OLD_SHOWN = 10
_WORDS: dict[Verdict, str] = {
    "inherited": "inherited from production",
    "upstream": "failing on the bare release too",
    "flaky": "flaky",
    "missing": "missing",
}
_NEEDS: dict[str, Style] = {"obsolete": "warn", "needed": "good", "untested": "dim"}


def new_failures(result: CheckResult) -> list[Judged]:
    return [test for test in result.tests if test.verdict == "new" and not result.waiver_of(test)]


def _tally(result: CheckResult) -> str:
    counts, new = Counter(test.verdict for test in result.tests), new_failures(result)
    said = [counted(len(new), "new failure")] if new else []
    if passed := sum(run.passed or 0 for run in result.commands):
        said.append(f"{passed:,} passed")
    said += [f"{run.name} passed" for run in result.commands if run.passed is None and run.exit_code == 0]
    said += [f"{counts[verdict]} {words}" for verdict, words in _WORDS.items() if verdict in counts]
    if waived := counts["new"] - len(new):
        said.append(f"{waived} ignored")
    return ", ".join(said) or "nothing ran"


def tests_sentences(result: CheckResult) -> list[str]:
    """The verdict first."""
    if not result.commands:
        command = shlex.quote(result.suggested or "COMMAND")
        return ["untested: no command is set.", f"To set one: patchstack init --test {command}"]
    verdict, new = _tally(result), new_failures(result)
    sentences = [f"{verdict}." if result.is_tested or new else f"untested: {verdict}."]
    for run in result.commands:
        if not (run.proves or result.is_tested or any(test.command == run.name for test in new)):
            why = "nothing in it passed" if run.exit_code else "it ran no test"
            sentences.append(f'"{run.name}" proves nothing: {why}.')
    return sentences


def tests_view(result: CheckResult) -> View:
    verdict, *remarks = tests_sentences(result)
    style: Style = "good" if result.is_tested else "warn"
    yield Line(("Tests: ", "bold"), (verdict.removesuffix("."), "bad" if new_failures(result) else style))
    for remark in remarks:
        yield Line("  ", remark)


def failures_view(result: CheckResult, most: int, with_hunks: bool = False) -> View:
    failures = new_failures(result)
    shown_causes = set()
    for test in failures[:most]:
        yield from _failure_view(test)
        if with_hunks and test.cause and test.cause.hunk and test.cause not in shown_causes:
            shown_causes.add(test.cause)
            yield Line("      ", (test.cause.path, "dim"))
            yield DiffLines(test.cause.hunk, "      ", cut=True)
    if len(failures) > most:
        yield Line((f"and {len(failures) - most} more, which patchstack test --json lists", "dim"))


def _failure_view(test: Judged) -> View:
    failure, cause = test.failure, test.cause
    yield Line(("new failure: ", "bad"), (failure.id, "name"), (f" [{test.command}]", "dim"))
    for line in failure.message.splitlines()[:_MESSAGE_LINES]:
        yield Line("    ", line, cut=failure.kind == "test")
    if test.pick:
        yield Line("    ", ("patch  ", "dim"), test.pick)
    if cause and cause.since:
        yield Line("    ", ("cause  ", "dim"), f"one of {short(cause.since)}..{short(cause.commit)}")
    elif cause:
        yield Line("    ", ("cause  ", "dim"), (short(cause.commit), "warn"), " ", cause.subject, cut=True)
    if test.command != IMPORTED:
        yield Line("    ", ("again  ", "dim"), repeat_command(test))


def repeat_command(test: Judged) -> str:
    return f"patchstack test --only {shlex.quote(test.failure.id)}"


def others_view(result: CheckResult) -> View:
    """What holds no release as a failure."""
    rows: list[list[Part]] = []
    for test in sorted(result.tests, key=lambda test: test.verdict != "missing"):
        if reason := result.waiver_of(test):
            rows.append([("ignored", "dim"), test.failure.id, reason])
        elif test.verdict != "new":
            rows.append([(test.verdict, "warn"), test.failure.id, test.failure.message.partition("\n")[0]])
    if rows:
        yield Line()
        yield Columns(rows[:_OLD_SHOWN], indent="")
    if len(rows) > _OLD_SHOWN:
        yield Line((f"and {len(rows) - _OLD_SHOWN} more, which --json lists", "dim"))
    for run in result.commands:
        if (
            not run.proves
            and run.output.strip()
            and not any(test.command == run.name for test in new_failures(result))
        ):
            yield Line()
            yield Line((f'The end of the output of "{run.name}":', "bold"))
            yield from (Line("    ", line) for line in run.output.strip().splitlines()[-_MESSAGE_LINES:])
    if any(run.was_kept and run.exit_code for run in result.commands):
        yield Line(
            ("These results were kept from an earlier run. To run all again: patchstack test --fresh", "dim")
        )


def needs_view(needs: Mapping[str, "Need"], release: str) -> View:
    counts = Counter(need.verdict for need in needs.values())
    said = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    yield Wrapped(f"Patches on bare {release}: {said or 'none'}", style="bold")
    yield Columns([(need.verdict, _NEEDS[need.verdict]), name, need.reason] for name, need in needs.items())


def tests_document(result: CheckResult | None) -> dict[str, Any]:
    if result is None:
        return {"tested": False, "tests": []}
    return {"tested": result.is_tested, "tests": [_test(result, test) for test in result.tests]}


def _test(result: CheckResult, test: Judged) -> dict[str, Any]:
    failure, cause = test.failure, test.cause
    return {
        "command": test.command,
        "id": failure.id,
        "verdict": test.verdict,
        "pick": test.pick,
        "cause": cause.commit if cause and not cause.since else None,
        "cause_range": f"{cause.since}..{cause.commit}" if cause and cause.since else None,
        "path": failure.path,
        "line": failure.line,
        "message": failure.message,
        "ignored": result.waiver_of(test),
    }


def needs_document(needs: Mapping[str, "Need"]) -> Sequence[dict[str, str]]:
    return [{"id": name, "verdict": need.verdict, "reason": need.reason} for name, need in needs.items()]
