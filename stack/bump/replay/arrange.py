"""From the manifest's intents to the changes that a replay picks, in order."""

import difflib
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from stack.bump.records.run import Run
from stack.bump.records.step import Step, lead_id
from stack.errors import Refused
from stack.git.diffs import changes
from stack.git.history import is_ancestor
from stack.git.merge import Merger
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.manifest.model import Patch
from stack.text import some


@dataclass(frozen=True)
class Picking:
    """One commit to pick, and the picks that it stands for."""

    picks: tuple[str, ...]
    commit: Commit


def with_intents(run: Run, patches: Sequence[Patch], branch_order: Sequence[str]) -> Run:
    """Apply the manifest's drops, folds and moves, by id. Work that they make void is pending again."""
    picks = without_broken_splits(_dropped_and_folded(run.picks, patches))
    wanted = [patch.id for patch in patches]
    applied = [name for name, _ in run.listed]
    # A move that the run has made may since have been withdrawn.
    order = reordered(list(picks), [name for name in wanted if name in applied], applied)
    order = reordered(order, wanted, branch_order)
    void = _commits_of_parted_groups(run.picks, picks)
    arranged = []
    for name in order:
        pick = picks[name]
        if pick.new_commit in void:
            pick = pick.reset()
        arranged.append(pick)
    listed = tuple((patch.id, Oid(patch.commit)) for patch in patches)
    return replace(run, picks=tuple(arranged), listed=listed)


def _dropped_and_folded(before: Sequence[Step], patches: Sequence[Patch]) -> dict[str, Step]:
    picks = {pick.id: pick for pick in before}
    for patch in patches:
        if patch.id in picks and not picks[patch.id].skipped:
            picks[patch.id] = picks[patch.id].with_intent(patch.drop, patch.fold)
    for name, pick in list(picks.items()):
        if pick.reason:
            picks[name] = pick.dropped(pick.reason)
            continue
        if pick.outcome == "dropped":
            pick = picks[name] = pick.reset()
        if pick.fold and (pick.fold not in picks or picks[pick.fold].reason):
            picks[name] = pick.with_intent(None, None)
            # A machine's repair means nothing without its patch, and is found again if that comes back.
            if pick.origin == "repair" and pick.mends:
                del picks[name]
    return picks


def _commits_of_parted_groups(before: Sequence[Step], now: Mapping[str, Step]) -> set[Oid]:
    """A new commit that holds several picks is of no use once they are no longer one group."""
    leads: dict[Oid, set[str | None]] = {}
    for pick in before:
        if pick.new_commit and pick.id in now:
            lead = None if now[pick.id].reason else lead_id(now, now[pick.id])
            leads.setdefault(pick.new_commit, set()).add(lead)
    return {commit for commit, found in leads.items() if len(found) > 1}


def reordered(names: Sequence[str], wanted: Sequence[str], branch_order: Sequence[str]) -> list[str]:
    """`names` after the moves that turn production's order into the manifest's.

    Only the moves are applied, so that a source made by hand keeps an order of its own.
    """
    blocks = difflib.SequenceMatcher(None, branch_order, wanted, autojunk=False).get_matching_blocks()
    unmoved: set[str] = set()
    for block in blocks:
        unmoved.update(wanted[block.b : block.b + block.size])
    order = list(names)
    present = set(names)
    previous = None
    for name in wanted:
        if name not in present:
            continue
        if name not in unmoved:
            order.remove(name)
            place = 0 if previous is None else order.index(previous) + 1
            order.insert(place, name)
        previous = name
    return order


def groups(stack: Sequence[Step]) -> list[tuple[Step, list[Step]]]:
    """For each commit of the candidate, the patch that leads it and all of its picks, in their order."""
    picks = {pick.id: pick for pick in stack}
    members: dict[str, list[Step]] = {pick.id: [] for pick in stack if not pick.reason and not pick.fold}
    for pick in stack:
        if not pick.reason:
            members[lead_id(picks, pick)].append(pick)
    return [(picks[name], group) for name, group in members.items()]


def pickings_of(merger: Merger, group: Sequence[Step]) -> Iterator[Picking]:
    """What to pick for a group.

    Picks that were already replayed are taken from their new commit, which holds their resolutions. The rest
    are combined on the source's side where they can be, so that a line which a fix replaces never conflicts.
    """
    repo = merger.repo
    waiting = _in_order_of_history(repo, group)
    while waiting:
        first = waiting[0]
        if first.new_commit:
            taken = [pick for pick in waiting if pick.new_commit == first.new_commit]
            commit = repo.commit(first.new_commit)
        else:
            taken, commit = _combine(merger, waiting)
        waiting = [pick for pick in waiting if pick not in taken]
        yield Picking(tuple(pick.id for pick in taken), commit)


def _in_order_of_history(repo: Repo, group: Sequence[Step]) -> list[Step]:
    """A fold's members are applied as they were made, however they are listed. Repairs keep their places."""

    def compare(one: Step, other: Step) -> int:
        return -1 if is_ancestor(repo, one.commit, other.commit) else 1

    patches = [pick for pick in group if pick.origin != "repair"]
    patches.sort(key=functools.cmp_to_key(compare))
    ordered = []
    for pick in group:
        if pick.origin == "repair":
            ordered.append(pick)
        else:
            ordered.append(patches.pop(0))
    return ordered


