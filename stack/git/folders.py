"""Folders of any depth. Python's own functions recurse, and git's trees can be deeper than its stack."""

import subprocess
from itertools import takewhile
from pathlib import Path


def make_folders(path: Path) -> None:
    missing = list(takewhile(lambda folder: not folder.is_dir(), (path, *path.parents)))
    for folder in reversed(missing):
        folder.mkdir()


def remove_folder(path: Path) -> None:
    """As much of it as can be removed. Symlinks are not followed."""
    subprocess.run(["rm", "-rf", "--", path], stdin=subprocess.DEVNULL, capture_output=True)
