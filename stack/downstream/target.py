"""The bump, as far as the downstream needs to know it."""

from dataclasses import dataclass

from stack.git.objects import Oid
from stack.git.revisions import Revision


@dataclass(frozen=True)
class CarriedPatch:
    id: str
    commit: Oid


@dataclass(frozen=True)
class Target:
    old: Revision
    new: Revision
    branch: str
    commit: Oid | None  # the tip of `branch`; None while that does not exist
    patches: tuple[CarriedPatch, ...]  # what the fork carries on the new base
    replayed: bool  # False where `patches` is only what is due to be replayed
    unlisted: int = 0  # commits on production that `patches` does not account for
    earlier_bases: tuple[str, ...] = ()  # other names that a pin may still hold
    urls: tuple[str, ...] = ()  # of upstream and the fork
    package: str | None = None
    subdir: str | None = None  # the folder of the repository that a wheel holds
