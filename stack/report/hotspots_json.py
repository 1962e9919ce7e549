"""The JSON of `hotspots`."""

from dataclasses import asdict
from typing import Any

from stack.hotspots.ahead import Ahead
from stack.hotspots.audit import Audit, Hotspot
from stack.report.links import Links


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
