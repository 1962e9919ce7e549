"""Ref changes."""

from collections.abc import Iterable
from typing import Any

from stack.git.refs import RefChange
from stack.report.screen import Columns, View
from stack.text import short


def changes_view(changes: Iterable[RefChange], where: str = "") -> View:
    yield Columns(
        (
            [
                (where + change.ref, "name"),
                f"{short(change.old or '(none)')} -> {short(change.new or '(none)')}",
            ]
            for change in changes
            if change.old != change.new
        ),
        cut_last=False,
    )


def changes_document(changes: Iterable[RefChange]) -> list[dict[str, Any]]:
    return [{"ref": c.ref, "old": c.old, "new": c.new} for c in changes if c.old != c.new]
