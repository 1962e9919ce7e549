"""How two version ranges lie to each other, without an index to ask which versions exist."""

import contextlib
from collections.abc import Iterator
from typing import Literal

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

Direction = Literal["downgrade", "upgrade"]


def overlap(one: SpecifierSet, other: SpecifierSet) -> bool:
    ours, theirs = _members(one, other)
    # A range without members, such as ===nightly, cannot be judged.
    return bool(ours & theirs) or not ours or not theirs


def within(inner: SpecifierSet, outer: SpecifierSet) -> bool:
    ours, theirs = _members(inner, outer)
    return bool(ours) and ours <= theirs


def direction(ours: SpecifierSet, theirs: SpecifierSet) -> Direction | None:
    """What it is to install from `ours` in place of `theirs`, if all of it lies on one side."""
    mine, other = ({Version(member.public) for member in side} for side in _members(ours, theirs))
    if mine and other and max(mine) < min(other):
        return "downgrade"
    if mine and other and min(mine) > max(other):
        return "upgrade"
    return None


def _members(one: SpecifierSet, other: SpecifierSet) -> tuple[set[Version], set[Version]]:
    """Membership changes only at a bound, so the versions at and just past each bound stand for all."""
    samples = {Version("0")}
    for clause in (*one, *other):
        with contextlib.suppress(InvalidVersion):
            samples.update(_around(Version(clause.version.removesuffix(".*"))))
    return set(one.filter(samples, prereleases=True)), set(other.filter(samples, prereleases=True))


def _around(bound: Version) -> Iterator[Version]:
    def release(*numbers: int) -> Version:
        return Version(f"{bound.epoch}!{'.'.join(map(str, numbers))}")

    yield bound
    yield release(*bound.release)
    yield release(*bound.release, 0, 0, 0, 1)
    for place, number in enumerate(bound.release):
        yield release(*bound.release[:place], number + 1)
    if bound.pre:
        yield Version(f"{bound.base_version}{bound.pre[0]}{bound.pre[1] + 1}")
    if bound.post is not None:
        yield Version(f"{bound.base_version}.post{bound.post + 1}")
    if bound.dev is not None:
        yield Version(f"{bound.public.rpartition('.dev')[0]}.dev{bound.dev + 1}")
