"""The branch that `patches import` made. `origin` is where the patches applied, if they had to be merged."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from stack.git.objects import Oid
from stack.git.revisions import Range, Revision
from stack.report.screen import Columns, Line, Part, View
from stack.text import counted, short

_REMARKS = {"resolved": "(conflicts resolved) ", "empty": "(left out: nothing is left to change) "}


@dataclass(frozen=True)
class ImportedPatch:
    name: str
    commit: Oid | None
    subject: str
    result: str = "clean"


def import_view(patches: Sequence[ImportedPatch], stack: Range, origin: Revision | None) -> View:
    committed = sum(bool(patch.commit) for patch in patches)
    yield Line(
        (f"Imported {counted(committed, 'patch', 'patches')}", "good"),
        f" on {stack.base.ref} as ",
        (stack.tip.ref, "name"),
        f", merged from {origin.ref}" if origin else "",
    )
    rows: list[list[Part]] = []
    for patch in patches:
        rows.append([(short(patch.commit or ""), "dim"), _REMARKS.get(patch.result, "") + patch.subject])
    yield Columns(rows)


def import_document(
    patches: Sequence[ImportedPatch], stack: Range, origin: Revision | None
) -> dict[str, Any]:
    return {
        "branch": stack.tip.ref,
        "base": stack.base.commit,
        "tip": stack.tip.commit,
        "merged_from": origin.commit if origin else None,
        "patches": [asdict(patch) for patch in patches],
    }
