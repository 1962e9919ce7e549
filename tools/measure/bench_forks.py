"""Other forks beside sglang: a cold `check` with the fork's side of each conflict, and `bump` to a stop.

Usage: bench_forks COPY...
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from stack.git.repo import Repo
from stack.git.revisions import Range, resolve_range
from tools.accuracy.corpus import STACK, UNREPAIRED_STACK, Corpus, patchstack
from tools.accuracy.forks import fork_bumps
from tools.measure.timing import PATCHSTACK, Contender, compare, git

_OLD, _NEW = "v0.5.15", "v0.5.16"


def _bumps(corpus: Corpus) -> Iterator[tuple[str, Path, Range, Range]]:
    """Each with its repository, its old stack, and that stack carried to the new base."""
    with Repo(corpus.sglang()) as repo:
        old = resolve_range(repo, f"{_OLD}..{STACK}{_OLD}")
        yield "sglang", repo.path, old, resolve_range(repo, f"{_NEW}..{UNREPAIRED_STACK}{_NEW}")
    for table in ("forks", "more-forks"):
        for repo, bump in fork_bumps(corpus, table):
            yield bump.name, repo.path, bump.old, bump.carried(repo)


def _contenders(name: str, folder: Path, old: Range, new: Range) -> tuple[Contender, Contender]:
    previous, stack = (f"{stack.base.commit}..{stack.tip.commit}" for stack in (old, new))

    def forget() -> None:
        shutil.rmtree(folder / ".git" / "patchstack", ignore_errors=True)

    def start_afresh() -> None:
        forget()
        git(folder, "worktree", "prune")
        for ref in git(
            folder, "for-each-ref", "--format=%(refname)", "refs/patchstack", "refs/heads"
        ).split():
            git(folder, "update-ref", "-d", ref)
        git(folder, "branch", "production", old.tip.commit)
        (folder / "stack.yaml").unlink(missing_ok=True)
        patchstack(folder, "init", f"{old.base.commit}..production")

    check = [*PATCHSTACK, "check", stack, "--previous", previous]
    bump = [*PATCHSTACK, "bump", new.base.commit]
    return Contender(name, check, folder, forget, (0, 1)), Contender(
        name, bump, folder, start_afresh, (0, 1, 3)
    )


def main(copies: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        corpus = Corpus(copies, Path(scratch), shows_diffs=False)
        checks, bumps = zip(*(_contenders(*bump) for bump in _bumps(corpus)), strict=True)
        compare("A cold check", checks, rounds=1)
        compare("A bump, to its first stop or its end", bumps, rounds=1)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    main([Path(copy).resolve() for copy in sys.argv[1:]])
