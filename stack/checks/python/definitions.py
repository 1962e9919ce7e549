"""Searching a whole tree for whatever defines a name."""

from collections.abc import Iterator
from typing import NamedTuple

from stack.checks.python.bindings import is_import, member_names
from stack.checks.python.snapshot import Snapshot
from stack.languages.python.facts import Binding, Outline
from stack.languages.python.words import has_line, line_pattern
from stack.languages.source import word

# The lines that may define a name. Files that only use it need no parsing.
DEFINING = line_pattern(
    r"(def|class|global)\s[\w, ]*\bWORD\b|(^\s*|\.)WORD\s*(:|=(?!=))|\bWORD\s*,[^(=]*=(?!=)"
    r"|,\s*WORD\s*\)?\s+=\s|[\"']WORD[\"']|\.WORD\s*,\s*$"
)


class Home(NamedTuple):
    path: str
    owner: str | None  # a class; empty for the module; None where it is set on some other object


def definitions(snapshot: Snapshot, name: str) -> list[Home]:
    homes = []
    for path, outline in snapshot.outlines(snapshot.matching(name, DEFINING)):
        for owner in owners(outline, name):
            homes.append(Home(path, owner))
    return homes


def defining_lines(source: bytes, name: str) -> list[bytes]:
    """The lines that may define the name, each with the line above it, which may be a decorator."""
    hits = word(name.encode()).finditer(source)
    starts = dict.fromkeys(source.rfind(b"\n", 0, hit.start()) + 1 for hit in hits)
    lines = []
    for start in starts:
        end = source.find(b"\n", start)
        if end < 0:
            end = len(source)
        if has_line(source[start:end], name, DEFINING):
            start_above = source.rfind(b"\n", 0, max(start - 1, 0)) + 1
            lines.append(source[start_above:end])
    return lines


def flag_homes(snapshot: Snapshot, name: str) -> list[Home]:
    """The files that add a command-line option whose value gets this name."""
    paths: list[str] = []
    for flag in dict.fromkeys((f"--{name.replace('_', '-')}", f"--{name}")):
        paths += snapshot.mentioning(f'{flag}"')
        paths += snapshot.mentioning(f"{flag}'")
    homes = []
    for path in dict.fromkeys(paths):
        if snapshot.mentions(path, "add_argument"):
            homes.append(Home(path, None))
    return homes


def owners(outline: Outline, name: str) -> Iterator[str | None]:
    if _is_own(outline.names.get(name)):
        yield ""
    for qualified, defined in outline.classes.items():
        if defined.has(name):
            yield qualified
    if name in outline.writes:
        yield None


def members(outline: Outline) -> set[str]:
    names = set(outline.writes)
    for definition in outline.classes.values():
        names |= member_names(definition)
    return names


def _is_own(bindings: list[Binding] | None) -> bool:
    """Defined here, not just imported. A name that is only ever None has no bindings."""
    if bindings is None:
        return False
    return not bindings or not all(map(is_import, bindings))
