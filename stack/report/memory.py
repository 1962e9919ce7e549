"""Remembered resolutions: those that were forgotten, and those that remain."""

from collections.abc import Sequence
from typing import Any

from stack.bump.records.run import Run
from stack.conflicts.memory import Resolution, decided_hunks
from stack.report.screen import Columns, Line, Next, Part, View
from stack.text import counted


def forgotten_view(forgotten: Sequence[Resolution], run: Run | None) -> View:
    yield Line(f"Forgot {counted(len(forgotten), 'resolution')}:")
    yield _table(forgotten)
    if run is None:
        return
    steps = []
    if run.stop:
        steps.append(("patchstack abort", "what this run has resolved stays until then"))
    steps.append((f"patchstack replay {run.onto.ref}", "asks again"))
    yield Next(*steps)


def memory_view(entries: Sequence[Resolution]) -> View:
    if not entries:
        yield Line("No resolution is remembered.")
        return
    yield Line(f"{counted(len(entries), 'resolution')} remembered, newest first:")
    yield _table(entries)
    yield Next(
        (f"patchstack forget {entries[0].key}", "or name a patch or a path"), "patchstack forget --all"
    )


def _table(entries: Sequence[Resolution]) -> Columns:
    rows: list[list[Part]] = []
    for entry in entries:
        rows.append([(entry.key, "name"), entry.patch, _extent(entry), entry.conflict.path])
    return Columns(rows, cut_last=False)


def _extent(entry: Resolution) -> str:
    if not entry.conflict.is_textual:
        return entry.conflict.kind
    hunks = decided_hunks(entry.conflict)
    return counted(len(hunks), "hunk") if hunks else "an edit"


def memory_document(forgotten: Sequence[Resolution], remaining: Sequence[Resolution]) -> dict[str, Any]:
    return {"forgotten": list(map(_entry, forgotten)), "entries": list(map(_entry, remaining))}


def _entry(entry: Resolution) -> dict[str, Any]:
    conflict = entry.conflict
    return {
        "key": entry.key,
        "patch": entry.patch,
        "path": conflict.path,
        "kind": conflict.kind,
        "hunks": len(decided_hunks(conflict)),
    }
