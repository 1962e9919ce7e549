"""What a kind of repair is given, and what it answers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from stack.checks.checker import Checker
from stack.checks.findings import Evidence, Finding
from stack.checks.python.tree_check import TreeCheck
from stack.edits import Confidence, is_at_least
from stack.git.file_log import Touch
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.languages.recipes import Recipe
from stack.rules import Rule
from stack.text import decode

_LINES_QUOTED = 6

FileHistory = Callable[[str], Sequence[Touch]]  # a file's changes, newest first


@dataclass(frozen=True)
class Breakage:
    """The findings about one reference in one file."""

    findings: tuple[Finding, ...]
    checker: Checker  # which has just found them
    touches: FileHistory  # that is searched for the cause
    own_touches: FileHistory  # the stack's

    @property
    def tree_check(self) -> TreeCheck:
        assert self.checker.python.tree_check
        return self.checker.python.tree_check

    @property
    def repo(self) -> Repo:
        return self.tree_check.snapshot.library.repo

    @property
    def path(self) -> str:
        return self.findings[0].path

    @property
    def name(self) -> str:
        return self.findings[0].symbol

    @property
    def rule(self) -> Rule:
        return self.findings[0].rule

    @property
    def text(self) -> bytes:
        return self.tree_check.snapshot.read(self.path)


@dataclass(frozen=True)
class Grounds:
    confidence: Confidence
    reason: str
    evidence: tuple[Evidence, ...] = ()
    commit: Oid | None = None  # that broke the reference

    def at_most(self, limit: Confidence, why: str) -> "Grounds":
        if is_at_least(self.confidence, limit) and self.confidence != limit:
            return Grounds(limit, f"{self.reason}, but {why}", self.evidence, self.commit)
        return self

    def then(self, later: "Grounds") -> "Grounds":
        """For a name that was changed twice. It is as good as its weaker step."""
        weaker = self if is_at_least(later.confidence, self.confidence) else later
        return Grounds(weaker.confidence, weaker.reason, self.evidence + later.evidence, self.commit)


@dataclass(frozen=True)
class DraftFix:
    kind: str
    summary: str
    grounds: Grounds
    recipe: Recipe


def hunk_of(removed: Iterable[bytes], added: Iterable[bytes]) -> str:
    """The start of each side, without the margin that they share."""
    sides = [[decode(line).rstrip() for line in side][:_LINES_QUOTED] for side in (removed, added)]
    margin = min((len(line) - len(line.lstrip()) for side in sides for line in side if line), default=0)
    return "".join(
        f"{sign}{line[margin:]}\n" for sign, side in zip("-+", sides, strict=True) for line in side
    )
