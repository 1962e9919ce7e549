"""A member that another class has now, which the receiver holds in one attribute."""

from collections.abc import Iterator
from typing import NamedTuple

from stack.checks.findings import Evidence
from stack.checks.python.definitions import defining_lines
from stack.checks.python.rules.attributes import gives
from stack.checks.python.values import ClassId, Receiver
from stack.git.file_log import Touch
from stack.languages.python.source import Python
from stack.repairs.broken import BrokenReference, DraftRepair, Grounds, hunk_of
from stack.repairs.python.lost_members import has_member, member_removals
from stack.repairs.python.reference import receiver_of, successors
from stack.repairs.python.rewrite import draft_repairs
from stack.repairs.python.tally import Successor
from stack.repairs.python.votes import RECEIVER
from stack.rules import Rule


class _Holder(NamedTuple):
    """An attribute of the receiver, whose class has the name."""

    attribute: str
    owner: ClassId  # the class that defines the name
    name: str


def new_owner(broken: BrokenReference) -> Iterator[DraftRepair]:
    if broken.rule is not Rule.MISSING_ATTRIBUTE:
        return
    receiver = receiver_of(broken)
    if not (isinstance(receiver, Receiver) and receiver.is_instance):
        return
    # What moves into a helper often becomes private there, or public.
    variant = broken.name[1:] if broken.name.startswith("_") else f"_{broken.name}"
    holders = _holders(broken, receiver, broken.name) or _holders(broken, receiver, variant)
    if not holders:
        return
    removed = next(member_removals(broken, receiver.of, broken.name), None)
    for attribute, owner, name in holders:
        chain = (RECEIVER, attribute, name)
        grounds = _grounds(broken, removed, owner, name)
        if len(holders) > 1:
            grounds = grounds.at_most("guess", f"{len(holders)} attributes lead to one")
        from_uses = successors(broken)
        if any(other.chain != chain for other in from_uses):
            grounds = grounds.at_most("guess", "upstream's own uses went another way")
        if any(other.chain == chain and other.grounds.confidence == "guess" for other in from_uses):
            grounds = grounds.at_most("guess", "upstream's own uses changed in more than that")
        summary = f"Reached {name} through {attribute}, whose class {owner.name} has it now."
        yield from draft_repairs(broken, Successor(chain, grounds), "new-owner", summary)


def _holders(broken: BrokenReference, receiver: Receiver, name: str) -> list[_Holder]:
    tree = broken.tree
    order = tree.classes.order(receiver.of)
    attributes: set[str] = set()
    for base in order:
        if isinstance(base, ClassId):
            outline = tree.classes.read(base)
            attributes.update(outline.attributes, outline.names)

    def as_holder(attribute: str) -> _Holder | None:
        value = tree.member(receiver, attribute, order)
        if isinstance(value, Receiver) and value.is_instance:
            for owner in tree.classes.order(value.of):
                if isinstance(owner, ClassId) and gives(tree, [owner], name):
                    return _Holder(attribute, owner, name)
        return None

    found = sorted(filter(None, map(as_holder, sorted(attributes))))
    # A property and the private attribute behind it are one way.
    private_twins = {public._replace(attribute=f"_{public.attribute}") for public in found}
    return [holder for holder in found if holder not in private_twins]


def _grounds(
    broken: BrokenReference, removed: tuple[ClassId, Touch] | None, owner: ClassId, name: str
) -> Grounds:
    repo, library = broken.repo, broken.snapshot.library
    unproven = f"{owner.name} has it, but no commit shows the move"
    if removed is None:
        return Grounds("likely", unproven)
    former, touch = removed
    before = repo.entry(repo.commit(touch.commit).parents[0], owner.path)
    after = repo.entry(touch.commit, owner.path)
    had_it = before and has_member(library.outline(before.oid), owner.qualified, name)
    if had_it or not (after and has_member(library.outline(after.oid), owner.qualified, name)):
        return Grounds("likely", unproven, (), touch.commit)
    new = Python(repo.read(after.oid))
    old_lines = _first_defining_line(repo.read(touch.old_blob), broken.name)
    new_lines = _first_defining_line(new.text, name)
    line = new.lines.index(new_lines[0]) + 1 if new_lines else 0
    evidence = Evidence(touch.commit, owner.path, line, hunk_of(old_lines, new_lines))
    reason = f"one commit moved it from {former.name} to {owner.name}"
    return Grounds("likely", reason, (evidence,), touch.commit)


def _first_defining_line(text: bytes, name: str) -> list[bytes]:
    """One line, or none."""
    return [found.rpartition(b"\n")[2] for found in defining_lines(text, name)[:1]]
