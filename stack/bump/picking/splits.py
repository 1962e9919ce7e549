"""Taking back the split of a patch, so that it is never picked both whole and in parts, nor in half."""

from collections.abc import Mapping
from dataclasses import replace

from stack.bump.records.run import Pick, lead_id


def without_broken_splits(picks: Mapping[str, Pick]) -> dict[str, Pick]:
    """The parts are dropped, and the patch is to be picked whole. A part may itself have been split."""
    picks = dict(picks)
    while broken := _broken(picks):
        rests = {pick.new_commit for pick in picks.values() if pick.split_with in broken} - {None}
        for name, pick in picks.items():
            if pick.split_with in broken or pick.new_commit in rests:
                pick = replace(pick if pick.reason else pick.reset(), split_with=None, split_into=())
            if pick.part_of in broken and not pick.reason:
                reason = f"the split of {pick.part_of} was taken back"
                pick = replace(pick, outcome="dropped", new_commit=None, fold=None, reason=reason)
            picks[name] = pick
        if not any(pick.origin == "repair" and pick.fold for pick in picks.values()):
            picks |= {pick.id: pick.reset() for pick in _only_refitted(picks)}
    return picks


def _only_refitted(picks: Mapping[str, Pick]) -> list[Pick]:
    """Written around parts that are gone, they would conflict where the original does not."""
    worked_on = {pick.new_commit for pick in picks.values() if pick.edited or pick.by_hand}
    return [pick for pick in picks.values() if pick.refitted and pick.new_commit not in worked_on]


def _broken(picks: Mapping[str, Pick]) -> set[str]:
    parts = {(pick.part_of, pick.fold) for pick in picks.values() if pick.part_of and not pick.reason}
    broken = {name for name, _ in parts if name not in picks or picks[name].split_with != name}
    return broken | {
        pick.split_with
        for pick in picks.values()
        if pick.split_with
        if pick.reason
        or lead_id(picks, pick) != pick.split_with
        or not (pick.new_commit or pick.is_split_away)
        or any((pick.split_with, owner) not in parts for owner in pick.split_into)
    }
