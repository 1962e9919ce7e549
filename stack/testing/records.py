"""What running the commands gives. `CommandRun` and `Judged` are stored: a new field needs a default."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from stack.git.objects import Oid

Verdict = Literal["new", "inherited", "upstream", "flaky", "missing"]
# A file is one that could not be collected. A whole is a command that gave no finer result.
Kind = Literal["test", "file", "diagnostic", "whole"]
Runner = Literal["pytest", "junit", "other"]

WHOLE = ""  # the key of a command's failure as a whole
VARIANT = "::#"  # between a test's id and what tells one of its results from the others
IMPORTED = "results"  # stands for the command of results from another machine


@dataclass(frozen=True)
class CommandRun:
    """One of the manifest's commands, run on one commit."""

    name: str
    run: str
    commit: Oid
    exit_code: int | None  # None where it ran out of time
    seconds: float
    output: str
    passed: int | None = None  # tests; None where it tells of none
    proves: bool = False
    loaded: tuple[str, ...] | None = None  # the Python files that pytest's processes imported
    was_kept: bool = False  # the result is that of an earlier run


@dataclass(frozen=True)
class Failure:
    id: str
    kind: Kind
    message: str
    path: str = ""
    line: int = 0
    column: int = 0


@dataclass(frozen=True)
class Outcome:
    """What one command said about one tree. A key names the same test or diagnostic in every tree."""

    run: CommandRun
    runner: Runner
    passed: frozenset[str]
    failures: Mapping[str, Failure]
    is_finished: bool = True  # false where it did not start, ran out of time or lost its results

    @property
    def ran(self) -> frozenset[str]:
        return self.passed.union(self.failures)

    def fails(self, key: str) -> bool | None:
        """None where something else kept that test from running."""
        if key in self.failures:
            return True
        if key in self.passed:
            return False
        is_hidden = key.partition("::")[0] in self.failures or WHOLE in self.failures
        return None if is_hidden else False


@dataclass(frozen=True)
class Cause:
    """The upstream commit that breaks a test, given the patch. With `since`, it is one of since..commit."""

    commit: Oid
    subject: str
    since: Oid | None = None
    path: str = ""
    hunk: str = ""


@dataclass(frozen=True)
class Judged:
    """A test or diagnostic that fails on the candidate, or a test that no longer runs."""

    command: str
    verdict: Verdict
    failure: Failure
    pick: str | None = None
    commit: Oid | None = None  # that pick's, on the candidate
    cause: Cause | None = None


@dataclass(frozen=True)
class Proof:
    commands: tuple[CommandRun, ...] = ()
    tests: tuple[Judged, ...] = ()


@dataclass(frozen=True)
class Subject:
    """A stack to test, and the one that it was made from."""

    base: Oid
    tip: Oid
    old_base: Oid | None = None
    old_tip: Oid | None = None
    names: Mapping[Oid, str] = field(default_factory=dict)  # the patches' ids, for the commits of both
    dropped: frozenset[str] = frozenset()
