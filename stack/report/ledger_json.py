"""A ledger as JSON."""

from dataclasses import asdict
from typing import Any

from stack.compare.records import Ledger
from stack.git.revisions import Range


def ledger_document(ledger: Ledger) -> dict[str, Any]:
    return {
        "old": _range(ledger.old),
        "new": _range(ledger.new),
        "patches": [asdict(row) for row in ledger.patches],
        "removed_upstream": [
            {"commit": removal.commit, **asdict(removal.excerpt)} for removal in ledger.removed_upstream
        ],
        "added": [asdict(addition) for addition in ledger.added],
    }


def _range(stack: Range) -> dict[str, str]:
    return {"range": str(stack), "base": stack.base.commit, "tip": stack.tip.commit}
