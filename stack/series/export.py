"""Writing a stack as a folder of patch files."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from stack.errors import BadInput, StackError
from stack.files import replace_file
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.progress import Progress, silent
from stack.series.commits import patched_tree
from stack.series.description import ID_FIELD, format_description
from stack.series.diff_writer import format_diff
from stack.series.listing import SERIES, read_series
from stack.series.patch_parser import parse_patch_file

_HUNK_HEADER = re.compile(rb"^@@ -.*", re.M)


@dataclass(frozen=True)
class ExportedPatch:
    id: str
    commit: Oid
    subject: str
    file: str
    change: Literal["added", "changed", "unchanged"]
    caveat: str | None  # what another tool needs to take this file


@dataclass(frozen=True)
class Export:
    folder: Path
    patches: tuple[ExportedPatch, ...]
    removed: tuple[str, ...]
    unlisted: tuple[str, ...]  # files of another origin that the series listed, and lists no more


def export_patches(
    repo: Repo, commits: Mapping[str, Commit], folder: Path, progress: Progress = silent
) -> Export:
    """`commits` holds the stack in order, by id."""
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is not a folder", "name a folder for the patch files")
    listed = [entry.name for _, entry in read_series(folder)] if (folder / SERIES).is_file() else []
    earlier = {path.name for path in folder.glob("*.patch") if _is_exported(path)}
    patches, writes = [], {}
    for done, (patch_id, commit) in enumerate(commits.items()):
        progress("Exporting", done, len(commits))
        path = folder / f"{patch_id}.patch"
        if os.path.lexists(path) and path.name not in earlier and path.name not in listed:
            raise BadInput(
                f"{path} is in the way, and no export wrote it", "move it, or export to another folder"
            )
        diff = format_diff(repo, commit)
        content = format_description(commit, patch_id) + (b"\n" + diff if diff else b"")
        change: Literal["added", "changed", "unchanged"] = "added"
        if path.is_file():
            change = "unchanged" if _still_serves(repo, commit, path.read_bytes(), content) else "changed"
        if change != "unchanged":
            writes[path] = content
        patches.append(ExportedPatch(patch_id, commit.oid, commit.subject, path.name, change, _caveat(diff)))
    names = [patch.file for patch in patches]
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in writes.items():
        replace_file(path, content)
    replace_file(folder / SERIES, os.fsencode("".join(f"{name}\n" for name in names)))
    stale = sorted(earlier.difference(names))
    for name in stale:
        (folder / name).unlink()
    unlisted = (name for name in listed if name not in names and (folder / name).is_file())
    return Export(folder, tuple(patches), tuple(stale), tuple(unlisted))


def _is_exported(path: Path) -> bool:
    """An export's file names itself, so a copy that someone made of it is not taken for one."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(100_000).replace(b"\r\n", b"\n").partition(b"\n\n")[0]
    return os.fsencode(f"{ID_FIELD}: {path.stem}") in head.split(b"\n")


def _still_serves(repo: Repo, commit: Commit, old: bytes, new: bytes) -> bool:
    """Whether the file of an earlier export differs at most in line numbers that lead to the same places."""
    if old == new:
        return True
    if _HUNK_HEADER.sub(b"@@", old) != _HUNK_HEADER.sub(b"@@", new):
        return False
    try:
        return patched_tree(repo, repo.parent_tree(commit), parse_patch_file(old, "")[0]) == commit.tree
    except StackError:
        return False


def _caveat(diff: bytes) -> str | None:
    if not diff:
        return "changes nothing: git am needs --empty=keep, git apply --allow-empty, and quilt push -f"
    if b"\nGIT binary patch\n" in diff:
        return "changes a binary file, which quilt cannot apply"
    if b"\r\n" in diff:
        return "has CRLF lines: git am needs --keep-cr"
    return None
