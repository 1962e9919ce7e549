"""`plan` against git's own conflict counts, and against the labelled fates of the commits."""

from collections import Counter
from pathlib import Path
from typing import Any

from stack.text import short
from tools.accuracy.corpus import STACK, Corpus, Row, patchstack, table
from tools.accuracy.score import Score, progress


def planned_picks(clone: Path, base: str, onto: str) -> list[dict[str, Any]]:
    stack, manifest = f"{base}..{STACK}{base}", f"{base}.yaml"
    patchstack(clone, "-f", manifest, "init", stack)
    plan = patchstack(clone, "-f", manifest, "plan", onto, "--from", stack, "--no-auto")
    picks: list[dict[str, Any]] = plan["picks"]
    return picks


def counts_beside_gits(picks: list[dict[str, Any]], row: Row) -> str:
    conflicts = [conflict for pick in picks for conflict in pick["conflicts"]]
    certain = [conflict for conflict in conflicts if conflict["certain"]]
    hunks = [hunk for conflict in certain for hunk in conflict["hunks"]]
    return (
        f"{sum(pick['outcome'] == 'conflict' for pick in picks)} picks (git: {row['conflicted_picks']}), "
        f"{len(certain)} files (git: {row['conflicted_files']}), {len(hunks)} hunks (git: {row['hunks']}), "
        f"{sum(bool(hunk['causes']) for hunk in hunks)} with a cause, "
        f"{len(conflicts) - len(certain)} possible files"
    )


def against_labels(corpus: Corpus) -> Score:
    score, clone = Score(), corpus.sglang()
    labels = {(row["from"], row["commit"]): row["fate"] for row in table("fates")}
    verdicts: Counter[tuple[bool, str]] = Counter()
    for row in table("bumps"):
        progress(row["onto"])
        picks = planned_picks(clone, row["from"], row["onto"])
        score.figures[f"{row['from']} to {row['onto']}"] = counts_beside_gits(picks, row)
        for pick in picks:
            verdict = pick["upstream"]["verdict"]
            score.record(f"{row['onto']} {short(pick['commit'])}", f"{pick['outcome']}, upstream: {verdict}")
            if fate := labels.get((row["from"], pick["commit"])):
                verdicts[fate == "upstream", verdict] += 1
    for title, is_upstream in (("Labelled upstream", True), ("Any other label", False)):
        counts = (f"{verdicts[is_upstream, verdict]} {verdict}" for verdict in ("yes", "partly", "no"))
        score.figures[title] = ", ".join(counts)
    return score
