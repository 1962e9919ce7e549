"""What a file says about packages, whatever its format."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from stack.downstream.textfile import TextFile
from stack.manifest.fields import Position

MAX_REQUIREMENT_LENGTH = 2_000
MAX_REQUIREMENTS = 20_000

Role = Literal["dependency", "override", "constraint", "install", "lock"]
# Opens a path that the file being read names, from that file's folder. The place is where it is named.
Opener: TypeAlias = Callable[[str, Position], "Declared"]

_VCS_URL = re.compile(r"\b(?:git|hg|svn|bzr)\+\S+")


@dataclass(frozen=True)
class Declaration:
    requirement: Requirement
    role: Role
    place: Position
    extra: str | None = None  # or the dependency group
    only_on: Marker | None = None  # what the kind of file implies

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)


@dataclass(frozen=True)
class VcsSource:
    """A package that is installed from a repository."""

    name: str | None
    url: str
    place: Position


@dataclass
class Declared:
    entries: list[Declaration] = field(default_factory=list)
    sources: list[VcsSource] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what could not be judged
    pythons: SpecifierSet = field(default_factory=SpecifierSet)
    exclusive: list[set[str]] = field(default_factory=list)  # extras that are never installed together
    project: str | None = None
    unpackaged: tuple[str, ...] = ()  # patterns for the packages that the wheel leaves out

    def add(self, text: str, role: Role, place: Position, extra: str | None = None) -> None:
        if len(self.entries) >= MAX_REQUIREMENTS:
            raise place.error(
                f"more than {MAX_REQUIREMENTS:,} requirements", "check that this is the right file"
            )
        entry = Declaration(_parse(text.strip(), place), role, place, extra)
        self.entries.append(entry)
        if url := _VCS_URL.match(entry.requirement.url or ""):
            self.sources.append(VcsSource(entry.name, url[0], place))

    def add_location(self, text: str, place: Position) -> None:
        """A path or URL that pip takes in place of a requirement. It states no version."""
        if url := _VCS_URL.search(text):
            named = re.search(r"[#&]egg=([\w.-]+)", text) or re.match(r"([\w.-]+)(\[.*\])?\s*@", text)
            self.sources.append(VcsSource(canonicalize_name(named[1]) if named else None, url[0], place))

    def include(self, other: "Declared") -> None:
        self.entries += other.entries
        self.sources += other.sources
        self.notes += other.notes
        self.pythons &= other.pythons
        self.exclusive += other.exclusive


Reader: TypeAlias = Callable[[TextFile, Opener], Declared]


def odd_character(text: str) -> str | None:
    """A hint for text that was pasted with a no-break space, a curly quote or the like."""
    odd = re.search(r"[^\t -~]", text)
    return odd and f"retype it: it holds the character {odd[0]!a}"


def _parse(text: str, place: Position) -> Requirement:
    if len(text) > MAX_REQUIREMENT_LENGTH:
        raise place.error(
            f"a requirement is longer than {MAX_REQUIREMENT_LENGTH:,} characters", "put each on its own line"
        )
    try:
        return Requirement(text)
    except (InvalidRequirement, RecursionError) as error:
        cause = str(error).partition("\n")[0]
    hint = odd_character(text) or 'write it as pip takes it: name[extra]>=1.2; sys_platform == "linux"'
    if text.startswith(("'", '"')):
        hint = "remove the quotes around it"
    raise place.error(f'cannot parse the requirement "{text}": {cause}', hint)
