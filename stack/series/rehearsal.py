"""Running `patches apply` on a release as its wheel would have it, in a scratch folder."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from stack.compare.lines import PROSE
from stack.compare.occurrences import occurrences
from stack.errors import Refused
from stack.git.objects import SUBMODULE, Oid
from stack.git.repo import Repo
from stack.languages.python.layout import PROJECT_FILES, is_side_file
from stack.series.applying.apply import stage_patches
from stack.series.applying.folder import Folder
from stack.series.applying.layout import FolderLayout
from stack.series.applying.modules import MissingModule
from stack.series.format.model import PatchFile
from stack.series.format.paths import escape_route


def refusal_on(
    repo: Repo, release: Oid, patches: Sequence[PatchFile], layout: FolderLayout
) -> Refused | None:
    with tempfile.TemporaryDirectory(dir=repo.scratch) as name:
        root = Path(name)
        try:
            _install(repo, release, _paths(patches, layout), layout, root)
            _stage(repo, release, root, patches, layout)
        except Refused as refusal:
            return refusal
    return None


def _stage(repo: Repo, release: Oid, root: Path, patches: Sequence[PatchFile], layout: FolderLayout) -> None:
    while True:
        try:
            stage_patches(Folder(root), patches, layout)
        except MissingModule as missing:
            # One that the release imports itself must be made by the build.
            dotted, built = missing.stem.replace("/", ".").encode(), root / f"{missing.stem}.so"
            if (
                not built.parent.is_dir()
                or not occurrences(repo, release, [dotted], suffixes=[".py"])[dotted]
            ):
                raise
            built.touch()
        else:
            return


def _paths(patches: Sequence[PatchFile], layout: FolderLayout) -> set[str]:
    paths: set[str] = set()
    for patch in map(layout.place, patches):
        for diff in (*patch.diffs, *patch.unstripped):
            paths.update((diff.old_path, diff.path))
    return paths


def _install(repo: Repo, release: Oid, patched: set[str], layout: FolderLayout, root: Path) -> None:
    """Files that no patch reads are empty."""
    (root / "release-0.dist-info").mkdir()
    for name, entry in repo.files(release).items():
        path = layout.in_target(name)
        if name.startswith(layout.prefix) and entry.mode != SUBMODULE and _is_in_a_wheel(path):
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(repo.read(entry.oid) if path in patched else b"")


def _is_in_a_wheel(path: str) -> bool:
    """At its top, a wheel has packages and modules: no tests, documents, examples or build files."""
    top, slash, _ = path.partition("/")
    if escape_route(path) or top.startswith("."):
        return False
    return not is_side_file(f"{top}/") if slash else not path.endswith(PROSE) and path not in PROJECT_FILES
