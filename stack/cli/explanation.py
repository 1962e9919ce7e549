"""Showing a conflict to the person who has to resolve it."""

from typing import TYPE_CHECKING

from stack.bump.run import Run
from stack.cli import output

if TYPE_CHECKING:
    from stack.bump.project import Project


def show_stop(project: "Project", run: Run) -> None:
    """The short form of `explain`."""
    assert run.stop
    conflicts = run.pick(run.stop.picks[0]).conflicts
    output.table([conflict.path, conflict.kind] for conflict in conflicts if conflict.ended == "open")
