"""How long work reports progress without knowing a terminal."""

from collections.abc import Callable
from typing import TypeAlias

# Called with what is being done, the steps finished, and the steps in all (0 when unknown).
Progress: TypeAlias = Callable[[str, int, int], None]


def silent(task: str, done: int, total: int) -> None:
    """The progress of a caller that shows none."""
