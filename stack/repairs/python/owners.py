"""A member that another class has now, which the receiver holds in one attribute."""

from collections.abc import Iterator

from stack.checks.findings import Evidence
from stack.checks.python.definitions import defining_lines
from stack.checks.python.rules.attributes import gives
from stack.checks.python.values import ClassId, Receiver
from stack.git.file_log import Touch
from stack.languages.python.source import Python
from stack.repairs.breakage import Breakage, DraftFix, Grounds, hunk_of
from stack.repairs.python.lost_members import has_member, member_removals
from stack.repairs.python.reference import receiver_of, successors
from stack.repairs.python.rewrite import proposals
from stack.repairs.python.tally import Successor
from stack.repairs.python.votes import RECEIVER
from stack.rules import Rule


def new_owner(site: Breakage) -> Iterator[DraftFix]:
    receiver = receiver_of(site)
    if (
        site.rule is not Rule.MISSING_ATTRIBUTE
        or not isinstance(receiver, Receiver)
        or not receiver.is_instance
    ):
        return
    # What moves into a helper often becomes private there, or public.
    variant = site.name[1:] if site.name.startswith("_") else f"_{site.name}"
    found = list(_holders(site, receiver, site.name)) or list(_holders(site, receiver, variant))
    removed = next(member_removals(site, receiver.of, site.name), None) if found else None
    for attribute, owner, name in found:
        chain = (RECEIVER, attribute, name)
        grounds = _grounds(site, removed, owner, name)
        if len(found) > 1:
            grounds = grounds.at_most("guess", f"{len(found)} attributes lead to one")
        if any(each.chain != chain for each in successors(site)):
            grounds = grounds.at_most("guess", "upstream's own uses went another way")
        if any(each.chain == chain and each.grounds.confidence == "guess" for each in successors(site)):
            grounds = grounds.at_most("guess", "upstream's own uses changed in more than that")
        summary = f"Reached {name} through {attribute}, whose class {owner.name} has it now."
        yield from proposals(site, Successor(chain, grounds), "new-owner", summary)


def _holders(site: Breakage, receiver: Receiver, name: str) -> Iterator[tuple[str, ClassId, str]]:
    """Each attribute whose class has the name, with the class that defines it."""
    tree = site.tree_check.tree
    order = tree.classes.order(receiver.of)
    own = [tree.classes.read(each) for each in order if isinstance(each, ClassId)]
    attributes = sorted({each for read in own for each in (*read.attributes, *read.names)})

    def holder(attribute: str) -> tuple[str, ClassId, str] | None:
        value = tree.member(receiver, attribute, order)
        bases = tree.classes.order(value.of) if isinstance(value, Receiver) and value.is_instance else ()
        owner = next(
            (each for each in bases if isinstance(each, ClassId) and gives(tree, [each], name)), None
        )
        return owner and (attribute, owner, name)

    found = {each[0]: each for each in tree.snapshot.library.in_waves(holder, attributes) if each}
    # A property and the private attribute behind it are one way.
    return (
        found[each]
        for each in sorted(found)
        if found.get(each[1:], (0, 0))[1] != found[each][1] or each[0] != "_"
    )


def _grounds(site: Breakage, removed: tuple[ClassId, Touch] | None, owner: ClassId, name: str) -> Grounds:
    repo, library = site.repo, site.tree_check.snapshot.library
    alone = Grounds("likely", f"{owner.name} has it, but no commit shows the move")
    if removed is None:
        return alone
    former, touch = removed
    before, after = (
        repo.entry(each, owner.path) for each in (repo.commit(touch.commit).parents[0], touch.commit)
    )
    had, has = (
        each and has_member(library.outline(each.oid), owner.qualified, name) for each in (before, after)
    )
    if had or not (has and after):
        return Grounds(alone.confidence, alone.reason, (), touch.commit)
    old, new = Python(repo.read(touch.old_blob)), Python(repo.read(after.oid))
    sides = [
        [each.rpartition(b"\n")[2] for each in defining_lines(source.text, word)[:1]]
        for source, word in ((old, site.name), (new, name))
    ]
    line = new.lines.index(sides[1][0]) + 1 if sides[1] else 0
    evidence = Evidence(touch.commit, owner.path, line, hunk_of(*sides))
    reason = f"one commit moved it from {former.name} to {owner.name}"
    return Grounds("likely", reason, (evidence,), touch.commit)
