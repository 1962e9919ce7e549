"""Writing a file so that a reader, or a crash, sees all of the old content or all of the new."""

import os
import stat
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
