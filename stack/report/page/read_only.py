"""The page as a file, to be passed on: it holds all that it shows, and nothing that a command printed."""

from stack.bump.project import Project
from stack.bump.records.privacy import shareable
from stack.bump.review.entries import Review
from stack.report.description.describe import describe
from stack.report.description.facts import Facts
from stack.report.page.model import detail_document, gate_document, list_document
from stack.report.page.render import render_page


def read_only_page(project: Project, facts: Facts) -> str:
    review, decisions = Review(project, shareable(facts.run)), facts.ruling.decisions.all
    data = {
        "state": list_document(review, review.entries(decisions)),
        "details": {decision.id: detail_document(review, decision, facts.upstream) for decision in decisions},
        "gate": gate_document(facts.ruling),
    }
    description = describe(facts, full=True)
    return render_page(description.title, data, description) + "\n"
