"""Decisions as a person takes them: like ones together, and the riskiest first."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.review.code import Code
from stack.bump.review.decision import PERSON, REPAIR, UNKNOWN, Decision
from stack.checks.findings import CheckResult
from stack.compare.lines import words_in
from stack.conflicts.records import COMMAND
from stack.testing.records import Judged


@dataclass(frozen=True)
class Entry:
    decisions: tuple[Decision, ...]
    failures: tuple[Judged, ...]  # the new ones, with its patch
    is_run: bool | None  # whether a test loaded its file; None where that is not known

    @property
    def lead(self) -> Decision:
        return self.decisions[0]

    @property
    def loses_text(self) -> bool:
        return any(decision.lost for decision in self.decisions)

    @property
    def is_by_command(self) -> bool:
        return any(leaf.by == COMMAND for leaf in self.lead.leaves)

    @property
    def risks(self) -> list[str]:
        found = {
            "changes a test": self.lead.changes_a_test,
            "loses text": self.loses_text,
            "written by the resolver": self.is_by_command,
            "no record": self.lead.by == UNKNOWN,
            "tests fail": bool(self.failures),
            "no test ran it": self.is_run is False,
        }
        return [risk for risk, holds in found.items() if holds]


class Review:
    """One run's decisions, with the code that they are about."""

    def __init__(self, project: Project, run: Run) -> None:
        self.repo, self.run = project.repo, run
        self.checks = run.checks if run.is_checked(project.manifest.checks) else CheckResult()
        self.code = functools.cache(lambda path: Code(project.repo, run, path))

    def entries(self, decisions: Iterable[Decision]) -> list[Entry]:
        groups: dict[object, list[Decision]] = {}
        for decision in decisions:
            groups.setdefault(_likeness(decision), []).append(decision)
        return sorted(map(self._entry, groups.values()), key=_rank)

    def _entry(self, decisions: Sequence[Decision]) -> Entry:
        checks, picks = self.checks, {decision.pick for decision in decisions}
        failures = [test for test in checks.tests if test.verdict == "new" and test.pick in picks]
        loaded = [run.loaded for run in checks.commands if run.loaded is not None]
        paths = [decision.path for decision in decisions if decision.path.endswith(".py")]
        is_run = None
        if loaded and paths:
            is_run = all(any(path in files for files in loaded) for path in paths)
        return Entry(tuple(decisions), tuple(failures), is_run)


def _likeness(decision: Decision) -> object:
    """The same for those that a person can judge as one."""
    difference = decision.difference
    hands = {leaf.by for leaf in decision.leaves if leaf.state != "sure"}
    if difference is None or len(hands) > 1 or decision.by in (PERSON, COMMAND, UNKNOWN) or decision.note:
        return decision.id
    sides = difference.sides
    if difference.is_conflict and difference.result == sides.upstream:
        return decision.by, decision.state, decision.pick, decision.path
    if decision.lost:
        return decision.id
    if decision.by == REPAIR:
        return (
            REPAIR,
            decision.state,
            frozenset(made.how for leaf in decision.leaves for made in leaf.repairs),
        )
    if decision.by == "rename":
        return decision.by, decision.state, decision.evidence
    if decision.by != "respelled":
        return decision.by, decision.state, sides.fork, difference.result
    gone, new = (
        words_in(sides.fork) - words_in(difference.result),
        words_in(difference.result) - words_in(sides.fork),
    )
    return (decision.by, decision.state, frozenset(gone), frozenset(new)) if gone and new else decision.id


def _rank(entry: Entry) -> tuple[bool, ...]:
    lead = entry.lead
    # Nobody expects the command to edit lines that had no conflict.
    is_unasked = entry.is_by_command and not (lead.difference and lead.difference.is_conflict)
    risks = (
        lead.waits,
        entry.loses_text or lead.changes_a_test or bool(lead.findings),
        entry.is_by_command or lead.by == UNKNOWN,
        is_unasked,
        bool(entry.failures),
        entry.is_run is False,
        lead.state != "sure",
    )
    return tuple(not risk for risk in risks)
