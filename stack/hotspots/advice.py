"""What would help with a hotspot, in words that carry the figures behind them.

A saving is what the audited bumps would have been spared, not a promise about the next one.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from stack.hotspots.spots import Clash, Cost, cost
from stack.text import counted


def for_patch(spots: Sequence[Clash], whole: Cost, ending: str | None) -> str:
    """`ending` says why the next bump will not have the patch, if it will not."""
    if ending:
        return f"Nothing to do: {ending}."
    if not spots:
        return "Nothing to do: it has never conflicted."
    own = cost(spots)
    if not own.by_hand:
        return _all_cleared(own)
    advice = f"Sending this patch upstream removes {_share(own, whole)}."
    by_file = Counter(spot.path for spot in spots if spot.by_hand)
    path, number = by_file.most_common(1)[0]
    name = "/".join(path.split("/")[-2:])
    if len(by_file) == 1:
        return f"{advice} Failing that, move its lines out of {name}, which has all of those."
    if 4 * number >= own.by_hand and number > 1:
        return f"{advice} Failing that, move its lines out of {name}, which has {number} of those."
    return (
        f"{advice} Those are spread over {counted(len(by_file), 'file')}, so moving code would help little."
    )


def for_place(spots: Sequence[Clash], carried: Collection[str]) -> str:
    """For a file, or for a function or class."""
    own = cost(spots)
    live = [spot for spot in spots if spot.patch in carried]
    if not live:
        return "Nothing to do: the patches that conflicted here have left the stack."
    if not own.by_hand:
        return _all_cleared(own)
    by_patch = _decisions_by_patch(live)
    if not by_patch:
        return "Nothing to do: the patches that needed a person here have left the stack."
    patch, number = by_patch.most_common(1)[0]
    if 2 * number > by_patch.total():
        part = cost([spot for spot in live if spot.patch == patch])
        return f"Sending this part of {patch} upstream removes {_local_share(part, own)}."
    return (
        f"{len(by_patch)} patches meet here. Moving their lines to a module of the fork's own "
        f"removes up to {_local_share(cost(live), own)}."
    )


def for_cause(spots: Sequence[Clash], whole: Cost) -> str:
    own = cost(spots)
    files = counted(len({spot.path for spot in spots}), "file")
    if not own.by_hand:
        return f"It caused {counted(own.hunks, 'hunk')} in {files}, and the resolvers clear them all."
    reach = f"It caused {_share(own, whole)}, in {files}"
    patch, number = _decisions_by_patch(spots).most_common(1)[0]
    return f"{reach}. Without {patch}, {number} of those decisions would have been spared."


def _all_cleared(own: Cost) -> str:
    return f"Nothing to do: the resolvers clear its {counted(own.hunks, 'hunk')}."


def _share(part: Cost, whole: Cost) -> str:
    by_hand = f"{part.by_hand:,} of {counted(whole.by_hand, 'decision')} by hand"
    if not part.hunks:
        return by_hand
    return f"{part.hunks:,} of {counted(whole.hunks, 'hunk')} and {by_hand}"


def _local_share(part: Cost, whole: Cost) -> str:
    if not part.hunks:
        return f"{part.conflicts} of {counted(whole.conflicts, 'conflict')}"
    return f"{part.hunks} of {counted(whole.hunks, 'hunk')}"


def _decisions_by_patch(spots: Iterable[Clash]) -> Counter[str]:
    return Counter(spot.patch for spot in spots if spot.by_hand)
