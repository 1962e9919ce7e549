"""Running `patches apply` on a release as its wheel would have it, in a scratch folder."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from stack.errors import Refused
from stack.git.objects import FOLDER, SYMLINK, Oid
from stack.git.repo import Repo
from stack.languages.python.layout import is_side_file
from stack.series.applying.apply import stage_patches
from stack.series.applying.folder import Folder
from stack.series.applying.layout import FolderLayout
from stack.series.format.model import PatchFile
from stack.series.format.paths import all_parents


def refusal_on(
    repo: Repo, release: Oid, patches: Sequence[PatchFile], layout: FolderLayout
) -> Refused | None:
    with tempfile.TemporaryDirectory(dir=repo.scratch) as name:
        root = Path(name)
        try:
            _install(repo, release, _paths(patches, layout), layout, root)
            stage_patches(Folder(root), patches, layout)
        except Refused as refusal:
            return refusal
    return None


def _paths(patches: Sequence[PatchFile], layout: FolderLayout) -> set[str]:
    paths: set[str] = set()
    for patch in map(layout.place, patches):
        for diff in (*patch.diffs, *patch.unstripped):
            paths.update((diff.old_path, diff.path))
    return paths


def _install(repo: Repo, release: Oid, paths: set[str], layout: FolderLayout, root: Path) -> None:
    """Only these files and their folders. A wheel has no tests, documents or examples at its top."""
    (root / "release-0.dist-info").mkdir()
    for path in sorted(paths | all_parents(paths)):
        entry = repo.entry(release, layout.in_repository(path))
        if entry is None or is_side_file(path.partition("/")[0] + "/"):
            continue
        if entry.mode == FOLDER:
            (root / path).mkdir()
            (root / path / ".other-files").touch()
        elif entry.is_file or entry.mode == SYMLINK:
            (root / path).write_bytes(repo.read(entry.oid))
