"""Following a name that is gone, from commit to commit, to what the tip has."""

from dataclasses import replace

from stack.checks.python.rules.attributes import gives
from stack.checks.python.values import ClassId, External, Receiver, Value
from stack.compare.upstream import in_commit
from stack.languages.python.facts import CALL, imported
from stack.languages.python.layout import Module
from stack.repairs.breakage import Breakage
from stack.repairs.python.lost_globals import after_global, renamed_file
from stack.repairs.python.lost_members import after_member, member_removals
from stack.repairs.python.names import (
    module_at_tip,
    module_name,
    paths_of,
    removal,
)
from stack.repairs.python.tally import MOST_STEPS, Successor
from stack.repairs.python.votes import RECEIVER


def of_global(site: Breakage, module: str, name: str, steps: int = MOST_STEPS) -> list[Successor]:
    for path in paths_of(site, module) if steps > 0 else ():
        if touch := removal(site, path, name, lambda outline: name in outline.names):
            found = after_global(site, touch, name)
            return [settled for each in found for settled in _settled(site, each, None, steps - 1)]
    return of_module(site, f"{module}.{name}", steps)


def of_module(site: Breakage, module: str, steps: int = MOST_STEPS) -> list[Successor]:
    """The chain has the package, and the module's name in it if it has a package."""
    for path in paths_of(site, module) if steps > 0 else ():
        touch = next(iter(site.touches(path)), None)
        new_path = touch and touch.status == "D" and in_commit(site.repo, touch.commit).renames.get(path)
        if not (touch and new_path):
            continue
        grounds, new = renamed_file(touch, new_path), module_name(site, new_path)
        if path.endswith("__init__.py") and not site.repo.size(touch.old_blob):
            grounds = grounds.at_most("guess", "it is empty, like any other")
        if module_at_tip(site, new):
            return [Successor(imported(*new.rsplit(".", 1)), grounds)]
        return [replace(each, grounds=grounds.then(each.grounds)) for each in of_module(site, new, steps - 1)]
    return []


def of_member(site: Breakage, which: ClassId, name: str, steps: int = MOST_STEPS) -> list[Successor]:
    removed = next(member_removals(site, which, name), None) if steps > 0 else None
    if removed is None:
        return []
    owner, touch = removed
    found = after_member(site, touch, which, owner, name)
    return [settled for each in found for settled in _settled(site, each, which, steps - 1)]


def _settled(site: Breakage, found: Successor, which: ClassId | None, steps: int) -> list[Successor]:
    """Follows each name of the chain that has gone in its turn."""
    tree, (root, *rest) = site.tree_check.tree, found.chain
    value: Value = None
    if root == RECEIVER:
        value = Receiver(which, True, "self") if which and tree.classes.exists(which) else None
    elif not (value := module_at_tip(site, root[1:])):
        if not paths_of(site, root[1:]) and isinstance(tree.imported(site.path, root[1:]), External):
            return [found]
        if not rest:
            return []
    for at, step in enumerate(rest, 1):
        if (
            at == 1
            and root != RECEIVER
            and not (isinstance(value, Module) and site.tree_check.tree.has_name(value, step))
        ):
            later = of_global(site, root[1:], step, steps)
        elif isinstance(value, Receiver) and step != CALL and not _gives(site, value, step):
            later = of_member(site, value.of, step, steps)
        elif value is None:
            return [found]
        else:
            value = tree.step(value, step)
            continue
        joined = (_joined(found, at, each) for each in later)
        return (
            [each for one in joined if one for each in _settled(site, one, which, steps - 1)]
            if steps > 0
            else []
        )
    return [found]


def _gives(site: Breakage, receiver: Receiver, name: str) -> bool:
    tree = site.tree_check.tree
    return any(gives(tree, order, name) for order in tree.classes.orders_for(receiver))


def _joined(first: Successor, at: int, later: Successor) -> Successor | None:
    """`first`, with the step at `at` replaced by `later`."""
    head = (*first.chain[:at], *later.chain[1:]) if later.chain[0] == RECEIVER else later.chain
    tail, takes_call = first.chain[at + 1 :], first.takes_call
    if later.takes_call:
        if tail[:1] != (CALL,) and (tail or takes_call):
            return None
        tail, takes_call = tail[1:], takes_call or not tail
    return Successor((*head, *tail), first.grounds.then(later.grounds), takes_call)
