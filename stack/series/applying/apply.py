"""Applying a series to a folder: all of it or nothing, and so that it can be reverted."""

import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from stack.errors import Refused
from stack.git.objects import SYMLINK
from stack.series.applying.folder import DiskFile, Folder, fingerprint, folder_attributes
from stack.series.applying.installed import Records
from stack.series.applying.interpreter import MAX_COMPILED_BYTES, syntax_errors
from stack.series.applying.layout import FolderLayout, exclusion_hint
from stack.series.applying.modules import require_modules
from stack.series.applying.revert import refuse_edits, stage_revert
from stack.series.applying.staging import DoesNotApply, Staged
from stack.series.applying.state import AppliedPatch, SetStatus, State, Tracked, read_status, save_state
from stack.series.applying.transaction import missing_folders
from stack.series.format.model import File, PatchFile, all_diffs
from stack.series.format.paths import parents


@dataclass(frozen=True)
class Application:
    added: tuple[AppliedPatch, ...]
    present: tuple[AppliedPatch, ...]  # asked for, and applied before
    others: tuple[AppliedPatch, ...]  # applied before, and not asked for
    excluded: tuple[str, ...]
    records: tuple[str, ...]  # the RECORD files that were updated
    unchecked: dict[str, str]  # Python files that were not shown to compile, with the reason


def stage_patches(
    folder: Folder,
    patches: Sequence[PatchFile],
    layout: FolderLayout,
    python: str | None = None,
    state: State | None = None,
) -> Application:
    """Add the patches to the folder's pending changes. Changed files must compile with `python`.

    `state` stands in for the folder's own, where pending changes have taken its patches off.
    """
    paths = dict.fromkeys(diff.path for diff in all_diffs(patches))
    excluded = tuple(filter(layout.excludes, paths))
    placed = [layout.place(patch) for patch in patches]
    if excluded and not any(patch.diffs for patch in placed):
        raise Refused("every file of the patches is excluded, so nothing would be patched", "exclude less")
    state = state or _state_to_build_on(folder, read_status(folder), placed)
    others, present, added = list(state.patches), [], []
    staged = Staged(folder)
    for patch in placed:
        if earlier := find_applied(others, patch):
            others.remove(earlier)
            present.append(earlier)
        else:
            _refuse_other_version(others, patch)
            changed = _stage(staged, patch, layout, folder.root)
            added.append(AppliedPatch(patch.name, patch.sha256, tuple(changed), patch.is_reversed))
    _refuse_new_packages(folder, added, layout)
    require_modules(folder, staged.files)
    unchecked = _require_compiling(folder, staged.files, added, python)
    tracker = _Tracker(folder, state)
    if added:
        tracker.change(staged.files)
        tracker.save(added)
    return Application(
        tuple(added), tuple(present), tuple(others), excluded, tuple(tracker.updated_records), unchecked
    )


def find_applied(applied: Sequence[AppliedPatch], patch: PatchFile) -> AppliedPatch | None:
    return next((other for other in applied if _is_same(other, patch)), None)


def is_among(applied: AppliedPatch, patches: Sequence[PatchFile]) -> bool:
    return any(_is_same(applied, patch) for patch in patches)


def _is_same(applied: AppliedPatch, patch: PatchFile) -> bool:
    """The same diff in the same direction, with the same files left out."""
    if applied.sha256 != patch.sha256 or applied.reversed not in (None, patch.is_reversed):
        return False
    for diffs in (patch.diffs, patch.unstripped or patch.diffs):
        changed = {diff.path for diff in diffs} | {diff.old_path for diff in diffs if diff.removes_old_path}
        if changed == set(applied.files):
            return True
    return False


def _state_to_build_on(folder: Folder, status: SetStatus, patches: Sequence[PatchFile]) -> State:
    """The state without the patches that a reinstall, or the like, has taken away."""
    refuse_edits(folder, status, "nothing was applied")
    state = status.state
    if status.overall in ("applied", "not-applied"):
        return state
    remaining = [applied for applied in state.patches if status.of(applied) != "reinstalled"]
    if all(is_among(applied, patches) for applied in remaining if applied.files):
        stage_revert(folder, status)
        return State(folders=state.folders, emptied=state.emptied)
    if partial := [applied.name for applied in remaining if status.of(applied) == "partial"]:
        raise Refused(
            f"a part of {partial[0]}, which was applied earlier, is still in place",
            "clear it away with patches revert, then apply again",
        )
    files = {path: state.files[path] for path in status.paths("patched")}
    return replace(state, patches=tuple(remaining), files=files)


def _refuse_other_version(applied: Sequence[AppliedPatch], patch: PatchFile) -> None:
    paths = {diff.path for diff in patch.diffs}
    if any(other.name == patch.name and paths.intersection(other.files) for other in applied):
        raise Refused(
            f"another version of {patch.name} is applied here",
            "take it off with patches revert, then apply again",
        )


def _stage(staged: Staged, patch: PatchFile, layout: FolderLayout, root: Path) -> dict[str, File | None]:
    try:
        return staged.apply(patch)
    except DoesNotApply as error:
        hint = f"nothing was changed; {error.hint}"
        if error.missing:
            hint = _missing_file_hint(staged, error.missing, layout, root)
        raise Refused(error.message, hint) from None


