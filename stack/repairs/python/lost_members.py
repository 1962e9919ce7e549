"""What took the place of a class's member, in the commit that removed it."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stack.checks.python.values import ClassId, Receiver
from stack.git.file_log import Touch
from stack.languages.python.facts import SELF, Outline
from stack.repairs.breakage import Breakage
from stack.repairs.python.commits import changed_files
from stack.repairs.python.identity import Place, vetted
from stack.repairs.python.names import (
    anywhere,
    removal,
)
from stack.repairs.python.tally import (
    Successor,
    Tally,
    grouped,
    is_newly_defined,
    new_definitions,
    tallied,
    weigh,
)
from stack.repairs.python.trees import (
    definition_in,
)
from stack.repairs.python.votes import RECEIVER, Vote, votes_on


def member_removals(site: Breakage, which: ClassId, name: str) -> Iterator[tuple[ClassId, Touch]]:
    """The classes of its family that lost the name, nearest first."""
    for owner in relatives_of(site, which):
        if touch := removal(
            site, owner.path, name, functools.partial(has_member, owner=owner.qualified, name=name)
        ):
            yield owner, touch


def after_member(
    site: Breakage, touch: Touch, which: ClassId, owner: ClassId, name: str
) -> Iterator[Successor]:
    votes = _member_votes(site, touch, name, relatives_of(site, which))
    tallies = grouped(site, votes)
    if home := next(
        (each for each in changed_files(site.repo, touch.commit) if each.old_path == touch.path), None
    ):
        old = definition_in(home.old.module, owner.qualified, name) if home.old.module else None
        for new_name in new_definitions(home, name, old, owner.qualified):
            tallies.setdefault(((RECEIVER, new_name), False), Tally())
        for (chain, takes_call), tally in tallies.items():
            if chain[0] != RECEIVER or takes_call:
                continue
            if chain[2:] == (name,) and any(vote.is_exact for vote in tally.votes):
                tally.definition = 1  # `_settled` looks it up there
            elif len(chain) == 2 and is_newly_defined(home, chain[1], owner.qualified):
                weigh(tally, home, home, owner.qualified, name, chain[1])
    classes = site.tree_check.tree.classes
    bases = classes.family(owner) if classes.exists(owner) else []
    family = [(touch.path, owner.qualified), *bases[1:]]
    if touch.path != owner.path:
        family.insert(0, owner)
    for each in tallied(name, votes, tallies, touch):
        yield vetted(site, each, touch, Place(touch.path, owner.qualified, name), family)


def _member_votes(site: Breakage, touch: Touch, name: str, family: Sequence[ClassId]) -> list[Vote]:
    """The class's own uses, and those on other objects that no unrelated class explains."""
    votes = [
        replace(vote, new=vote.new and anywhere(site, vote.evidence.path, vote.new))
        for vote in votes_on(site.tree_check.snapshot.library, touch.commit, name)
        if vote.form == "attribute"
    ]
    names = {each.name for each in family}
    inside = [vote for vote in votes if vote.old == (SELF, name)]
    own = [vote for vote in inside if vote.owner in names]
    strangers = {vote.new for vote in inside if vote not in own} - {vote.new for vote in own}
    return own + [vote for vote in votes if vote not in inside and vote.new not in strangers]


def has_member(outline: Outline, owner: str, name: str) -> bool:
    read = outline.classes.get(owner)
    return read is not None and read.has(name)


def relatives_of(site: Breakage, which: ClassId) -> list[ClassId]:
    """The class, its bases and its subclasses."""
    classes = site.tree_check.tree.classes
    if not classes.exists(which):
        return [which]
    orders = classes.orders_for(Receiver(which, True, "self"))
    return list(dict.fromkeys(each for order in orders for each in order if isinstance(each, ClassId)))
