"""Whether two requirements can apply to the same install, judged on common platforms and not on this one."""

import functools
from collections.abc import Sequence
from itertools import product

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet

_SYSTEMS = {
    ("linux", "Linux", "posix"): ("x86_64", "aarch64", "ppc64le", "s390x"),
    ("darwin", "Darwin", "posix"): ("x86_64", "arm64"),
    ("win32", "Windows", "nt"): ("AMD64", "ARM64"),
}
_PYTHONS = ("2.7", *(f"3.{minor}" for minor in range(6, 20)))
_ENVIRONMENTS = [
    {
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
    for (platform, system, os_name), machines in _SYSTEMS.items()
    for machine, python, patch in product(machines, _PYTHONS, (0, 99))
]


def can_coincide(markers: Sequence[Marker | None], pythons: SpecifierSet) -> bool:
    """Whether all the markers hold somewhere, on one of these Pythons."""
    places = [_where(marker) for marker in set(markers) if marker]
    if len(places) <= 1 and not any(places):
        # Nothing speaks against a lone marker for a platform that is not listed here.
        return True
    return bool(_running(pythons).intersection(*places))


@functools.cache
def _running(pythons: SpecifierSet) -> frozenset[int]:
    allowed = (n for n, place in enumerate(_ENVIRONMENTS) if place["python_full_version"] in pythons)
    return frozenset(allowed) or frozenset(range(len(_ENVIRONMENTS)))


@functools.cache
def _where(marker: Marker) -> frozenset[int]:
    try:
        return frozenset(n for n, place in enumerate(_ENVIRONMENTS) if marker.evaluate(place))
    except (ValueError, KeyError):
        # A comparison that packaging leaves undefined rules nothing out.
        return frozenset(range(len(_ENVIRONMENTS)))
