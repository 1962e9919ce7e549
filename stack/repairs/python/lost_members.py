"""What took the place of a class's member, in the commit that removed it."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stack.checks.python.values import ClassId, Receiver
from stack.git.file_log import Touch
from stack.languages.python.facts import SELF, Outline
from stack.repairs.broken import BrokenReference
from stack.repairs.python.commits import ChangedFile, touched_file
from stack.repairs.python.identity import DefinitionPlace, vetted
from stack.repairs.python.names import anywhere, removal
from stack.repairs.python.tally import (
    FITTING,
    Successor,
    Tallies,
    Tally,
    Way,
    grouped,
    is_newly_defined,
    new_definitions,
    tallied,
    weigh,
)
from stack.repairs.python.trees import definition_in
from stack.repairs.python.votes import RECEIVER, Vote, votes_on


def member_removals(broken: BrokenReference, which: ClassId, name: str) -> Iterator[tuple[ClassId, Touch]]:
    """The classes of its family that lost the name, nearest first."""
    for owner in relatives_of(broken, which):
        has_name = functools.partial(has_member, owner=owner.qualified, name=name)
        if touch := removal(broken, owner.path, name, has_name):
            yield owner, touch


def after_member(
    broken: BrokenReference, touch: Touch, which: ClassId, owner: ClassId, name: str
) -> Iterator[Successor]:
    """`which` is the class of the object, and `owner` is its relative that lost the member."""
    votes = _member_votes(broken, touch, name, relatives_of(broken, which))
    tallies = grouped(broken, votes)
    if home := touched_file(broken.repo, touch):
        _add_definitions(tallies, home, owner.qualified, name)
    classes = broken.tree.classes
    family = [(touch.path, owner.qualified)]
    if touch.path != owner.path:
        family.insert(0, owner)
    if classes.exists(owner):
        family += classes.family(owner)[1:]
    for successor in tallied(name, votes, tallies, touch):
        yield vetted(broken, successor, touch, DefinitionPlace(touch.path, owner.qualified, name), family)


def _add_definitions(tallies: Tallies, home: ChangedFile, owner: str, name: str) -> None:
    """Give a tally to each new member that may be the old one, and weigh each tally's definition."""
    old = definition_in(home.old.module, owner, name)
    for new_name in new_definitions(home, name, old, owner):
        tallies.setdefault(Way((RECEIVER, new_name)), Tally())
    for (chain, takes_call), tally in tallies.items():
        if chain[0] != RECEIVER or takes_call:
            continue
        if chain[2:] == (name,) and tally.exact_votes:
            tally.definition_points = FITTING  # `successors._followed_to_tip` looks it up there
        elif len(chain) == 2 and is_newly_defined(home, chain[1], owner):
            weigh(tally, home, home, owner, name, chain[1])


def _member_votes(broken: BrokenReference, touch: Touch, name: str, family: Sequence[ClassId]) -> list[Vote]:
    """The class's own uses, and those on other objects that no unrelated class explains."""
    class_names = {relative.name for relative in family}
    own, on_other_objects = [], []
    unrelated_ways = set()
    for vote in votes_on(broken.snapshot.library, touch.commit, name):
        if vote.form != "attribute":
            continue
        if vote.new:
            vote = replace(vote, new=anywhere(broken, vote.evidence.path, vote.new))
        if vote.old != (SELF, name):
            on_other_objects.append(vote)
        elif vote.owner in class_names:
            own.append(vote)
        else:
            unrelated_ways.add(vote.new)
    unrelated_ways -= {vote.new for vote in own}
    return own + [vote for vote in on_other_objects if vote.new not in unrelated_ways]


def has_member(outline: Outline, owner: str, name: str) -> bool:
    read = outline.classes.get(owner)
    return read is not None and read.has(name)


def relatives_of(broken: BrokenReference, which: ClassId) -> list[ClassId]:
    """The class, its bases and its subclasses."""
    classes = broken.tree.classes
    if not classes.exists(which):
        return [which]
    relatives = []
    for order in classes.orders_for(Receiver(which, True, "self")):
        relatives += [base for base in order if isinstance(base, ClassId)]
    return list(dict.fromkeys(relatives))
