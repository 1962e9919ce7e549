"""`patches apply`, `patches status` and `patches revert`. They need no git and no repository."""

import os
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import click
from packaging.version import Version

from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.terminal import say, show
from stack.errors import BadInput
from stack.manifest.patch_sets import PatchSets
from stack.report.screen import Columns, Next, Style
from stack.series.apply import Application, apply_patches
from stack.series.folder import Folder
from stack.series.installed import installed_version
from stack.series.interpreter import site_folders
from stack.series.layout import FolderLayout
from stack.series.listing import read_patches
from stack.series.model import PatchFile
from stack.series.paths import STATE_FOLDER, WORK_FOLDER
from stack.series.revert import revert_patches
from stack.series.state import AppliedPatch, SetStatus, Standing, read_status
from stack.series.transaction import open_folder
from stack.text import counted

Command = TypeVar("Command", bound=Callable[..., int])

_HEADLINES: dict[Standing, tuple[str, Style]] = {
    "applied": ("every file is as they left it", "good"),
    "edited": ("files were edited since", "bad"),
    "partial": ("only some of their files are still patched", "bad"),
    "reinstalled": ("the files were reinstalled or restored since, so none is in place", "bad"),
}


@dataclass(frozen=True)
class _Target:
    """The folders that --to or --python stand for."""

    folders: Sequence[Path]
    python: str | None
    options: str  # as they are typed again

    def first(self, wanted: Callable[[Path], object]) -> Path:
        return next(filter(wanted, self.folders), self.folders[0])

    @property
    def patched(self) -> Path:
        return self.first(
            lambda folder: any((folder / name).exists() for name in (STATE_FOLDER, WORK_FOLDER))
        )


def _target_options(command: Command) -> Command:
    to = click.option("--to", metavar="DIR", help="A source tree or a site-packages folder.")
    python = click.option(
        "--python", metavar="EXE", help="An interpreter, whose site-packages is the target."
    )
    return to(python(command))


def _target(app: App, to: str | None, python: str | None) -> _Target:
    interpreter = str(app.path(python)) if python and os.sep in python else python
    if to:
        if not app.path(to).is_dir():
            raise BadInput(f"{to} is not a folder", "give a source tree or a site-packages folder to --to")
        return _Target([app.path(to)], interpreter, f"--to {shlex.quote(to)}")
    if not python or not interpreter:
        raise BadInput("no target was given", "add --to DIR, or --python EXE for that interpreter's packages")
    return _Target(site_folders(interpreter), interpreter, f"--python {shlex.quote(python)}")


@click.command("apply")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@_target_options
@click.option("--subdir", metavar="DIR", help="The folder of the repository that the target holds.")
@click.option("--exclude", metavar="GLOB", multiple=True, help="Leave these files out. May be repeated.")
@json_option
@pass_app
def apply_command(
    app: App,
    paths: tuple[str, ...],
    to: str | None,
    python: str | None,
    subdir: str | None,
    exclude: tuple[str, ...],
    as_json: bool,
) -> int:
    """Apply patches to a source tree or an installed package: all of them, or none.

    A PATH is a patch file, a folder or a glob. With none, the manifest's patch_sets choose by the installed
    version. Context must match exactly, and changed Python must compile, with --python's interpreter if one
    is given. It exits 1 if a patch does not apply, or if no set covers the version.
    """
    target = _target(app, to, python)
    document: dict[str, Any] = {"package": None, "version": None, "none": None}
    if paths:
        layout = FolderLayout(subdir or "", exclude)
        patches = read_patches(map(app.path, paths))
        root = target.first(lambda folder: _has_top_level(folder, patches, layout))
    else:
        sets = _patch_sets(app)
        root, version = _installation(target, sets.package)
        entry = sets.select(version)
        document = {"package": sets.package, "version": str(version), "none": entry.none}
        in_repository = subdir is None and bool(sets.subdir) and _is_repository_tree(root, sets)
        layout = FolderLayout("" if in_repository else subdir or sets.subdir, entry.exclude + exclude)
        patches = read_patches([entry.folder]) if entry.folder else []
    with open_folder(root, output.notice) as folder:
        application = apply_patches(folder, patches, layout, target.python)
    for path, reason in application.unchecked.items():
        output.notice(f"{path} is not checked for syntax: {reason}")
    if application.added and not application.records and any(root.parent.glob("*.dist-info/RECORD")):
        output.notice(
            f"RECORD is not updated, since it lies outside the target; --to {root.parent} covers it"
        )
    if as_json:
        output.emit({**document, **_application_document(folder, application)})
    elif document["none"]:
        say(f"{document['package']} {document['version']} needs no patches: {document['none']}")
    else:
        what = f"{document['package']} {document['version']} in " if document["package"] else ""
        _show_application(application, f"{what}{folder.root}", target)
    return 0


def _patch_sets(app: App) -> PatchSets:
    manifest = app.optional_manifest
    if not manifest or not manifest.patch_sets:
        lack = f"{manifest.path.name} has no patch_sets" if manifest else "there is no stack.yaml"
        raise BadInput(
            f"no patches were named, and {lack} to choose them by", "patchstack patches apply PATH --to DIR"
        )
    return manifest.patch_sets


def _installation(target: _Target, package: str) -> tuple[Path, Version]:
    for folder in target.folders:
        if version := installed_version(folder, package):
            return folder, version
    raise BadInput(
        f"{package} is not installed in {', '.join(map(str, target.folders))}: no metadata gives its version",
        "give the site-packages folder that holds it; for a source tree, name the patches",
    )