def _missing_file_hint(staged: Staged, missing: str, layout: FolderLayout, root: Path) -> str:
    hint = f"check the target and its version; {exclusion_hint(layout.in_repository(missing))}"
    inner = missing.removeprefix(layout.within)
    for top in reversed(parents(inner)):
        if staged.read(layout.within + inner.removeprefix(f"{top}/")):
            hint = f"the target has it at a shorter path; add: --subdir {layout.prefix}{top}"
    packages = [path for path in root.iterdir() if os.path.isfile(path / missing)]
    if len(packages) == 1:
        hint = f"the paths start inside a package, so give: --to {shlex.quote(str(packages[0]))}"
    return hint


def _refuse_new_packages(folder: Folder, patches: Sequence[AppliedPatch], layout: FolderLayout) -> None:
    """Among installed packages, a new top-level folder is nearly always a test or a forgotten --subdir."""
    if not any(folder.root.glob("*.dist-info")):
        return
    for patch in patches:
        for path in patch.files:
            top, slash, _ = path.partition("/")
            if slash and not (folder.root / top).exists():
                raise Refused(
                    f"{patch.name}: {path} would go into {top}/, which no package has installed",
                    f"check --subdir, or make that folder; {exclusion_hint(layout.in_repository(path))}",
                )


def _require_compiling(
    folder: Folder, files: Mapping[str, File | None], patches: Sequence[AppliedPatch], python: str | None
) -> dict[str, str]:
    """Returns the files that could not be checked, each with the reason.

    A file that did not compile before either is one of them: it may be for a newer Python.
    """
    sources, unchecked = {}, {}
    for path, file in files.items():
        if not file or file.mode == SYMLINK or not path.endswith(".py"):
            continue
        if len(file.content) > MAX_COMPILED_BYTES:
            unchecked[path] = f"it has more than {MAX_COMPILED_BYTES:,} bytes"
        else:
            sources[path] = file.content
    compiler = python or sys.executable
    broken = syntax_errors(compiler, sources)
    originals = {}
    for path in broken:
        if original := folder.resolved(path):
            originals[path] = original.content
    broken_before = syntax_errors(compiler, originals)
    for path, error in broken.items():
        if path not in broken_before:
            names = ", ".join(patch.name for patch in patches if path in patch.files)
            newer = "" if python else "; if the code is for a newer Python, name that one with --python"
            raise Refused(
                f"{names}: {path} would not compile: {error}", f"nothing was changed; mend the patch{newer}"
            )
        unchecked[path] = f"it did not compile before the patches either ({broken_before[path]})"
    return unchecked


class _Tracker:
    """Makes changes to a folder, and keeps what is needed to take them back."""

    def __init__(self, folder: Folder, state: State) -> None:
        self._folder = folder
        self._state = state
        self._files = dict(state.files)
        self._records: dict[str, Tracked] = {}
        for record, entry in state.records.items():
            if fingerprint(folder.get(record)) == entry.after:
                self._records[record] = entry
        self._emptied = dict(state.emptied)
        self._originals: dict[str, DiskFile] = {}
        self.updated_records: list[str] = []

    def change(self, files: Mapping[str, File | None]) -> None:
        folder = self._folder
        records = Records(folder, files)
        owners = {path: records.owner(path) for path in files}
        # A new top-level module belongs with the other files that the series changes.
        usual_owner = next(filter(None, owners.values()), None)
        rows: dict[str, dict[str, DiskFile | None]] = {}
        for path, file in files.items():
            earlier = self._files.get(path)
            record = owners[path]
            if not record and not folder.get(path):
                record = usual_owner
            stale = {}
            for cached in folder.bytecode_of(path):
                if cached not in files:
                    stale[cached] = self._replace(cached, None, None)
            new = folder.successor(path, file) if file else None
            tracked = self._replace(path, new, earlier)
            bytecode = earlier.bytecode if earlier else stale
            self._files[path] = replace(tracked, record=record, bytecode=bytecode)
            if record:
                rows.setdefault(record, {}).update({path: new, **dict.fromkeys(stale)})
        for record, changed in rows.items():
            updated = records.updated(record, changed)
            self._records[record] = self._replace(record, updated, self._records.get(record))
        self.updated_records = list(rows)

    def save(self, added: Sequence[AppliedPatch]) -> None:
        written = [path for path, entry in self._files.items() if entry.after]
        made = {*self._state.folders, *missing_folders(self._folder.root, written)}
        state = State(
            (*self._state.patches, *added), self._files, self._records, tuple(sorted(made)), self._emptied
        )
        save_state(self._folder, state, self._originals)

    def _replace(self, path: str, new: DiskFile | None, earlier: Tracked | None) -> Tracked:
        old = self._folder.get(path)
        self._folder.pending[path] = new
        if new is None:
            self._folder.spent_folders.update(parents(path))
            self._emptied = folder_attributes(self._folder.root, parents(path)) | self._emptied
        if earlier:
            return replace(earlier, after=fingerprint(new))
        if old:
            self._originals[old.fingerprint.sha256] = old
        return Tracked(fingerprint(old), fingerprint(new), old.attributes if old else None)
