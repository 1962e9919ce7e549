"""What a kind of repair is given, and what it answers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from stack.checks.checker import Checker
from stack.checks.findings import Evidence, Finding
from stack.checks.python.resolver import Resolver
from stack.checks.python.snapshot import Snapshot
from stack.checks.python.tree_check import TreeCheck
from stack.edits import Confidence, is_at_least
from stack.git.diffs import changes_with_renames
from stack.git.file_log import Touch
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.languages.known import language_of
from stack.languages.recipes import Recipe
from stack.languages.source import Source
from stack.rules import Rule
from stack.text import decode

_LINES_QUOTED = 6

FileHistory = Callable[[str], Sequence[Touch]]  # a file's changes, newest first


@dataclass(frozen=True)
class BrokenReference:
    """The findings about one reference in one file."""

    findings: tuple[Finding, ...]
    checker: Checker  # which has just found them
    touches: FileHistory  # the history that is searched for the cause
    own_touches: FileHistory  # the stack's history

    @property
    def tree_check(self) -> TreeCheck:
        assert self.checker.python.tree_check
        return self.checker.python.tree_check

    @property
    def snapshot(self) -> Snapshot:
        return self.tree_check.snapshot

    @property
    def tree(self) -> Resolver:
        return self.tree_check.tree

    @property
    def repo(self) -> Repo:
        return self.snapshot.library.repo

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
        return self.snapshot.read(self.path)

    @property
    def language(self) -> type[Source]:
        return language_of(self.path)

    @property
    def lines(self) -> set[int]:
        """Those of the findings, from 1."""
        return {finding.line for finding in self.findings}

    @property
    def is_by_fork(self) -> bool:
        """Whether the cause is looked for in the stack, and not upstream."""
        return self.touches is self.own_touches

    @property
    def removing_commit(self) -> Oid | None:
        """Upstream's commit that removed the name, where the checker found one."""
        removal = self.findings[0].removed_by
        return removal.commit if removal else None

    def is_on_its_lines(self, offset: int) -> bool:
        return self.text.count(b"\n", 0, offset) + 1 in self.lines

    def files_changed_by(self, commit: Oid) -> Iterator[tuple[str, Oid, Oid]]:
        """The path, old blob and new blob of each file in the same language that a commit modifies."""
        suffixes = self.language.suffixes
        for change in changes_with_renames(self.repo, self.repo.commit(commit).parents[0], commit):
            if change.old and change.new and change.path.endswith(suffixes) and change.old.is_file:
                yield change.path, change.old.oid, change.new.oid


@dataclass(frozen=True)
class Grounds:
    """How far a repair can be trusted, and why."""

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
class DraftRepair:
    """A repair that has yet to pass the gate."""

    kind: str
    summary: str
    grounds: Grounds
    recipe: Recipe


RepairKind = Callable[[BrokenReference], Iterator[DraftRepair]]


def hunk_of(removed: Iterable[bytes], added: Iterable[bytes]) -> str:
    """The start of each side, without the margin that they share."""
    rows = [("-", decode(line).rstrip()) for line in islice(removed, _LINES_QUOTED)]
    rows += [("+", decode(line).rstrip()) for line in islice(added, _LINES_QUOTED)]
    margin = min((len(line) - len(line.lstrip()) for _, line in rows if line), default=0)
    return "".join(f"{sign}{line[margin:]}\n" for sign, line in rows)
