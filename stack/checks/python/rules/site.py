"""What a rule is given."""

from dataclasses import dataclass, replace
from typing import TypeAlias

from stack.checks.findings import Finding
from stack.checks.python.history import History
from stack.checks.python.resolver import Resolver
from stack.checks.python.values import ClassId, Value
from stack.languages.python.facts import CLASS, Reference
from stack.rules import Rule, Severity

Complaint: TypeAlias = tuple[Severity, str]  # a finding's severity and message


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

    @property
    def target(self) -> Value:
        """What the whole chain leads to. For a call, that is what is called."""
        return self.tree.value(self.path, self.reference.chain)

    @property
    def defined_class(self) -> ClassId:
        """For the definition of a class or a method."""
        return ClassId(self.path, self.reference.chain[0].removeprefix(CLASS))

    def finding(
        self, rule: Rule, symbol: str, message: str, *homes: str, severity: Severity | None = None
    ) -> Finding:
        """Its line is filled in later: one reference stands for all its repeats in a scope."""
        finding = Finding.of(rule, self.path, 0, symbol, message, self.reference.scope, severity)
        return replace(finding, homes=homes, chain=self.reference.chain)
