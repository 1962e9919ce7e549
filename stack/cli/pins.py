"""Saying that the downstream's pins do not fit production."""

import shlex

from stack.bump.project import Project
from stack.report.screen import Line, Next
from stack.text import some


def stale_places(project: Project) -> list[str]:
    if project.manifest.downstream is None:
        return []
    from stack.bump.downstream import stale_pins

    return stale_pins(project)


def pins_line(places: list[str]) -> list[Line]:
    return (
        [Line((f"The downstream's pins do not match production: {some(places)}", "warn"))] if places else []
    )


def with_update(project: Project, places: list[str], steps: list[tuple[str, str]]) -> Next:
    if places:
        update = shlex.join(["patchstack", "downstream", "update", project.stack.base.ref])
        steps = [*(step for step in steps if step[0] != update), (update, "to point the pins at production")]
    return Next(*steps)
