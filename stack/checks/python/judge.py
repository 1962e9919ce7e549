"""Applying every rule to chosen references."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from stack.checks.problems import Problem
from stack.checks.python.past import Past
from stack.checks.python.resolver import Resolver
from stack.checks.python.rules.attributes import missing_attribute
from stack.checks.python.rules.calls import call_arguments
from stack.checks.python.rules.imports import missing_import
from stack.checks.python.rules.module_names import missing_module_attribute, undefined_global
from stack.checks.python.rules.site import Site
from stack.checks.python.rules.vanished import vanished_attribute
from stack.languages.python.facts import Reference

# One reference gets the findings of one rule: the first with an error, else the first with anything.
RULES: tuple[Callable[[Site], Iterator[Problem]], ...] = (
    missing_import,
    undefined_global,
    missing_module_attribute,
    missing_attribute,
    vanished_attribute,
    call_arguments,
)


class Suspect(NamedTuple):
    path: str
    reference: Reference
    lines: list[int]


def judge(tree: Resolver, past: Past, suspects: Iterable[Suspect]) -> list[Problem]:
    def apply_rules(suspect: Suspect) -> list[Problem]:
        site = Site(tree, past, suspect.path, suspect.reference)
        found: list[Problem] = []
        for rule in RULES:
            problems = list(rule(site))
            if any(problem.severity == "error" for problem in problems):
                found = problems
                break
            found = found or problems
        return [replace(problem, line=line) for problem in found for line in suspect.lines]

    return [problem for found in tree.snapshot.library.in_waves(apply_rules, suspects) for problem in found]
