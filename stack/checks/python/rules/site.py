"""What a rule is given."""

import itertools
from dataclasses import dataclass, replace
from typing import TypeAlias

from stack.checks.findings import Finding
from stack.checks.python.history import History
from stack.checks.python.resolver import Resolver
from stack.checks.python.values import ClassId, Receiver, Value
from stack.languages.python.facts import CLASS, Reference
from stack.rules import Rule, Severity

_USERS_READ = 20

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

    def is_used_alike_upstream(self) -> bool:
        """Whether the base reads this attribute of the same module or class. Then something must set it."""
        base, receiver = self.history.base, _subject(self.receiver)
        if self.tree is base:
            return False  # a use is no evidence for itself
        users = (path for path in base.snapshot.mentioning(f".{self.name}") if path.endswith(".py"))
        for path in itertools.islice(users, _USERS_READ):
            for reference, _ in base.snapshot.uses(path).references:
                is_alike = reference.kind == "read" and reference.chain[-1] == self.name
                if is_alike and _subject(base.value(path, reference.chain[:-1])) == receiver:
                    return True
        return False

    def finding(
        self, rule: Rule, symbol: str, message: str, *homes: str, severity: Severity | None = None
    ) -> Finding:
        """Its line is filled in later: one reference stands for all its repeats in a scope."""
        finding = Finding.of(rule, self.path, 0, symbol, message, self.reference.scope, severity)
        return replace(finding, homes=homes, chain=self.reference.chain)


def _subject(receiver: Value) -> object:
    return receiver.of if isinstance(receiver, Receiver) else receiver
