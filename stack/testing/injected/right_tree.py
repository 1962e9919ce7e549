"""Makes Python import the tree under test, where an editable install points at the user's checkout.

This is copied onto PYTHONPATH as sitecustomize.py.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from typing import Any

TREE = os.environ.get("PATCHSTACK_TREE", "")
CHECKOUTS = sorted(
    filter(None, os.environ.get("PATCHSTACK_CHECKOUTS", "").split("\n")), key=len, reverse=True
)


def in_checkout(path: str) -> tuple[str, str] | None:
    """The checkout that holds this path, and the path within it. A virtual environment is not part of it."""
    real = os.path.realpath(path) + "/"
    if real.startswith(TREE + "/") or "/site-packages/" in real:
        return None
    for checkout in CHECKOUTS:
        if real.startswith(checkout + "/"):
            return checkout, real[len(checkout) + 1 : -1]
    return None


def is_tracked(checkout: str, name: str) -> bool:
    import subprocess

    return bool(subprocess.run(["git", "-C", checkout, "ls-files", name], capture_output=True).stdout)


class RightTree:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        finders: list[Any] = sys.meta_path
        for finder in finders[finders.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec:
                return self.redirected(spec) if spec.has_location else spec
        return None

    def redirected(self, spec: Any) -> Any:
        found = in_checkout(spec.origin)
        if found is None:
            return spec
        checkout, name = found
        if os.path.isfile(os.path.join(TREE, name)):
            return importlib.util.spec_from_file_location(spec.name, os.path.join(TREE, name))
        # What is generated and untracked, such as a version file, may stay. Built code would be another
        # tree's.
        is_built = not name.endswith(".py") and os.path.isdir(os.path.join(TREE, os.path.dirname(name)))
        if is_built or (name.endswith(".py") and is_tracked(checkout, name)):
            raise ModuleNotFoundError(f"No module named {spec.name!r}", name=spec.name)
        return spec


def run_the_hidden_sitecustomize() -> None:
    others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    for number, folder in enumerate(list(sys.path)):
        place = in_checkout(folder) if folder else None
        if place and os.path.isdir(os.path.join(TREE, place[1])):
            sys.path[number] = os.path.normpath(os.path.join(TREE, place[1]))
    sys.meta_path.insert(0, RightTree())
    run_the_hidden_sitecustomize()
