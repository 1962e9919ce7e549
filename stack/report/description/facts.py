"""What the sections of a description are written from, and the phrases that they share."""

from dataclasses import dataclass

from stack.bump.project import Project
from stack.bump.records.step import Step
from stack.bump.summary import Summary
from stack.git.objects import Oid
from stack.report.description.blocks import Code, Inline, Item, Prose, Strong
from stack.report.links import Links, bump_links, upstream_links
from stack.text import pr_numbers, short


@dataclass(frozen=True)
class Facts(Summary):
    links: Links  # for what the fork's people wrote
    upstream: Links


def facts_of(project: Project, summary: Summary) -> Facts:
    upstream = upstream_links(project.repo, project.manifest)
    links = bump_links(project.repo, project.manifest, upstream, summary.run.all_picks)
    return Facts(**vars(summary), links=links, upstream=upstream)


def patch(facts: Facts, pick: Step) -> list[Inline]:
    return [Code(pick.id), " ", Prose(pick.subject, facts.links)]


def patch_of(facts: Facts, commit: Oid) -> str:
    """The id of the patch that a commit of the candidate is."""
    return facts.run.ids_by_commit.get(commit, short(commit))


def note(facts: Facts, pick: Step) -> list[Item]:
    return [Item(["Note: ", Prose(pick.note, facts.links)])] if pick.note else []


def upstream_commit(facts: Facts, oid: Oid, text: str | None = None) -> list[Inline]:
    """By its subject, which links to its pull request if it names one."""
    subject = Prose(text or facts.subject_of(oid), facts.upstream)
    if pr_numbers(subject.text) and facts.upstream.home:
        return ['"', subject, '"']
    return ['"', subject, '" (', Code(short(oid), facts.upstream.commit(oid)), ")"]


def machine(facts: Facts, pick: Step) -> list[Inline]:
    """The mark on what no person decided."""
    review = facts.ruling.decisions.review_of(pick)
    if review is None or not pick.has_guess:
        return []
    return [" ", Strong("(machine, to review)") if review == "pending" else "(machine, accepted)"]
