"""A target folder with changes laid over it that are not written yet."""

import hashlib
import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from stack.errors import BadInput
from stack.git.objects import EXECUTABLE, FILE, SYMLINK
from stack.series.format.model import MAX_FILE_BYTES, File
from stack.series.format.paths import parents
from stack.storage import documents

BYTECODE_FOLDER = "__pycache__"
_REMEDY = "reinstall the package or restore the tree, then remove the folder that holds this file"


@dataclass(frozen=True)
class Attributes:
    permissions: int
    uid: int
    gid: int
    mtime_ns: int | None  # None for the time of writing


@dataclass(frozen=True)
class Fingerprint:
    mode: str
    sha256: str


@dataclass(frozen=True)
class DiskFile:
    mode: str
    content: bytes
    attributes: Attributes | None = None  # None for the defaults of a new file

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.mode, hashlib.sha256(self.content).hexdigest())


def fingerprint(file: DiskFile | None) -> Fingerprint | None:
    return file.fingerprint if file else None


def is_real_folder(root: Path, path: str) -> bool:
    """Whether `path` is a folder that is reached through no symlink."""
    steps = [root / folder for folder in parents(f"{path}/") if folder]
    return all(os.path.isdir(step) and not os.path.islink(step) for step in steps)


def folder_attributes(root: Path, paths: Iterable[str]) -> dict[str, Attributes]:
    found = {}
    for path in paths:
        if is_real_folder(root, path):
            status = (root / path).stat()
            found[path] = Attributes(stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid, None)
    return found


def read_disk_file(root: Path, path: str) -> DiskFile | None:
    """The file or symlink at `path`. Nothing behind a symlink counts as being in `root`."""
    if not is_real_folder(root, path.rpartition("/")[0]):
        return None
    return _read(root / path)


def _read(path: Path) -> DiskFile | None:
    try:
        status = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    attributes = Attributes(stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid, status.st_mtime_ns)
    if stat.S_ISDIR(status.st_mode):
        return None
    if stat.S_ISLNK(status.st_mode):
        return DiskFile(SYMLINK, os.fsencode(os.readlink(path)), attributes)
    if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_FILE_BYTES:
        raise BadInput(
            f"{path} is not a regular file of at most {MAX_FILE_BYTES:,} bytes", "leave it out with --exclude"
        )
    mode = EXECUTABLE if status.st_mode & stat.S_IXUSR else FILE
    return DiskFile(mode, path.read_bytes(), attributes)


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.pending: dict[str, DiskFile | None] = {}  # None for a file to remove
        self.spent_folders: set[str] = set()  # to remove, if the changes leave them empty
        self.folder_attributes: dict[str, Attributes] = {}  # for folders that are made again

    def get(self, path: str) -> DiskFile | None:
        if path in self.pending:
            return self.pending[path]
        return read_disk_file(self.root, path)

    def resolved(self, path: str) -> DiskFile | None:
        """Like `get`, but a symlink to a file elsewhere, such as uv makes into its cache, gives that file."""
        file = self.get(path)
        if file and file.mode == SYMLINK:
            target = Path(os.path.realpath((self.root / path).parent / os.fsdecode(file.content)))
            if not target.is_relative_to(self.root) and os.path.isfile(target):
                return _read(target)
        return file

    def successor(self, path: str, file: File) -> DiskFile:
        """`file` with the owner and permissions of the one that it replaces."""
        old = self.resolved(path)
        if not old or not old.attributes or SYMLINK in (old.mode, file.mode):
            return DiskFile(*file)
        permissions = old.attributes.permissions
        if old.mode != file.mode and file.mode == EXECUTABLE:
            permissions |= (permissions & 0o444) >> 2  # whoever may read it may run it
        elif old.mode != file.mode:
            permissions &= ~0o111
        return DiskFile(*file, Attributes(permissions, old.attributes.uid, old.attributes.gid, None))

    def bytecode_of(self, path: str) -> list[str]:
        """The .pyc files that were compiled from `path`, by any version of Python."""
        if not path.endswith(".py"):
            return []
        folder, slash, name = path.removesuffix(".py").rpartition("/")
        cache = f"{folder}{slash}{BYTECODE_FOLDER}"
        known = list(self.pending)
        if is_real_folder(self.root, cache):
            known += [f"{cache}/{entry}" for entry in os.listdir(self.root / cache)]
        stem = f"{cache}/{name}."
        compiled = {other for other in known if other.startswith(stem) and other.endswith(".pyc")}
        return [other for other in (*sorted(compiled), f"{path}c") if self.get(other)]

    def read(self, path: str, as_link: bool) -> File | None:
        file = self.get(path) if as_link else self.resolved(path)
        return File(file.mode, file.content) if file else None

    def files_below(self, path: str) -> Iterable[str]:
        if not is_real_folder(self.root, path):
            return
        for folder, _, names in os.walk(self.root / path):
            if os.path.basename(folder) == BYTECODE_FOLDER:
                continue
            for name in names:
                file = os.path.relpath(os.path.join(folder, name), self.root)
                if file not in self.pending or self.pending[file]:
                    yield file


def read_stored(content: bytes, kind: type[documents.Document], name: str) -> documents.Document:
    return documents.decode(content, kind, name, _REMEDY)


def damaged(name: str, cause: str) -> BadInput:
    return documents.Damaged(f"{name} is damaged: {cause}", _REMEDY)
