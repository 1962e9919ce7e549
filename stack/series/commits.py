"""Patches to git trees and commits, with no checkout."""

import re
from collections.abc import Iterable, Sequence

from stack.errors import BadInput
from stack.git.objects import FOLDER, SUBMODULE, Commit, Entry, Oid
from stack.git.repo import Repo
from stack.progress import Progress, silent
from stack.series.applying.staging import Staged
from stack.series.format.description import describe
from stack.series.format.model import MAX_FILE_BYTES, File, PatchFile


class TreeSource:
    def __init__(self, repo: Repo, tree: Oid) -> None:
        self._repo = repo
        self._tree = tree

    def read(self, path: str, as_link: bool) -> File | None:
        entry = self._repo.entry(self._tree, path)
        if entry is None or entry.mode == FOLDER:
            return None
        if entry.mode != SUBMODULE and self._repo.size(entry.oid) > MAX_FILE_BYTES:
            raise BadInput(f"{path} has more than {MAX_FILE_BYTES:,} bytes", "ship it outside the patches")
        return entry_file(self._repo, entry)

    def files_below(self, path: str) -> Iterable[str]:
        entry = self._repo.entry(self._tree, path)
        if entry is None or entry.mode != FOLDER:
            return []
        return [f"{path}/{name}" for name in self._repo.files(entry.oid)]


def entry_file(repo: Repo, entry: Entry) -> File:
    """A tree's entry as a diff shows it."""
    if entry.mode == SUBMODULE:
        return File(SUBMODULE, f"Subproject commit {entry.oid}\n".encode())
    return File(entry.mode, repo.read(entry.oid))


def patched_tree(repo: Repo, tree: Oid, patch: PatchFile) -> Oid:
    """Raises DoesNotApply where the patch does not fit."""
    changed = Staged(TreeSource(repo, tree)).apply(patch)
    # Removals go first, since a file may take the place of a folder that they empty.
    tree = repo.edit_tree(tree, {path: None for path, file in changed.items() if file is None})
    written = {path: _entry(repo, patch, path, file) for path, file in changed.items() if file}
    return repo.edit_tree(tree, written)


def _entry(repo: Repo, patch: PatchFile, path: str, file: File) -> Entry:
    if file.mode != SUBMODULE:
        return Entry(file.mode, repo.write("blob", file.content))
    found = re.fullmatch(rb"Subproject commit ([0-9a-f]{%d})(-dirty)?\n" % repo.oid_length, file.content)
    if not found:
        raise BadInput(f"{patch.name}: {path}: the submodule's line names no commit", "make the patch again")
    return Entry(SUBMODULE, Oid(found[1].decode()))


def commit_patches(
    repo: Repo, base: Oid, patches: Sequence[PatchFile], progress: Progress = silent
) -> list[Commit]:
    """One commit for each patch, on `base`. No ref moves. Author and date default to the user and now."""
    commits = [repo.commit(base)]
    user, _, now = repo.identity.rpartition(b"> ")
    for done, patch in enumerate(patches):
        progress("Importing", done, len(patches))
        tree = patched_tree(repo, commits[-1].tree, patch)
        described = describe(patch)
        author = b"%s %s" % (described.person or user + b">", described.moment or now)
        oid = repo.write_commit(tree, [commits[-1].oid], described.message, author, described.encoding)
        commits.append(repo.commit(oid))
    return commits[1:]
