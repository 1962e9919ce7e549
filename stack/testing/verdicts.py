"""Judging each failure: is it flaky, inherited, upstream's or new?"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from stack.git.objects import Oid
from stack.manifest.checks import Command
from stack.testing.bench import Bench, Job, Role
from stack.testing.records import WHOLE, Failure, Outcome, Verdict

_VARYING = re.compile(r"\S*[\d/]\S*")


@dataclass(frozen=True)
class Judgement:
    """Of one command on the candidate."""

    command: Command
    outcome: Outcome
    verdicts: Mapping[str, Verdict]  # by the failure's key
    only: frozenset[str] | None = None  # enough to run, in order to see the failures again
    unfixed: frozenset[str] = frozenset()  # new failures that upstream always had, and production had mended

    @property
    def new(self) -> list[str]:
        return [key for key, verdict in self.verdicts.items() if verdict == "new"]

    @property
    def proves(self) -> bool:
        """A run in which nothing ran or nothing passed does not."""
        if not self.outcome.is_finished:
            return False
        if self.outcome.passed or self.new or "flaky" in self.verdicts.values():
            return True
        return self.outcome.runner == "other" and not self.verdicts


def judge(bench: Bench, command: Command) -> Judgement:
    subject, job = bench.subject, bench.on_candidate(command)
    outcome = bench.run(job)
    if not outcome.is_finished or not outcome.failures:
        return Judgement(command, outcome, dict.fromkeys(outcome.failures, "new"))

    failing, only = _failing_again(bench, job, outcome)
    verdicts: dict[str, Verdict] = {key: "new" if key in failing else "flaky" for key in outcome.failures}

    def failing_on(role: Role, base: Oid | None, commit: Oid | None, keys: set[str]) -> set[str]:
        if not (keys and base and commit):
            return set()
        baseline = _baseline(bench, Job(command, role, base, commit, only), outcome.failures)
        found = {key for key in keys if baseline.is_finished and key in baseline.failures}
        # Without the patches, a command may fail merely for lack of its script.
        if (
            role == "release"
            and WHOLE in found
            and not reads_alike(baseline.failures[WHOLE], outcome.failures[WHOLE])
        ):
            found.remove(WHOLE)
        return found

    inherited = failing_on("production", subject.old_base, subject.old_tip, failing)
    upstream = failing_on("release", subject.base, subject.base, failing - inherited)
    # What the old release fails too, and production did not, fails there only for want of the patches.
    unfixed = failing_on("probe", subject.old_base, subject.old_base, upstream)
    unfixed -= _unrun_on_production(bench, command, only, unfixed)
    verdicts |= dict.fromkeys(inherited, "inherited")
    verdicts |= dict.fromkeys(upstream - unfixed, "upstream")
    return Judgement(command, outcome, verdicts, only, frozenset(unfixed))


def _failing_again(bench: Bench, job: Job, first: Outcome) -> tuple[set[str], frozenset[str] | None]:
    """The failures that are not flaky, and what to run in order to see them."""
    only = None
    if first.runner == "pytest" and all(failure.kind != "whole" for failure in first.failures.values()):
        only = frozenset(first.failures)
    failing = _still_failing(first, bench.run(replace(job, only=only, attempt=2)))
    if len(failing) == len(first.failures):
        return failing, only
    # A test may fail only after others, or pass only on what the first run left behind.
    if not first.run.was_kept:
        bench.clear(job.role)
    in_full = _still_failing(first, bench.run(replace(job, attempt=3)))
    return failing | in_full, only if in_full <= failing else None


def _still_failing(first: Outcome, again: Outcome) -> set[str]:
    failing = set()
    for key, failure in first.failures.items():
        if failure.kind == "test":
            has_passed = key in again.passed
        elif failure.kind == "diagnostic":
            has_passed = not again.failures  # a build that stops early names other errors each time
        else:
            has_passed = again.fails(key) is False
        if not has_passed:
            failing.add(key)
    return failing


def _baseline(bench: Bench, job: Job, failures: Mapping[str, Failure]) -> Outcome:
    """A kept failure excuses only one that reads the same. The machine may have been mended since."""
    outcome = bench.run(job)
    if outcome.run.was_kept and not bench.run(bench.on_candidate(job.command)).run.was_kept:
        for key in outcome.failures.keys() & failures.keys():
            if not reads_alike(outcome.failures[key], failures[key]):
                return bench.run_afresh(job)
    return outcome


def reads_alike(one: Failure, other: Failure) -> bool:
    return _VARYING.sub("", one.message).split() == _VARYING.sub("", other.message).split()


def _unrun_on_production(
    bench: Bench, command: Command, only: frozenset[str] | None, keys: set[str]
) -> set[str]:
    subject = bench.subject
    if not (keys and subject.old_base and subject.old_tip):
        return set()
    production = bench.run(Job(command, "production", subject.old_base, subject.old_tip, only))
    return {key for key in keys if production.fails(key) is None and production.is_finished}
