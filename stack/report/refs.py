"""Ref changes."""

from collections.abc import Iterable
from typing import Any

from stack.git.refs import RefChange
from stack.report.screen import Columns, Part, View
from stack.text import short


def changes_view(changes: Iterable[RefChange], where: str = "") -> View:
    rows: list[list[Part]] = []
    for change in _moved(changes):
        old, new = short(change.old or "(none)"), short(change.new or "(none)")
        rows.append([(where + change.ref, "name"), f"{old} -> {new}"])
    yield Columns(rows, cut_last=False)


def changes_document(changes: Iterable[RefChange]) -> list[dict[str, Any]]:
    return [{"ref": change.ref, "old": change.old, "new": change.new} for change in _moved(changes)]


def _moved(changes: Iterable[RefChange]) -> list[RefChange]:
    return [change for change in changes if change.old != change.new]
