"""What the sections of a description are written from, and the phrases that they share."""

from dataclasses import dataclass

from stack.bump.records.run import Run
from stack.bump.records.step import Step
from stack.bump.summary import Summary
from stack.git.objects import Oid
from stack.report.description.blocks import Code, Inline, Item, Prose, Strong
from stack.report.links import Links
from stack.text import pr_numbers, short


@dataclass(frozen=True)
class Facts(Summary):
    links: Links  # for what the fork's people wrote
    upstream: Links


def patch(facts: Facts, pick: Step) -> list[Inline]:
    return [Code(pick.id), " ", Prose(pick.subject, facts.links)]


def patch_of(facts: Facts, commit: Oid) -> str:
    """The id of the patch that a commit of the candidate is."""
    return facts.run.ids_by_commit.get(commit, short(commit))


def note(facts: Facts, pick: Step) -> list[Item]:
    return [Item(["Note: ", Prose(pick.note, facts.links)])] if pick.note else []


def upstream_commit(facts: Facts, oid: Oid, text: str | None = None) -> list[Inline]:
    """By its subject, which links to its pull request if it names one."""
    subject = Prose(text or facts.subjects[oid], facts.upstream)
    if pr_numbers(subject.text) and facts.upstream.home:
        return ['"', subject, '"']
    return ['"', subject, '" (', Code(short(oid), facts.upstream.commit(oid)), ")"]


def machine(facts: Facts, pick: Step) -> list[Inline]:
    """The mark on what no person decided."""
    review = facts.ruling.decisions.review_of(pick)
    if review is None or not pick.has_guess:
        return []
    return [" ", Strong("(machine, to review)") if review == "pending" else "(machine, accepted)"]


def on_the_way(facts: Facts, run: Run) -> list[Inline]:
    return [] if run is facts.run else [", on ", Code(run.onto.ref)]
