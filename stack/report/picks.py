"""What became of a run's picks."""

from collections import Counter
from collections.abc import Iterable

from stack.bump.records.run import Run, SourceStack
from stack.bump.records.step import Outcome, Step
from stack.bump.review.decision import Decisions
from stack.report.screen import Columns, Line, Part, Style, View
from stack.text import counted, some

_OUTCOMES: dict[Outcome, tuple[str, Style]] = {
    "clean": ("clean", "good"),
    "auto": ("resolved automatically", "good"),
    "reused": ("resolved from memory", "good"),
    "manual": ("resolved by hand", "good"),
    "empty": ("empty", "warn"),
    "dropped": ("dropped", "warn"),
    "folded": ("folded", ""),
    "conflict": ("in conflict", "bad"),
    "pending": ("to go", "dim"),
}
_ORIGINS = {"repair": "a repair", "production": "carried over from production", "source": ""}
_VERDICTS = {"yes": "upstream seems to have it", "partly": "upstream has part of it", "no": ""}
_REVIEWS = {"pending": "waits for review", "accepted": "likely, and accepted", None: ""}


def tally(run: Run) -> str:
    counts = Counter(pick.outcome for pick in run.patches)
    said = [f"{counts[name]} {words}" for name, (words, _) in _OUTCOMES.items() if counts[name]]
    return ", ".join(said) or "none"


def source_view(run: Run) -> View:
    yield Line("From ", _described(run.source))
    for other in run.sources:
        if other.stack.tip.commit != run.source.stack.tip.commit:
            yield Line((f"  not {_described(other)}", "dim"))


def _described(source: SourceStack) -> str:
    return f"{source.stack.tip.ref} on {source.stack.base.ref}, drift {source.drift:,}"


def picks_view(picks: Iterable[Step], decisions: Decisions) -> View:
    """A row for each pick of which there is something to say."""
    rows: list[list[Part]] = []
    for pick in picks:
        if detail := _detail(pick, _REVIEWS[decisions.review_of(pick)]):
            rows.append([(pick.outcome, _OUTCOMES[pick.outcome][1]), pick.id, detail])
    yield Columns(rows)


def _detail(pick: Step, review: str) -> str:
    if pick.reason:
        return pick.reason
    if pick.fold:
        return _joined(f"into {pick.fold}", review, pick.note if pick.mends else "")
    if pick.outcome == "pending":
        return "no longer on the candidate"
    if pick.split_into:
        owners = ", ".join(pick.split_into)
        return f"into {owners}" if pick.is_split_away else f"partly folded into {owners}"
    if pick.outcome == "empty":
        return _why_empty(pick, review)
    return _joined(
        review, *_conflicts(pick), _ORIGINS[pick.origin], _VERDICTS[pick.upstream.verdict], pick.note
    )


def _why_empty(pick: Step, review: str) -> str:
    if pick.by_hand or pick.has_guess or any(conflict.resolver for conflict in pick.conflicts):
        return _joined("nothing was left of it once resolved", review)
    return "upstream has it" if pick.is_upstream else "it changes nothing; verify says if upstream has it"


def _conflicts(pick: Step) -> list[str]:
    if not pick.conflicts:
        return []
    resolvers: Counter[str] = Counter()
    unused: list[str] = []
    for conflict in pick.conflicts:
        resolvers.update(hunk.resolver for hunk in conflict.hunks if hunk.resolver)
        unused += conflict.unused
    files = counted(len(pick.conflicts), "file")
    if resolvers:
        files += f" (hunks: {', '.join(f'{count} {name}' for name, count in resolvers.items())})"
    return [files, f"now unused: {some(unused)}"] if unused else [files]


def _joined(*parts: str | None) -> str:
    return "; ".join(filter(None, parts))
