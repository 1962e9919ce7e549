"""An audit, for the terminal."""

from collections.abc import Callable, Sequence

from stack.cli import output
from stack.hotspots.ahead import Ahead
from stack.hotspots.audit import Audit, Hotspot
from stack.text import counted, short

_ROWS = 8


def show_audit(audit: Audit) -> None:
    if audit.bumps:
        _show_summary(audit)
        _show_trend(audit)
        _show_rankings(audit)
    else:
        output.say(("No bump has been recorded yet, so there is no history to rank.", "bold"))
    if audit.ahead:
        _show_ahead(audit.ahead)


def _show_summary(audit: Audit) -> None:
    whole = audit.cost
    first, last = audit.bumps[0].source.base.ref, audit.bumps[-1].onto.ref
    bumps = f"{counted(len(audit.bumps), 'bump')} from {first} to {last}"
    if not audit.spots:
        output.paragraph(f"{bumps} left no conflict.", style="bold")
        return
    output.paragraph(
        f"{bumps} left {counted(whole.hunks, 'hunk')} in {counted(len(audit.files), 'file')}. "
        f"After the resolvers, that is {counted(whole.by_hand, 'decision')} by hand.",
        style="bold",
    )
    if audit.worst:
        output.say()
        output.say(("Start here", "bold"))
    for rank, worst in enumerate(audit.worst, 1):
        share = f"{worst.cost.by_hand / whole.by_hand:.0%} of the work by hand"
        output.say(f"  {rank}. {worst.kind} ", (worst.name, "name"), ": ", (share, "bad"))
        output.paragraph(worst.advice, indent="     ")


def _show_trend(audit: Audit) -> None:
    rows = [
        [
            f"{bump.source.base.ref} to {bump.onto.ref}{'' if bump.finished else ' (in progress)'}",
            f"{cost.picks} of {len(bump.picks)}",
            *map(str, (cost.conflicts, cost.hunks, cost.by_hand, bump.drift)),
        ]
        for bump, cost in zip(audit.bumps, audit.cost_by_bump(audit.spots), strict=True)
    ]
    _show_table("Bumps", ["bump", "picks", "files", "hunks", "by hand", "drift"], rows, len(rows))


def _show_rankings(audit: Audit) -> None:
    def rank(
        title: str, header: list[str], hotspots: Sequence[Hotspot], row: Callable[[Hotspot], list[object]]
    ) -> None:
        rows = [list(map(str, row(hotspot))) for hotspot in hotspots if hotspot.spots]
        _show_table(title, header, rows, _ROWS)
        if rows and hotspots[0] not in audit.worst:
            output.paragraph(f"For the first: {hotspots[0].advice}", indent="  ", style="dim")

    def patch_row(patch: Hotspot) -> list[object]:
        life = audit.lives[patch.name]
        name = patch.name + (" (gone)" if life.ending else "")
        return [life.survived, patch.cost.conflicts, patch.cost.hunks, patch.cost.by_hand, name]

    def cause_row(cause: Hotspot) -> list[object]:
        return [
            cause.cost.hunks,
            cause.cost.by_hand,
            short(cause.name),
            output.fit(cause.detail, output.width() - 30),
        ]

    rank(
        "Files",
        ["bumps", "picks", "hunks", "by hand", "file"],
        audit.files,
        lambda file: [file.cost.bumps, file.cost.picks, file.cost.hunks, file.cost.by_hand, file.name],
    )
    rank(
        "Functions and classes",
        ["bumps", "hunks", "by hand", "name"],
        audit.symbols,
        lambda s: [s.cost.bumps, s.cost.hunks, s.cost.by_hand, f"{s.name} in {s.detail.rpartition('/')[2]}"],
    )
    rank("Patches", ["survived", "conflicts", "hunks", "by hand", "patch"], audit.patches, patch_row)
    rank(
        "Upstream commits that caused most",
        ["hunks", "by hand", "commit", "subject"],
        audit.causes,
        cause_row,
    )


def _show_ahead(ahead: Ahead) -> None:
    title = f"Looking ahead: where {ahead.upstream} meets the stack's lines"
    rows = [[str(len(file.commits)), str(len(file.patches)), file.path] for file in ahead.overlaps]
    _show_table(title, ["commits", "patches", "file"], rows, _ROWS)
    if not rows:
        output.say()
        output.paragraph(f"Looking ahead: no commit in {ahead.upstream} meets the stack's lines.")


def _show_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]], limit: int) -> None:
    if rows:
        output.say()
        output.say((title, "bold"), (f" (first {limit} of {len(rows)})" if len(rows) > limit else "", "dim"))
        heading: list[output.Part] = [(name, "dim") for name in header]
        output.table([heading, *rows[:limit]], cut_last=False)
