"""What `plan` forecasts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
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
from stack.report.screen import Columns, Line, Part, Style, View, Wrapped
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
    spots = _certain_clashes(run)
    yield from _summary_view(run, spots)
    yield from _picks_view(run.picks)
    yield from _causes_view(subjects, spots, links)
    yield from _upstream_view(run.picks)


def _certain_clashes(run: Run) -> list[Clash]:
    """Each hunk, and each conflict without hunks, that does not depend on an earlier resolution."""
    clashes = []
    for pick in run.picks:
        for conflict in pick.conflicts:
            if not conflict.certain:
                continue
            for hunk in conflict.hunks or [None]:
                clashes.append(Clash(0, pick.id, conflict.path, pick, conflict, hunk))
    return clashes


def _is_open(spot: Clash) -> bool:
    return spot.conflict.ended == "open" and not (spot.hunk and spot.hunk.resolver)


def _summary_view(run: Run, spots: Sequence[Clash]) -> View:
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
        yield Wrapped(_hunk_tally(run, spots))


def _hunk_tally(run: Run, spots: Sequence[Clash]) -> str:
    still_open = [spot for spot in spots if _is_open(spot)]
    tally = f"Hunks: {cost(still_open).hunks} of {cost(spots).hunks} for you"
    if whole_files := sum(spot.hunk is None for spot in still_open):
        tally += f", and {counted(whole_files, 'whole file')}"
    if cleared := _cleared(run.picks):
        tally += f"; {cleared}"
    return tally


def _spared(run: Run) -> int:
    """How many stops the likely resolutions avoid, or would avoid with --likely."""
    if run.likely:
        return sum(pick.has_guess for pick in run.picks)
    return sum(pick.avoidable for pick in run.picks)


def _cleared(picks: Iterable[Step]) -> str:
    """How much each resolver clears. Empty if none clears anything."""
    conflicts = []
    for pick in picks:
        conflicts += [conflict for conflict in pick.conflicts if conflict.certain]
    resolvers: Counter[str] = Counter()
    for conflict in conflicts:
        resolvers.update(hunk.resolver for hunk in conflict.hunks if hunk.resolver)
    resolvers.update(conflict.resolver for conflict in conflicts if conflict.resolver and not conflict.hunks)
    if not resolvers:
        return ""
    return "cleared: " + ", ".join(f"{number} {name}" for name, number in resolvers.most_common())


def _picks_view(picks: Sequence[Step]) -> View:
    if not picks:
        return
    yield Line()
    yield Line(("Picks", "bold"))
    rows: list[list[Part]] = []
    for pick in picks:
        _, outcome_style = _OUTCOMES[pick.outcome]
        id_style: Style = "name" if pick.conflicts else ""
        rows.append([(pick.outcome, outcome_style), (pick.id, id_style), (pick.subject, "dim")])
    yield Columns(rows, details=[list(_pick_view(pick)) for pick in picks])


def _pick_view(pick: Step) -> View:
    if pick.reason or pick.fold:
        yield Wrapped(pick.reason or f"into {pick.fold}", indent="    ")
    waiting = [conflict for conflict in pick.conflicts if conflict.ended == "open"]
    for conflict in waiting[:_FILES_SHOWN]:
        yield from _conflict_view(conflict)
    if rest := waiting[_FILES_SHOWN:]:
        yield Line((f"    and {counted(len(rest), 'more file')}, which --json lists", "dim"))
    if cleared := _cleared([pick]):
        yield Wrapped(cleared, indent="    ", style="good")


def _conflict_view(conflict: Conflict) -> View:
    traits = []
    if hunks := sum(hunk.resolver is None for hunk in conflict.hunks):
        traits.append(counted(hunks, "hunk"))
    if conflict.kind != "content":
        traits.append(conflict.kind)
    what = ", ".join(traits)
    if conflict.certain:
        yield Line(f"    {what:8} ", conflict.path)
    else:
        yield Line("    maybe    ", conflict.path)
        yield Line((f"             {what}, depending on how {conflict.depends_on} is resolved", "dim"))


def _causes_view(subjects: Mapping[Oid, str], spots: Sequence[Clash], links: Links) -> View:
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
        yield from _cause_view(commit, subjects[commit], groups[commit], links)
    if len(ranked) > len(shown):
        yield Line((f"  and {len(ranked) - len(shown)} more, which --json lists", "dim"))


def _cause_view(commit: Oid, subject: str, spots: Sequence[Clash], links: Links) -> View:
    yield Line("  ", (short(commit), "name"), "  ", subject, cut=True)
    unit = "hunk" if all(spot.hunk for spot in spots) else "conflict"
    still_open = sum(map(_is_open, spots))
    files = _commonest(spot.path.rpartition("/")[2] for spot in spots)
    patches = _commonest(spot.patch for spot in spots)
    yield Wrapped(f"{counted(len(spots), unit)}, {still_open} for you, in {files} ({patches})", indent="    ")
    if url := links.change(commit, subject):
        yield Line("    ", (url, "dim"))


def _commonest(names: Iterable[str]) -> str:
    return some((name for name, _ in Counter(names).most_common()), _NAMES_SHOWN)


def _upstream_view(picks: Sequence[Step]) -> View:
    judged = [pick for pick in picks if pick.upstream.evidence]
    if judged:
        yield Line()
        yield Line(("Already upstream?", "bold"))
    for pick in judged:
        verdict = pick.upstream
        style: Style = "good" if verdict.verdict == "yes" else "warn"
        yield Line((f"  {verdict.verdict:8}", style), (pick.id, "name"))
        for evidence in verdict.evidence:
            yield Wrapped(evidence, indent="    ")
        for path, number in Counter(path for path, _ in verdict.remaining).items():
            yield Line(f"    still lacks {counted(number, 'hunk')} in ", path)


def landed_view(landed: Mapping[str, str]) -> View:
    if landed:
        yield Line()
        yield Line(("Submitted, and landed", "bold"))
        yield Columns([[(name, "name"), evidence] for name, evidence in landed.items()])


def forecast_document(
    run: Run, project: Project, subjects: Mapping[Oid, str], links: Links
) -> dict[str, Any]:
    causes = []
    for oid, subject in subjects.items():
        causes.append({"commit": oid, "subject": subject, "url": links.change(oid, subject)})
    stops = sum(pick.outcome == "conflict" for pick in run.picks)
    spared = _spared(run)
    if run.likely:
        stops_by_mode = {"sure": stops + spared, "likely": stops}
    else:
        stops_by_mode = {"sure": stops, "likely": stops - spared}
    return {**run_document(run, project, None), "causes": causes, "stops": stops_by_mode}
