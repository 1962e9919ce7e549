"""The downstream's Python files, as they are on disk."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from stack.manifest.downstream import ListedFile


def read_code(root: Path, listed: Sequence[ListedFile]) -> dict[str, bytes]:
    """The content of each Python file, by its path from the root."""
    files: dict[str, bytes] = {}
    for item in listed:
        found = list(_python_files(root / item.path))
        if not found:
            raise item.place.error(
                f"there is no Python file in {os.path.normpath(root / item.path)}",
                "give a folder or file from the downstream's root",
            )
        files |= {path.relative_to(root).as_posix(): path.read_bytes() for path in found}
    return files


def _python_files(top: Path) -> Iterator[Path]:
    if top.suffix == ".py" and top.is_file():
        yield top
    for folder, subfolders, names in os.walk(top, onerror=_raise_unless_absent):
        # Hidden folders and environments hold other people's code.
        visible = [name for name in subfolders if not name.startswith(".")]
        subfolders[:] = [name for name in visible if not Path(folder, name, "pyvenv.cfg").exists()]
        paths = (Path(folder, name) for name in names if name.endswith((".py", ".pyi")))
        yield from filter(Path.is_file, paths)


def _raise_unless_absent(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error
