"""The folder that a `patches` command works on, and the set of patches that belongs to it."""

import glob
import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import click
from packaging.utils import canonicalize_name
from packaging.version import Version

from stack.cli import output
from stack.cli.app import App
from stack.errors import BadInput, Refused
from stack.manifest.patch_sets import PatchSets
from stack.series.applying.installed import editable_installs, enclosing_site, installed_version
from stack.series.applying.interpreter import site_folders
from stack.series.applying.layout import FolderLayout
from stack.series.format.listing import read_patches
from stack.series.format.model import PatchFile, all_diffs
from stack.series.format.paths import STATE_FOLDER, WORK_FOLDER

Command = TypeVar("Command", bound=Callable[..., int])


@dataclass(frozen=True)
class TargetFolders:
    """The folders that --to or --python stand for."""

    folders: Sequence[Path]
    python: str | None
    options: str  # as they are typed again
    within: str = ""  # where --to is a package's own folder: the path to it from site-packages

    def first(self, wanted: Callable[[Path], object]) -> Path:
        """The first folder that is wanted, or else the first of all."""
        return next(filter(wanted, self.folders), self.folders[0])

    @property
    def patched(self) -> Path:
        return self.first(_has_state)


@dataclass(frozen=True)
class ChosenSet:
    root: Path
    layout: FolderLayout
    patches: Sequence[PatchFile]
    # The rest is known where the manifest chose the set.
    folder: Path | None = None
    package: str | None = None
    version: Version | None = None
    none: str | None = None  # why this version needs no patches


def target_options(command: Command) -> Command:
    to = click.option(
        "--to", metavar="DIR", help="A source tree, site-packages, or a package's folder in it."
    )
    python = click.option(
        "--python", metavar="EXE", help="An interpreter, whose site-packages is the target."
    )
    return to(python(command))


def layout_options(command: Command) -> Command:
    subdir = click.option(
        "--subdir", metavar="DIR", help="The folder of the repository that the target holds."
    )
    exclude = click.option(
        "--exclude", metavar="GLOB", multiple=True, help="Leave these files out. May be repeated."
    )
    return subdir(exclude(command))


def find_target(app: App, to: str | None, python: str | None) -> TargetFolders:
    interpreter = python
    if python and os.sep in python:
        interpreter = str(app.path(python))
    if to:
        folder = app.path(to)
        if not folder.is_dir():
            raise BadInput(f"{to} is not a folder", "give a source tree or a site-packages folder to --to")
        within = ""
        if not _has_state(folder):
            folder, within = enclosing_site(folder)
        return TargetFolders([folder], interpreter, f"--to {shlex.quote(to)}", within)
    if not python or not interpreter:
        raise BadInput("no target was given", "add --to DIR, or --python EXE for that interpreter's packages")
    return TargetFolders(site_folders(interpreter), interpreter, f"--python {shlex.quote(python)}")


def choose_set(
    app: App,
    target: TargetFolders,
    paths: Sequence[str],
    subdir: str | None,
    exclude: tuple[str, ...],
    strip: int | None,
    read: Callable[..., list[PatchFile]] = read_patches,
) -> ChosenSet:
    """The patches that are named, or else the manifest's set for the installed version."""
    if paths:
        layout = FolderLayout(subdir or "", exclude, target.within)
        patches = read(list(map(app.path, paths)), strip, output.notice)
        return ChosenSet(_root_for(target, patches, layout), layout, patches)
    sets = _patch_sets(app)
    root, version = _installation(target, sets.package)
    entry = sets.select(version)
    if entry.folder:
        _refuse_editable(target, lambda name, tree: name == canonicalize_name(sets.package))
    if subdir is None and sets.subdir and _is_repository_tree(root, sets):
        subdir = ""
    else:
        subdir = subdir or sets.subdir
    layout = FolderLayout(subdir, entry.exclude + exclude, target.within)
    patches = read([entry.folder], strip, output.notice) if entry.folder else []
    return ChosenSet(root, layout, patches, entry.folder, sets.package, version, entry.none)


def _root_for(target: TargetFolders, patches: Sequence[PatchFile], layout: FolderLayout) -> Path:
    """The first of the target's folders that has a top-level name which the patches change."""
    named = [diff.old_path for diff in all_diffs(patches) if not layout.excludes(diff.path)]
    tops = {layout.in_target(path).partition("/")[0] for path in named}
    for folder in target.folders:
        if any(os.path.exists(folder / top) for top in tops):
            return folder
    _refuse_editable(target, lambda name, tree: any(_provides(tree, top) for top in tops))
    return target.folders[0]


def _has_state(folder: Path) -> bool:
    return any((folder / name).exists() for name in (STATE_FOLDER, WORK_FOLDER))


def _refuse_editable(target: TargetFolders, is_meant: Callable[[str, Path], bool]) -> None:
    """`is_meant` is given the name and the source tree of each editable install."""
    for folder in target.folders:
        for name, tree in editable_installs(folder):
            if is_meant(name, tree):
                raise Refused(
                    f"{name} is an editable install: its files are in {tree}, not in site-packages",
                    f"patch that tree instead: patchstack patches apply PATH --to {shlex.quote(str(tree))}",
                )


def _provides(tree: Path, top: str) -> bool:
    """Whether a path that starts with `top` is for this project, from its root or from its packages."""
    return tree.name == top or os.path.exists(tree / top) or any(tree.glob(f"*/{glob.escape(top)}"))


def _patch_sets(app: App) -> PatchSets:
    manifest = app.optional_manifest
    if not manifest or not manifest.patch_sets:
        lack = f"{manifest.path.name} has no patch_sets" if manifest else "there is no stack.yaml"
        raise BadInput(f"no patches were named, and {lack} to choose them by", "give their folder as PATH")
    return manifest.patch_sets


def _installation(target: TargetFolders, package: str) -> tuple[Path, Version]:
    for folder in target.folders:
        if version := installed_version(folder, package):
            return folder, version
    _refuse_editable(target, lambda name, tree: name == canonicalize_name(package))
    raise BadInput(
        f"{package} is not installed in {', '.join(map(str, target.folders))}: no metadata gives its version",
        "give the site-packages folder that holds it; for a source tree, name the patches",
    )


def _is_repository_tree(root: Path, sets: PatchSets) -> bool:
    """An unpacked sdist has metadata too, and keeps the subdir."""
    return (root / "PKG-INFO").exists() and (root / sets.subdir).is_dir()
