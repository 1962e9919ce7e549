"""Files and folders on disk: replaced whole or not at all, and of any depth."""

import os
import stat
import subprocess
from itertools import takewhile
from pathlib import Path


def replace_file(path: Path, content: bytes, mode: int | None = None) -> None:
    """Replace `path` by rename, keeping its mode unless one is given. A symlink is replaced, not followed."""
    if mode is None and path.exists():
        mode = stat.S_IMODE(path.stat().st_mode)
    staged = path.with_name(f".{path.name[:200]}.patchstack-new")
    staged.unlink(missing_ok=True)
    try:
        with staged.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            staged.chmod(mode)
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)


def make_folders(path: Path) -> None:
    missing = list(takewhile(lambda folder: not folder.is_dir(), (path, *path.parents)))
    for folder in reversed(missing):
        folder.mkdir()


def remove_folder(path: Path) -> None:
    """As much of it as can be removed. Symlinks are not followed."""
    subprocess.run(["rm", "-rf", "--", path], stdin=subprocess.DEVNULL, capture_output=True)
