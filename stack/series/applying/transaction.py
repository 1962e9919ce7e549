"""Writing a Folder's pending changes so that all of them happen or none, even if the process is killed.

Old and new copies of every file go into a work folder, and then a journal. Only then are files replaced, by
rename. Renaming the journal commits. Whoever finds it under its first name puts the old files back, and under
its second name tidies up. Folders are removed only in tidying up, so that going back needs no free space.
"""

import contextlib
import errno
import fcntl
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from stack.errors import BadInput
from stack.files import replace_file
from stack.git.objects import EXECUTABLE, SYMLINK
from stack.series.applying.folder import (
    Attributes,
    DiskFile,
    Fingerprint,
    Folder,
    damaged,
    fingerprint,
    is_real_folder,
    read_disk_file,
    read_stored,
)
from stack.series.format.paths import WORK_FOLDER, all_parents, escape_route, parents
from stack.storage.documents import encode

_JOURNAL = "journal.json"
_COMMITTED = "committed.json"
_RESCUE_SUFFIX = ".before-patchstack"


@dataclass(frozen=True)
class _Step:
    path: str
    old: Fingerprint | None
    new: Fingerprint | None


@dataclass(frozen=True)
class _Journal:
    steps: tuple[_Step, ...]
    new_folders: tuple[str, ...]
    spent_folders: tuple[str, ...]


