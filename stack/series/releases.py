"""Upstream's releases, as its tags name them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from stack.manifest.patch_sets import PatchSets


@dataclass(frozen=True, order=True)
class TaggedRelease:
    version: Version
    tag: str


def find_releases(tags: Iterable[str], sets: PatchSets) -> list[TaggedRelease]:
    """Oldest first. By default a tag is a version, perhaps after "v" or the package's name."""
    if sets.tags:
        before, _, after = sets.tags.partition("{version}")
        pattern = rf"{re.escape(before)}(\d.*){re.escape(after)}"
    else:
        pattern = rf"(?:{re.escape(sets.package)}[-_/])?v?(\d.*)"
    releases = []
    for tag in tags:
        if found := re.fullmatch(pattern, tag):
            try:
                releases.append(TaggedRelease(Version(found[1]), tag))
            except InvalidVersion:
                continue
    return sorted(releases)


def next_releases(releases: Sequence[TaggedRelease], last: TaggedRelease) -> list[TaggedRelease]:
    """The next full release and the post-releases on the way to it; or else the newest pre-release."""
    later = [release for release in releases if release.version > last.version]
    found = []
    for release in later:
        if not release.version.is_prerelease:
            found.append(release)
            if release.version.base_version != last.version.base_version:
                break
    return found or later[-1:]
