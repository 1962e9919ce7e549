"""What the checker asks of each language."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from stack.checks.findings import Finding, UpstreamCheck
from stack.git.diffs import Change
from stack.git.objects import Oid
from stack.git.repo import Repo

Lines = Mapping[str, Collection[bytes]]  # by path, stripped


@dataclass(frozen=True)
class Scope:
    """What to check of a stack. By default, all of it."""

    paths: Collection[str] | None = None  # only these files, of a stack that is not whole yet
    lines: Lines | None = None  # in these Python files, only these lines
    is_final: bool = True  # no pick follows, so what the stack lacks is lost
    wanted: Callable[[Finding], bool] | None = None  # only Python is read, and only these findings kept

    def covers(self, path: str) -> bool:
        return self.paths is None or path in self.paths

    @property
    def is_whole(self) -> bool:
        return self.paths is None and self.lines is None and self.is_final


WHOLE = Scope()


@dataclass(frozen=True)
class Checked:
    findings: Sequence[Finding]
    read: Sequence[str]  # the files that the stack changes or affects
    upstream_checks: tuple[UpstreamCheck, ...] = ()


@dataclass(frozen=True)
class Overlay:
    """A tree, with other texts for some files. They are held in memory, so trying one writes nothing."""

    tree: Oid
    texts: Mapping[str, bytes] = field(default_factory=dict)

    def read(self, repo: Repo, path: str) -> bytes:
        if path in self.texts:
            return self.texts[path]
        return repo.file(self.tree, path) or b""


@dataclass(frozen=True)
class Trial:
    """An edit that is being tried. Its files are the `texts` of `after`."""

    after: Overlay
    # What it was made from: for a resolution, upstream's side and then the fork's.
    before: tuple[Overlay, ...]
    lines: Lines | None = None  # follow only the references on these, and not all that the edit bears on
    is_mechanical: bool = True  # one of our own rules made it, so any doubt may refuse it


class LanguageChecker(Protocol):
    def covers(self, path: str) -> bool: ...

    def check(self, tip: Oid, changed: Sequence[Change], scope: Scope) -> Checked:
        """What the stack with these changes breaks that its base does not."""

    def new_findings(self, trial: Trial) -> list[Finding]:
        """What the edit brings, and none of the versions that it was made from has."""

    def is_repaired(self, tip: Oid, findings: Sequence[Finding], text: bytes) -> bool:
        """Whether this text for their file ends these findings of the tip, which are about one name."""


def line_numbers(text: bytes, lines: Collection[bytes]) -> set[int]:
    """Where the text has these stripped lines, from 1."""
    return {number for number, line in enumerate(text.split(b"\n"), 1) if line.strip() in lines}
