"""The patches in a folder, after `patches apply`, `patches status` or `patches revert`.

`options` is the --to or --python that names the folder in a suggested command.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from stack.report.screen import Columns, Line, Next, Part, Style, View
from stack.series.applying.apply import Application
from stack.series.applying.state import AppliedPatch, SetStatus, Standing
from stack.text import counted

_HEADLINES: dict[Standing, tuple[str, Style]] = {
    "applied": ("every file is as they left it", "good"),
    "edited": ("files were edited since", "bad"),
    "partial": ("only some of their files are still patched", "bad"),
    "reinstalled": ("the files were reinstalled or restored since, so none is in place", "bad"),
}


def application_view(application: Application, where: str, options: str, dry_run: bool) -> View:
    added, present = application.added, application.present
    if added:
        yield from _added_view(added, where, dry_run)
        if present:
            yield Line(f"Already applied: {_patches(present)}")
    else:
        yield Line(("Already applied", "good"), f": {_patches(present)} in {where}. Nothing changed.")
    for path in application.excluded:
        yield Line(("Excluded: ", "warn"), path)
    if application.others:
        yield Line(("Also applied there: ", "warn"), ", ".join(patch.name for patch in application.others))
    if added and not dry_run:
        yield Next(
            (f"patchstack patches status {options}", "to check them later"),
            (f"patchstack patches revert {options}", "to take them off"),
        )


def _added_view(added: Sequence[AppliedPatch], where: str, dry_run: bool) -> View:
    paths: set[str] = set()
    rows: list[list[Part]] = []
    for patch in added:
        paths.update(patch.files)
        rows.append([patch.name, (_files(patch), "dim")])
    files = counted(len(paths), "file")
    if dry_run:
        yield Line((f"Would apply {_patches(added)}", "good"), f" to {where}: {files} to change")
    else:
        yield Line((f"Applied {_patches(added)}", "good"), f" to {where}: {files} changed")
    yield Columns(rows, cut_last=False)


def application_document(root: Path, application: Application, dry_run: bool) -> dict[str, Any]:
    present = [_patch_document(patch, "already-applied") for patch in application.present]
    added = [_patch_document(patch, "applied") for patch in application.added]
    return {
        "target": str(root),
        "changed": bool(added),
        "patches": present + added,
        "other_patches": [patch.name for patch in application.others],
        "excluded": application.excluded,
        "records": application.records,
        "unchecked": [{"path": path, "reason": reason} for path, reason in application.unchecked.items()],
        "written": bool(added) and not dry_run,
    }


def status_view(root: Path, status: SetStatus, options: str) -> View:
    if status.overall == "not-applied":
        yield Line(f"No patches are applied to {root}")
        return
    patches = status.state.patches
    yield Line(f"{_patches(patches)} applied to {root}; ", _HEADLINES[status.overall])
    rows: list[list[Part]] = []
    for patch in patches:
        standing = status.of(patch)
        _, style = _HEADLINES[standing]
        rows.append([(standing, style), patch.name])
    yield Columns(rows, cut_last=False)
    if status.overall in ("edited", "partial"):
        yield Line("Files that differ:")
        differing = [[state, path] for path, state in status.files.items() if state != "patched"]
        yield Columns(differing, cut_last=False)
    if status.overall == "edited":
        yield Next((f"patchstack patches revert --force {options}", "once the edits are saved"))
    elif status.overall != "applied":
        yield Next(
            (f"patchstack patches apply [PATH] {options}", "to patch the files again"),
            (f"patchstack patches revert {options}", "to clear away what is left"),
        )


def status_document(root: Path, status: SetStatus) -> dict[str, Any]:
    return {
        "target": str(root),
        "state": status.overall,
        "patches": [_patch_document(patch, status.of(patch)) for patch in status.state.patches],
        "files": [{"path": path, "state": state} for path, state in status.files.items()],
    }


def reverted_view(root: Path, before: SetStatus) -> View:
    patches = before.state.patches
    if not patches:
        yield Line(f"No patches are applied to {root}. Nothing changed.")
        return
    files = counted(len(_restored(before)), "file")
    yield Line((f"Reverted {_patches(patches)}", "good"), f" in {root}: {files} restored")
    for path in before.paths("edited"):
        yield Line(("Discarded the edit to ", "warn"), path)
    if left_alone := _left_alone(before):
        yield Line(f"Left alone: {counted(len(left_alone), 'file')}, reinstalled or restored since")


def reverted_document(root: Path, before: SetStatus) -> dict[str, Any]:
    return {
        "target": str(root),
        "patches": [_patch_document(patch, "reverted") for patch in before.state.patches],
        "restored": _restored(before),
        "discarded": before.paths("edited"),
        "left_alone": _left_alone(before),
    }


def _restored(before: SetStatus) -> list[str]:
    return before.paths("patched") + before.paths("edited")


def _left_alone(before: SetStatus) -> list[str]:
    restored = set(_restored(before))
    return [path for path in before.files if path not in restored]


def _patches(patches: Sequence[AppliedPatch]) -> str:
    return counted(len(patches), "patch", "patches")


def _files(patch: AppliedPatch) -> str:
    if len(patch.files) == 1:
        return patch.files[0]
    return counted(len(patch.files), "file")


def _patch_document(patch: AppliedPatch, state: str) -> dict[str, Any]:
    return {"name": patch.name, "state": state, "files": patch.files}
