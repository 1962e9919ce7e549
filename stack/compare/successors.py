"""Which new commit, if any, succeeds an old commit. Hints propose one, and content has to bear it out."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable

from stack.compare.lines import DiffLine, code_lines, proof, significant_lines_of, texts_of, words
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
    return _Search(matching).run()


class _Search:
    def __init__(self, matching: Matching) -> None:
        self._matching = matching
        self._successors: dict[StackCommit, StackCommit] = {}
        self._free = dict.fromkeys(matching.new)
        self._shares = {patch: _shares(matching, patch) for patch in matching.old}
        self._unclaimed_words = functools.cache(functools.partial(_unclaimed_words, matching))

    def run(self) -> dict[StackCommit, StackCommit]:
        rank = self._matching.rank
        self._take(sorted(self._matching.hints, key=rank), self._bears_out_hint)
        self._take(self._main_homes(), self._share_enough)
        self._take(sorted(self._pairs_sharing_words(), key=rank), self._is_reworded)
        return self._successors

    def _take(
        self, pairs: Iterable[Pair], belong_together: Callable[[StackCommit, StackCommit], bool]
    ) -> None:
        for old, new in pairs:
            if old not in self._successors and new in self._free and belong_together(old, new):
                self._successors[old] = new
                del self._free[new]

    def _bears_out_hint(self, old: StackCommit, new: StackCommit) -> bool:
        if not old.lines or not new.lines:
            return not old.lines and not new.lines
        if max(self._shares[old].get(new, (0, 0))) >= _SAME_WITH_HINT:
            return True
        return is_reworked(self._matching, old, new, beside=False)

    def _main_homes(self) -> list[Pair]:
        """In the old order: of several commits that became one, the first is kept and the rest are folded."""
        return [(old, max(homes, key=homes.__getitem__)) for old, homes in self._shares.items() if homes]

    def _share_enough(self, old: StackCommit, new: StackCommit) -> bool:
        of_old, of_new = self._shares[old][new]
        return min(of_old, of_new) >= _SAME or of_new >= 2 * _SAME or (of_old >= 2 * _SAME and of_new > 0)

    def _pairs_sharing_words(self) -> set[Pair]:
        holders = defaultdict(list)
        for new in self._free:
            for word in self._unclaimed_words(new):
                holders[word].append(new)
        pairs = set()
        for old in self._matching.old:
            if old in self._successors:
                continue
            for word in self._unclaimed_words(old):
                for new in holders[word][:_TRIED]:
                    pairs.add((old, new))
        return pairs

    def _is_reworded(self, old: StackCommit, new: StackCommit) -> bool:
        ours, theirs = self._unclaimed_words(old), self._unclaimed_words(new)
        is_alike = 2 * len(ours & theirs) >= _REWORKED * (len(ours) + len(theirs) or 1)
        return is_alike and is_reworked(self._matching, old, new, beside=False)


def is_reworked(matching: Matching, old: StackCommit, new: StackCommit, beside: bool) -> bool:
    """Whether a new commit has code of its own where an old one's is missing, as after a conflict there.

    In a definition or a section, anywhere will do, unless `beside` asks for a neighbour in common.
    """
    significant = significant_lines_of(old.hunks)
    missing = []
    by_file = defaultdict(list)
    for line in significant:
        if line.stands and line not in matching.partner and not line.is_fact:
            missing.append(line)
            by_file[line.file].append(line)
    # The old line in a wrong place is no rework.
    old_texts = texts_of(old.lines)
    fresh = []
    for line in matching.unclaimed(new):
        if line.text not in old_texts and line.is_code == significant[0].is_code and _changes_words(line):
            fresh.append(line)
    for other in fresh[: _TRIED**2]:
        for line in by_file.get(other.file, missing)[: _TRIED * 5]:
            if line.sign == other.sign and _takes_place_of(matching, line, other, beside):
                return True
    return False


def _takes_place_of(matching: Matching, old: DiffLine, new: DiffLine, beside: bool) -> bool:
    if (old.file, old.place.scope) == (new.file, new.place.scope):
        if old.place.scope and not beside:
            return True
        shares_an_anchor = old.hunk.above == new.hunk.above or old.hunk.below == new.hunk.below
        return shares_an_anchor or old.shares_a_neighbour(new)
    own = words([old]) - language_of(old.file).reserved
    return 2 * len(own & words([new])) > len(own) and matching.may_stand_at(old, new)


def _changes_words(line: DiffLine) -> bool:
    """False for upstream's line with only a new comment or layout."""
    if not line.has_words or line.is_fact:
        return False
    hunk = line.hunk
    if line.sign == "-":
        return hunk.deletes
    if words([line]) - words(hunk.removed):
        return True
    return bool(words(code_lines(hunk.removed)) - words(hunk.added))


def _shares(matching: Matching, patch: StackCommit) -> dict[StackCommit, tuple[float, float]]:
    """What a patch has in common with each new commit, as a share of the patch and of that commit."""
    in_effect = any(line.live for line in patch.lines)
    paired = []
    for line in patch.proof:
        if line in matching.partner and (matching.partner[line].stands or not in_effect):
            paired.append(line)
    # That both take out the same line shows nothing, unless a significant line is in both too.
    if set(paired).isdisjoint(significant_lines_of(patch.hunks)):
        return {}
    homes = matching.homes(paired)
    return {other: (part / patch.weight, part / other.weight) for other, part in homes.items()}


def _unclaimed_words(matching: Matching, patch: StackCommit) -> set[tuple[str, str, bytes]]:
    found: set[tuple[str, str, bytes]] = set()
    for line in proof(matching.unclaimed(patch)):
        for word in words([line]):
            found.add((line.file, line.sign, word))
    return found
