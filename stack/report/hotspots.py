"""An audit, on the screen and as JSON."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from stack.hotspots.advice import Advice
from stack.hotspots.ahead import Ahead
from stack.hotspots.audit import Audit, Hotspot
from stack.hotspots.bumps import Bump
from stack.hotspots.spots import Cost, cost
from stack.report.links import Links
from stack.report.screen import Columns, Line, Part, View, Wrapped
from stack.text import counted, short

_ROWS = 8
_ADVICE = 8


def audit_view(audit: Audit) -> View:
    if audit.bumps:
        yield from _summary_view(audit)
        yield from _advice_view(audit)
        yield from _trend_view(audit)
        sizes = [[size.release, size.patches, size.lines] for size in audit.sizes]
        yield from _table_view("Size", ["release", "patches", "upstream's lines changed"], sizes, len(sizes))
        yield from _rankings_view(audit)
    else:
        yield Line(("No bump has been recorded yet, so there is no history to rank.", "bold"))
        yield from _advice_view(audit)
    if audit.ahead:
        yield from _ahead_view(audit.ahead)
    else:
        yield Line()
        yield Line(("Looking ahead: this clone has no later commit of upstream's main branch.", "dim"))


def _summary_view(audit: Audit) -> View:
    whole = audit.cost
    first, last = audit.bumps[0].source.base.ref, audit.bumps[-1].onto.ref
    bumps = f"{counted(len(audit.bumps), 'bump')} from {first} to {last}"
    if not audit.spots:
        yield Wrapped(f"{bumps} left no conflict.", style="bold")
        return
    yield Wrapped(
        f"{bumps} left {counted(whole.hunks, 'hunk')} in {counted(len(audit.files), 'file')}. "
        f"After the resolvers, that is {counted(audit.decisions, 'decision')} by hand.",
        style="bold",
    )


def _advice_view(audit: Audit) -> View:
    if audit.advice:
        more = f" (first {_ADVICE} of {len(audit.advice)})" if audit.advice[_ADVICE:] else ""
        yield Line()
        yield Line(("Start here", "bold"), (more, "dim"))
    for rank, advice in enumerate(audit.advice[:_ADVICE], 1):
        yield Line(f"  {rank}. ", (advice.action, "bold"), " ", (advice.patch, "name"))
        yield Wrapped(f"{advice.evidence[0].upper()}{advice.evidence[1:]}. {advice.saving}", indent="     ")
        yield Line("     ", (advice.command, "dim"))


def _trend_view(audit: Audit) -> View:
    rows = []
    for bump, own in zip(audit.bumps, audit.cost_by_bump(audit.spots), strict=True):
        title = f"{bump.source.base.ref} to {bump.onto.ref}"
        if not bump.finished:
            title += " (in progress)"
        picks = f"{own.picks} of {len(bump.picks)}"
        rows.append([title, picks, own.conflicts, own.hunks, own.by_hand, bump.drift])
    yield from _table_view(
        "Bumps", ["bump", "picks", "files", "hunks", "hunks by hand", "drift"], rows, len(rows)
    )


def _rankings_view(audit: Audit) -> View:
    def rank(
        title: str, header: list[str], hotspots: Sequence[Hotspot], row: Callable[[Hotspot], list[object]]
    ) -> View:
        rows = [row(hotspot) for hotspot in hotspots if hotspot.spots]
        yield from _table_view(title, header, rows, _ROWS)

    def file_row(file: Hotspot) -> list[object]:
        return [file.cost.bumps, file.cost.picks, file.cost.hunks, file.cost.by_hand, file.name]

    def symbol_row(symbol: Hotspot) -> list[object]:
        file_name = symbol.detail.rpartition("/")[2]
        return [symbol.cost.bumps, symbol.cost.hunks, symbol.cost.by_hand, f"{symbol.name} in {file_name}"]

    def patch_row(patch: Hotspot) -> list[object]:
        life = audit.lives[patch.name]
        name = f"{patch.name} (gone)" if life.ending else patch.name
        return [life.survived, patch.cost.conflicts, patch.cost.hunks, patch.cost.by_hand, name]

    def cause_row(cause: Hotspot) -> list[object]:
        return [cause.cost.hunks, cause.cost.by_hand, short(cause.name), cause.detail]

    header = ["bumps", "picks", "hunks", "by hand", "file"]
    yield from rank("Files", header, audit.files, file_row)
    header = ["bumps", "hunks", "by hand", "name"]
    yield from rank("Functions and classes", header, audit.symbols, symbol_row)
    header = ["survived", "conflicts", "hunks", "by hand", "patch"]
    yield from rank("Patches", header, audit.patches, patch_row)
    header = ["hunks", "by hand", "commit", "subject"]
    yield from rank("Upstream commits that caused most", header, audit.causes, cause_row)


def _ahead_view(ahead: Ahead) -> View:
    title = f"Looking ahead: where {ahead.upstream} meets the stack's lines"
    rows = [[len(file.commits), len(file.patches), file.path] for file in ahead.overlaps]
    yield from _table_view(title, ["commits", "patches", "file"], rows, _ROWS)
    if not rows:
        yield Line()
        yield Wrapped(f"Looking ahead: no commit in {ahead.upstream} meets the stack's lines.")


def _table_view(title: str, header: Sequence[str], rows: Sequence[Sequence[object]], limit: int) -> View:
    if not rows:
        return
    note = f" (first {limit} of {len(rows)})" if len(rows) > limit else ""
    yield Line()
    yield Line((title, "bold"), (note, "dim"))
    heading: list[Part] = [(name, "dim") for name in header]
    cells = [list(map(str, row)) for row in rows[:limit]]
    yield Columns([heading, *cells], cut_last=header[-1] == "subject")


def hotspots_document(audit: Audit, links: Links) -> dict[str, Any]:
    costs = audit.cost_by_bump(audit.spots)
    return {
        "bumps": [_bump(bump, cost) for bump, cost in zip(audit.bumps, costs, strict=True)],
        "advice": [_advice(advice) for advice in audit.advice],
        "worst": [{"kind": "patch", "name": first.patch, "advice": first.text} for first in audit.advice[:3]],
        "sizes": [asdict(size) for size in audit.sizes],
        "files": [_file(audit, file) for file in audit.files],
        "symbols": [_symbol(audit, symbol) for symbol in audit.symbols],
        "patches": [_patch(audit, patch) for patch in audit.patches],
        "causes": [_cause(audit, cause, links) for cause in audit.causes],
        "ahead": _ahead(audit.ahead),
    }


def _advice(advice: Advice) -> dict[str, Any]:
    saves = {"decisions": advice.decisions, **asdict(cost(advice.spots))}
    return {
        "action": advice.action,
        "patch": advice.patch,
        "evidence": advice.evidence,
        "command": advice.command,
        "saves": saves,
    }


def _bump(bump: Bump, cost: Cost) -> dict[str, Any]:
    counts = asdict(cost)
    del counts["bumps"]
    return {
        "from": bump.source.base.ref,
        "onto": bump.onto.ref,
        "recorded": bump.recorded,
        "finished": bump.finished,
        "drift": bump.drift,
        "size": len(bump.picks),
        **counts,
    }


def _file(audit: Audit, file: Hotspot) -> dict[str, Any]:
    return {
        "path": file.name,
        **_counts(audit, file),
        "former_paths": sorted({spot.conflict.path for spot in file.spots} - {file.name}),
        "patches": _patches_in(file),
    }


def _symbol(audit: Audit, symbol: Hotspot) -> dict[str, Any]:
    return {
        "path": symbol.detail,
        "symbol": symbol.name,
        **_counts(audit, symbol),
        "patches": _patches_in(symbol),
    }


def _patch(audit: Audit, patch: Hotspot) -> dict[str, Any]:
    life = audit.lives[patch.name]
    return {
        "id": patch.name,
        "commit": life.commit,
        "subject": patch.detail,
        "carried": life.ending is None,
        "survived": life.survived,
        "absorbed": life.absorbed,
        **_counts(audit, patch),
    }


def _cause(audit: Audit, cause: Hotspot, links: Links) -> dict[str, Any]:
    return {
        "commit": cause.name,
        "subject": cause.detail,
        "url": links.change(cause.name, cause.detail),
        **_counts(audit, cause),
        "patches": _patches_in(cause),
    }


def _counts(audit: Audit, hotspot: Hotspot) -> dict[str, Any]:
    trend = [cost.hunks for cost in audit.cost_by_bump(hotspot.spots)]
    return {**asdict(hotspot.cost), "hunks_by_bump": trend, "advice": hotspot.advice}


def _patches_in(hotspot: Hotspot) -> list[str]:
    return list(dict.fromkeys(spot.patch for spot in hotspot.spots))


def _ahead(ahead: Ahead | None) -> dict[str, Any]:
    if ahead is None:
        return {"from": None, "onto": None, "files": []}
    return {
        "from": ahead.upstream.base.ref,
        "onto": ahead.upstream.tip.ref,
        "files": [asdict(overlap) for overlap in ahead.overlaps],
    }
