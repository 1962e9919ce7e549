"""Pairing the lines of an old stack with those of a new one."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, product
from typing import TypeAlias

from stack.compare.identity import hints
from stack.compare.lines import Line, words
from stack.compare.places import Version
from stack.compare.stacks import StackCommit
from stack.compare.wordings import are_alike
from stack.git.objects import Oid

Pair: TypeAlias = tuple[StackCommit, StackCommit]
_Groups: TypeAlias = dict[StackCommit, list[Line]]

# These bounds keep the work linear where many patches share a line.
_FEW = 8
_TRIED = 20


def _anywhere(line: Line) -> Hashable:
    """Only a distinctive line is followed into another file."""
    return (line.sign, line.text) if line.distinctive else line.key


# From the surest likeness to the weakest.
_LIKENESSES: tuple[Callable[[Line], Hashable], ...] = (
    lambda line: (line.key, line.place, line.before, line.after),
    lambda line: (line.key, line.place, line.before),
    lambda line: (line.key, line.place, line.after),
    lambda line: (line.key, line.place),
)


class Matching:
    """Each line of one stack has at most one partner in the other, so that nothing is counted twice."""

    def __init__(
        self,
        old: Sequence[StackCommit],
        new: Sequence[StackCommit],
        recorded: Mapping[Oid, Oid],
        at_tip: Callable[[str], Version],
    ) -> None:
        """`at_tip` gives a file as the new stack leaves it."""
        self.old, self.new, self.recorded, self._at_tip = old, new, recorded, at_tip
        self.owner = {line: patch for patch in (*old, *new) for line in patch.lines}
        self.partner: dict[Line, Line] = {}
        patches = [{patch.commit.oid: patch for patch in stack} for stack in (old, new)]
        found = hints([patch.commit for patch in old], [patch.commit for patch in new], recorded)
        self.hints = Counter({(patches[0][one], patches[1][other]): n for (one, other), n in found.items()})
        self._overlap = _overlap(old, new)
        self._pair(lambda line: line.live, lambda line: line.live)
        self._pair(lambda line: not line.live, lambda line: not line.live)
        self._pair(lambda line: line.live, lambda line: line.rewritten)
        self._pair(lambda line: not line.live, lambda line: line.live)
        self._pair_deletions()
        # What the new stack has in effect and the old one had not.
        self.strays = [line for patch in new for line in patch.lines if line.live and not self.survives(line)]

    def homes(self, lines: Iterable[Line]) -> Counter[StackCommit]:
        """How much of `lines` each commit of the other stack has."""
        found: Counter[StackCommit] = Counter()
        for line in lines:
            if line in self.partner:
                found[self.owner[self.partner[line]]] += line.weight
        return found

    def survives(self, line: Line) -> bool:
        return line in self.partner and self.partner[line].live

    def unclaimed(self, patch: StackCommit) -> list[Line]:
        return [line for line in patch.lines if line.stands and line not in self.partner]

    def rank(self, pair: Pair) -> tuple[int, float, int, int]:
        """Sorts the likeliest pairs of commits first."""
        return -self.hints[pair], -self._overlap.get(pair, 0), pair[0].position, pair[1].position

    def may_stand_at(self, line: Line, other: Line) -> bool:
        """Whether a line of the new stack is in the place of an old one, given what has moved since."""
        if line.is_fact or other.is_fact:
            return False
        tip = self._at_tip(line.file)
        if (line.file, line.place.scope) == (other.file, other.place.scope):
            return tip.is_same_spot(line, other.place) or self._is_as_deep(line, other)
        if not tip.has_scope(line.place.scope):
            return True
        departed = tip.departed_anchors(line)
        there = self._at_tip(other.file)
        beside = [anchor for anchor in line.hunk.anchors if anchor.place.scope == line.place.scope]
        all_gone = bool(beside) and all(anchor in departed for anchor in beside)
        return all_gone or any(there.has_anchor(anchor, other.place.scope) for anchor in departed)

    @staticmethod
    def _is_as_deep(line: Line, other: Line) -> bool:
        """Relative to the code on both sides of it, which upstream may have reworded as well as wrapped."""
        return all(
            one
            and two
            and line.place.depth - one.place.depth == other.place.depth - two.place.depth
            and one != two
            for one, two in ((line.hunk.above, other.hunk.above), (line.hunk.below, other.hunk.below))
        )

    def _join(self, line: Line, partner: Line) -> None:
        self.partner[line], self.partner[partner] = partner, line

    def _pair(self, old_wanted: Callable[[Line], bool], new_wanted: Callable[[Line], bool]) -> None:
        old = [line for patch in self.old for line in patch.lines if old_wanted(line)]
        new = [line for patch in self.new for line in patch.lines if new_wanted(line)]
        for likeness in (*_LIKENESSES, None):
            old, new = self._with_a_chance(old, new)
            ours, theirs = (self._group(side, likeness or _anywhere) for side in (old, new))
            for key in (key for key in ours if key in theirs):
                for one, other in self._likeliest(ours[key], theirs[key]):
                    left, right = ours[key][one], theirs[key][other]
                    while left and right and likeness:
                        self._join(left.pop(), right.pop())
                    if not likeness:
                        self._pair_moved(left, right)

    def _pair_moved(self, left: list[Line], right: list[Line]) -> None:
        for line in left[::-1]:
            fitting = (other for other in islice(reversed(right), _TRIED) if self.may_stand_at(line, other))
            if line not in self.partner and (other := next(fitting, None)):
                self._join(line, other)
                right.remove(other)

    def _pair_deletions(self) -> None:
        """Upstream may have reworded a line that both stacks delete."""
        waiting = defaultdict(list)
        for line in (line for patch in self.new for line in self.unclaimed(patch)):
            if line.sign == "-" and line.live and line.has_words:
                waiting[line.file, line.place.scope].append(line)
        for line in (line for patch in self.old for line in self.unclaimed(patch)):
            if line.sign == "-" and line.live and line.has_words and not line.is_fact and line.hunk.deletes:
                others, wording = waiting[line.file, line.place.scope], words([line])
                for other in others[:_TRIED]:
                    is_in_its_spot = line.shares_a_neighbour(other) and not wording.isdisjoint(words([other]))
                    if other.hunk.deletes and (is_in_its_spot or are_alike(wording, words([other]))):
                        self._join(line, other)
                        others.remove(other)
                        break

    def _likeliest(self, ours: _Groups, theirs: _Groups) -> Iterator[Pair]:
        """The pairs of commits to try for lines that they share, best first."""
        if min(len(ours), len(theirs)) <= 2 or max(len(ours), len(theirs)) <= _FEW:
            yield from sorted(product(ours, theirs), key=self.rank)
            return
        related = ((one, other) for one in ours for other in self._related[one] if other in theirs)
        yield from sorted(related, key=self.rank)
        yield from zip(*([patch for patch in side if side[patch]] for side in (ours, theirs)), strict=False)

    @functools.cached_property
    def _related(self) -> dict[StackCommit, list[StackCommit]]:
        found: dict[StackCommit, list[StackCommit]] = {patch: [] for patch in self.old}
        for one, other in sorted({*self.hints, *self._overlap}, key=self.rank):
            found[one] += [other] * (len(found[one]) < _FEW)
        return found

    def _with_a_chance(self, old: list[Line], new: list[Line]) -> tuple[list[Line], list[Line]]:
        old, new = ([line for line in side if line not in self.partner] for side in (old, new))
        texts = {line.text for line in old} & {line.text for line in new}
        return [line for line in old if line.text in texts], [line for line in new if line.text in texts]

    def _group(self, lines: Sequence[Line], likeness: Callable[[Line], Hashable]) -> dict[Hashable, _Groups]:
        groups: dict[Hashable, _Groups] = {}
        for line in lines:
            groups.setdefault(likeness(line), {}).setdefault(self.owner[line], []).append(line)
        return groups


def _overlap(old: Sequence[StackCommit], new: Sequence[StackCommit]) -> dict[Pair, float]:
    """The share of their lines that two commits have in common. A line that many have tells nothing."""

    def content(patch: StackCommit) -> Counter[Hashable]:
        weights: Counter[Hashable] = Counter()
        for line in patch.proof:
            weights[_anywhere(line)] += line.weight
        return weights

    holders: dict[Hashable, list[tuple[StackCommit, int]]] = defaultdict(list)
    for patch in new:
        for key, amount in content(patch).items():
            holders[key].append((patch, amount))
    shares: dict[Pair, float] = defaultdict(float)
    for patch in old:
        for key, amount in content(patch).items():
            for other, theirs in holders[key] if len(holders[key]) <= _FEW else ():
                shares[patch, other] += 2 * min(amount, theirs) / (patch.weight + other.weight)
    return shares
