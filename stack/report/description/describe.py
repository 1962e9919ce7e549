"""The sections of a description, in the order in which a reviewer needs them."""

from stack.report.description import curation, decisions, proof, release
from stack.report.description.blocks import Block, Code, Document, Folded, Paragraph, Section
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


def _more(facts: Facts) -> Section:
    """What a reviewer may open. The rest is only in the full description."""
    sections = (
        make(facts) for make in (decisions.decisions, curation.folds, proof.differences, curation.stack)
    )
    blocks: list[Block] = [
        Folded(f"{section.title}: {block.summary}", block.body)
        if isinstance(block, Folded)
        else Folded(section.title, block)
        for section in sections
        for block in section.blocks
    ]
    return Section("More", [*blocks, Paragraph(["All of it: ", Code("patchstack report --full")])])


_IN_BRIEF = (
    proof.lost,
    proof.new_errors,
    decisions.decisions_in_brief,
    curation.drops_in_brief,
    curation.repairs,
    release.downstream_in_brief,
    release.rollback_points_in_brief,
    _more,
)


def describe(facts: Facts, full: bool) -> Document:
    """A section with nothing to say is left out."""
    run = facts.run
    title = f"Bump {facts.name} from {run.production.base.ref} to {run.onto.ref}"
    sections = [section for make in (_SECTIONS if full else _IN_BRIEF) if (section := make(facts)).blocks]
    return Document(title, list(opening(facts, full)), sections)
