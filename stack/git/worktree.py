"""Linked work trees that the tool makes, apart from the user's checkout."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from stack.files import remove_folder, replace_file
from stack.git.objects import Oid
from stack.git.process import Git
from stack.git.repo import Repo

# Hooks are the user's programs for their own checkouts; a sparse checkout would hide conflicted files.
PLAIN = (
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "core.sparseCheckout=false"),
    *("-c", "index.sparse=false"),
    *("-c", "core.fsmonitor=false"),
)


def add_worktree(repo: Repo, path: Path, commit: Oid) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Twice --force takes over the registration of a work tree that was deleted or never finished.
    repo.git.run(
        *PLAIN, "worktree", "add", "--force", "--force", "--detach", "--no-checkout", str(path), commit
    )
    relink(repo, path)
    Git(path).run(*PLAIN, "-c", "checkout.workers=0", "read-tree", "--reset", "-u", commit)


def admin_folder(repo: Repo, path: Path) -> Path | None:
    """Where this repository keeps a linked work tree's HEAD and index, wherever the work tree says it is."""
    link = path / ".git"
    if not link.is_file():
        return None
    name = Path(os.fsdecode(link.read_bytes()).strip()).name
    folder = repo.common_dir / "worktrees" / name
    if not name or not (folder / "gitdir").is_file():
        return None
    # The name may have gone to another work tree since this one was pruned.
    registered = Path(os.fsdecode((folder / "gitdir").read_bytes()).strip())
    if registered.parts[-3:] == link.parts[-3:]:
        return folder
    return None


def relink(repo: Repo, path: Path) -> None:
    """Tie a work tree to this repository. In a copied clone, git's absolute links lead to the original."""
    admin, link = admin_folder(repo, path), path.resolve() / ".git"
    if admin is None:
        # Without its link, no git that runs there can reach into another repository.
        if link.is_file():
            link.unlink()
        return
    wanted = {
        link: f"gitdir: {os.path.relpath(admin.resolve(), link.parent)}\n",
        admin / "gitdir": f"{link}\n",
    }
    for file, text in wanted.items():
        if file.read_bytes() != os.fsencode(text):
            replace_file(file, os.fsencode(text))


def nested_repositories(path: Path) -> list[Path]:
    found, pending = [], [path]
    while pending:
        folder = pending.pop()
        if folder != path and os.path.lexists(folder / ".git"):
            found.append(folder)
        else:
            with os.scandir(folder) as entries:
                pending += [Path(entry.path) for entry in entries if entry.is_dir(follow_symlinks=False)]
    return found


def remove_worktree(repo: Repo, path: Path) -> None:
    remove_folder(path)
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
