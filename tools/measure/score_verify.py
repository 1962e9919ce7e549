"""How often `verify` agrees with a corpus's labelled fates.

Usage: score_verify LAB.git FATES.tsv STACK_PREFIX UNREPAIRED_PREFIX
The stack on release X is the branch STACK_PREFIX + X. The maintainers later restored what they had lost, so
a patch labelled lost is looked for in UNREPAIRED_PREFIX + X.
"""

import csv
import json
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

from tools.measure.timing import PATCHSTACK, git


def labelled_bumps(
    lab: Path, fates: Path, prefix: str, unrepaired: str
) -> dict[tuple[str, str], dict[str, str]]:
    """The labels for each pair of ranges that the corpus has both stacks of."""
    branches = git(lab, "branch", "--format=%(refname:short)").split()
    bumps: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    with fates.open(newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            tip = (unrepaired if row["fate"] == "lost" else prefix) + row["onto"]
            if tip in branches:
                ranges = f"{row['from']}..{prefix}{row['from']}", f"{row['onto']}..{tip}"
                bumps[ranges][row["commit"]] = row["fate"]
    return bumps


def main(lab: Path, fates: Path, prefix: str, unrepaired: str) -> None:
    outcomes: Counter[tuple[str, str]] = Counter()
    for ranges, labels in labelled_bumps(lab, fates, prefix, unrepaired).items():
        done = subprocess.run([*PATCHSTACK, "-C", lab, "verify", *ranges, "--json"], stdout=subprocess.PIPE)
        found = {row["commit"]: row["fate"] for row in json.loads(done.stdout)["patches"]}
        for commit, label in labels.items():
            outcomes[label, found[commit]] += 1
            if label != found[commit]:
                print(f"{ranges[0]} {commit[:10]}: labelled {label}, found {found[commit]}")
    survivors = {pair: count for pair, count in outcomes.items() if pair[0] != "lost"}
    agreed = sum(count for (label, fate), count in survivors.items() if label == fate)
    false_alarms = sum(count for (_, fate), count in survivors.items() if fate == "lost")
    print(f"Not labelled lost: {agreed} of {sum(survivors.values())} agree, {false_alarms} called lost")
    print(f"Labelled lost: {outcomes['lost', 'lost']} of {outcomes.total() - sum(survivors.values())} found")


if __name__ == "__main__":
    if len(sys.argv) != 5:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), *sys.argv[3:])