@contextlib.contextmanager
def open_folder(path: Path, notify: Callable[[str], None]) -> Iterator[Folder]:
    """The folder, for this process alone, and with any interrupted work reversed."""
    if not path.is_dir():
        raise BadInput(f"{path} is not a folder", "give a source tree or a site-packages folder")
    root = path.resolve()
    # A lock on the folder itself leaves no file behind, and ends with its process.
    descriptor = os.open(root, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            notify(f"waiting for another patchstack that is working on {root}")
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        except OSError as error:
            notify(f"{root} cannot be locked ({error.strerror}), so run one patchstack on it at a time")
        if (root / WORK_FOLDER / _JOURNAL).exists():
            notify("an earlier command was interrupted here; its changes are reversed first")
        for kept in _finish_or_reverse(root):
            notify(
                f"{kept} has changed since and is left alone; its old content is in {kept}{_RESCUE_SUFFIX}"
            )
        yield Folder(root)
    finally:
        os.close(descriptor)


def missing_folders(root: Path, paths: Iterable[str]) -> list[str]:
    """The folders that must be made before `paths` can be written, outermost first."""
    return sorted(folder for folder in all_parents(paths) if not is_real_folder(root, folder))


def commit(folder: Folder) -> None:
    root, work = folder.root, folder.root / WORK_FOLDER
    work.mkdir()
    try:
        journal = _stage(folder)
        for step in journal.steps:
            if not step.new:
                (root / step.path).unlink()
        written = {step.path for step in journal.steps if step.new}
        in_the_way = (spent for spent in journal.spent_folders if written.intersection(parents(f"{spent}/")))
        _remove_if_empty(root, in_the_way)
        for path in missing_folders(root, written):
            _make_folder(root / path, folder.folder_attributes.get(path))
        for number, step in enumerate(journal.steps):
            if step.new:
                _move_in(work / f"{number}.new", root, step.path)
        _sync_folders(root, journal)
        (work / _JOURNAL).replace(work / _COMMITTED)
    finally:
        _finish_or_reverse(root)


def _stage(folder: Folder) -> _Journal:
    work = folder.root / WORK_FOLDER
    steps: list[_Step] = []
    for path, new in folder.pending.items():
        old = read_disk_file(folder.root, path)
        if fingerprint(old) == fingerprint(new):
            continue
        for suffix, file in (("old", old), ("new", new)):
            if file:
                _write(work / f"{len(steps)}.{suffix}", file)
        steps.append(_Step(path, fingerprint(old), fingerprint(new)))
    new_folders = missing_folders(folder.root, (step.path for step in steps if step.new))
    journal = _Journal(tuple(steps), tuple(new_folders), tuple(sorted(folder.spent_folders)))
    replace_file(work / _JOURNAL, encode(journal))
    _sync(work)
    return journal


def _finish_or_reverse(root: Path) -> list[str]:
    """Leave the files all old or all new, and no work folder. Returns the files that others changed since."""
    work = root / WORK_FOLDER
    if not is_real_folder(root, WORK_FOLDER):
        return []
    kept = []
    if (work / _COMMITTED).exists():
        _remove_if_empty(root, _read_journal(work / _COMMITTED).spent_folders)
    elif (work / _JOURNAL).exists():
        kept = _reverse(root, _read_journal(work / _JOURNAL))
        (work / _JOURNAL).unlink()
    shutil.rmtree(work)
    return kept


def _read_journal(file: Path) -> _Journal:
    journal = read_stored(file.read_bytes(), _Journal, str(file))
    paths = (*(step.path for step in journal.steps), *journal.new_folders, *journal.spent_folders)
    if any(map(escape_route, paths)):
        raise damaged(str(file), "it names a path outside the folder")
    return journal


def _reverse(root: Path, journal: _Journal) -> list[str]:
    for step in journal.steps:
        if not step.old and fingerprint(read_disk_file(root, step.path)) == step.new:
            (root / step.path).unlink()
    _remove_if_empty(root, journal.new_folders)
    kept = []
    for number, step in enumerate(journal.steps):
        backup = root / WORK_FOLDER / f"{number}.old"
        unused = root / WORK_FOLDER / f"{number}.new"
        now = fingerprint(read_disk_file(root, step.path))
        if now == step.old or os.path.lexists(unused) or not os.path.lexists(backup):
            continue
        if now == step.new:
            _move_in(backup, root, step.path)
        elif now and not step.path.endswith(".pyc"):
            _move_in(backup, root, step.path + _RESCUE_SUFFIX)
            kept.append(step.path)
    _sync_folders(root, journal)
    return kept


def _write(path: Path, file: DiskFile) -> None:
    attributes = file.attributes
    if file.mode == SYMLINK:
        os.symlink(file.content, path)
        return
    permissions = 0o777 if file.mode == EXECUTABLE else 0o666
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, permissions)
    with open(descriptor, "wb") as stream:
        stream.write(file.content)
        stream.flush()
        if attributes:
            # Only root can give a file away, and only to a user that its container knows.
            with contextlib.suppress(OSError):
                os.fchown(descriptor, attributes.uid, attributes.gid)
            os.fchmod(descriptor, attributes.permissions)
            if attributes.mtime_ns is not None:
                os.utime(descriptor, ns=(attributes.mtime_ns, attributes.mtime_ns))
        os.fsync(descriptor)


def _make_folder(path: Path, attributes: Attributes | None) -> None:
    path.mkdir()
    if attributes:
        with contextlib.suppress(OSError):
            os.chown(path, attributes.uid, attributes.gid)
        path.chmod(attributes.permissions)


def _move_in(staged: Path, root: Path, path: str) -> None:
    """A rename never writes to the old file, which may be hard-linked from an installer's cache."""
    for folder in missing_folders(root, [path]):
        (root / folder).mkdir()
    try:
        staged.replace(root / path)
    except OSError as error:
        if error.errno == errno.EXDEV:
            raise BadInput(
                f"{path} is on another file system than {root}", "apply the patches inside that mount"
            ) from None
        raise OSError(error.errno, error.strerror, str(root / path)) from None


def _remove_if_empty(root: Path, folders: Iterable[str]) -> None:
    for folder in sorted(folders, reverse=True):
        if is_real_folder(root, folder) and not os.listdir(root / folder):
            (root / folder).rmdir()


def _sync_folders(root: Path, journal: _Journal) -> None:
    """The renames must reach the disk before the journal's does."""
    for folder in {"", *all_parents(step.path for step in journal.steps)}:
        if is_real_folder(root, folder):
            _sync(root / folder)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network file systems cannot sync a folder.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)
