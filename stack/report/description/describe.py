"""The sections of a description, in the order in which a reviewer needs them."""

from stack.report.description import curation, decisions, proof, release
from stack.report.description.blocks import Document
from stack.report.description.facts import Facts
from stack.report.description.overview import opening

_SECTIONS = (
    proof.lost,
    curation.drops,
    curation.folds,
    decisions.decisions,
    decisions.automatic,
    curation.repairs,
    curation.other_notes,
    proof.checks,
    proof.differences,
    release.downstream,
    release.rollback_points,
    curation.stack,
)


def describe(facts: Facts) -> Document:
    """A section with nothing to say is left out."""
    run = facts.run
    title = f"Bump {facts.name} from {run.production.base.ref} to {run.onto.ref}"
    sections = [section for make in _SECTIONS if (section := make(facts)).blocks]
    return Document(title, list(opening(facts)), sections)
