"""Putting a patched folder back as it was."""

import posixpath
import shlex

from stack.errors import Refused
from stack.series.applying.folder import BYTECODE_FOLDER, DiskFile, Folder, fingerprint
from stack.series.applying.installed import Records, record_hash
from stack.series.applying.state import SetStatus, State, original, read_status, save_state
from stack.series.applying.transaction import commit
from stack.text import some


def revert_patches(folder: Folder, discard_edits: bool = False) -> SetStatus:
    """Returns how the folder stood before. Files that an installer has replaced since are left alone."""
    status = read_status(folder)
    if not discard_edits:
        refuse_edits(folder, status, "reverting would discard that")
    if status.state.patches:
        stage_revert(folder, status)
        save_state(folder, State(), {})
        commit(folder)
    return status


def refuse_edits(folder: Folder, status: SetStatus, consequence: str) -> None:
    if edited := status.paths("edited"):
        raise Refused(
            f"{some(edited)} changed after the patches were applied; {consequence}",
            "undo the edit, or save a copy and discard it with: "
            f"patchstack patches revert --force --to {shlex.quote(str(folder.root))}",
        )


def stage_revert(folder: Folder, status: SetStatus) -> None:
    state = status.state
    restored = [*status.paths("patched"), *status.paths("edited")]
    for path in restored:
        tracked = state.files[path]
        for cached in folder.bytecode_of(path):
            if cached not in state.files:
                folder.pending[cached] = None
        folder.pending[path] = original(folder, tracked)
        # The source gets its old time back, which makes its old bytecode valid again.
        folder.pending.update({cached: original(folder, entry) for cached, entry in tracked.bytecode.items()})
        if path.endswith(".py"):
            folder.spent_folders.add(posixpath.join(posixpath.dirname(path), BYTECODE_FOLDER))
    folder.spent_folders.update(state.folders)
    folder.folder_attributes.update(state.emptied)
    for record, tracked in state.records.items():
        if fingerprint(folder.get(record)) == tracked.after:
            folder.pending[record] = original(folder, tracked)
    _restore_rows(folder, state, restored)


def _restore_rows(folder: Folder, state: State, restored: list[str]) -> None:
    """Where something else has changed a RECORD as well, only the rows that still show a patch go back."""
    records = Records(folder, restored)
    rows: dict[str, dict[str, DiskFile | None]] = {}
    for path in restored:
        patched, file = state.files[path].after, folder.resolved(path)
        if not patched or (file and file.fingerprint.sha256 == patched.sha256):
            continue
        if records.listed_hash(path) == record_hash(patched.sha256):
            rows.setdefault(records.owner(path) or "", {})[path] = file
    for record, files in rows.items():
        folder.pending[record] = records.updated(record, files)
