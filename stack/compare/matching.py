"""Pairing the lines of an old stack with those of a new one."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, product
from typing import TypeAlias

from stack.compare.identity import hints
from stack.compare.lines import DiffLine, texts_of, words
from stack.compare.places import Version
from stack.compare.stacks import StackCommit
from stack.compare.wordings import are_alike
from stack.git.objects import Oid

Pair: TypeAlias = tuple[StackCommit, StackCommit]
_Groups: TypeAlias = dict[StackCommit, list[DiffLine]]

# These bounds keep the work linear where many patches share a line.
_FEW = 8
_TRIED = 20


def _key_anywhere(line: DiffLine) -> Hashable:
    """Only a distinctive line is followed into another file."""
    return (line.sign, line.text) if line.distinctive else line.key


# From the surest likeness to the weakest.
_LIKENESSES: tuple[Callable[[DiffLine], Hashable], ...] = (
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
        self.old, self.new = old, new
        self.recorded = recorded
        self._at_tip = at_tip
        self.old_lines = list(chain.from_iterable(patch.lines for patch in old))
        self._new_lines = list(chain.from_iterable(patch.lines for patch in new))
        self.owner: dict[DiffLine, StackCommit] = {}
        for patch in (*old, *new):
            self.owner.update(dict.fromkeys(patch.lines, patch))
        self.partner: dict[DiffLine, DiffLine] = {}
        self.hints = _hinted_pairs(old, new, recorded)
        self._overlap = _overlap(old, new)
        self._pair(lambda line: line.live, lambda line: line.live)
        self._pair(lambda line: not line.live, lambda line: not line.live)
        self._pair(lambda line: line.live, lambda line: line.rewritten)
        self._pair(lambda line: not line.live, lambda line: line.live)
        self._pair_deletions()
        # What the new stack has in effect and the old one had not.
        self.strays = [line for line in self._new_lines if line.live and not self.survives(line)]

    def homes(self, lines: Iterable[DiffLine]) -> Counter[StackCommit]:
        """How much of `lines` each commit of the other stack has."""
        found: Counter[StackCommit] = Counter()
        for line in lines:
            if line in self.partner:
                found[self.owner[self.partner[line]]] += line.weight
        return found

    def survives(self, line: DiffLine) -> bool:
        return line in self.partner and self.partner[line].live

    def unclaimed(self, patch: StackCommit) -> list[DiffLine]:
        return [line for line in patch.lines if line.stands and line not in self.partner]

    def rank(self, pair: Pair) -> tuple[int, float, int, int]:
        """Sorts the likeliest pairs of commits first."""
        return -self.hints[pair], -self._overlap.get(pair, 0), pair[0].position, pair[1].position

    def may_stand_at(self, line: DiffLine, other: DiffLine) -> bool:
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
    def _is_as_deep(line: DiffLine, other: DiffLine) -> bool:
        """Whether both are equally deep below their anchors, which upstream reworded as well as wrapped."""
        for ours, theirs in ((line.hunk.above, other.hunk.above), (line.hunk.below, other.hunk.below)):
            if not ours or not theirs or ours == theirs:
                return False
            if line.place.depth - ours.place.depth != other.place.depth - theirs.place.depth:
                return False
        return True

    def _join(self, line: DiffLine, partner: DiffLine) -> None:
        self.partner[line], self.partner[partner] = partner, line

    def _pair(self, old_wanted: Callable[[DiffLine], bool], new_wanted: Callable[[DiffLine], bool]) -> None:
        old = list(filter(old_wanted, self.old_lines))
        new = list(filter(new_wanted, self._new_lines))
        for likeness in _LIKENESSES:
            old, new = self._pairable(old, new)
            for ours, theirs in self._alike(old, new, likeness):
                while ours and theirs:
                    self._join(ours.pop(), theirs.pop())
        old, new = self._pairable(old, new)
        for ours, theirs in self._alike(old, new, _key_anywhere):
            self._pair_moved(ours, theirs)

    def _alike(
        self, old: Sequence[DiffLine], new: Sequence[DiffLine], likeness: Callable[[DiffLine], Hashable]
    ) -> Iterator[tuple[list[DiffLine], list[DiffLine]]]:
        """Lines of an old commit with the lines of a new commit that are like them, the likeliest first."""
        ours, theirs = self._group(old, likeness), self._group(new, likeness)
        for key in ours:
            if key in theirs:
                for one, other in self._likeliest(ours[key], theirs[key]):
                    yield ours[key][one], theirs[key][other]

    def _pair_moved(self, ours: list[DiffLine], theirs: list[DiffLine]) -> None:
        for line in reversed(ours):
            if line in self.partner:
                continue
            for other in islice(reversed(theirs), _TRIED):
                if self.may_stand_at(line, other):
                    self._join(line, other)
                    theirs.remove(other)
                    break

    def _pair_deletions(self) -> None:
        """Upstream may have reworded a line that both stacks delete."""
        waiting = defaultdict(list)
        for line in filter(self._is_unpaired_removal, self._new_lines):
            waiting[line.file, line.place.scope].append(line)
        for line in filter(self._is_unpaired_removal, self.old_lines):
            if line.is_fact or not line.hunk.deletes:
                continue
            others = waiting[line.file, line.place.scope]
            wording = words([line])
            for other in others[:_TRIED]:
                is_in_its_spot = line.shares_a_neighbour(other) and not wording.isdisjoint(words([other]))
                if other.hunk.deletes and (is_in_its_spot or are_alike(wording, words([other]))):
                    self._join(line, other)
                    others.remove(other)
                    break

    def _is_unpaired_removal(self, line: DiffLine) -> bool:
        return line not in self.partner and line.sign == "-" and line.live and line.has_words

    def _likeliest(self, ours: _Groups, theirs: _Groups) -> Iterator[Pair]:
        """The pairs of commits to try for lines that they share, best first."""
        if min(len(ours), len(theirs)) <= 2 or max(len(ours), len(theirs)) <= _FEW:
            yield from sorted(product(ours, theirs), key=self.rank)
            return
        related = []
        for one in ours:
            related += [(one, other) for other in self._related[one] if other in theirs]
        yield from sorted(related, key=self.rank)
        ours_left = [patch for patch in ours if ours[patch]]
        theirs_left = [patch for patch in theirs if theirs[patch]]
        yield from zip(ours_left, theirs_left, strict=False)

    @functools.cached_property
    def _related(self) -> dict[StackCommit, list[StackCommit]]:
        """For each old commit, the few new commits that are most like it."""
        found: dict[StackCommit, list[StackCommit]] = defaultdict(list)
        for one, other in sorted({*self.hints, *self._overlap}, key=self.rank):
            if len(found[one]) < _FEW:
                found[one].append(other)
        return found

    def _pairable(self, old: list[DiffLine], new: list[DiffLine]) -> tuple[list[DiffLine], list[DiffLine]]:
        """The lines that have no partner yet, and whose text is on both sides."""
        old = [line for line in old if line not in self.partner]
        new = [line for line in new if line not in self.partner]
        texts = texts_of(old) & texts_of(new)
        return [line for line in old if line.text in texts], [line for line in new if line.text in texts]

    def _group(
        self, lines: Sequence[DiffLine], likeness: Callable[[DiffLine], Hashable]
    ) -> dict[Hashable, _Groups]:
        groups: dict[Hashable, _Groups] = {}
        for line in lines:
            groups.setdefault(likeness(line), {}).setdefault(self.owner[line], []).append(line)
        return groups


def _hinted_pairs(
    old: Sequence[StackCommit], new: Sequence[StackCommit], recorded: Mapping[Oid, Oid]
) -> Counter[Pair]:
    old_by_oid = {patch.commit.oid: patch for patch in old}
    new_by_oid = {patch.commit.oid: patch for patch in new}
    strengths = hints([patch.commit for patch in old], [patch.commit for patch in new], recorded)
    pairs: Counter[Pair] = Counter()
    for (one, other), strength in strengths.items():
        pairs[old_by_oid[one], new_by_oid[other]] = strength
    return pairs


def _overlap(old: Sequence[StackCommit], new: Sequence[StackCommit]) -> dict[Pair, float]:
    """The share of their lines that two commits have in common. A line that many have tells nothing."""

    def content(patch: StackCommit) -> Counter[Hashable]:
        weights: Counter[Hashable] = Counter()
        for line in patch.proof:
            weights[_key_anywhere(line)] += line.weight
        return weights

    holders: dict[Hashable, list[tuple[StackCommit, int]]] = defaultdict(list)
    for patch in new:
        for key, amount in content(patch).items():
            holders[key].append((patch, amount))
    shares: dict[Pair, float] = defaultdict(float)
    for patch in old:
        for key, amount in content(patch).items():
            if len(holders[key]) > _FEW:
                continue
            for other, theirs in holders[key]:
                shares[patch, other] += 2 * min(amount, theirs) / (patch.weight + other.weight)
    return shares
