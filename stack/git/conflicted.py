"""A linked work tree in the state of a cherry-pick that stopped."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from stack.git.checkouts import git_path, index_rows
from stack.git.objects import Commit, Entry, Oid
from stack.git.process import Git
from stack.git.repo import Repo
from stack.git.worktree import PLAIN, add_worktree, remove_worktree


@dataclass(frozen=True)
class WorktreeState:
    head: Oid
    index: Path
    picking: bool  # git still takes it to be in a cherry-pick
    unmerged: frozenset[str]


def read_state(folder: Path) -> WorktreeState | None:
    """None where the folder is not a working work tree, as after someone deleted it."""
    if not (folder / ".git").is_file():
        return None
    git = Git(folder)
    found = git.attempt("rev-parse", "--path-format=absolute", "--git-path", "index", "HEAD")
    staged = git.attempt("ls-files", "-z", "--unmerged")
    if found.returncode or staged.returncode:
        return None
    index, head = os.fsdecode(found.stdout).removesuffix("\n").rsplit("\n", 1)
    unmerged = frozenset(row.partition("\t")[2] for row in os.fsdecode(staged.stdout).split("\0") if row)
    picking = git.holds("rev-parse", "--quiet", "--verify", "CHERRY_PICK_HEAD")
    return WorktreeState(Oid(head), Path(index), picking, unmerged)


def staged_entries(folder: Path, tree: Oid) -> dict[str, Entry]:
    """The files in the index that differ from `tree`, except those in conflict."""
    listing = Git(folder).run("diff-index", "--cached", "-z", "--diff-filter=AMT", tree, "--")
    rows = os.fsdecode(listing).split("\0")
    entries = {}
    for header, path in zip(rows[:-1:2], rows[1::2], strict=True):
        _, mode, _, oid, _ = header.split(" ")
        entries[path] = Entry(mode, Oid(oid))
    return entries


def write_files(repo: Repo, folder: Path, entries: Mapping[str, Entry | None]) -> None:
    """Check out or delete files, leaving the index as it is."""
    for path, entry in entries.items():
        if entry is None:
            (folder / path).unlink(missing_ok=True)
    index = repo.scratch / "files-index"
    index.unlink(missing_ok=True)
    git, env = Git(folder), {"GIT_INDEX_FILE": str(index)}
    git.run(*PLAIN, "update-index", "-z", "--index-info", stdin=index_rows(repo, entries), env=env)
    git.run(*PLAIN, "checkout-index", "--all", "--force", env=env)


def show_conflict(
    repo: Repo,
    folder: Path,
    head: Oid,
    change: Commit,
    merged: Oid,
    stages: Mapping[str, Sequence[Entry | None]],
    reuse: bool,
) -> None:
    """Make `folder` show the tree `merged`. Whatever it held is discarded."""
    git = Git(folder)
    if reuse:
        git.run(*PLAIN, "update-ref", "--no-deref", "HEAD", head)
    else:
        remove_worktree(repo, folder)
        add_worktree(repo, folder, head)
    # An empty reflog makes git keep one whatever the settings, and this one tells of this stop only.
    reflog = git_path(folder, "logs/HEAD")
    reflog.parent.mkdir(exist_ok=True)
    reflog.write_bytes(b"")
    # Clean before the checkout, which may change what git ignores.
    git.run(*PLAIN, "clean", "-fdq")
    git.run(*PLAIN, "read-tree", "--reset", "-u", merged)
    rows = []
    for path, sides in stages.items():
        rows.append(f"0 {'0' * repo.oid_length}\t{path}\0")
        for number, side in enumerate(sides, 1):
            if side:
                rows.append(f"{side.mode} {side.oid} {number}\t{path}\0")
    git.run(*PLAIN, "update-index", "-z", "--index-info", stdin=os.fsencode("".join(rows)))
    git.run(*PLAIN, "update-ref", "--no-deref", "CHERRY_PICK_HEAD", change.oid)
    (Path(git.line("rev-parse", "--absolute-git-dir")) / "MERGE_MSG").write_bytes(change.message)


def stage(folder: Path, paths: Iterable[str]) -> None:
    """Put the files in the index as they are, or take them out where they are gone."""
    listed = b"".join(os.fsencode(path) + b"\0" for path in paths)
    Git(folder).run(*PLAIN, "update-index", "--add", "--remove", "-z", "--stdin", stdin=listed)
