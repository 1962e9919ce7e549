"""The unit that an audit counts, and its sums."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from stack.bump.records.step import Step
from stack.conflicts.records import COMMAND, MEMORY, Conflict, HunkRecord
from stack.git.objects import Oid

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Clash:
    """One hunk, or one conflict that has no hunks."""

    bump: int  # its place among the audit's bumps
    patch: str
    path: str  # the file's latest name
    pick: Step
    conflict: Conflict
    hunk: HunkRecord | None
    is_repeat: bool = False  # an earlier bump of the audit had this very conflict

    @property
    def by_hand(self) -> bool:
        """A remembered resolution also took a person once."""
        if self.is_repeat:
            return False
        if self.hunk:
            return self.hunk.resolver in (None, MEMORY, COMMAND)
        return self.conflict.ended != "auto" or self.conflict.resolver == COMMAND

    @property
    def symbol(self) -> str | None:
        return self.hunk.symbol if self.hunk else None

    @property
    def causes(self) -> tuple[Oid, ...]:
        return self.hunk.causes if self.hunk else self.conflict.causes


@dataclass(frozen=True)
class Cost:
    bumps: int  # those with a conflict
    picks: int  # those that git leaves in conflict
    conflicts: int  # one for each file of each pick
    hunks: int
    by_hand: int  # the hunks that no resolver clears, and the conflicts that have no hunks


def cost(spots: Sequence[Clash]) -> Cost:
    return Cost(
        bumps=len({spot.bump for spot in spots}),
        picks=len({(spot.bump, spot.pick.commit) for spot in spots}),
        conflicts=len({(spot.bump, spot.pick.commit, spot.conflict.path) for spot in spots}),
        hunks=sum(spot.hunk is not None for spot in spots),
        by_hand=sum(spot.by_hand for spot in spots),
    )


def decisions(spots: Sequence[Clash]) -> int:
    """By hand. A file of a pick is one, however many hunks it has."""
    return cost([spot for spot in spots if spot.by_hand]).conflicts


def grouped(spots: Iterable[Clash], keys: Callable[[Clash], Iterable[Key]]) -> dict[Key, list[Clash]]:
    groups: dict[Key, list[Clash]] = defaultdict(list)
    for spot in spots:
        for key in keys(spot):
            groups[key].append(spot)
    return dict(groups)
