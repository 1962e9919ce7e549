"""A report as JSON: the run's document, and what else the description is made from."""

from typing import Any

from stack.bump.project import Project
from stack.bump.summary import Summary
from stack.report.downstream import downstream_document
from stack.report.ledger import ledger_document
from stack.report.run import pick_document, ruling_document, run_document


def report_document(facts: Summary, project: Project) -> dict[str, Any]:
    return {
        **run_document(facts.run, project),
        **ruling_document(facts.ruling),
        "left_out": [pick_document(pick) for pick in facts.run.left_out],
        "not_carried": [commit.oid for commit in facts.not_carried],
        "ledger": facts.ledger and ledger_document(facts.ledger),
        "downstream": facts.downstream and downstream_document(facts.downstream),
        "rollback_points": [point.name for point in facts.points],
    }
