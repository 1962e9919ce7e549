"""At a stop: what the markers do not show."""

from collections.abc import Sequence

from stack.bump.resolver.brief import BriefSection, near_its_focus
from stack.report.entries import INDENT
from stack.report.screen import DiffLines, Line, View

# For each kind, in order: how many are shown, and how many lines above and below the one that matters.
_ROOM = {
    "production": (12, 12, 30),
    "clean-edits": (12, 0, 60),
    "destination": (4, 8, 24),
    "newcomer": (6, 3, 5),
    "copy": (4, 3, 12),
    "relative": (3, 0, 3),
}


def surroundings_view(sections: Sequence[BriefSection]) -> View:
    is_cut = False
    for kind, (most, above, below) in _ROOM.items():
        own = [section for section in sections if section.kind == kind]
        is_cut |= len(own) > most
        for section in own[:most]:
            shown = near_its_focus(section, above, below)
            is_cut |= shown.is_cut
            yield Line()
            yield Line((section.title, "bold"))
            if kind in ("production", "clean-edits"):
                yield DiffLines(shown.text, INDENT)
            else:
                yield from (Line(INDENT, line) for line in shown.text.split("\n"))
    if is_cut:
        yield Line()
        yield Line(("Some of that is cut short. All of it, and more: patchstack explain --full", "dim"))
