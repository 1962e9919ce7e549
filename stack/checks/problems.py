"""What is wrong in one tree, before it is compared with other trees."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from stack.checks.findings import Finding, Severity
from stack.languages.python.facts import Duplicate


@dataclass(frozen=True)
class Problem:
    severity: Severity
    rule: str
    path: str
    line: int
    symbol: str
    message: str
    scope: str = ""
    homes: tuple[str, ...] = ()  # the files in which the name was looked for
    subject: tuple[str, ...] = ()  # the chain of the reference at fault

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.path, self.rule, self.symbol

    def excuses(self, other: "Problem") -> bool:
        """Where the code alone decides the severity, a warning that became an error is news."""
        is_graded = self.rule in ("undefined-name", "missing-import", "changed-nature")
        return not (is_graded and self.severity != other.severity == "error")

    def finding(self) -> Finding:
        return Finding(
            self.severity, self.rule, self.path, self.line, self.symbol, self.message, scope=self.scope
        )


def unmatched(
    problems: Iterable[Problem], others: Iterable[Problem], line_of: Callable[[Problem, bool], bytes]
) -> list[Problem]:
    """The problems left when each of `others` cancels one of the same file, scope, rule and symbol.

    Line numbers play no part. `line_of(problem, is_other)` gives the text of a line, which says which of
    several alike is the new one, and recognises a line that moved to another scope.
    """
    left, spare = list(problems), list(others)
    keys: list[Callable[[Problem, bool], Hashable]] = [
        lambda problem, is_other: (problem.scope, line_of(problem, is_other)),
        lambda problem, is_other: problem.scope,
        line_of,
    ]
    for key in keys:
        waiting = defaultdict(list)
        for other in spare:
            waiting[other.identity, key(other, True)].append(other)
        still_left = []
        for problem in left:
            alike = waiting.get((problem.identity, key(problem, False)), [])
            if excuse := next((other for other in reversed(alike) if other.excuses(problem)), None):
                alike.remove(excuse)
            else:
                still_left.append(problem)
        left, spare = still_left, [other for alike in waiting.values() for other in alike]
    return left


def not_checked(path: str, why: str, line: int = 1) -> Finding:
    return Problem("warning", "not-checked", path, line, "", f"not checked: {why}").finding()


def duplicate_problem(path: str, duplicate: Duplicate) -> Problem:
    name, first = duplicate.name, duplicate.first_line
    if duplicate.is_option:
        message = f"the option {name} is added on line {first} already, so argparse refuses it"
        return Problem("error", "duplicate-definition", path, duplicate.line, name, message, duplicate.scope)
    if duplicate.identical:
        message = f'"{name}" repeats the definition on line {first}'
    else:
        message = f'"{name}" replaces a different definition on line {first}'
    severity: Severity = "note" if duplicate.identical else "warning"
    return Problem(severity, "duplicate-definition", path, duplicate.line, name, message, duplicate.scope)
