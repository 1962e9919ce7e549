"""A report as JSON: the run's document, and what else the description is made from."""

from dataclasses import replace
from typing import Any

from stack.bump.project import Project
from stack.bump.summary import Summary
from stack.report.downstream import downstream_document
from stack.report.ledger import ledger_document
from stack.report.run_json import pick_document, ruling_document


def report_document(facts: Summary, project: Project) -> dict[str, Any]:
    return {
        **ruling_document(replace(facts.ruling, run=facts.run), project),
        "left_out": [pick_document(pick, facts.ruling.decisions) for pick in facts.run.left_out],
        "not_carried": [commit.oid for commit in facts.not_carried],
        "ledger": facts.ledger and ledger_document(facts.ledger),
        "downstream": facts.downstream and downstream_document(facts.downstream),
        "rollback_points": [point.name for point in facts.points],
    }
