"""How many labelled breaks `check` finds in forks in other languages, and what it says of finished ones."""

import argparse
import gc
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from stack.checks.findings import Finding, Fix
from stack.checks.run import check_stack
from stack.git.repo import Repo
from stack.git.revisions import Range
from stack.manifest.checks import CheckSettings
from tools.measure.forks import Bump, bumps_in, read_table


def findings_of(repo: Repo, stack: Range, previous: Range | None) -> list[Finding]:
    gc.collect()  # what the last check read
    before = (previous.base.commit, previous.tip.commit) if previous else None
    found = check_stack(repo, stack.base.commit, stack.tip.commit, previous=before, settings=CheckSettings())
    return [finding for finding in found.findings if not finding.path.endswith(".py")]


def repair_of(repo: Repo, bump: Bump, fix: Fix) -> str:
    """The same as the maintainers' if their file has each of its new lines, whatever the spacing."""
    theirs = b"".join((repo.file(bump.new.tip.commit, fix.edits[0].path) or b"").split())
    is_same = all(b"".join(edit.new.encode().split()) in theirs for edit in fix.edits)
    return f"{'the same repair' if is_same else 'another repair'}: {fix.summary}"


def show(findings: Sequence[Finding]) -> None:
    for f in {(f.path, f.symbol): f for f in reversed(findings)}.values():
        cause = f.removed_by.commit[:10] if f.removed_by else "-"
        print(f"    {'inherited ' * f.inherited}{f.severity} {f.path}:{f.line} {f.message} [{cause}]")
        if f.fix:
            print(f"      {f.fix.summary}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", type=Path, help="a scratch repository with the objects of all the forks")
    parser.add_argument("corpus", type=Path, help="the folder of forks.tsv and fork-defects.tsv")
    parser.add_argument("bumps", nargs="*", help="only the bumps whose names start so")
    parser.add_argument("--no-previous", action="store_true")
    parser.add_argument("--show", action="store_true", help="also print the findings of the carried stacks")
    options = parser.parse_args()
    defects = read_table(options.corpus / "fork-defects.tsv")
    listed = found = traced = false = stacks = 0
    repairs: Counter[str] = Counter()
    with Repo(options.repo) as repo:
        for bump in bumps_in(repo, options.corpus / "forks.tsv", options.bumps):
            previous, started = None if options.no_previous else bump.old, time.process_time()
            finished = findings_of(repo, bump.new, previous)
            errors = sum(finding.severity == "error" for finding in finished)
            print(
                f"{bump.name}: {errors} errors when finished ({time.process_time() - started:.1f} s)",
                flush=True,
            )
            show(finished)
            stacks, false = stacks + 1, false + errors
            labels = [row for row in defects if row["bump"] == bump.name]
            carried = findings_of(repo, bump.carried(repo), previous) if labels or options.show else []
            for row in labels:
                wanted = "error", row["path"], row["symbol"]
                hits = [f for f in carried if (f.severity, f.path, f.symbol) == wanted and not f.inherited]
                is_traced = any(f.removed_by and f.removed_by.commit == row["upstream_commit"] for f in hits)
                said = "found, with its cause" if is_traced else "found" if hits else "MISSED"
                repair = next((repair_of(repo, bump, f.fix) for f in hits if f.fix), "no repair")
                repairs[repair.partition(":")[0]] += bool(hits)
                print(f"  {row['symbol']}: {said}; {repair}")
                listed, found, traced = listed + 1, found + bool(hits), traced + is_traced
            if options.show:
                print("  carried:")
                show(carried)
    print(f"{found} of {listed} defects are errors, {traced} with the labelled commit")
    print("Of those found:", ", ".join(f"{number} with {kind}" for kind, number in repairs.most_common()))
    print(f"{false} errors on {stacks} finished stacks")


if __name__ == "__main__":
    main()
