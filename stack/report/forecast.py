"""A forecast."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.step import Outcome, Step
from stack.conflicts.records import Conflict
from stack.git.objects import Oid
from stack.hotspots.spots import Clash, cost, grouped
from stack.report.links import Links
from stack.report.picks import source_view
from stack.report.run_json import run_document
from stack.report.screen import Columns, Line, Style, View, Wrapped
from stack.text import counted, short, some

_CAUSES_SHOWN = 10
_FILES_SHOWN = 20
_NAMES_SHOWN = 3
_OUTCOMES: dict[Outcome, tuple[str, Style]] = {
    "conflict": ("for you", "bad"),
    "auto": ("resolved automatically", "good"),
    "reused": ("resolved from memory", "good"),
    "clean": ("clean", "good"),
    "empty": ("empty", "warn"),
    "dropped": ("dropped", "warn"),
    "folded": ("folded", ""),
}


def forecast_view(run: Run, subjects: Mapping[Oid, str], links: Links) -> View:
    spots = [
        Clash(0, pick.id, conflict.path, pick, conflict, hunk)
        for pick in run.picks
        for conflict in pick.conflicts
        if conflict.certain
        for hunk in conflict.hunks or [None]
    ]
    yield from _show_summary(run, spots)
    yield from _show_picks(run.picks)
    yield from _show_causes(subjects, spots, links)
    yield from _show_upstream(run.picks)


def _is_open(spot: Clash) -> bool:
    return spot.conflict.ended == "open" and not (spot.hunk and spot.hunk.resolver)


def _show_summary(run: Run, spots: Sequence[Clash]) -> View:
    outcomes = Counter(pick.outcome for pick in run.picks)
    stops, size = outcomes["conflict"], counted(len(run.picks), "pick")
    verdict = f"{stops} of {size} will stop for you" if stops else f"{size}, and no stop"
    yield Line((f"Forecast for {run.onto.ref}: ", "bold"), (verdict, "bad" if stops else "good"))
    spared = _spared(run)
    if spared and run.likely:
        yield Line(f"Without --likely: {counted(stops + spared, 'stop')}")
    elif spared:
        yield Line(f"With --likely: {counted(stops - spared, 'stop')}, if the checker objects to none of it")
    yield from source_view(run)
    tally = [f"{outcomes[name]} {words}" for name, (words, _) in _OUTCOMES.items() if name in outcomes]
    yield Wrapped(f"Picks: {', '.join(tally) or 'none'}")
    if spots:
        yours = [spot for spot in spots if _is_open(spot)]
        hunks, whole_files = cost(yours).hunks, sum(spot.hunk is None for spot in yours)
        cleared = _cleared(run.picks)
        also = f", and {counted(whole_files, 'whole file')}" if whole_files else ""
        yield Wrapped(f"Hunks: {hunks} of {cost(spots).hunks} for you{also}{cleared and '; '}{cleared}")


def _spared(run: Run) -> int:
    """The stops that likely resolutions spare, or would."""
    return sum(pick.has_guess if run.likely else pick.avoidable for pick in run.picks)


def _cleared(picks: Iterable[Step]) -> str:
    conflicts = [conflict for pick in picks for conflict in pick.conflicts if conflict.certain]
    resolvers = Counter(hunk.resolver for conflict in conflicts for hunk in conflict.hunks if hunk.resolver)
    resolvers.update(conflict.resolver for conflict in conflicts if conflict.resolver and not conflict.hunks)
    each = ", ".join(f"{number} {name}" for name, number in resolvers.most_common())
    return each and f"cleared: {each}"


def _show_picks(picks: Sequence[Step]) -> View:
    if not picks:
        return
    yield Line()
    yield Line(("Picks", "bold"))
    rows = Columns(
        [
            (pick.outcome, _OUTCOMES[pick.outcome][1]),
            (pick.id, "name" if pick.conflicts else ""),
            (pick.subject, "dim"),
        ]
        for pick in picks
    )
    yield replace(rows, details=[list(_show_pick(pick)) for pick in picks])


def _show_pick(pick: Step) -> View:
    if pick.reason or pick.fold:
        yield Wrapped(pick.reason or f"into {pick.fold}", indent="    ")
    waiting = [conflict for conflict in pick.conflicts if conflict.ended == "open"]
    for conflict in waiting[:_FILES_SHOWN]:
        yield from _show_conflict(conflict)
    if rest := waiting[_FILES_SHOWN:]:
        yield Line((f"    and {counted(len(rest), 'more file')}, which --json lists", "dim"))
    if cleared := _cleared([pick]):
        yield Wrapped(cleared, indent="    ", style="good")


def _show_conflict(conflict: Conflict) -> View:
    hunks = sum(hunk.resolver is None for hunk in conflict.hunks)
    what = [counted(hunks, "hunk")] if hunks else []
    what += [conflict.kind] if conflict.kind != "content" else []
    yield Line(f"    {', '.join(what) if conflict.certain else 'maybe':8} ", conflict.path)
    if not conflict.certain:
        yield Line(
            (f"             {', '.join(what)}, depending on how {conflict.depends_on} is resolved", "dim")
        )


def _show_causes(subjects: Mapping[Oid, str], spots: Sequence[Clash], links: Links) -> View:
    groups = grouped(spots, lambda spot: spot.causes)
    ranked = sorted(groups, key=lambda commit: (-sum(map(_is_open, groups[commit])), -len(groups[commit])))
    if not ranked:
        return
    # A sweeping change that the resolvers clear is still worth knowing of.
    largest = max(ranked, key=lambda commit: len(groups[commit]))
    shown = list(dict.fromkeys([*ranked[:_CAUSES_SHOWN], largest]))
    yield Line()
    yield Line(("Upstream commits behind the conflicts", "bold"), (" (most work first)", "dim"))
    for commit in shown:
        subject, own = subjects[commit], groups[commit]
        yield Line("  ", (short(commit), "name"), "  ", subject, cut=True)
        files = _some(spot.path.rpartition("/")[2] for spot in own)
        size = counted(len(own), "hunk" if all(spot.hunk for spot in own) else "conflict")
        patches = _some(spot.patch for spot in own)
        yield Wrapped(f"{size}, {sum(map(_is_open, own))} for you, in {files} ({patches})", indent="    ")
        if url := links.change(commit, subject):
            yield Line("    ", (url, "dim"))
    if len(ranked) > len(shown):
        yield Line((f"  and {len(ranked) - len(shown)} more, which --json lists", "dim"))


def forecast_document(
    run: Run, project: Project, subjects: Mapping[Oid, str], links: Links
) -> dict[str, Any]:
    causes = [
        {"commit": oid, "subject": subject, "url": links.change(oid, subject)}
        for oid, subject in subjects.items()
    ]
    stops = sum(pick.outcome == "conflict" for pick in run.picks)
    spared = _spared(run)
    both = (
        {"sure": stops + spared, "likely": stops} if run.likely else {"sure": stops, "likely": stops - spared}
    )
    return {**run_document(run, project, None), "causes": causes, "stops": both}


def _some(names: Iterable[str]) -> str:
    return some((name for name, _ in Counter(names).most_common()), _NAMES_SHOWN)


def _show_upstream(picks: Sequence[Step]) -> View:
    judged = [pick for pick in picks if pick.upstream.evidence]
    if judged:
        yield Line()
        yield Line(("Already upstream?", "bold"))
    for pick in judged:
        verdict = pick.upstream
        yield Line(
            (f"  {verdict.verdict:8}", "good" if verdict.verdict == "yes" else "warn"), (pick.id, "name")
        )
        for evidence in verdict.evidence:
            yield Wrapped(evidence, indent="    ")
        for path, number in Counter(path for path, _ in verdict.remaining).items():
            yield Line(f"    still lacks {counted(number, 'hunk')} in ", path)
