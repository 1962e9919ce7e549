"""The sections of a description, in the order in which a reviewer needs them."""

from dataclasses import replace

from stack.report.description import curation, decisions, proof, release
from stack.report.description.blocks import Document, Folded
from stack.report.description.facts import Facts
from stack.report.description.overview import opening


def describe(facts: Facts, full: bool) -> Document:
    """A section with nothing to say is left out."""
    sections = [
        proof.lost(facts),
        proof.checks(facts) if full else proof.new_errors(facts),
        proof.tests(facts),
        decisions.decisions(facts, full),
        curation.drops(facts) if full else curation.drops_in_brief(facts),
        release.downstream(facts) if full else release.downstream_in_brief(facts),
        release.rollback_points(facts),
        curation.changed_patches(facts),
    ]
    folds, stack = curation.folds(facts), curation.stack(facts)
    if full:
        sections += [folds, stack]
    else:
        sections.append(
            replace(stack, blocks=[*stack.blocks, *(Folded("Folds", block) for block in folds.blocks)])
        )
    title = f"Bump {facts.name} from {facts.run.production.base.ref} to {facts.run.onto.ref}"
    return Document(title, list(opening(facts, full)), [section for section in sections if section.blocks])
