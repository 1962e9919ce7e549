"""A ledger in the terminal."""

from collections.abc import Sequence

from stack.cli import output
from stack.compare.records import Excerpt, Fate, Ledger, Row
from stack.text import counted, short

_STYLES: dict[Fate, output.Style] = {
    "kept": "good",
    "folded": "good",
    "upstream": "name",
    "dropped": "warn",
    "lost": "bad",
}
_HUNKS_SHOWN = 4
_LINES_SHOWN = 3


def show_ledger(ledger: Ledger, in_full: bool = False) -> None:
    """The fates, then what to review, and last what matters most: the patches that are lost."""
    output.say((f"{ledger.old}", "name"), " against ", (f"{ledger.new}", "name"), f": {ledger.tally}")
    output.table(
        [(row.fate, _STYLES[row.fate]), (short(row.commit), "dim"), _into(row), row.subject]
        for row in ledger.patches
    )
    explained = [row for row in ledger.patches if row.reason and row.fate != "lost"]
    if explained:
        _heading("Reasons")
        output.table(
            ([(_name(row), "name"), f"{row.fate}: {row.reason}"] for row in explained), cut_last=False
        )
    show_review(ledger, in_full)
    if ledger.lost:
        _heading("Lost", "bad")
    for row in ledger.lost:
        _show_excerpts(_name(row), row.subject, row.missing, in_full, row.reason)
    output.say()
    verdict: output.Part = ("Nothing is lost.", "good")
    if ledger.lost:
        verdict = (f"{counted(len(ledger.lost), 'patch is', 'patches are')} lost.", "bad")
    output.say(verdict, f" {counted(len(ledger.patches), 'commit')}: {ledger.tally}.")


def show_review(ledger: Ledger, in_full: bool = False) -> None:
    """What fails nothing, and is for a person to look at."""
    if ledger.added:
        _heading("Only in the new stack")
        output.table([(short(added.commit), "dim"), added.subject] for added in ledger.added)
    partial = [row for row in ledger.patches if row.missing and row.fate != "lost"]
    if partial:
        _heading("Hunks that did not survive as they were")
    for row in partial:
        _show_excerpts(_name(row), row.subject, row.missing, in_full)
    if ledger.removed_upstream:
        _heading("Upstream lines that the new stack removes and the old one never touched")
    for commit, subject in dict.fromkeys((item.commit, item.subject) for item in ledger.removed_upstream):
        excerpts = [item.excerpt for item in ledger.removed_upstream if item.commit == commit]
        _show_excerpts(short(commit), subject, excerpts, in_full)


def _heading(text: str, style: output.Style = "bold") -> None:
    output.say()
    output.say((text, style))


def _name(row: Row) -> str:
    return row.id or short(row.commit)


def _into(row: Row) -> str:
    more = f" +{len(row.into) - 1}" if len(row.into) > 1 else ""
    return f"-> {short(row.into[0])}{more}" if row.into else ""


def _show_excerpts(
    name: str, subject: str, excerpts: Sequence[Excerpt], in_full: bool, reason: str | None = None
) -> None:
    output.table([[(name, "name"), subject]])
    if reason:
        output.say("    ", reason)
    shown = excerpts if in_full else excerpts[:_HUNKS_SHOWN]
    for excerpt in shown:
        lines = excerpt.diff.split("\n")[:-1]
        cut = not in_full and len(lines) > _LINES_SHOWN
        output.say("    ", excerpt.place, (f"  ({len(lines)} lines)" if cut else "", "dim"))
        if not in_full:
            lines = [output.fit(line, output.width() - 6) for line in lines[:_LINES_SHOWN]]
        output.diff("\n".join(lines), "      ")
    if len(shown) < len(excerpts):
        more = counted(len(excerpts) - len(shown), "more hunk")
        output.say("    ", (f"and {more}; verify --full shows all", "dim"))
