"""What a comparison says: a verdict on one pick, or the ledger of a whole stack."""

from dataclasses import dataclass
from typing import Literal, get_args

from stack.git.objects import Oid
from stack.git.revisions import Range

Fate = Literal["kept", "folded", "upstream", "dropped", "lost"]


@dataclass(frozen=True)
class Excerpt:
    """Lines of one hunk, as its commit has them."""

    path: str
    line: int  # of the first of them; 0 for a change to the file as a whole, such as its mode
    diff: str  # each line starts with + or -, but for the " ..." that stands for lines left out

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


@dataclass(frozen=True)
class Row:
    """One commit of the old stack."""

    commit: Oid
    subject: str
    fate: Fate
    into: tuple[Oid, ...] = ()  # the new commits that carry it, the main one first
    missing: tuple[Excerpt, ...] = ()
    reason: str | None = None
    id: str | None = None  # known where there is a manifest
    repair: bool = False  # it was made on a candidate, and the old stack never had it
    merge: Oid | None = None  # the merge on the old branch that brought it

    @property
    def patch(self) -> Oid:
        """The commit under which a manifest lists it."""
        return self.merge or self.commit


@dataclass(frozen=True)
class RemovedLines:
    """Upstream lines that a carried patch removes, though the old stack never touched them."""

    commit: Oid  # of the new stack
    subject: str
    excerpt: Excerpt


@dataclass(frozen=True)
class Addition:
    """A commit of the new stack that carries nothing from the old one."""

    commit: Oid
    subject: str


@dataclass(frozen=True)
class Ledger:
    old: Range
    new: Range
    patches: tuple[Row, ...]
    removed_upstream: tuple[RemovedLines, ...] = ()
    added: tuple[Addition, ...] = ()

    @property
    def lost(self) -> list[Row]:
        return [row for row in self.patches if row.fate == "lost"]

    @property
    def tally(self) -> str:
        fates = [row.fate for row in self.patches]
        counts = [f"{fates.count(fate)} {fate}" for fate in get_args(Fate) if fate in fates]
        return ", ".join(counts) or "none"


@dataclass(frozen=True)
class Verdict:
    """Whether the new base already has a pick. It is stored in run records: a new field needs a default."""

    verdict: Literal["yes", "partly", "no"] = "no"
    evidence: tuple[str, ...] = ()
    commits: tuple[Oid, ...] = ()  # the upstream commits that the evidence names
    remaining: tuple[tuple[str, str], ...] = ()  # for "partly": the path and text of each hunk upstream lacks
