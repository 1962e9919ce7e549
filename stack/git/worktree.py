"""Linked work trees that the tool makes, apart from the user's checkout."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from stack.git.objects import Oid
from stack.git.process import Git
from stack.git.repo import Repo

# Hooks are the user's programs for their own checkouts; a sparse checkout would hide conflicted files.
PLAIN = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.sparseCheckout=false", "-c", "index.sparse=false")


def add_worktree(repo: Repo, path: Path, commit: Oid) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Twice --force takes over the registration of a work tree that was deleted or never finished.
    repo.git.run(
        *PLAIN, "worktree", "add", "--force", "--force", "--detach", "--no-checkout", str(path), commit
    )
    Git(path).run(*PLAIN, "read-tree", "--reset", "-u", commit)


def remove_worktree(repo: Repo, path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    # Not `git worktree prune`, which would also drop the user's work trees on unmounted disks.
    for link in repo.common_dir.glob("worktrees/*/gitdir"):
        target = link.parent / os.fsdecode(link.read_bytes()).removesuffix("\n")
        if target.resolve() == (path / ".git").resolve():
            shutil.rmtree(link.parent)


@contextlib.contextmanager
def temporary_worktree(repo: Repo, commit: Oid) -> Iterator[Path]:
    path = Path(tempfile.mkdtemp(dir=repo.scratch))
    try:
        add_worktree(repo, path, commit)
        yield path
    finally:
        remove_worktree(repo, path)
