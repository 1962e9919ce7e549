"""Pairing the lines of an old stack with those of a new one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import product
from typing import TypeAlias

from stack.bump.ledger.lines import Line, weight
from stack.bump.ledger.stacks import Patch
from stack.git.objects import Oid
from stack.text import bare_subject

Pair: TypeAlias = tuple[Patch, Patch]


def _anywhere(line: Line) -> Hashable:
    """Only a distinctive line is followed into another file."""
    return (line.sign, line.text) if line.distinctive else line.key


# From the surest likeness to the weakest.
_LIKENESSES: tuple[Callable[[Line], Hashable], ...] = (
    lambda line: (line.key, line.before, line.after),
    lambda line: (line.key, line.before),
    lambda line: (line.key, line.after),
    lambda line: line.key,
    _anywhere,
)


class Matching:
    """Each line of one stack has at most one partner in the other, so that nothing is counted twice."""

    def __init__(self, old: Sequence[Patch], new: Sequence[Patch], recorded: Mapping[Oid, Oid]) -> None:
        self.old, self.new, self.recorded = old, new, recorded
        self.owner = {line: patch for patch in (*old, *new) for line in patch.lines}
        self.partner: dict[Line, Line] = {}
        self.hints = _hints(old, new, recorded)
        self._overlap = _overlap(old, new)
        self._pair(lambda line: line.live, lambda line: line.live)
        self._pair(lambda line: not line.live, lambda line: not line.live)
        self._pair(lambda line: line.live, lambda line: line.rewritten)
        self._pair(lambda line: not line.live, lambda line: line.live)
        # What the new stack has in effect and the old one had not.
        self.strays = [line for patch in new for line in patch.lines if line.live and not self.survives(line)]

    def homes(self, lines: Iterable[Line]) -> Counter[Patch]:
        """How much of `lines` each commit of the other stack has."""
        found: Counter[Patch] = Counter()
        for line in lines:
            if line in self.partner:
                found[self.owner[self.partner[line]]] += line.weight
        return found

    def survives(self, line: Line) -> bool:
        return line in self.partner and self.partner[line].live

    def unclaimed(self, patch: Patch) -> list[Line]:
        return [line for line in patch.lines if line.stands and line not in self.partner]

    def rank(self, pair: Pair) -> tuple[int, float, int, int]:
        """Sorts the likeliest pairs of commits first."""
        return -self.hints[pair], -self._overlap.get(pair, 0), pair[0].position, pair[1].position

    def _pair(self, old_wanted: Callable[[Line], bool], new_wanted: Callable[[Line], bool]) -> None:
        old = [line for patch in self.old for line in patch.lines if old_wanted(line)]
        new = [line for patch in self.new for line in patch.lines if new_wanted(line)]
        for likeness in _LIKENESSES:
            old, new = self._with_a_chance(old, new)
            ours, theirs = self._group(old, likeness), self._group(new, likeness)
            for key in ours.keys() & theirs.keys():
                pairs = list(product(ours[key], theirs[key]))
                for one, other in sorted(pairs, key=self.rank) if len(pairs) > 1 else pairs:
                    left, right = ours[key][one], theirs[key][other]
                    while left and right:
                        line, partner = left.pop(), right.pop()
                        self.partner[line], self.partner[partner] = partner, line

    def _with_a_chance(self, old: list[Line], new: list[Line]) -> tuple[list[Line], list[Line]]:
        old, new = ([line for line in side if line not in self.partner] for side in (old, new))
        texts = {line.text for line in old} & {line.text for line in new}
        return [line for line in old if line.text in texts], [line for line in new if line.text in texts]

    def _group(
        self, lines: Sequence[Line], likeness: Callable[[Line], Hashable]
    ) -> dict[Hashable, dict[Patch, list[Line]]]:
        groups: dict[Hashable, dict[Patch, list[Line]]] = {}
        for line in lines:
            groups.setdefault(likeness(line), {}).setdefault(self.owner[line], []).append(line)
        return groups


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


def _overlap(old: Sequence[Patch], new: Sequence[Patch]) -> dict[Pair, float]:
    """The share of their lines that two commits have in common."""

    def content(patch: Patch) -> Counter[Hashable]:
        weights: Counter[Hashable] = Counter()
        for line in patch.lines:
            if line.has_words:
                weights[_anywhere(line)] += line.weight
        return weights

    holders: dict[Hashable, list[tuple[Patch, int]]] = defaultdict(list)
    for patch in new:
        for key, amount in content(patch).items():
            holders[key].append((patch, amount))
    sizes = {patch: weight(patch.lines) for patch in (*old, *new)}
    shares: dict[Pair, float] = defaultdict(float)
    for patch in old:
        for key, amount in content(patch).items():
            for other, theirs in holders.get(key, ()):
                shares[patch, other] += 2 * min(amount, theirs) / (sizes[patch] + sizes[other])
    return shares