def _combine(merger: Merger, waiting: Sequence[Step]) -> tuple[list[Step], Commit]:
    repo, first = merger.repo, merger.repo.commit(waiting[0].commit)
    taken, tree = [waiting[0]], first.tree
    for pick in waiting[1:]:
        # A repair was made on the new base, so it has no place on the source's.
        if pick.new_commit or pick.origin == "repair":
            break
        merge = merger.pick(repo.commit(pick.commit), tree)
        if merge.unmerged:
            break
        taken.append(pick)
        tree = merge.tree
    if len(taken) == 1:
        return taken, first
    return taken, repo.commit(repo.write_internal_commit(tree, first.parents[:1], first.message))


def require_same_files(repo: Repo, base: Oid, patches: Sequence[Patch], branch_order: Sequence[str]) -> None:
    """Refuse folds and moves that git would merge cleanly into other files than the stack has.

    That happens when a patch takes back a change, and comes to stand before the patch that makes it.
    """
    picks = {}
    for patch in patches:
        picks[patch.id] = Step(patch.id, Oid(patch.commit), "", reason=patch.drop, fold=patch.fold)
    as_wanted = list(picks.values())
    as_made = []
    for name in branch_order:
        if name in picks:
            as_made.append(picks[name].with_intent(picks[name].reason, None))
    if as_made == as_wanted or len(as_made) != len(as_wanted):
        return
    before = _picked_tree(repo, base, as_made)
    after = _picked_tree(repo, base, as_wanted)
    if before and after and before != after:
        paths = some(change.path for change in changes(repo, before, after))
        raise Refused(
            f"with these folds and moves, {paths} would end up otherwise than production has it",
            "a patch would come before the change that it takes back: fold or move it after that one",
        )


def _picked_tree(repo: Repo, base: Oid, picks: Sequence[Step]) -> Oid | None:
    """None at a conflict, which a person gets to see."""
    tree = repo.commit(base).tree
    with Merger(repo) as merger:
        for _, group in groups(picks):
            for picking in pickings_of(merger, group):
                merge = merger.pick(picking.commit, tree)
                if merge.unmerged:
                    return None
                tree = merge.tree
    return tree


def without_broken_splits(picks: Mapping[str, Step]) -> dict[str, Step]:
    """The parts are dropped, and the patch is to be picked whole. A part may itself have been split."""
    picks = dict(picks)
    while broken := _broken_splits(picks):
        remainders = {pick.new_commit for pick in picks.values() if pick.split_with in broken} - {None}
        for name, pick in picks.items():
            if pick.split_with in broken or pick.new_commit in remainders:
                pick = pick.made_whole()
            if pick.part_of in broken and not pick.reason:
                pick = pick.dropped(f"the split of {pick.part_of} was taken back")
            picks[name] = pick
        if not any(pick.origin == "repair" and pick.fold for pick in picks.values()):
            picks |= {pick.id: pick.reset() for pick in _only_refitted(picks)}
    return picks


def _only_refitted(picks: Mapping[str, Step]) -> list[Step]:
    """Written around parts that are gone, they would conflict where the original does not."""
    worked_on = {pick.new_commit for pick in picks.values() if pick.edited or pick.by_hand}
    return [pick for pick in picks.values() if pick.refitted and pick.new_commit not in worked_on]


def _broken_splits(picks: Mapping[str, Step]) -> set[str]:
    """The patches whose split no longer matches its parts."""
    parts = {(pick.part_of, pick.fold) for pick in picks.values() if pick.part_of and not pick.reason}
    broken = {name for name, _ in parts if name not in picks or picks[name].split_with != name}
    for pick in picks.values():
        whole = pick.split_with
        if not whole:
            continue
        has_left_group = pick.reason or lead_id(picks, pick) != whole
        is_pending = not (pick.new_commit or pick.is_split_away)
        lacks_a_part = any((whole, owner) not in parts for owner in pick.split_into)
        if has_left_group or is_pending or lacks_a_part:
            broken.add(whole)
    return broken


def unapplied_intents(run: Run, wanted: Run, patches: Sequence[Patch]) -> list[str]:
    """The patches whose drop, fold or place in the run is not the one that is wanted now."""
    by_id = {pick.id: pick for pick in wanted.picks}
    changed = []
    for pick in run.picks:
        if pick.id not in by_id:
            changed.append(pick.fold or pick.id)  # a repair goes with the patch that it is in
        elif not _reflects(pick, by_id[pick.id]):
            changed.append(pick.part_of or pick.id)
    listed = {patch.id: patch for patch in patches}
    for pick in run.left_out:
        if pick.id in listed and not _is_still_left_out(pick, listed[pick.id]):
            changed.append(pick.id)
        if dropped := pick.outdated_by(listed):
            changed.append(dropped)
    if changed:
        return list(dict.fromkeys(changed))
    for name, actual in zip(_order(wanted), _order(run), strict=False):
        if name != actual:
            return [name]
    return []


def _reflects(pick: Step, wanted: Step) -> bool:
    if wanted.reason:
        return pick.new_commit is None
    is_folded = bool(wanted.fold or wanted.is_split_away)
    return pick.outcome != "dropped" and wanted.fold == pick.fold and is_folded == (pick.outcome == "folded")


def _is_still_left_out(pick: Step, patch: Patch) -> bool:
    if pick.outcome == "dropped":
        return bool(pick.skipped or patch.drop)
    return pick.outcome != "folded" or patch.fold == pick.fold


def _order(run: Run) -> list[str]:
    return [pick.id for pick in run.picks if pick.new_commit and not pick.fold]
