"""What was applied to a folder, kept in that folder, and how its files stand now."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from stack.git.objects import FILE
from stack.series.applying.folder import (
    Attributes,
    DiskFile,
    Fingerprint,
    Folder,
    damaged,
    fingerprint,
    is_real_folder,
    read_stored,
)
from stack.series.applying.installed import Records, record_hash
from stack.series.format.paths import STATE_FOLDER, escape_route
from stack.storage.documents import encode

_STATE = f"{STATE_FOLDER}/state.json"
_ORIGINALS = f"{STATE_FOLDER}/originals"

FileStatus = Literal["patched", "original", "reinstalled", "edited"]
Standing = Literal["applied", "edited", "partial", "reinstalled", "not-applied"]


@dataclass(frozen=True)
class AppliedPatch:
    name: str
    sha256: str  # of its diff
    files: tuple[str, ...]
    reversed: bool | None = None  # None in a state that does not say


@dataclass(frozen=True)
class Tracked:
    """One path before the first patch and after the last. None stands for no file."""

    before: Fingerprint | None
    after: Fingerprint | None
    attributes: Attributes | None = None  # of the original
    record: str | None = None  # the RECORD that lists it
    bytecode: dict[str, "Tracked"] = field(default_factory=dict)  # the .pyc files that were removed


@dataclass(frozen=True)
class State:
    patches: tuple[AppliedPatch, ...] = ()
    files: dict[str, Tracked] = field(default_factory=dict)
    records: dict[str, Tracked] = field(default_factory=dict)
    folders: tuple[str, ...] = ()  # made for added files
    # The folders that may have been removed along with their files.
    emptied: dict[str, Attributes] = field(default_factory=dict)

    def all_tracked(self) -> dict[str, Tracked]:
        bytecode: dict[str, Tracked] = {}
        for file in self.files.values():
            bytecode |= file.bytecode
        return {**bytecode, **self.records, **self.files}


@dataclass(frozen=True)
class SetStatus:
    state: State
    files: dict[str, FileStatus]

    def paths(self, status: FileStatus) -> list[str]:
        return [path for path, found in self.files.items() if found == status]

    def of(self, patch: AppliedPatch) -> Standing:
        return _standing(self.files[path] for path in patch.files)

    @property
    def overall(self) -> Standing:
        if self.state.patches:
            return _standing(self.files.values())
        return "not-applied"


def _standing(statuses: Iterable[FileStatus]) -> Standing:
    found = set(statuses)
    if "edited" in found:
        return "edited"
    if found <= {"patched"}:
        return "applied"
    return "partial" if "patched" in found else "reinstalled"


def read_status(folder: Folder) -> SetStatus:
    state = _load(folder)
    records = Records(folder, state.files)
    return SetStatus(state, {path: _file_status(folder, state, records, path) for path in state.files})


def _file_status(folder: Folder, state: State, records: Records, path: str) -> FileStatus:
    tracked = state.files[path]
    now = fingerprint(folder.get(path))
    uninstalled = record_changed = False
    if tracked.record:
        record = fingerprint(folder.get(tracked.record))
        uninstalled = record is None
        record_changed = tracked.record not in state.records or record != state.records[tracked.record].after
    # A new release may ship the very content that the patch made; that file is not ours to revert.
    if now == tracked.after and not uninstalled:
        return "patched"
    if now == tracked.before:
        return "original"
    if record_changed:
        content = fingerprint(folder.resolved(path))
        actual_hash = record_hash(content.sha256) if content else None
        if records.listed_hash(path) == actual_hash:
            return "reinstalled"
    if now == tracked.after:
        return "patched"
    return "reinstalled" if uninstalled else "edited"


def _load(folder: Folder) -> State:
    file, name = folder.get(_STATE), str(folder.root / _STATE)
    if file is None:
        if is_real_folder(folder.root, STATE_FOLDER):
            raise damaged(name, "it is missing")
        return State()
    state = read_stored(file.content, State, name)
    _require_sound(state, name)
    return state


def _require_sound(state: State, name: str) -> None:
    tracked = state.all_tracked()
    records = [entry.record for entry in tracked.values() if entry.record]
    if any(map(escape_route, (*tracked, *records, *state.folders))):
        raise damaged(name, "it names a path outside the folder")
    for patch in state.patches:
        if any(path not in state.files for path in patch.files):
            raise damaged(name, "a patch names a file that has no entry")
    for entry in tracked.values():
        for side in (entry.before, entry.after):
            if side and not re.fullmatch("[0-9a-f]{64}", side.sha256):
                raise damaged(name, "a hash is not SHA-256")


def original(folder: Folder, tracked: Tracked) -> DiskFile | None:
    if tracked.before is None:
        return None
    path = f"{_ORIGINALS}/{tracked.before.sha256}"
    kept = folder.get(path)
    if kept is None or kept.fingerprint.sha256 != tracked.before.sha256:
        raise damaged(str(folder.root / path), "this original is missing or altered")
    return DiskFile(tracked.before.mode, kept.content, tracked.attributes)


def save_state(folder: Folder, state: State, originals: Mapping[str, DiskFile]) -> None:
    """Add the state and the new `originals`, by hash, to the pending changes. An empty state is removed."""
    needed = {f"{_ORIGINALS}/{entry.before.sha256}" for entry in state.all_tracked().values() if entry.before}
    for path in list(folder.files_below(STATE_FOLDER)):
        if path not in needed:
            folder.pending[path] = None
    if not state.patches:
        folder.spent_folders.update((STATE_FOLDER, _ORIGINALS))
        return
    for digest, file in originals.items():
        if (path := f"{_ORIGINALS}/{digest}") in needed:
            folder.pending[path] = DiskFile(FILE, file.content, _as_copy(file.attributes))
    folder.pending[f"{STATE_FOLDER}/.gitignore"] = DiskFile(FILE, b"*\n")
    folder.pending[_STATE] = DiskFile(FILE, encode(state))


def _as_copy(attributes: Attributes | None) -> Attributes | None:
    """A copy is no easier to read than its original."""
    if attributes is None:
        return None
    return Attributes(attributes.permissions & 0o644, attributes.uid, attributes.gid, None)
