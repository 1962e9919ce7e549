"""Whether two requirements can meet: their version ranges, and the installs that they apply to."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Literal

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

_SYSTEMS = {
    ("linux", "Linux", "posix"): ("x86_64", "aarch64", "ppc64le", "s390x"),
    ("darwin", "Darwin", "posix"): ("x86_64", "arm64"),
    ("win32", "Windows", "nt"): ("AMD64", "ARM64"),
}
_PYTHONS = ("2.7", *(f"3.{minor}" for minor in range(6, 20)))

Direction = Literal["downgrade", "upgrade"]


def _sample_environments() -> Iterator[dict[str, str]]:
    for (platform, system, os_name), machines in _SYSTEMS.items():
        for machine, python, patch in product(machines, _PYTHONS, (0, 99)):
            yield {
                "sys_platform": platform,
                "platform_system": system,
                "os_name": os_name,
                "platform_machine": machine,
                "platform_release": "0",
                "platform_version": "0",
                "python_version": python,
                "python_full_version": f"{python}.{patch}",
                "implementation_version": f"{python}.{patch}",
                "implementation_name": "cpython",
                "platform_python_implementation": "CPython",
            }


_ENVIRONMENTS = list(_sample_environments())


def overlap(one: SpecifierSet, other: SpecifierSet) -> bool:
    ours, theirs = _members(one, other)
    # A range without members, such as ===nightly, cannot be judged.
    return bool(ours & theirs) or not ours or not theirs


def within(inner: SpecifierSet, outer: SpecifierSet) -> bool:
    ours, theirs = _members(inner, outer)
    return bool(ours) and ours <= theirs


def direction(ours: SpecifierSet, theirs: SpecifierSet) -> Direction | None:
    """A downgrade if all of `ours` lies below `theirs`, and an upgrade if all of it lies above."""
    our_members, their_members = _members(ours, theirs)
    if not (our_members and their_members):
        return None
    our_releases = {Version(member.public) for member in our_members}
    their_releases = {Version(member.public) for member in their_members}
    if max(our_releases) < min(their_releases):
        return "downgrade"
    if min(our_releases) > max(their_releases):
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


def can_coincide(markers: Sequence[Marker | None], pythons: SpecifierSet) -> bool:
    """Whether all the markers hold somewhere, on one of these Pythons."""
    matching = [_environments_of_marker(marker) for marker in set(markers) if marker]
    if len(matching) <= 1 and not any(matching):
        # Nothing speaks against a lone marker for a platform that is not listed here.
        return True
    return bool(_environments_of_pythons(pythons).intersection(*matching))


@functools.cache
def _environments_of_pythons(pythons: SpecifierSet) -> frozenset[int]:
    """Positions in _ENVIRONMENTS. Pythons that are not listed there rule nothing out."""
    allowed = (n for n, env in enumerate(_ENVIRONMENTS) if env["python_full_version"] in pythons)
    return frozenset(allowed) or frozenset(range(len(_ENVIRONMENTS)))


@functools.cache
def _environments_of_marker(marker: Marker) -> frozenset[int]:
    try:
        return frozenset(n for n, env in enumerate(_ENVIRONMENTS) if marker.evaluate(env))
    except (ValueError, KeyError):
        # A comparison that packaging leaves undefined rules nothing out.
        return frozenset(range(len(_ENVIRONMENTS)))
