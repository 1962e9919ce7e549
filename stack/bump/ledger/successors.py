"""Which new commit, if any, is an old commit's own. Hints propose one, and content has to bear it out."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import product

from stack.bump.ledger.lines import weight, words
from stack.bump.ledger.matching import Matching, Pair
from stack.bump.ledger.stacks import Patch

# The share of an old commit that a new one has to have, or to be made of, to count as the same commit.
_SAME = 0.25
_SAME_WITH_HINT = 0.1
# Where no line is the same, the share of their words that the two need in common.
_REWORKED = 0.6
_REWORKED_IN_PLACE = 0.3


def find_successors(matching: Matching) -> dict[Patch, Patch]:
    successors: dict[Patch, Patch] = {}
    group_sizes = Counter(matching.recorded.values())
    free = set(matching.new)
    shares = {patch: _shares(matching, patch) for patch in matching.old}
    unclaimed = {patch: _unclaimed_words(matching, patch) for patch in (*matching.old, *matching.new)}

    def take(pairs: Iterable[Pair], belong_together: Callable[[Patch, Patch], bool]) -> None:
        for one, other in pairs:
            if one not in successors and other in free and belong_together(one, other):
                successors[one] = other
                free.remove(other)

    def rewording(one: Patch, other: Patch) -> float:
        ours, theirs = unclaimed[one], unclaimed[other]
        return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)

    def bears_out_hint(one: Patch, other: Patch) -> bool:
        if not one.lines or not other.lines:
            return not one.lines and not other.lines
        made = matching.recorded.get(one.commit.oid)
        if made == other.commit.oid and group_sizes[made] == 1 and matching.unclaimed(other):
            return True
        if max(shares[one].get(other, (0, 0))) >= _SAME_WITH_HINT:
            return True
        return rewording(one, other) >= _REWORKED_IN_PLACE and _replace_the_same(matching, one, other)

    take(sorted(matching.hints, key=matching.rank), bears_out_hint)
    # In the old order: of several commits that became one, the first is kept and the rest are folded into it.
    main_homes = [(one, max(found, key=found.__getitem__)) for one, found in shares.items() if found]
    take(main_homes, lambda one, other: _is_first_of(*shares[one][other]))
    left = product([one for one in matching.old if one not in successors], free)
    take(sorted(left, key=matching.rank), lambda one, other: rewording(one, other) >= _REWORKED)
    return successors


def _is_first_of(of_old: float, of_new: float) -> bool:
    return min(of_old, of_new) >= _SAME or of_new >= 2 * _SAME or (of_old >= 2 * _SAME and of_new > 0)


def _replace_the_same(matching: Matching, one: Patch, other: Patch) -> bool:
    """Whether two commits take out lines at one place, as after a conflict over those lines."""
    ours, theirs = (
        {
            (line.file, *side)
            for line in matching.unclaimed(patch)
            if line.sign == "-"
            for side in (("before", line.before), ("after", line.after))
        }
        for patch in (one, other)
    )
    return not ours.isdisjoint(theirs)


def _shares(matching: Matching, patch: Patch) -> dict[Patch, tuple[float, float]]:
    """What a patch has in common with each new commit, as a share of the patch and of that commit."""
    in_effect = any(line.live for line in patch.lines)
    wordless = not any(line.has_words for line in patch.lines)
    shared = [
        line
        for line in patch.lines
        if line in matching.partner and (line.has_words or wordless)
        if matching.partner[line].stands or not in_effect
    ]
    size = weight(patch.lines)
    return {
        other: (part / size, part / weight(other.lines)) for other, part in matching.homes(shared).items()
    }


def _unclaimed_words(matching: Matching, patch: Patch) -> set[tuple[str, str, bytes]]:
    return {(line.file, line.sign, word) for line in matching.unclaimed(patch) for word in words([line])}
