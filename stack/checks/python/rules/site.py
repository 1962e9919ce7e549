"""What a rule is given."""

from dataclasses import dataclass

from stack.checks.findings import Severity
from stack.checks.problems import Problem
from stack.checks.python.history import History
from stack.checks.python.resolver import Resolver
from stack.checks.python.values import Value
from stack.languages.python.facts import Reference


@dataclass(frozen=True)
class Site:
    """One reference in one file of one tree."""

    tree: Resolver
    history: History
    path: str
    reference: Reference

    @property
    def name(self) -> str:
        return self.reference.chain[-1]

    @property
    def receiver(self) -> Value:
        """What stands before the last dot."""
        chain = self.reference.chain
        return self.tree.value(self.path, chain[:-1]) if chain[1:] else None

    def problem(self, severity: Severity, rule: str, symbol: str, message: str, *homes: str) -> Problem:
        """Its line is filled in later: one reference stands for all its repeats in a scope."""
        return Problem(
            severity, rule, self.path, 0, symbol, message, self.reference.scope, homes, self.reference.chain
        )
