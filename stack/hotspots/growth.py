"""Whether the fork is growing."""

from collections.abc import Sequence
from dataclasses import dataclass

from stack.git.history import stack_commits
from stack.git.repo import Repo
from stack.git.revisions import Range
from stack.storage.cache import cache_of


@dataclass(frozen=True)
class Size:
    release: str
    patches: int
    lines: int  # added to upstream's files, or taken from them


def growth(repo: Repo, stacks: Sequence[Range]) -> tuple[Size, ...]:
    """Of the latest stack on each release."""
    latest = {stack.base.commit: stack for stack in stacks}
    return tuple(
        Size(stack.base.ref, len(stack_commits(repo, stack)), _lines(repo, stack))
        for stack in latest.values()
    )


def _lines(repo: Repo, stack: Range) -> int:
    ends = stack.base.commit, stack.tip.commit

    def count() -> int:
        rows = repo.git.run("diff-tree", "-r", "--numstat", "--no-renames", "--diff-filter=MD", *ends)
        return sum(
            int(field) for row in rows.splitlines() for field in row.split(b"\t")[:2] if field.isdigit()
        )

    return cache_of(repo).remembered(("upstream's lines", ends), int, count)
