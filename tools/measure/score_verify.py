"""How often `verify` agrees with a corpus's labelled fates, and whether it notices a patch taken out.

Usage: score_verify LAB.git FATES.tsv STACK_PREFIX UNREPAIRED_PREFIX
The stack on release X is the branch STACK_PREFIX + X. The maintainers later restored what they had lost, so
a patch labelled lost is looked for in UNREPAIRED_PREFIX + X.
"""

import csv
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

from stack.compare.fates import account
from stack.git.history import stack_commits
from stack.git.merge import Merger
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision, find_commit, resolve_range
from stack.text import short
from tools.measure.timing import scratch_clone

Bumps = Mapping[tuple[Range, Range], Mapping[str, str]]


def labelled_bumps(repo: Repo, fates: Path, prefix: str, unrepaired: str) -> Bumps:
    """The labels for each pair of ranges that the corpus has both stacks of."""
    bumps: dict[tuple[Range, Range], dict[str, str]] = defaultdict(dict)
    with fates.open(newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            tip = (unrepaired if row["fate"] == "lost" else prefix) + row["onto"]
            if find_commit(repo, tip):
                old = resolve_range(repo, f"{row['from']}..{prefix}{row['from']}")
                bumps[old, resolve_range(repo, f"{row['onto']}..{tip}")][row["commit"]] = row["fate"]
    return bumps


def without_hints(repo: Repo, stack: Range) -> Range:
    """The same changes with no subjects, authors or dates."""
    tip = stack.base.commit
    for commit in stack_commits(repo, stack):
        tip = repo.write_internal_commit(commit.tree, [tip])
    return Range(stack.base, Revision(stack.tip.ref, tip))


def score_labels(repo: Repo, bumps: Bumps, disguise: Callable[[Repo, Range], Range]) -> None:
    outcomes: Counter[tuple[str, str]] = Counter()
    for (old, new), labels in bumps.items():
        for row in account(repo, old, disguise(repo, new)).patches:
            if label := labels.get(row.commit):
                outcomes[label, row.fate] += 1
                if label != row.fate:
                    print(f"  {old} {short(row.commit)}: labelled {label}, found {row.fate}")
    survivors = {pair: count for pair, count in outcomes.items() if pair[0] != "lost"}
    agreed = sum(count for (label, fate), count in survivors.items() if label == fate)
    false_alarms = sum(count for (_, fate), count in survivors.items() if fate == "lost")
    print(f"  Not labelled lost: {agreed} of {sum(survivors.values())} agree, {false_alarms} called lost")
    print(
        f"  Labelled lost: {outcomes['lost', 'lost']} of {outcomes.total() - sum(survivors.values())} found"
    )


def score_reverts(repo: Repo, old: Range, new: Range) -> None:
    """Revert each new commit in turn, where git can. The patches that it alone carried have to be lost."""
    before = account(repo, old, new)
    tip = repo.commit(new.tip.commit)
    planted = found = false_alarms = 0
    with Merger(repo) as merger:
        for commit in stack_commits(repo, new):
            carried = {row.commit for row in before.patches if row.into == (commit.oid,)}
            merge = merger.merge(commit.tree, tip.tree, repo.parent_tree(commit))
            if merge.unmerged or not carried:
                continue
            reverted = Revision(new.tip.ref, repo.write_internal_commit(merge.tree, [tip.oid]))
            lost = {row.commit for row in account(repo, old, Range(new.base, reverted)).lost}
            planted += len(carried)
            found += len(carried & lost)
            false_alarms += len(lost - carried - {row.commit for row in before.lost})
            for oid in carried - lost:
                print(f"  {short(oid)} is not called lost after reverting {short(commit.oid)}")
    print(f"  {old}: {found} of {planted} found, {false_alarms} others called lost")


def main(lab: Path, fates: Path, prefix: str, unrepaired: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, Repo(scratch_clone(lab, Path(scratch, "lab"))) as repo:
        bumps = labelled_bumps(repo, fates, prefix, unrepaired)
        print("As they are")
        score_labels(repo, bumps, lambda _, stack: stack)
        print("With no subjects, authors or dates in the new stack")
        score_labels(repo, bumps, without_hints)
        print("With one new commit at a time reverted")
        score_reverts(repo, *list(bumps)[-1])


if __name__ == "__main__":
    if len(sys.argv) != 5:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), *sys.argv[3:])
