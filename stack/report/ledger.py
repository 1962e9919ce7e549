"""A ledger: what became of each commit."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from stack.compare.records import Excerpt, Fate, Ledger, Row
from stack.git.revisions import Range
from stack.report.screen import Columns, DiffLines, Line, Part, Style, View
from stack.text import counted, short

_STYLES: dict[Fate, Style] = {
    "kept": "good",
    "folded": "good",
    "upstream": "name",
    "dropped": "warn",
    "lost": "bad",
}
_HUNKS_SHOWN = 4
_LINES_SHOWN = 3


def ledger_view(ledger: Ledger, in_full: bool = False) -> View:
    """The fates, then what to review, and last what matters most: the patches that are lost."""
    yield Line((f"{ledger.old}", "name"), " against ", (f"{ledger.new}", "name"), f": {ledger.tally}")
    rows: list[list[Part]] = []
    for row in ledger.patches:
        rows.append([(row.fate, _STYLES[row.fate]), (short(row.commit), "dim"), _into(row), row.subject])
    yield Columns(rows)
    explained = [row for row in ledger.patches if row.reason and row.fate != "lost"]
    if explained:
        yield from _heading("Reasons")
        reasons: list[list[Part]] = [[(_name(row), "name"), f"{row.fate}: {row.reason}"] for row in explained]
        yield Columns(reasons, cut_last=False)
    yield from differences_view(ledger, in_full)
    if ledger.lost:
        yield from _heading("Lost", "bad")
    for row in ledger.lost:
        yield from _excerpts_view(_name(row), row.subject, row.missing, in_full, row.reason)
    yield Line()
    verdict: Part = ("Nothing is lost.", "good")
    if ledger.lost:
        verdict = (f"{counted(len(ledger.lost), 'patch is', 'patches are')} lost.", "bad")
    yield Line(verdict, f" {counted(len(ledger.patches), 'commit')}: {ledger.tally}.")


def differences_view(ledger: Ledger, in_full: bool = False) -> View:
    """The differences that do not fail `verify`, and that a person should look at."""
    if ledger.added:
        yield from _heading("Only in the new stack")
        yield Columns([(short(added.commit), "dim"), added.subject] for added in ledger.added)
    partial = [row for row in ledger.patches if row.missing and row.fate != "lost"]
    if partial:
        yield from _heading("Hunks that did not survive as they were")
    for row in partial:
        yield from _excerpts_view(_name(row), row.subject, row.missing, in_full)
    if ledger.removed_upstream:
        yield from _heading("Upstream lines that the new stack removes and the old one never touched")
    by_commit: dict[tuple[str, str], list[Excerpt]] = {}
    for removal in ledger.removed_upstream:
        by_commit.setdefault((removal.commit, removal.subject), []).append(removal.excerpt)
    for (commit, subject), excerpts in by_commit.items():
        yield from _excerpts_view(short(commit), subject, excerpts, in_full)


def _heading(text: str, style: Style = "bold") -> View:
    yield Line()
    yield Line((text, style))


def _name(row: Row) -> str:
    return row.id or short(row.commit)


def _into(row: Row) -> str:
    if not row.into:
        return ""
    first, *others = row.into
    more = f" +{len(others)}" if others else ""
    return f"-> {short(first)}{more}"


def _excerpts_view(
    name: str, subject: str, excerpts: Sequence[Excerpt], in_full: bool, reason: str | None = None
) -> View:
    yield Columns([[(name, "name"), subject]])
    if reason:
        yield Line("    ", reason)
    shown = excerpts if in_full else excerpts[:_HUNKS_SHOWN]
    for excerpt in shown:
        lines = excerpt.diff.split("\n")[:-1]
        size = ""
        if not in_full and len(lines) > _LINES_SHOWN:
            size = f"  ({len(lines)} lines)"
            lines = lines[:_LINES_SHOWN]
        yield Line("    ", excerpt.place, (size, "dim"))
        yield DiffLines("\n".join(lines), "      ", cut=not in_full)
    if len(shown) < len(excerpts):
        more = counted(len(excerpts) - len(shown), "more hunk")
        yield Line("    ", (f"and {more}; verify --full shows all", "dim"))


def ledger_document(ledger: Ledger) -> dict[str, Any]:
    removals = [{"commit": removal.commit, **asdict(removal.excerpt)} for removal in ledger.removed_upstream]
    return {
        "old": _range(ledger.old),
        "new": _range(ledger.new),
        "patches": [asdict(row) for row in ledger.patches],
        "removed_upstream": removals,
        "added": [asdict(addition) for addition in ledger.added],
    }


def _range(stack: Range) -> dict[str, str]:
    return {"range": str(stack), "base": stack.base.commit, "tip": stack.tip.commit}