def _is_repository_tree(root: Path, sets: PatchSets) -> bool:
    """An unpacked sdist has metadata too, and keeps the subdir."""
    return (root / "PKG-INFO").exists() and (root / sets.subdir).is_dir()


def _has_top_level(folder: Path, patches: Iterable[PatchFile], layout: FolderLayout) -> bool:
    paths = (diff.old_path.removeprefix(layout.prefix) for patch in patches for diff in patch.diffs)
    return any(os.path.exists(folder / path.partition("/")[0]) for path in paths)


def _application_document(folder: Folder, application: Application) -> dict[str, Any]:
    return {
        "target": str(folder.root),
        "changed": bool(application.added),
        "patches": [
            *(_patch_document(patch, "already-applied") for patch in application.present),
            *(_patch_document(patch, "applied") for patch in application.added),
        ],
        "other_patches": [patch.name for patch in application.others],
        "excluded": application.excluded,
        "records": application.records,
        "unchecked": [{"path": path, "reason": reason} for path, reason in application.unchecked.items()],
    }


def _patch_document(patch: AppliedPatch, state: str) -> dict[str, Any]:
    return {"name": patch.name, "state": state, "files": patch.files}


def _show_application(application: Application, where: str, target: _Target) -> None:
    added, present = application.added, application.present
    if added:
        files = counted(len({path for patch in added for path in patch.files}), "file")
        say((f"Applied {_patches(added)}", "good"), f" to {where}: {files} changed")
        show(Columns(([patch.name, (_files(patch), "dim")] for patch in added), cut_last=False))
        if present:
            say(f"Already applied: {_patches(present)}")
    else:
        say(("Already applied", "good"), f": {_patches(present)} in {where}. Nothing changed.")
    for path in application.excluded:
        say(("Excluded: ", "warn"), path)
    if application.others:
        say(("Also applied there: ", "warn"), ", ".join(patch.name for patch in application.others))
    if added:
        show(
            Next(
                (f"patchstack patches status {target.options}", "to check them later"),
                (f"patchstack patches revert {target.options}", "to take them off"),
            )
        )


def _patches(patches: Sequence[AppliedPatch]) -> str:
    return counted(len(patches), "patch", "patches")


def _files(patch: AppliedPatch) -> str:
    return patch.files[0] if len(patch.files) == 1 else counted(len(patch.files), "file")


@click.command("status")
@_target_options
@json_option
@pass_app
def status_command(app: App, to: str | None, python: str | None, as_json: bool) -> int:
    """Say which patches are applied, and whether their files have changed since.

    It exits 1 if a patched file was edited, restored or reinstalled.
    """
    target = _target(app, to, python)
    with open_folder(target.patched, output.notice) as folder:
        status = read_status(folder)
    if as_json:
        output.emit(_status_document(folder, status))
    elif status.overall == "not-applied":
        say(f"No patches are applied to {folder.root}")
    else:
        _show_status(folder, status, target)
    return 0 if status.overall in ("applied", "not-applied") else 1


def _status_document(folder: Folder, status: SetStatus) -> dict[str, Any]:
    return {
        "target": str(folder.root),
        "state": status.overall,
        "patches": [_patch_document(patch, status.of(patch)) for patch in status.state.patches],
        "files": [{"path": path, "state": state} for path, state in status.files.items()],
    }


def _show_status(folder: Folder, status: SetStatus, target: _Target) -> None:
    patches = status.state.patches
    say(f"{_patches(patches)} applied to {folder.root}; ", _HEADLINES[status.overall])
    show(Columns(([(status.of(p), _HEADLINES[status.of(p)][1]), p.name] for p in patches), cut_last=False))
    if status.overall in ("edited", "partial"):
        say("Files that differ:")
        differing = ([state, path] for path, state in status.files.items() if state != "patched")
        show(Columns(differing, cut_last=False))
    if status.overall == "edited":
        show(Next((f"patchstack patches revert --force {target.options}", "once the edits are saved")))
    elif status.overall != "applied":
        show(
            Next(
                (f"patchstack patches apply [PATH] {target.options}", "to patch the files again"),
                (f"patchstack patches revert {target.options}", "to clear away what is left"),
            )
        )


@click.command("revert")
@_target_options
@click.option("--force", is_flag=True, help="Discard edits that were made to patched files.")
@json_option
@pass_app
def revert_command(app: App, to: str | None, python: str | None, force: bool, as_json: bool) -> int:
    """Take all applied patches off, and restore every byte.

    It exits 1, and changes nothing, if a patched file was edited since.
    """
    with open_folder(_target(app, to, python).patched, output.notice) as folder:
        before = revert_patches(folder, discard_edits=force)
    patches, discarded = before.state.patches, before.paths("edited")
    restored = [*before.paths("patched"), *discarded]
    untouched = [path for path in before.files if path not in restored]
    if as_json:
        output.emit(
            {
                "target": str(folder.root),
                "patches": [_patch_document(patch, "reverted") for patch in patches],
                "restored": restored,
                "discarded": discarded,
                "left_alone": untouched,
            }
        )
    elif not patches:
        say(f"No patches are applied to {folder.root}. Nothing changed.")
    else:
        files = counted(len(restored), "file")
        say((f"Reverted {_patches(patches)}", "good"), f" in {folder.root}: {files} restored")
        for path in discarded:
            say(("Discarded the edit to ", "warn"), path)
        if untouched:
            say(f"Left alone: {counted(len(untouched), 'file')}, reinstalled or restored since")
    return 0
