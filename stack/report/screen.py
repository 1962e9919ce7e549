"""What a view shows in a terminal. A view yields these, and `cli/terminal.py` draws them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

Style: TypeAlias = Literal["", "bold", "dim", "good", "bad", "warn", "name"]
Part: TypeAlias = str | tuple[str, Style]


class Line:
    """With `cut`, the last part is shortened to fit. That is for subjects: paths and commands stay whole."""

    def __init__(self, *parts: Part, cut: bool = False) -> None:
        self.parts = parts
        self.cut = cut


@dataclass(frozen=True)
class Wrapped:
    """Prose, broken between words."""

    text: str
    indent: str = ""
    style: Style = ""
    label: str = ""  # stands before the first line, and the others are indented by as much


@dataclass(frozen=True)
class Columns:
    """One line for each row, so that the output can be searched."""

    rows: Iterable[Sequence[Part]]
    indent: str = "  "
    cut_last: bool = True
    details: Sequence[Sequence["Drawn"]] = ()  # for each row, what stands below it


@dataclass(frozen=True)
class DiffLines:
    text: str
    indent: str = ""
    cut: bool = False


@dataclass(frozen=True)
class Verbatim:
    """A whole document or patch, whose maker has escaped what needs it."""

    content: bytes

    @classmethod
    def of(cls, text: str) -> "Verbatim":
        return cls(text.encode("utf-8", "backslashreplace"))


@dataclass(frozen=True)
class Notice:
    """A remark that is not part of the result, and so goes to standard error."""

    text: str


class Next:
    """The commands to type next, each with an optional reason."""

    def __init__(self, *steps: str | tuple[str, str]) -> None:
        self.steps = steps


Drawn: TypeAlias = Line | Wrapped | Columns | DiffLines | Verbatim | Notice | Next
View: TypeAlias = Iterator[Drawn]
