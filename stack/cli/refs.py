"""Showing ref changes."""

from collections.abc import Iterable
from typing import Any

from stack.cli import output
from stack.git.refs import RefChange
from stack.text import short


def show_changes(changes: Iterable[RefChange], where: str = "") -> None:
    output.table(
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
