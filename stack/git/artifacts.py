"""Changes in a work tree that nobody made: line ends, and names that differ only by case."""

import os
import unicodedata
from pathlib import Path
from typing import NamedTuple

from stack.errors import Refused
from stack.git.checkouts import snapshots
from stack.git.diffs import changes
from stack.git.objects import FOLDER, Entry, Oid
from stack.git.process import Git
from stack.git.repo import Repo


def without_artifacts(repo: Repo, folder: Path, shown: Oid, tree: Oid) -> Oid:
    """`tree` was read from a checkout of `shown`. Files that nobody edited get their entries back."""
    unedited = {}
    for change in changes(repo, shown, tree):
        if not (change.old and change.new):
            continue
        for path in _sharing_a_file(repo, folder, shown, change.path):
            entry = repo.entry(shown, path)
            if (
                entry
                and entry.mode == change.new.mode
                and _is_as_checked_out(repo, folder, shown, path, entry)
            ):
                unedited[change.path] = change.old
                break
    return repo.edit_tree(tree, unedited) if unedited else tree


class EditedFiles(NamedTuple):
    tracked: Oid
    everything: Oid


def edited_files(repo: Repo, folder: Path, index: Path, shown: Oid) -> EditedFiles:
    """A checkout of `shown` as it has been edited."""
    tracked, everything = snapshots(repo, folder, index)
    edited = without_artifacts(repo, folder, shown, tracked)
    if everything == tracked:
        return EditedFiles(edited, edited)
    return EditedFiles(edited, without_artifacts(repo, folder, shown, everything))


def require_distinct_files(repo: Repo, folder: Path, tree: Oid, paths: list[str]) -> None:
    for path in paths:
        if len(alike := _sharing_a_file(repo, folder, tree, path)) > 1:
            raise Refused(
                f"{' and '.join(alike)} are one file on this disk, so an edit cannot be meant for just one",
                "do this in a clone on a disk that tells upper from lower case",
            )


def _sharing_a_file(repo: Repo, folder: Path, tree: Oid, path: str) -> list[str]:
    """The path, and the other paths of the tree that this disk takes for the same name."""
    spellings = {"": Entry(FOLDER, tree)}
    for part in map(_folded, path.split("/")):
        parents, spellings = spellings, {}
        for parent_path, parent in parents.items():
            if parent.mode != FOLDER:
                continue
            for name, entry in repo.tree(parent.oid).items():
                if _folded(name) == part:
                    spellings[os.path.join(parent_path, name)] = entry
    others = (other for other in spellings if other != path and _is_same_file(folder / path, folder / other))
    return sorted([path, *others])


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def _is_same_file(one: Path, other: Path) -> bool:
    return os.path.lexists(one) and os.path.lexists(other) and os.path.samestat(one.lstat(), other.lstat())


def _is_as_checked_out(repo: Repo, folder: Path, shown: Oid, path: str, entry: Entry) -> bool:
    """Whether a file has the bytes that git wrote for `entry`. Added again, those may make another blob."""
    file = folder / path
    if not entry.is_file or file.is_symlink() or not file.is_file():
        return False
    content = file.read_bytes()
    if content == repo.read(entry.oid):
        return True
    # Each try at a stop asks about the same files, and each answer takes a process.
    digests: dict[object, Oid] = repo.memo.setdefault(_is_as_checked_out, {})
    key = folder, shown, path, entry
    if key not in digests:
        digests[key] = repo.id_for(Git(folder).run("cat-file", "--filters", f"--path={path}", entry.oid))
    return repo.id_for(content) == digests[key]
