"""Pairing the lines and commits of an old stack with those of a new one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import product
from typing import TypeAlias

from stack.bump.ledger.lines import Key, Line, weight, words
from stack.bump.ledger.stacks import Patch
from stack.git.objects import Oid
from stack.text import bare_subject

Pair: TypeAlias = tuple[Patch, Patch]

# The share of their words that two commits have in common, from which one counts as the other reworked.
_REWORKED_WITH_HINT = 0.3
_REWORKED = 0.6

# From the surest likeness to the weakest. None leaves a line out.
_LIKENESSES: tuple[Callable[[Line], Hashable], ...] = (
    lambda line: (line.key, line.before, line.after),
    lambda line: (line.key, line.before),
    lambda line: (line.key, line.after),
    lambda line: line.key,
    lambda line: (line.sign, line.text) if line.distinctive else None,
)


class Matching:
    """Each line of one stack has at most one partner in the other, so that nothing is counted twice."""

    def __init__(self, old: Sequence[Patch], new: Sequence[Patch], recorded: Mapping[Oid, Oid]) -> None:
        self.owner = {line: patch for patch in (*old, *new) for line in patch.lines}
        self.partner: dict[Line, Line] = {}
        self._recorded = recorded
        self._hints = _hints(old, new, recorded)
        self._likeness = _likeness(old, new)
        self._pair_lines(old, new, lambda line: line.live, lambda line: line.live)
        self._pair_lines(old, new, lambda line: line.live, lambda line: line.rewritten)
        self._pair_lines(old, new, lambda line: not line.live, lambda line: not line.live)
        self.successor = self._pair_commits(old, new)

    def homes(self, lines: Iterable[Line]) -> Counter[Patch]:
        """How much of `lines` each commit of the other stack has."""
        found: Counter[Patch] = Counter()
        for line in lines:
            if line in self.partner:
                found[self.owner[self.partner[line]]] += line.weight
        return found

    def _rank(self, pair: Pair) -> tuple[int, float, int, int]:
        return -self._hints[pair], -self._likeness.get(pair, 0), pair[0].position, pair[1].position

    def _pair_lines(
        self,
        old: Sequence[Patch],
        new: Sequence[Patch],
        old_wanted: Callable[[Line], bool],
        new_wanted: Callable[[Line], bool],
    ) -> None:
        for likeness in _LIKENESSES:
            ours, theirs = self._group(old, old_wanted, likeness), self._group(new, new_wanted, likeness)
            for key in ours.keys() & theirs.keys() - {None}:
                for one, other in sorted(product(ours[key], theirs[key]), key=self._rank):
                    left, right = ours[key][one], theirs[key][other]
                    while left and right:
                        line, partner = left.pop(), right.pop()
                        self.partner[line], self.partner[partner] = partner, line

    def _group(
        self, patches: Sequence[Patch], wanted: Callable[[Line], bool], likeness: Callable[[Line], Hashable]
    ) -> dict[Hashable, dict[Patch, list[Line]]]:
        groups: dict[Hashable, dict[Patch, list[Line]]] = {}
        for patch in patches:
            for line in patch.lines:
                if line not in self.partner and wanted(line):
                    groups.setdefault(likeness(line), {}).setdefault(patch, []).append(line)
        return groups

    def _pair_commits(self, old: Sequence[Patch], new: Sequence[Patch]) -> dict[Patch, Patch]:
        """For each old commit that has one, the new commit that is its own."""
        successor: dict[Patch, Patch] = {}
        taken: set[Patch] = set()

        def take(pairs: Iterable[Pair], belong_together: Callable[[Patch, Patch], bool]) -> None:
            for one, other in sorted(pairs, key=self._rank):
                if one not in successor and other not in taken and belong_together(one, other):
                    successor[one] = other
                    taken.add(other)

        take(self._hints, self._bears_out_hint)
        take(self._likeness, self._mostly_made_of)
        left = product((one for one in old if one not in successor), set(new) - taken)
        take(left, lambda one, other: self._rewording(one, other) >= _REWORKED)
        return successor

    def _bears_out_hint(self, one: Patch, other: Patch) -> bool:
        if not one.lines or not other.lines:
            return not one.lines and not other.lines
        if self._recorded.get(one.commit.oid) == other.commit.oid and self._unclaimed(other):
            return True
        shared = [line for line in one.lines if self.owner.get(self.partner.get(line, line)) is other]
        if any(line.live for line in one.lines):
            shared = [line for line in shared if self.partner[line].stands]
        return 10 * weight(shared) >= weight(one.lines) or (
            self._mostly_made_of(one, other) or self._rewording(one, other) >= _REWORKED_WITH_HINT
        )

    def _mostly_made_of(self, one: Patch, other: Patch) -> bool:
        in_effect = any(line.live for line in one.lines)
        shared = self.homes(line for line in other.lines if line.stands or not in_effect)[one]
        trivial = shared < 2 * len([line for line in other.lines if line in self.partner]) < weight(one.lines)
        return 2 * shared >= weight(other.lines) and not trivial

    def _unclaimed(self, patch: Patch) -> list[Line]:
        return [line for line in patch.lines if line.stands and line not in self.partner]

    def _rewording(self, one: Patch, other: Patch) -> float:
        """How alike the lines are that found no partner, file by file."""
        ours, theirs = (
            {(line.file, line.sign, word) for line in self._unclaimed(patch) for word in words([line])}
            for patch in (one, other)
        )
        return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)


def _hints(old: Sequence[Patch], new: Sequence[Patch], recorded: Mapping[Oid, Oid]) -> Counter[Pair]:
    """Pairs that look related from outside. A rebase keeps the author and date, and mostly the subject."""
    hints: Counter[Pair] = Counter()
    by_oid = {patch.commit.oid: patch for patch in new}
    by_subject, by_author = defaultdict(list), defaultdict(list)
    for patch in new:
        by_subject[bare_subject(patch.commit.subject)].append(patch)
        by_author[patch.commit.author].append(patch)
    authors = Counter(patch.commit.author for patch in old)
    for patch in old:
        for other in by_subject[bare_subject(patch.commit.subject)]:
            hints[patch, other] += 2
        if authors[patch.commit.author] == len(by_author[patch.commit.author]) == 1:
            hints[patch, by_author[patch.commit.author][0]] += 1
        if recorded.get(patch.commit.oid) in by_oid:
            hints[patch, by_oid[recorded[patch.commit.oid]]] += 4
    return hints


def _likeness(old: Sequence[Patch], new: Sequence[Patch]) -> dict[Pair, float]:
    """The share of their lines that two commits have in common, wherever they put them."""
    holders: dict[Key | tuple[str, bytes], Counter[Patch]] = defaultdict(Counter)

    def key(line: Line) -> Key | tuple[str, bytes]:
        return (line.sign, line.text) if line.distinctive else line.key

    for patch in new:
        for line in patch.lines:
            holders[key(line)][patch] += line.weight
    sizes = {patch: weight(patch.lines) for patch in (*old, *new)}
    shares: dict[Pair, float] = defaultdict(float)
    for patch in old:
        own: Counter[Key | tuple[str, bytes]] = Counter()
        for line in patch.lines:
            own[key(line)] += line.weight
        for shared in own.keys() & holders.keys():
            for other, theirs in holders[shared].items():
                shares[patch, other] += 2 * min(own[shared], theirs) / (sizes[patch] + sizes[other])
    return dict(shares)
