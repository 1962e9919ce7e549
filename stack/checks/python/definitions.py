"""Searching a whole tree for whatever defines a name."""

from collections.abc import Iterator
from typing import NamedTuple

from stack.checks.python.snapshot import Snapshot
from stack.languages.python.facts import MODULE, Binding, Function, Outline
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
    outlines = snapshot.outlines(snapshot.matching(name, DEFINING))
    return [Home(path, owner) for path, outline in outlines for owner in owners(outline, name)]


def defining_lines(source: bytes, name: str) -> list[bytes]:
    """With the line above each, which may be a decorator."""
    starts = dict.fromkeys(
        source.rfind(b"\n", 0, hit.start()) + 1 for hit in word(name.encode()).finditer(source)
    )
    lines = ((start, source.find(b"\n", start) % (len(source) + 1)) for start in starts)
    return [
        source[source.rfind(b"\n", 0, max(start - 1, 0)) + 1 : end]
        for start, end in lines
        if has_line(source[start:end], name, DEFINING)
    ]


def flag_homes(snapshot: Snapshot, name: str) -> list[Home]:
    """The files that add a command-line option whose value gets this name."""
    flags = dict.fromkeys((f"--{name.replace('_', '-')}", f"--{name}"))
    paths = (path for flag in flags for quote in "\"'" for path in snapshot.mentioning(flag + quote))
    return [Home(path, None) for path in dict.fromkeys(paths) if snapshot.mentions(path, "add_argument")]


def owners(outline: Outline, name: str) -> Iterator[str | None]:
    if _is_own(outline.names.get(name)):
        yield ""
    for qualified, defined in outline.classes.items():
        if defined.has(name):
            yield qualified
    if name in outline.writes:
        yield None


def members(outline: Outline) -> set[str]:
    held = (name for defined in outline.classes.values() for name in (*defined.names, *defined.attributes))
    return {*held, *outline.writes}


def _is_own(bindings: list[Binding] | None) -> bool:
    """Defined here, not just imported. A name that is only ever None has no bindings."""
    if bindings is None:
        return False
    return not bindings or any(isinstance(b, Function) or not b[0].startswith(MODULE) for b in bindings)
