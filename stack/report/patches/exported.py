"""What `patches export` did to a folder."""

import os
import shlex
from pathlib import Path
from typing import Any

from stack.git.revisions import Range
from stack.report.screen import Columns, Line, Next, Part, Style, View
from stack.series.exporting.export import Export, ExportedPatch
from stack.text import counted

_STYLES: dict[str, Style] = {"added": "good", "changed": "warn", "removed": "bad"}


def export_view(export: Export, stack: Range, folder: str, dry_run: bool) -> View:
    verb = "Would export" if dry_run else "Exported"
    where = f" of {stack} to {folder}"
    if unchanged := sum(patch.change == "unchanged" for patch in export.patches):
        where += f" ({unchanged} unchanged)"
    yield Line((f"{verb} {counted(len(export.patches), 'patch', 'patches')}", "good"), where)
    rows: list[list[Part]] = []
    for change, name in _file_changes(export):
        rows.append([(change, _STYLES.get(change, "dim")), name])
    yield Columns(rows, cut_last=False)
    if not dry_run:
        yield Next(
            (f"patchstack patches apply {shlex.quote(folder)} --to DIR", "to patch a tree or a package")
        )


def _file_changes(export: Export) -> list[tuple[str, str]]:
    """What happened, and to which file."""
    changes = []
    listed = set()
    for patch in export.patches:
        if patch.renamed_from:
            changes.append(("renamed", f"{patch.renamed_from} -> {patch.file}"))
            listed.add(patch.file)
        if patch.change != "unchanged":
            changes.append((patch.change, patch.file))
            listed.add(patch.file)
    changes += [("removed", name) for name in export.removed]
    changes += [("written", name) for name in export.writes if name not in listed]
    # The patches of a mailbox share one file.
    return list(dict.fromkeys(changes))


def export_document(export: Export, stack: Range, folder: Path, dry_run: bool) -> dict[str, Any]:
    return {
        "dir": os.path.normpath(folder),
        "base": stack.base.commit,
        "patches": [_patch(patch) for patch in export.patches],
        "removed": export.removed,
        "written": not dry_run,
    }


def _patch(patch: ExportedPatch) -> dict[str, Any]:
    return {
        "id": patch.id,
        "commit": patch.commit,
        "file": patch.file,
        "change": patch.change,
        "renamed_from": patch.renamed_from,
    }
