"""Searching a whole tree for whatever defines a name."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stack.checks.python.facts import MODULE, Function, Outline
from stack.checks.python.snapshot import Snapshot


class Definition(NamedTuple):
    path: str
    owner: str | None  # a class; empty for the module; None where it is set on some other object


def defining_line(name: str) -> re.Pattern[bytes]:
    """Matches the lines that may define `name`, and so saves parsing the files that only use it."""
    word = re.escape(name.encode())
    return re.compile(
        rb"(?:def|class|global)\s[\w, ]*\b%s\b|(?:^\s*|\.)%s\s*(?::|=(?!=))|\b%s\s*,[^(=]*=(?!=)"
        rb"|,\s*%s\s*\)?\s+=\s|[\"']%s[\"']|\.%s\s*,\s*$" % ((word,) * 6)
    )


def definitions(snapshot: Snapshot, name: str) -> list[Definition]:
    outlines = snapshot.outlines(snapshot.matching(name, defining_line(name)))
    return [Definition(path, owner) for path, outline in outlines for owner in owners(outline, name)]


def owners(outline: Outline, name: str) -> Iterator[str | None]:
    if any(
        isinstance(bound, Function) or not bound[0].startswith(MODULE)
        for bound in outline.names.get(name, ())
    ) or outline.names.get(name) == []:
        yield ""
    for qualified, defined in outline.classes.items():
        if name in defined.names or name in defined.attributes:
            yield qualified
    if name in outline.writes:
        yield None
