"""`patches apply`, `patches status` and `patches revert`. They need no git and no repository."""

import shlex
from collections.abc import Sequence
from typing import Any

import click

from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.commands.patches import dry_run_option, strip_option
from stack.cli.commands.patches_target import (
    TargetFolders,
    choose_set,
    find_target,
    layout_options,
    target_options,
)
from stack.cli.terminal import say, show
from stack.errors import Refused
from stack.report.screen import Columns, Next, Part, Style
from stack.series.applying.apply import Application, stage_patches
from stack.series.applying.folder import Folder
from stack.series.applying.installed import enclosing_site
from stack.series.applying.revert import revert_patches
from stack.series.applying.state import AppliedPatch, SetStatus, Standing, read_status
from stack.series.applying.transaction import commit, open_folder
from stack.text import counted

_HEADLINES: dict[Standing, tuple[str, Style]] = {
    "applied": ("every file is as they left it", "good"),
    "edited": ("files were edited since", "bad"),
    "partial": ("only some of their files are still patched", "bad"),
    "reinstalled": ("the files were reinstalled or restored since, so none is in place", "bad"),
}


@click.command("apply")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@target_options
@layout_options
@strip_option
@dry_run_option
@json_option
@pass_app
def apply_command(
    app: App,
    paths: tuple[str, ...],
    to: str | None,
    python: str | None,
    subdir: str | None,
    exclude: tuple[str, ...],
    strip: int | None,
    dry_run: bool,
    as_json: bool,
) -> int:
    """Apply patches to a source tree or an installed package: all of them, or none.

    A PATH is a patch file, a folder or a glob. With none, the manifest's patch_sets choose by the installed
    version. Context must match exactly, and changed Python must compile, with --python's interpreter if one
    is given. It exits 1 if a patch does not apply, or if no set covers the version.
    """
    target = find_target(app, to, python)
    chosen = choose_set(app, target, paths, subdir, exclude, strip)
    with open_folder(chosen.root, output.notice) as folder:
        application = stage_patches(folder, chosen.patches, chosen.layout, target.python)
        if application.added and not dry_run:
            commit(folder)
    for path, reason in application.unchecked.items():
        output.notice(f"{path} is not checked for syntax: {reason}")
    if application.added and not application.records and enclosing_site(folder.root)[1]:
        output.notice(
            "RECORD is not updated, since earlier patches were applied here without it; revert them first"
        )
    if as_json:
        output.emit(
            {
                "package": chosen.package,
                "version": str(chosen.version) if chosen.version else None,
                "none": chosen.none,
                **_application_document(folder, application),
                "written": bool(application.added) and not dry_run,
            }
        )
    elif chosen.none:
        say(f"{chosen.package} {chosen.version} needs no patches: {chosen.none}")
    else:
        what = f"{chosen.package} {chosen.version} in " if chosen.package else ""
        _show_application(application, f"{what}{folder.root}", target, dry_run)
    return 0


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


def _show_application(application: Application, where: str, target: TargetFolders, dry_run: bool) -> None:
    added, present = application.added, application.present
    if added:
        paths: set[str] = set()
        for patch in added:
            paths.update(patch.files)
        files = counted(len(paths), "file")
        did, changed = ("Would apply", "to change") if dry_run else ("Applied", "changed")
        say((f"{did} {_patches(added)}", "good"), f" to {where}: {files} {changed}")
        show(Columns(([patch.name, (_files(patch), "dim")] for patch in added), cut_last=False))
        if present:
            say(f"Already applied: {_patches(present)}")
    else:
        say(("Already applied", "good"), f": {_patches(present)} in {where}. Nothing changed.")
    for path in application.excluded:
        say(("Excluded: ", "warn"), path)
    if application.others:
        say(("Also applied there: ", "warn"), ", ".join(patch.name for patch in application.others))
    if added and not dry_run:
        show(
            Next(
                (f"patchstack patches status {target.options}", "to check them later"),
                (f"patchstack patches revert {target.options}", "to take them off"),
            )
        )


def _patches(patches: Sequence[AppliedPatch]) -> str:
    return counted(len(patches), "patch", "patches")


def _files(patch: AppliedPatch) -> str:
    if len(patch.files) == 1:
        return patch.files[0]
    return counted(len(patch.files), "file")


@click.command("status")
@target_options
@json_option
@pass_app
def status_command(app: App, to: str | None, python: str | None, as_json: bool) -> int:
    """Say which patches are applied, and whether their files have changed since.

    It exits 1 if a patched file was edited, restored or reinstalled.
    """
    target = find_target(app, to, python)
    with open_folder(target.patched, output.notice) as folder:
        status = read_status(folder)
    if as_json:
        output.emit(_status_document(folder, status))
    elif status.overall == "not-applied":
        say(f"No patches are applied to {folder.root}")
    else:
        _show_status(folder, status, target)
    if status.overall in ("applied", "not-applied"):
        return 0
    return 1


def _status_document(folder: Folder, status: SetStatus) -> dict[str, Any]:
    return {
        "target": str(folder.root),
        "state": status.overall,
        "patches": [_patch_document(patch, status.of(patch)) for patch in status.state.patches],
        "files": [{"path": path, "state": state} for path, state in status.files.items()],
    }


def _show_status(folder: Folder, status: SetStatus, target: TargetFolders) -> None:
    patches = status.state.patches
    say(f"{_patches(patches)} applied to {folder.root}; ", _HEADLINES[status.overall])
    rows: list[list[Part]] = []
    for patch in patches:
        standing = status.of(patch)
        _, style = _HEADLINES[standing]
        rows.append([(standing, style), patch.name])
    show(Columns(rows, cut_last=False))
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
@target_options
@click.option("--force", is_flag=True, help="Discard edits that were made to patched files.")
@json_option
@pass_app
def revert_command(app: App, to: str | None, python: str | None, force: bool, as_json: bool) -> int:
    """Take all applied patches off, and restore every byte.

    It exits 1, and changes nothing, if a patched file was edited since.
    """
    target = find_target(app, to, python)
    with open_folder(target.patched, output.notice) as folder:
        _require_only_this_package(folder, target)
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


def _require_only_this_package(folder: Folder, target: TargetFolders) -> None:
    if target.within and any(not path.startswith(target.within) for path in read_status(folder).files):
        raise Refused(
            f"the patches in {folder.root} also change files outside {target.within}",
            f"to take all of them off: patchstack patches revert --to {shlex.quote(str(folder.root))}",
        )
