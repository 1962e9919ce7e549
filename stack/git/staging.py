"""Marking files of a work tree as resolved."""

import os
from collections.abc import Iterable
from pathlib import Path

from stack.git.process import Git
from stack.git.worktree import PLAIN


def stage(folder: Path, paths: Iterable[str]) -> None:
    """Put the files in the index as they are, or take them out where they are gone."""
    listed = b"".join(os.fsencode(path) + b"\0" for path in paths)
    Git(folder).run(*PLAIN, "update-index", "--add", "--remove", "-z", "--stdin", stdin=listed)
