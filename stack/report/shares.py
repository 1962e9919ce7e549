"""Where each hunk of a fixup or a fold goes."""

from collections.abc import Sequence
from typing import Any

from stack.bump.curate.split import Share
from stack.report.screen import Columns, Line, Part, View
from stack.text import counted


def shares_view(shares: Sequence[Share], is_done: bool) -> View:
    moved = [share for share in shares if share.into]
    patches = counted(len({share.into for share in moved}), "patch", "patches")
    if moved:
        verb = "Folding" if is_done else "Would fold"
        yield Line((verb, "bold"), f" {len(moved)} of {counted(len(shares), 'hunk')} into {patches}:")
    else:
        yield Line(("No hunk has a patch to go to.", "warn"))
    yield Columns(([share.part.where, _destination(share)] for share in shares), cut_last=False)
    yield Line()


def _destination(share: Share) -> Part:
    return (share.into, "name") if share.into else (f"stays: {share.reason}", "warn")


def shares_document(shares: Sequence[Share]) -> list[dict[str, Any]]:
    return [_share(share) for share in shares]


def _share(share: Share) -> dict[str, Any]:
    return {
        "path": share.part.change.path,
        "line": share.part.splice.line if share.part.splice else None,
        "into": share.into,
        "owners": list(share.owners),
        "reason": share.reason,
    }
