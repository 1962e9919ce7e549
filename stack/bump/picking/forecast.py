"""What a replay would meet, found by merging in memory. No ref, file or manifest changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from stack.bump.records.run import Outcome, Pick
from stack.conflicts.causes import with_causes
from stack.conflicts.memory import Memory
from stack.conflicts.records import Conflict
from stack.conflicts.settle import Settlement, Settler
from stack.git.diffs import changes
from stack.git.merge import Merge, Merger
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.progress import Progress, silent


@dataclass(frozen=True)
class Outlook:
    """What becomes of one change."""

    conflicts: tuple[Conflict, ...]
    has_effect: bool  # False where the tree stays as it was


def foreseen(repo: Repo, group: Sequence[Pick], outlooks: Mapping[str, Outlook]) -> list[Pick]:
    """The picks of one fold group, with their outcomes. One that is combined with another has no outlook."""
    own = {pick.id: outlooks[pick.id] for pick in group if pick.id in outlooks}
    # A commit that never changed anything is kept for its message.
    had_effect = any(c.tree != repo.parent_tree(c) for c in (repo.commit(pick.commit) for pick in group))
    is_empty = had_effect and not any(outlook.has_effect for outlook in own.values())
    picks = []
    for pick in group:
        # A pick that is taken from an earlier replay brings its resolved conflicts along.
        conflicts = (pick.conflicts if pick.new_commit else ()) + (
            own[pick.id].conflicts if pick.id in own else ()
        )
        endings = {conflict.ended for conflict in conflicts if conflict.certain}
        in_order: dict[Outcome, bool] = {
            "conflict": "open" in endings,
            "folded": pick.fold is not None,
            "empty": is_empty,
            "reused": "reused" in endings,
            "auto": "auto" in endings,
            "clean": True,
        }
        outcome = next(outcome for outcome, holds in in_order.items() if holds)
        picks.append(replace(pick, outcome=outcome, new_commit=None, conflicts=conflicts))
    return picks


def forecast(
    repo: Repo,
    old_base: Oid,
    new_base: Oid,
    steps: Mapping[str, Commit],
    memory: Memory,
    auto: bool,
    progress: Progress = silent,
) -> dict[str, Outlook]:
    """Pick each named change in turn, as a replay would, with the fork's side winning where it would stop."""
    settler = Settler(repo, old_base, new_base, memory, auto)
    tree = release = repo.commit(new_base).tree
    undecided: dict[str, str] = {}  # for each file that a person has to resolve, the latest pick to ask it
    outlooks = {}
    with Merger(repo) as in_order, Merger(repo) as alone:
        for done, (name, change) in enumerate(steps.items()):
            progress("Forecasting", done, len(steps))
            settlement = settler.settle(in_order.pick(change, tree), change, tree)
            before, tree = tree, settlement.fork_wins(repo)
            conflicts = settlement.conflicts
            shaky = {file.path for file in changes(repo, before, tree)} & undecided.keys()
            shaky -= {conflict.path for conflict in conflicts}
            if shaky:
                merge = alone.pick(change, release)
                merge = Merge(merge.tree, tuple(file for file in merge.unmerged if file.path in shaky))
                conflicts += tuple(
                    replace(conflict, certain=False, depends_on=undecided[conflict.path])
                    for conflict in settler.settle(merge, change, release).open
                )
            undecided |= {conflict.path: name for conflict in settlement.open}
            outlooks[name] = Outlook(conflicts, _has_effect(settlement, before))
    progress("Finding causes", 0, 0)
    return _explained(repo, old_base, new_base, outlooks)


def reenact(
    repo: Repo, old_base: Oid, new_base: Oid, steps: Mapping[str, Commit], progress: Progress = silent
) -> dict[str, Outlook]:
    """The conflicts that plain git leaves. Resolvers mark the hunks they could clear, and change no tree."""
    plain, resolving = (Settler(repo, old_base, new_base, Memory(repo), auto) for auto in (False, True))
    tree = repo.commit(new_base).tree
    outlooks = {}
    with Merger(repo) as merger:
        for done, (name, change) in enumerate(steps.items()):
            merge = merger.pick(change, tree)
            settlement = resolving.settle(merge, change, tree)
            outlooks[name] = Outlook(settlement.conflicts, _has_effect(settlement, tree))
            tree = plain.settle(merge, change, tree).fork_wins(repo)
            progress("Replaying", done + 1, len(steps))
    return _explained(repo, old_base, new_base, outlooks)


def _has_effect(settlement: Settlement, onto_tree: Oid) -> bool:
    return bool(settlement.open) or settlement.tree != onto_tree


def _explained(
    repo: Repo, old_base: Oid, new_base: Oid, outlooks: Mapping[str, Outlook]
) -> dict[str, Outlook]:
    everything = [conflict for outlook in outlooks.values() for conflict in outlook.conflicts]
    explained = iter(with_causes(repo, old_base, new_base, everything))
    return {
        name: replace(outlook, conflicts=_worth_telling(list(islice(explained, len(outlook.conflicts)))))
        for name, outlook in outlooks.items()
    }


def _worth_telling(conflicts: Sequence[Conflict]) -> tuple[Conflict, ...]:
    """Tried alone, a pick also misses the lines of the picks before it. Upstream has no part in that."""
    kept = []
    for conflict in conflicts:
        caused = tuple(hunk for hunk in conflict.hunks if hunk.causes)
        if conflict.certain or conflict.causes:
            kept.append(conflict)
        elif any(hunk.resolver is None for hunk in caused):
            kept.append(replace(conflict, hunks=caused))
    return tuple(kept)
