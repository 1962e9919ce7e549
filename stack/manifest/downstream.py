"""The manifest's `downstream` section."""

import posixpath
import re
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml.nodes import MappingNode, SequenceNode

from stack.errors import near_miss
from stack.manifest.fields import Fields, Position, Value

PIN_FIELDS = ("base", "version", "branch", "commit")
REF_FIELDS = ("ref", *PIN_FIELDS)
_CLAIMS = ("literal", "regex", "snippet", "unchanged")


@dataclass(frozen=True)
class Pin:
    file: str  # relative to the downstream's root
    line: str
    parts: tuple[str, ...]  # the line split at its fields: text, field, text, ..., text
    count: int
    place: Position

    @property
    def fields(self) -> tuple[str, ...]:
        return self.parts[1::2]


@dataclass(frozen=True)
class Exists:
    pass


@dataclass(frozen=True)
class Occurs:
    kind: str  # literal, regex or snippet
    text: str
    count: int | None  # None for "at least once"


@dataclass(frozen=True)
class Unchanged:
    markers: tuple[str, str] | None = None  # text on a block's first and last lines; None for the whole file


@dataclass(frozen=True)
class Assumption:
    name: str
    path: str
    claim: Exists | Occurs | Unchanged
    repo: Path | None  # None for the fork's repository
    ref: str | Pin | None  # None for the new base
    place: Position


@dataclass(frozen=True)
class ListedFile:
    path: str
    place: Position


@dataclass(frozen=True)
class Acknowledgement:
    name: str
    reason: str


@dataclass(frozen=True)
class Dependencies:
    upstream: ListedFile  # in upstream's tree
    files: tuple[ListedFile, ...]  # relative to the downstream's root
    extras: tuple[str, ...]
    acknowledged: tuple[Acknowledgement, ...]
    place: Position


@dataclass(frozen=True)
class Downstream:
    root: Path
    pins: tuple[Pin, ...]
    assumptions: tuple[Assumption, ...]
    dependencies: Dependencies | None
    place: Position
    code: tuple[ListedFile, ...] = ()  # folders under the root


def read_downstream(value: Value) -> Downstream:
    section = value.section("root", "pins", "assumptions", "dependencies", "code")
    return Downstream(
        root=section.optional("root", Value.path, value.file.parent),
        pins=tuple(_pin(item.section("file", "line", "count"), PIN_FIELDS) for item in section.items("pins")),
        assumptions=tuple(_assumption(item) for item in section.items("assumptions")),
        dependencies=section.optional("dependencies", _dependencies, None),
        place=section.place,
        code=tuple(_code(item) for item in _one_or_many(section, "code")),
    )


def _code(value: Value) -> ListedFile:
    path = posixpath.normpath(value.text())
    if path == ".":
        return ListedFile(path, value.place)
    return ListedFile(_tree_path(value), value.place)


def _pin(section: Fields, fields: tuple[str, ...]) -> Pin:
    line, place = section["line"].text().strip(), section["line"].place
    if "\n" in line:
        raise place.error("a pin is one line, and this has several", "make a pin of each")
    # ${version} belongs to the shell, and other braces to the file's own syntax.
    parts = tuple(re.split(rf"(?<!\$)\{{({'|'.join(fields)})\}}", line))
    if len(parts) == 1:
        known = [f"{{{field}}}" for field in fields]
        hint = f"put one of {', '.join(known)} where the value is"
        if typed := re.search(r"\{\w+\}", line):
            hint = near_miss(typed[0], known, hint)
        raise place.error(f"the pin has no field: {line}", hint)
    count = section.optional("count", Value.number, 1)
    if count == 0:
        raise section["count"].place.error(
            "a pin must match at least one line", "remove the pin or its count"
        )
    return Pin(section["file"].text(), line, parts, count, section.place)


def _assumption(value: Value) -> Assumption:
    section = value.section("name", "path", "file", *_CLAIMS, "count", "repo", "ref")
    if ("path" in section) == ("file" in section):
        raise section.place.error(
            'an assumption needs either "path" or "file"',
            'give "path" if it must exist, "file" to look inside',
        )
    path = _tree_path(section["path" if "path" in section else "file"])
    claim = _claim(section)
    if "repo" in section and "ref" not in section:
        raise section.place.error('"repo" needs a "ref"', "say which commit, tag or branch to look at")
    if "repo" in section and isinstance(claim, Unchanged):
        raise section.place.error(
            '"unchanged" compares with the old base, which another repository lacks', 'use "snippet"'
        )
    return Assumption(
        name=section.text("name") or path,
        path=path,
        claim=claim,
        repo=section.optional("repo", Value.path, None),
        ref=section.optional("ref", _ref, None),
        place=section.place,
    )


def _claim(section: Fields) -> Exists | Occurs | Unchanged:
    kinds = [key for key in _CLAIMS if key in section]
    if len(kinds) > 1:
        raise section.place.error(f'an assumption has both "{kinds[0]}" and "{kinds[1]}"', "make two of it")
    if not kinds or "unchanged" in kinds:
        if "count" in section:
            raise section["count"].place.error(
                '"count" has nothing to count', "add a literal, regex or snippet"
            )
        return section.optional("unchanged", _unchanged, Exists())
    (kind,) = kinds
    if kind == "regex":
        try:
            re.compile(section[kind].text())
        except (re.error, RecursionError, OverflowError) as error:
            raise section[kind].place.error(
                f"not a valid regex: {error}", 'mend it, in single quotes, or use "literal" for plain text'
            ) from None
    return Occurs(kind, section[kind].text(), section.optional("count", Value.number, None))


def _unchanged(value: Value) -> Unchanged:
    if isinstance(value.node, MappingNode):
        block = value.section("from", "to")
        return Unchanged((block["from"].text().strip(), block["to"].text().strip()))
    if not value.flag():
        raise value.place.error('"unchanged: false" assumes nothing', "write true, or remove the assumption")
    return Unchanged()


def _ref(value: Value) -> str | Pin:
    if not isinstance(value.node, MappingNode):
        return value.text().strip()
    pin = _pin(value.section("file", "line"), REF_FIELDS)
    if len(pin.fields) > 1:
        raise pin.place.error("the line that a ref is read from has several fields", "keep one {ref}")
    return pin


def _tree_path(value: Value) -> str:
    path = posixpath.normpath(value.text())
    if path.split("/")[0] in ("", ".", ".."):
        raise value.place.error(
            f'"{value.text()}" is not a path inside the repository', "write it from the repository's top"
        )
    return path


def _dependencies(value: Value) -> Dependencies:
    section = value.section("upstream", "files", "extras", "acknowledged")
    return Dependencies(
        upstream=ListedFile(_tree_path(section["upstream"]), section["upstream"].place),
        files=tuple(ListedFile(item.text(), item.place) for item in _one_or_many(section, "files")),
        extras=tuple(item.text() for item in _one_or_many(section, "extras")),
        acknowledged=tuple(map(_acknowledgement, section.items("acknowledged"))),
        place=section.place,
    )


def _acknowledgement(value: Value) -> Acknowledgement:
    section = value.section("name", "reason")
    return Acknowledgement(section["name"].text(), section["reason"].text())


def _one_or_many(section: Fields, key: str) -> list[Value]:
    if key in section and not section[key].is_blank and not isinstance(section[key].node, SequenceNode):
        return [section[key]]
    return section.items(key)
