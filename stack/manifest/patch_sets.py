"""The manifest's `patch_sets` section: which folder of patches each version of a package takes."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from stack.errors import Refused
from stack.manifest.fields import Fields, Position, Value

# Every command reads the manifest, and few need `packaging`, so it is imported where it is used.
if TYPE_CHECKING:
    from packaging.version import Version


@dataclass(frozen=True)
class PatchSet:
    versions: str  # a PEP 440 specifier
    folder: Path | None
    none: str | None  # why these versions need no patch
    base: str | None  # the commit that the patches were made on, where no tag of theirs is
    exclude: tuple[str, ...]
    place: Position

    def covers(self, version: "Version") -> bool:
        from packaging.specifiers import SpecifierSet

        return SpecifierSet(self.versions).contains(version, prereleases=True)


@dataclass(frozen=True)
class PatchSets:
    package: str
    subdir: str
    tags: str | None  # how a release's tag is named, with {version}
    sets: tuple[PatchSet, ...]

    def covering(self, version: "Version") -> PatchSet | None:
        found = [entry for entry in self.sets if entry.covers(version)]
        if len(found) > 1:
            first, second = found[:2]
            raise second.place.error(
                f'two patch sets cover {self.package} {version}: "{second.versions}", '
                f'and "{first.versions}" on line {first.place.line}',
                "narrow one of the two ranges",
            )
        return found[0] if found else None

    def select(self, version: "Version") -> PatchSet:
        """The set for this very version. A set for a nearby version is never good enough."""
        found = self.covering(version)
        if found is None:
            raise Refused(
                f"no patch set covers {self.package} {version}; "
                f"the sets are for {'; '.join(entry.versions for entry in self.sets)}",
                f'add an entry with versions: "=={version.public}" to patch_sets; '
                "patchstack patches test shows how the last set fares on the next release",
            )
        return found


def read_patch_sets(value: Value) -> PatchSets:
    section = value.section("package", "subdir", "tags", "exclude", "sets")
    sets = tuple(_patch_set(item, _exclude(section)) for item in section["sets"].items())
    if not sets:
        raise section.place.error(
            "patch_sets has no sets", 'add one: - {versions: "==1.0", dir: patches/v1.0}'
        )
    tags = section.text("tags")
    if tags and tags.count("{version}") != 1:
        raise section["tags"].place.error(
            "tags must hold {version} once", 'write it like "release-{version}"'
        )
    return PatchSets(section["package"].text().strip(), section.text("subdir") or "", tags, sets)


def _patch_set(value: Value, excluded_from_all: tuple[str, ...]) -> PatchSet:
    section = value.section("versions", "dir", "none", "base", "exclude")
    if ("dir" in section) == ("none" in section):
        raise section.place.error(
            'a patch set needs one of "dir" and "none"',
            "give the folder of its patches, or the reason why these versions need none",
        )
    return PatchSet(
        versions=_versions(section["versions"]),
        folder=section.optional("dir", Value.path, None),
        none=section.text("none"),
        base=section.text("base"),
        exclude=excluded_from_all + _exclude(section),
        place=section.place,
    )


def _exclude(section: Fields) -> tuple[str, ...]:
    return tuple(item.text() for item in section.items("exclude"))


def _versions(value: Value) -> str:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    text = value.text().strip()
    if re.match(r"v?\d", text):
        text = f"=={text}"
    try:
        if len(SpecifierSet(text)):
            return text
    except InvalidSpecifier:
        pass
    raise value.place.error(
        f'"{value.text()}" is not a range of versions', 'write it in quotes, like "==1.2.0" or ">=1.2,<1.4"'
    )
