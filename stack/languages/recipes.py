"""An edit of one file, in steps that combine with those of another. Run records store these."""

from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Replacement:
    start: int  # offsets in the file's bytes
    end: int
    text: str


@dataclass(frozen=True, order=True)
class ImportAt:
    """An import that stands on a line, counted from 0, or that should come to stand near it."""

    line: int
    module: str  # empty for a plain `import`
    name: str
    alias: str = ""


@dataclass(frozen=True)
class Recipe:
    """A repair of one file in steps that, unlike edits of whole lines, combine with those of another."""

    replacements: tuple[Replacement, ...] = ()
    needed: tuple[ImportAt, ...] = ()
    dropped: tuple[ImportAt, ...] = ()
    spare: tuple[ImportAt, ...] = ()  # dropped if nothing uses them afterwards
