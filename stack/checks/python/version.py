"""The Python that a project is written for."""

import contextlib
import functools
import tomllib

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from stack.checks.python.layout import folders_above, join
from stack.checks.python.snapshot import Snapshot

_MINORS = range(7, 15)  # those that ruff knows


def oldest_minor(snapshot: Snapshot, path: str) -> int | None:
    """The 10 of `requires-python = ">=3.10"`, from the nearest pyproject.toml that has one."""
    for folder in folders_above(path):
        file = join(folder, "pyproject.toml")
        if file in snapshot.files and (minor := _declared(snapshot.read(file))):
            return minor
    return None


@functools.lru_cache(maxsize=16)
def _declared(content: bytes) -> int | None:
    with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError, InvalidSpecifier):
        wanted = SpecifierSet(tomllib.loads(content.decode("utf-8-sig"))["project"]["requires-python"])
        return next(
            (minor for minor in _MINORS if f"3.{minor}.99" in wanted or f"3.{minor}.0" in wanted), _MINORS[-1]
        )
    return None
