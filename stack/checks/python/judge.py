"""Applying every rule to chosen references."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from stack.checks.findings import Finding
from stack.checks.python.history import History
from stack.checks.python.resolver import Resolver
from stack.checks.python.rules.attributes import missing_attribute
from stack.checks.python.rules.calls import call_arguments, replaced_fields, shifted_arguments, shifted_fields
from stack.checks.python.rules.contracts import abstract_instance, broken_contract
from stack.checks.python.rules.cycles import import_cycle
from stack.checks.python.rules.fixtures import missing_fixture
from stack.checks.python.rules.imports import missing_import
from stack.checks.python.rules.module_names import missing_module_attribute, undefined_global
from stack.checks.python.rules.nature import changed_member
from stack.checks.python.rules.overrides import override
from stack.checks.python.rules.results import changed_result, unawaited_result
from stack.checks.python.rules.silent import stale_name
from stack.checks.python.rules.site import Site
from stack.checks.python.rules.vanished import vanished_attribute
from stack.languages.python.facts import Kind, Reference

# One reference gets the findings of one rule: the first with an error, else the first with anything.
RULES: dict[Kind, tuple[Callable[[Site], Iterator[Finding]], ...]] = {
    "import": (missing_import, import_cycle),
    "name": (undefined_global,),
    "export": (undefined_global,),
    "read": (
        missing_module_attribute,
        missing_attribute,
        vanished_attribute,
        unawaited_result,
        changed_member,
    ),
    "write": (missing_module_attribute, changed_member, stale_name),
    "probe": (stale_name,),
    "call": (
        call_arguments,
        changed_result,
        changed_member,
        abstract_instance,
        shifted_fields,
        shifted_arguments,
    ),
    "replace": (replaced_fields,),
    "class": (broken_contract,),
    "method": (override,),
    "fixture": (missing_fixture,),
}


class Suspect(NamedTuple):
    path: str
    reference: Reference
    lines: list[int]


def judge(tree: Resolver, history: History, suspects: Iterable[Suspect]) -> list[Finding]:
    snapshot = tree.snapshot

    def judge_file(in_one_file: Sequence[Suspect]) -> tuple[list[Finding], set[str]]:
        """Also the files that could not be read, since a helper's snapshot is its own."""
        placed = []
        for path, reference, lines in in_one_file:
            for finding in _apply_rules(Site(tree, history, path, reference)):
                finding = _as_guarded(finding, reference)
                placed += [replace(finding, line=line) for line in lines]
        return placed, snapshot.unread

    by_path: dict[str, list[Suspect]] = {}
    for suspect in suspects:
        by_path.setdefault(suspect.path, []).append(suspect)
    found = []
    files = list(by_path.values())
    for findings, unread in snapshot.library.for_each("Following references", judge_file, files):
        found += findings
        snapshot.unread |= unread
    # A call and the use of its result are two references, and one finding.
    errors = {_place(finding) for finding in found if finding.severity == "error"}
    return [finding for finding in found if finding.severity == "error" or _place(finding) not in errors]


def _as_guarded(finding: Finding, reference: Reference) -> Finding:
    if reference.is_allowed_for:
        message = f"{finding.message}; the code allows for that, and now goes on without it"
        return replace(finding, severity="warning", message=message, is_guarded=True)
    return replace(finding, is_guarded=True) if reference.is_probed_elsewhere else finding


def _apply_rules(site: Site) -> list[Finding]:
    first_found: list[Finding] = []
    for rule in RULES[site.reference.kind]:
        findings = list(rule(site))
        if any(finding.severity == "error" for finding in findings):
            return findings
        first_found = first_found or findings
    return first_found


def _place(finding: Finding) -> tuple[object, ...]:
    return finding.path, finding.line, finding.rule, finding.symbol
