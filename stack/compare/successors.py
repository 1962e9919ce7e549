"""Which new commit, if any, is an old commit's own. Hints propose one, and content has to bear it out."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable

from stack.compare.lines import Line, essence_of, proof, words
from stack.compare.matching import Matching, Pair
from stack.compare.stacks import StackCommit
from stack.languages.known import language_of

# The share of an old commit that a new one has to have, or to be made of, to count as the same commit.
_SAME = 0.25
_SAME_WITH_HINT = 0.1
# Where no line is the same, the share of their words that the two need in common.
_REWORKED = 0.6
_TRIED = 20


def find_successors(matching: Matching) -> dict[StackCommit, StackCommit]:
    successors: dict[StackCommit, StackCommit] = {}
    free = dict.fromkeys(matching.new)
    shares = {patch: _shares(matching, patch) for patch in matching.old}
    unclaimed = functools.cache(lambda patch: _unclaimed_words(matching, patch))

    def take(pairs: Iterable[Pair], belong_together: Callable[[StackCommit, StackCommit], bool]) -> None:
        for one, other in pairs:
            if one not in successors and other in free and belong_together(one, other):
                successors[one] = other
                del free[other]

    def is_reworded(one: StackCommit, other: StackCommit) -> bool:
        ours, theirs = unclaimed(one), unclaimed(other)
        is_alike = 2 * len(ours & theirs) >= _REWORKED * (len(ours) + len(theirs) or 1)
        return is_alike and is_reworked(matching, one, other, beside=False)

    def bears_out_hint(one: StackCommit, other: StackCommit) -> bool:
        if not one.lines or not other.lines:
            return not one.lines and not other.lines
        return max(shares[one].get(other, (0, 0))) >= _SAME_WITH_HINT or is_reworked(
            matching, one, other, beside=False
        )

    take(sorted(matching.hints, key=matching.rank), bears_out_hint)
    # In the old order: of several commits that became one, the first is kept and the rest are folded into it.
    main_homes = [(one, max(found, key=found.__getitem__)) for one, found in shares.items() if found]
    take(main_homes, lambda one, other: _is_first_of(*shares[one][other]))
    holders = defaultdict(list)
    for other in free:
        for word in unclaimed(other):
            holders[word].append(other)
    left = (one for one in matching.old if one not in successors)
    sharing = {(one, other) for one in left for word in unclaimed(one) for other in holders[word][:_TRIED]}
    take(sorted(sharing, key=matching.rank), is_reworded)
    return successors


def _is_first_of(of_old: float, of_new: float) -> bool:
    return min(of_old, of_new) >= _SAME or of_new >= 2 * _SAME or (of_old >= 2 * _SAME and of_new > 0)


def is_reworked(matching: Matching, one: StackCommit, other: StackCommit, beside: bool) -> bool:
    """Whether a new commit has code of its own where an old one's is missing, as after a conflict there.

    In a definition or a section, anywhere will do, unless `beside` asks for a neighbour in common.
    """
    significant_lines = essence_of(one.hunks)
    missing = [
        line
        for line in significant_lines
        if line.stands and line not in matching.partner and not line.is_fact
    ]
    texts = {line.text for line in one.lines}
    # Upstream's line with only a new comment or layout is no rework, nor is the old line in a wrong place.
    fresh = [
        line
        for line in matching.unclaimed(other)
        if line.text not in texts
        and line.is_code == significant_lines[0].is_code
        and line.has_words
        and not line.is_fact
        if (
            line.hunk.deletes
            if line.sign == "-"
            else words([line]) - words(line.hunk.removed) or _drops_words(line)
        )
    ]

    def is_in_its_place(line: Line, new: Line) -> bool:
        is_beside = (
            line.shares_a_neighbour(new)
            or line.hunk.above == new.hunk.above
            or line.hunk.below == new.hunk.below
        )
        if (line.file, line.place.scope) == (new.file, new.place.scope):
            return is_beside or (bool(line.place.scope) and not beside)
        own = words([line]) - language_of(line.file).reserved
        return 2 * len(own & words([new])) > len(own) and matching.may_stand_at(line, new)

    by_file = defaultdict(list)
    for line in missing:
        by_file[line.file].append(line)
    return any(
        line.sign == new.sign and is_in_its_place(line, new)
        for new in fresh[: _TRIED**2]
        for line in (by_file.get(new.file) or missing)[: _TRIED * 5]
    )


def _drops_words(line: Line) -> bool:
    return bool(words(removed for removed in line.hunk.removed if removed.is_code) - words(line.hunk.added))


def _shares(matching: Matching, patch: StackCommit) -> dict[StackCommit, tuple[float, float]]:
    """What a patch has in common with each new commit, as a share of the patch and of that commit."""
    in_effect = any(line.live for line in patch.lines)
    significant_lines = essence_of(patch.hunks)
    paired = {
        line
        for line in patch.proof
        if line in matching.partner and (matching.partner[line].stands or not in_effect)
    }
    # That both take out the same line shows nothing, unless something of what the patch is for has come
    # along.
    shared = paired if not paired.isdisjoint(significant_lines) else ()
    return {
        other: (part / patch.weight, part / other.weight)
        for other, part in matching.homes(line for line in patch.proof if line in shared).items()
    }


def _unclaimed_words(matching: Matching, patch: StackCommit) -> set[tuple[str, str, bytes]]:
    return {
        (line.file, line.sign, word) for line in proof(matching.unclaimed(patch)) for word in words([line])
    }
