"""How `plan` compares with a corpus: git's own conflict counts, and the labelled fates of the commits.

Usage: score_forecast LAB.git BUMPS.tsv FATES.tsv STACK_PREFIX
The stack on release X is the branch STACK_PREFIX + X.
"""

import csv
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from tools.measure.timing import PATCHSTACK, scratch_clone


def rows_of(table: Path) -> list[dict[str, str]]:
    with table.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def planned_picks(clone: Path, stack: str, base: str, onto: str) -> list[dict[str, Any]]:
    def patchstack(*args: str | Path) -> bytes:
        manifest = clone.parent / f"{base}.yaml"
        return subprocess.run([*PATCHSTACK, "-f", manifest, *args], check=True, capture_output=True).stdout

    patchstack("init", f"{base}..{stack}", "--repo", clone)
    plan = patchstack("plan", onto, "--from", f"{base}..{stack}", "--no-auto", "--json")
    picks: list[dict[str, Any]] = json.loads(plan)["picks"]
    return picks


def main(lab: str, bumps: str, fates: str, prefix: str) -> None:
    labels = {(row["from"], row["commit"]): row["fate"] for row in rows_of(Path(fates))}
    verdicts: Counter[tuple[bool, str]] = Counter()
    print("| Bump | Picks in conflict | Files | Hunks | Hunks with a cause | Possible files |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        clone = scratch_clone(Path(lab).resolve(), Path(folder) / "clone")
        for row in rows_of(Path(bumps)):
            picks = planned_picks(clone, prefix + row["from"], row["from"], row["onto"])
            conflicts = [conflict for pick in picks for conflict in pick["conflicts"]]
            certain = [conflict for conflict in conflicts if conflict["certain"]]
            hunks = [hunk for conflict in certain for hunk in conflict["hunks"]]
            cells = [
                f"{row['from']} to {row['onto']}",
                f"{sum(pick['outcome'] == 'conflict' for pick in picks)} (git: {row['conflicted_picks']})",
                f"{len(certain)} (git: {row['conflicted_files']})",
                f"{len(hunks)} (git: {row['hunks']})",
                str(sum(bool(hunk["causes"]) for hunk in hunks)),
                str(len(conflicts) - len(certain)),
            ]
            print(f"| {' | '.join(cells)} |", flush=True)
            for pick in picks:
                if fate := labels.get((row["from"], pick["commit"])):
                    verdicts[fate == "upstream", pick["upstream"]["verdict"]] += 1
    print("\n| Label | yes | partly | no |\n|---|--:|--:|--:|")
    for title, is_upstream in (("upstream", True), ("any other", False)):
        counts = (str(verdicts[is_upstream, verdict]) for verdict in ("yes", "partly", "no"))
        print(f"| {title} | {' | '.join(counts)} |")


if __name__ == "__main__":
    if len(sys.argv) != 5:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
