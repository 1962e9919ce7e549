"""Following a name that is gone, from commit to commit, to what the tip has."""

from collections.abc import Iterable
from dataclasses import replace

from stack.checks.python.rules.attributes import gives
from stack.checks.python.values import ClassId, External, Receiver, Value
from stack.languages.python.facts import CALL, Chain, imported
from stack.languages.python.layout import Module
from stack.repairs.broken import BrokenReference
from stack.repairs.python.lost_globals import after_global, renamed_file
from stack.repairs.python.lost_members import after_member, member_removals
from stack.repairs.python.names import module_at_tip, module_name, paths_of, removal, renamed_to
from stack.repairs.python.tally import MOST_STEPS, Successor
from stack.repairs.python.votes import RECEIVER


def of_global(broken: BrokenReference, module: str, name: str, steps: int = MOST_STEPS) -> list[Successor]:
    if steps <= 0:
        return []
    for path in paths_of(broken, module):
        if touch := removal(broken, path, name, lambda outline: name in outline.names):
            return _all_followed(broken, after_global(broken, touch, name), None, steps - 1)
    return of_module(broken, f"{module}.{name}", steps)


def of_module(broken: BrokenReference, module: str, steps: int = MOST_STEPS) -> list[Successor]:
    """The chain has the package, and the module's name in it if it has a package."""
    if steps <= 0:
        return []
    for path in paths_of(broken, module):
        touch = next(iter(broken.touches(path)), None)
        if not (touch and (new_path := renamed_to(broken, touch))):
            continue
        grounds, new = renamed_file(touch, new_path), module_name(broken, new_path)
        if path.endswith("__init__.py") and not broken.repo.size(touch.old_blob):
            grounds = grounds.at_most("guess", "it is empty, like any other")
        if module_at_tip(broken, new):
            return [Successor(imported(*new.rsplit(".", 1)), grounds)]
        later = of_module(broken, new, steps - 1)
        return [replace(successor, grounds=grounds.then(successor.grounds)) for successor in later]
    return []


def of_member(broken: BrokenReference, which: ClassId, name: str, steps: int = MOST_STEPS) -> list[Successor]:
    if steps <= 0:
        return []
    removed = next(member_removals(broken, which, name), None)
    if removed is None:
        return []
    owner, touch = removed
    return _all_followed(broken, after_member(broken, touch, which, owner, name), which, steps - 1)


def _all_followed(
    broken: BrokenReference, found: Iterable[Successor], which: ClassId | None, steps: int
) -> list[Successor]:
    followed = []
    for successor in found:
        followed += _followed_to_tip(broken, successor, which, steps)
    return followed


def _followed_to_tip(
    broken: BrokenReference, found: Successor, which: ClassId | None, steps: int
) -> list[Successor]:
    """Follow each name of the chain that has gone in its turn. `which` is the class of the receiver."""
    tree, root = broken.tree, found.chain[0]
    value: Value = None
    if root == RECEIVER:
        if which and tree.classes.exists(which):
            value = Receiver(which, True, "self")
    elif not (value := module_at_tip(broken, root[1:])):
        if not paths_of(broken, root[1:]) and isinstance(tree.imported(broken.path, root[1:]), External):
            return [found]
        if len(found.chain) == 1:
            return []
    gone = _first_gone(broken, found.chain, value, steps)
    if gone is None:
        return [found]
    position, later = gone
    joined = [_joined(found, position, successor) for successor in later]
    return _all_followed(broken, filter(None, joined), which, steps - 1)


def _first_gone(
    broken: BrokenReference, chain: Chain, value: Value, steps: int
) -> tuple[int, list[Successor]] | None:
    """The position of the first name in the chain that the tip lacks, and its successors.

    `value` is what the chain's root stands for.
    """
    tree, root = broken.tree, chain[0]
    for position, name in enumerate(chain[1:], 1):
        is_global = position == 1 and root != RECEIVER
        if is_global and not (isinstance(value, Module) and tree.has_name(value, name)):
            return position, of_global(broken, root[1:], name, steps)
        if isinstance(value, Receiver) and name != CALL and not _gives(broken, value, name):
            return position, of_member(broken, value.of, name, steps)
        if value is None:
            break
        value = tree.step(value, name)
    return None


def _gives(broken: BrokenReference, receiver: Receiver, name: str) -> bool:
    tree = broken.tree
    return any(gives(tree, order, name) for order in tree.classes.orders_for(receiver))


def _joined(first: Successor, position: int, later: Successor) -> Successor | None:
    """`first`, with the name at a position replaced by `later`."""
    head, tail = later.chain, first.chain[position + 1 :]
    if later.chain[0] == RECEIVER:
        head = (*first.chain[:position], *later.chain[1:])
    takes_call = first.takes_call
    # Where `later` stands for a call, it takes the one that follows in the chain, or else the use's own.
    if later.takes_call:
        if tail[:1] == (CALL,):
            tail = tail[1:]
        elif tail or takes_call:
            return None
        else:
            takes_call = True
    return Successor((*head, *tail), first.grounds.then(later.grounds), takes_call)
