"""Applying every rule to chosen references."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from stack.checks.findings import Finding
from stack.checks.python.history import History
from stack.checks.python.resolver import Resolver
from stack.checks.python.rules.attributes import missing_attribute
from stack.checks.python.rules.calls import call_arguments, replaced_fields, shifted_fields
from stack.checks.python.rules.contracts import class_terms
from stack.checks.python.rules.cycles import import_cycle
from stack.checks.python.rules.fixtures import missing_fixture
from stack.checks.python.rules.imports import missing_import
from stack.checks.python.rules.module_names import missing_module_attribute, undefined_global
from stack.checks.python.rules.nature import changed_member, changed_result
from stack.checks.python.rules.overrides import override
from stack.checks.python.rules.silent import stale_name
from stack.checks.python.rules.site import Site
from stack.checks.python.rules.vanished import vanished_attribute
from stack.languages.python.facts import Kind, Reference

# One reference gets the findings of one rule: the first with an error, else the first with anything.
RULES: dict[Kind, tuple[Callable[[Site], Iterator[Finding]], ...]] = {
    "import": (missing_import, import_cycle),
    "name": (undefined_global,),
    "export": (undefined_global,),
    "read": (missing_module_attribute, missing_attribute, vanished_attribute, changed_result, changed_member),
    "write": (missing_module_attribute, changed_member, stale_name),
    "probe": (stale_name,),
    "call": (call_arguments, changed_result, changed_member, class_terms, shifted_fields),
    "replace": (replaced_fields,),
    "class": (class_terms,),
    "method": (override,),
    "fixture": (missing_fixture,),
}


class Suspect(NamedTuple):
    path: str
    reference: Reference
    lines: list[int]


def judge(tree: Resolver, history: History, suspects: Iterable[Suspect]) -> list[Finding]:
    def apply_rules(suspect: Suspect) -> list[Finding]:
        site = Site(tree, history, suspect.path, suspect.reference)
        found: list[Finding] = []
        for rule in RULES[suspect.reference.kind]:
            findings = list(rule(site))
            if any(finding.severity == "error" for finding in findings):
                found = findings
                break
            found = found or findings
        return [replace(finding, line=line) for finding in found for line in suspect.lines]

    found = [finding for each in tree.snapshot.library.in_waves(apply_rules, suspects) for finding in each]
    # A call and the use of its result are two references, and one fault.
    errors = {(p.path, p.line, p.rule, p.symbol) for p in found if p.severity == "error"}
    return [p for p in found if p.severity == "error" or (p.path, p.line, p.rule, p.symbol) not in errors]
