"""An audit, on the screen and as JSON."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from stack.hotspots.ahead import Ahead
from stack.hotspots.audit import Audit, Hotspot
from stack.report.links import Links
from stack.report.screen import Columns, Line, Part, View, Wrapped
from stack.text import counted, short

_ROWS = 8


def audit_view(audit: Audit) -> View:
    if audit.bumps:
        yield from _show_summary(audit)
        yield from _show_trend(audit)
        yield from _show_rankings(audit)
    else:
        yield Line(("No bump has been recorded yet, so there is no history to rank.", "bold"))
    if audit.ahead:
        yield from _show_ahead(audit.ahead)


def _show_summary(audit: Audit) -> View:
    whole = audit.cost
    first, last = audit.bumps[0].source.base.ref, audit.bumps[-1].onto.ref
    bumps = f"{counted(len(audit.bumps), 'bump')} from {first} to {last}"
    if not audit.spots:
        yield Wrapped(f"{bumps} left no conflict.", style="bold")
        return
    yield Wrapped(
        f"{bumps} left {counted(whole.hunks, 'hunk')} in {counted(len(audit.files), 'file')}. "
        f"After the resolvers, that is {counted(whole.by_hand, 'decision')} by hand.",
        style="bold",
    )
    if audit.worst:
        yield Line()
        yield Line(("Start here", "bold"))
    for rank, worst in enumerate(audit.worst, 1):
        share = f"{worst.cost.by_hand / whole.by_hand:.0%} of the work by hand"
        yield Line(f"  {rank}. {worst.kind} ", (worst.name, "name"), ": ", (share, "bad"))
        yield Wrapped(worst.advice, indent="     ")


def _show_trend(audit: Audit) -> View:
    rows = [
        [
            f"{bump.source.base.ref} to {bump.onto.ref}{'' if bump.finished else ' (in progress)'}",
            f"{cost.picks} of {len(bump.picks)}",
            *map(str, (cost.conflicts, cost.hunks, cost.by_hand, bump.drift)),
        ]
        for bump, cost in zip(audit.bumps, audit.cost_by_bump(audit.spots), strict=True)
    ]
    yield from _show_table("Bumps", ["bump", "picks", "files", "hunks", "by hand", "drift"], rows, len(rows))


def _show_rankings(audit: Audit) -> View:
    def rank(
        title: str, header: list[str], hotspots: Sequence[Hotspot], row: Callable[[Hotspot], list[object]]
    ) -> View:
        rows = [list(map(str, row(hotspot))) for hotspot in hotspots if hotspot.spots]
        yield from _show_table(title, header, rows, _ROWS)
        if rows and hotspots[0] not in audit.worst:
            yield Wrapped(f"For the first: {hotspots[0].advice}", indent="  ", style="dim")

    def patch_row(patch: Hotspot) -> list[object]:
        life = audit.lives[patch.name]
        name = patch.name + (" (gone)" if life.ending else "")
        return [life.survived, patch.cost.conflicts, patch.cost.hunks, patch.cost.by_hand, name]

    def cause_row(cause: Hotspot) -> list[object]:
        return [
            cause.cost.hunks,
            cause.cost.by_hand,
            short(cause.name),
            cause.detail,
        ]

    yield from rank(
        "Files",
        ["bumps", "picks", "hunks", "by hand", "file"],
        audit.files,
        lambda file: [file.cost.bumps, file.cost.picks, file.cost.hunks, file.cost.by_hand, file.name],
    )
    yield from rank(
        "Functions and classes",
        ["bumps", "hunks", "by hand", "name"],
        audit.symbols,
        lambda s: [s.cost.bumps, s.cost.hunks, s.cost.by_hand, f"{s.name} in {s.detail.rpartition('/')[2]}"],
    )
    yield from rank(
        "Patches", ["survived", "conflicts", "hunks", "by hand", "patch"], audit.patches, patch_row
    )
    yield from rank(
        "Upstream commits that caused most",
        ["hunks", "by hand", "commit", "subject"],
        audit.causes,
        cause_row,
    )


def _show_ahead(ahead: Ahead) -> View:
    title = f"Looking ahead: where {ahead.upstream} meets the stack's lines"
    rows = [[str(len(file.commits)), str(len(file.patches)), file.path] for file in ahead.overlaps]
    yield from _show_table(title, ["commits", "patches", "file"], rows, _ROWS)
    if not rows:
        yield Line()
        yield Wrapped(f"Looking ahead: no commit in {ahead.upstream} meets the stack's lines.")


def _show_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]], limit: int) -> View:
    if rows:
        yield Line()
        yield Line((title, "bold"), (f" (first {limit} of {len(rows)})" if len(rows) > limit else "", "dim"))
        heading: list[Part] = [(name, "dim") for name in header]
        yield Columns([heading, *rows[:limit]], cut_last=header[-1] == "subject")


def hotspots_document(audit: Audit, links: Links) -> dict[str, Any]:
    def counts(hotspot: Hotspot) -> dict[str, Any]:
        trend = [cost.hunks for cost in audit.cost_by_bump(hotspot.spots)]
        return {**asdict(hotspot.cost), "hunks_by_bump": trend, "advice": hotspot.advice}

    def patches_in(hotspot: Hotspot) -> list[str]:
        return list(dict.fromkeys(spot.patch for spot in hotspot.spots))

    return {
        "bumps": [
            {
                "from": bump.source.base.ref,
                "onto": bump.onto.ref,
                "recorded": bump.recorded,
                "finished": bump.finished,
                "drift": bump.drift,
                "size": len(bump.picks),
                **{name: number for name, number in asdict(cost).items() if name != "bumps"},
            }
            for bump, cost in zip(audit.bumps, audit.cost_by_bump(audit.spots), strict=True)
        ],
        "worst": [{"kind": worst.kind, "name": worst.name, "advice": worst.advice} for worst in audit.worst],
        "files": [
            {
                "path": file.name,
                **counts(file),
                "former_paths": sorted({spot.conflict.path for spot in file.spots} - {file.name}),
                "patches": patches_in(file),
            }
            for file in audit.files
        ],
        "symbols": [
            {"path": symbol.detail, "symbol": symbol.name, **counts(symbol), "patches": patches_in(symbol)}
            for symbol in audit.symbols
        ],
        "patches": [
            {
                "id": patch.name,
                "commit": audit.lives[patch.name].commit,
                "subject": patch.detail,
                "carried": audit.lives[patch.name].ending is None,
                "survived": audit.lives[patch.name].survived,
                "absorbed": audit.lives[patch.name].absorbed,
                **counts(patch),
            }
            for patch in audit.patches
        ],
        "causes": [
            {
                "commit": cause.name,
                "subject": cause.detail,
                "url": links.change(cause.name, cause.detail),
                **counts(cause),
                "patches": patches_in(cause),
            }
            for cause in audit.causes
        ],
        "ahead": audit.ahead and _ahead(audit.ahead),
    }


def _ahead(ahead: Ahead) -> dict[str, Any]:
    return {
        "from": ahead.upstream.base.ref,
        "onto": ahead.upstream.tip.ref,
        "files": [asdict(overlap) for overlap in ahead.overlaps],
    }
