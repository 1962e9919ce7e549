"""What a file says about packages, whatever its format."""

import contextlib
import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias
from urllib.parse import unquote

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename

from stack.downstream.textfile import TextFile
from stack.errors import BadInput
from stack.manifest.fields import Position

MAX_REQUIREMENT_LENGTH = 2_000
MAX_REQUIREMENTS = 20_000

Role = Literal["dependency", "group", "override", "constraint", "install", "lock"]
# Opens a path that the file being read names, from that file's folder. The place is where it is named.
Opener: TypeAlias = Callable[[str, Position], "Declared"]

_VCS_URL = re.compile(r"\b(?:git|hg|svn|bzr)\+\S+")
_WHEEL = re.compile(r"([^/\s@]+\.whl)(?:\[[^\]]*\])?(?:[#?][^\s;]*)?\s*(;.*)?$")
# Typos that uv forgives. They are corrected only in a requirement that does not parse as it stands.
_TYPOS = (
    (r"(?<=\d)(?=[<>=~!])", ","),  # >=1<2
    (r"!=~([\d.]*\d)", r"!=\1.*"),
    (r"(?<=\d)\*", ".*"),  # !=3.0*
    (r"([<>]=?\s*[\d.]*\d)\.\*", r"\1"),  # >=1.9.*
    (r"""(?<=[<>=])\s*["']([^"']*)["']""", r"\1"),  # >='2.7'
    (r">dev", ">0.0.0dev"),
    (r"(\d(?:a|b|rc)\d+)\.0\b", r"\1"),  # >=1.0a1.0
    (r",\s*$", ""),
)


@dataclass(frozen=True)
class Declaration:
    requirement: Requirement
    role: Role
    place: Position
    extra: str | None = None  # or a dependency group, as `group_key` gives it
    only_on: Marker | None = None  # what the kind of file implies

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)

    @property
    def versions(self) -> SpecifierSet:
        return self.requirement.specifier


@dataclass(frozen=True)
class VcsSource:
    """A package that is installed from a repository."""

    name: str | None
    url: str
    place: Position


@dataclass(frozen=True)
class FileReference:
    """A file of requirements that another file names.

    Unless it is read too, the check fails with the note.
    """

    patterns: tuple[str, ...]  # for the end of the file's path
    note: str
    paths: tuple[str, ...]  # from the root; the first that exists is the file, whatever the patterns match


@dataclass
class Declared:
    entries: list[Declaration] = field(default_factory=list)
    sources: list[VcsSource] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what could not be judged
    elsewhere: list[FileReference] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # that were read
    excluded: dict[str, Position] = field(default_factory=dict)  # packages that are never installed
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
        elif entry.requirement.url:
            self.add_location(text, place, extra)

    def add_location(self, text: str, place: Position, extra: str | None = None) -> None:
        """A path or URL that pip takes in place of a requirement. Only a wheel's name states a version."""
        if len(text) <= MAX_REQUIREMENT_LENGTH and (wheel := _WHEEL.search(text)):
            with contextlib.suppress(ValueError):
                name, version, _, _ = parse_wheel_filename(unquote(wheel[1]))
                self.add(f"{name}=={version}{wheel[2] or ''}", "install", place, extra)
        if url := _VCS_URL.search(text):
            named = re.search(r"[#&]egg=([\w.-]+)", text) or re.match(r"([\w.-]+)(\[.*\])?\s*@", text)
            package = canonicalize_name(named[1]) if named else None
            self.sources.append(VcsSource(package, url[0], place))

    def pass_over(self, place: Position, what: str) -> None:
        self.notes.append(f"{place.file}:{place.line}: {what}")

    def refer(self, place: Position, what: str, *patterns: str, paths: Sequence[str] = ()) -> None:
        note = f"{place.file}:{place.line}: {what}"
        self.elsewhere.append(FileReference(patterns, note, tuple(map(posixpath.normpath, paths))))

    def include(self, other: "Declared") -> None:
        self.entries += other.entries
        self.sources += other.sources
        self.notes += other.notes
        self.elsewhere += other.elsewhere
        self.files += other.files
        self.excluded |= other.excluded
        self.pythons &= other.pythons
        self.exclusive += other.exclusive


Reader: TypeAlias = Callable[[TextFile, Opener], Declared]


class BadRequirement(BadInput):
    """Unlike a limit that was passed, this leaves the rest of a file readable."""


def group_key(name: str) -> str:
    """A dependency group has nothing to do with an extra of the same name."""
    return f"group:{canonicalize_name(name)}"


def odd_character(text: str) -> str | None:
    """A hint for text that was pasted with a no-break space, a curly quote or the like."""
    odd = re.search(r"[^\t -~]", text)
    if not odd:
        return None
    return f"retype it: it holds the character {odd[0]!a}"


def _parse(text: str, place: Position) -> Requirement:
    if len(text) > MAX_REQUIREMENT_LENGTH:
        raise place.error(
            f"a requirement is longer than {MAX_REQUIREMENT_LENGTH:,} characters", "put each on its own line"
        )
    try:
        return Requirement(text)
    except (InvalidRequirement, RecursionError) as error:
        cause = str(error).partition("\n")[0]
    with contextlib.suppress(InvalidRequirement, RecursionError):
        return Requirement(_without_typos(text))
    hint = odd_character(text) or 'write it as pip takes it: name[extra]>=1.2; sys_platform == "linux"'
    if text.startswith(("'", '"')):
        hint = "remove the quotes around it"
    raise BadRequirement(place.error(f'cannot parse the requirement "{text}": {cause}', hint).message, hint)


def _without_typos(text: str) -> str:
    if "@" in text.partition(";")[0]:
        return re.sub(r";\s", " ; ", text, count=1)
    versions, semicolon, marker = text.partition(";")
    name, versions = re.split(r"(?=[<>=~!])|$", versions, maxsplit=1)
    for typo, meant in _TYPOS:
        versions = re.sub(typo, meant, versions)
    return name + versions + semicolon + marker
