"""The three kinds that follow a name to its successor."""

from collections.abc import Iterator

from stack.checks.repairs.breakage import Breakage, Proposal
from stack.checks.repairs.python.reference import name_of, successors
from stack.checks.repairs.python.rewrite import proposals
from stack.checks.repairs.python.trees import spelt
from stack.checks.repairs.python.votes import RECEIVER


def moved(site: Breakage) -> Iterator[Proposal]:
    """A definition lives in another module, or a file no longer imports it."""
    name = name_of(site)
    for each in successors(site):
        if each.is_plain and each.chain[1:] in ((), (name,)) and each.chain[0] != RECEIVER:
            source = f"{name} from {each.chain[0][1:]}" if each.chain[1:] else each.chain[0][1:]
            yield from proposals(site, each, "moved", f"Imported {source}.")


def renamed(site: Breakage) -> Iterator[Proposal]:
    """A function, class, attribute or member has another name."""
    name = name_of(site)
    for each in successors(site):
        if each.is_plain and each.chain[1:] not in ((), (name,)):
            yield from proposals(site, each, "renamed", f"Renamed {name} to {each.chain[1]}.")


def new_way(site: Breakage) -> Iterator[Proposal]:
    """The value is reached through something else."""
    for each in successors(site):
        if not each.is_plain:
            dot = "." * (each.chain[0] == RECEIVER)
            old = dot + name_of(site) + "()" * each.takes_call
            yield from proposals(site, each, "new-way", f"Replaced {old} with {dot}{spelt(each.chain[1:])}.")
