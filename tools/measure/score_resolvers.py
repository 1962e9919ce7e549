"""How many hunks the resolvers clear, and whether the maintainers' next stack has the same text.

Each bump is picked in order, with the fork's side taking what stays open. A resolution agrees when the next
stack's file holds it, and none of the lines that it left out. Imports are compared as sets of names.
"""

import argparse
import csv
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from stack.compare.upstream import between
from stack.conflicts.memory import Memory
from stack.conflicts.records import HunkRecord
from stack.conflicts.resolution_diff import hunk_diff
from stack.conflicts.resolvers.apply import RESOLVERS
from stack.conflicts.resolvers.import_lines import top_level_bindings
from stack.conflicts.settle import Settler
from stack.git.diffs import unified
from stack.git.history import stack_commits
from stack.git.merge import Merger
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.git.revisions import find_commit, resolve, resolve_range
from stack.text import decode, short


@dataclass(frozen=True)
class Case:
    pick: Oid
    path: str
    hunk: HunkRecord
    resolved: bytes  # the whole file, as the next pick meets it


def cases(repo: Repo, stack: str, onto: str) -> Iterator[Case]:
    source, new = resolve_range(repo, stack), resolve(repo, onto).commit
    settler = Settler(between(repo, source.base.commit, new), Memory(repo), auto=True)
    tree = repo.commit(new).tree
    with Merger(repo) as merger:
        for commit in stack_commits(repo, source):
            settlement = settler.settle(merger.pick(commit, tree), commit, tree)
            tree = settlement.fork_wins(repo)
            for conflict in settlement.conflicts:
                resolved = repo.file(tree, conflict.path) or b""
                yield from (Case(commit.oid, conflict.path, hunk, resolved) for hunk in conflict.hunks)


def lines_of(text: bytes) -> list[bytes]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def agrees(hunk: HunkRecord, ours: bytes, theirs: bytes) -> bool:
    """`ours` is the whole file as resolved, and `theirs` the maintainers'."""
    if hunk.resolver == "imports" and top_level_bindings(hunk.upstream + hunk.fork):
        disputed = top_level_bindings(hunk.upstream + hunk.base + hunk.fork)
        return top_level_bindings(ours) & disputed == top_level_bindings(theirs) & disputed
    kept, in_ours, in_theirs = lines_of(hunk.resolution or b""), lines_of(ours), lines_of(theirs)
    left_out = set(lines_of(hunk.upstream + hunk.fork)) - set(kept)
    if any(in_theirs.count(line) > in_ours.count(line) for line in left_out):
        return False
    # Two additions are the same in either order.
    blocks = [lines_of(hunk.upstream), lines_of(hunk.fork)] if hunk.resolver == "additions" else [kept]
    return all(b"\n".join(block) in b"\n".join(in_theirs) for block in blocks)


def show(case: Case, theirs: bytes) -> None:
    hunk = case.hunk
    print(f"\n==== {short(case.pick)} {case.path}:{hunk.line} {hunk.resolver}")
    print(f"{hunk_diff(hunk)}---- from ours to the maintainers'")
    sides = hunk.upstream + hunk.fork + (hunk.resolution or b"")
    telling = {line for line in lines_of(sides) if len(line.strip()) > 8}
    for part in (b"\n" + unified(case.resolved, theirs, 2)).split(b"\n@@"):
        if any(line[1:].rstrip() in telling for line in part.splitlines()):
            print(decode(b"@@" + part))


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / max(whole, 1):.0%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", type=Path, help="a clone of the corpus")
    parser.add_argument("bumps", type=Path, help="bumps.tsv")
    parser.add_argument("--branch", default="sglang-miles-{base}", help="the name of the stack on a base")
    parser.add_argument("--show", action="store_true", help="print each disagreement")
    options = parser.parse_args()
    compared: Counter[str | None] = Counter()
    agreed: Counter[str | None] = Counter()
    with Repo(options.repo) as repo, options.bumps.open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            old, new = row["from"], row["onto"]
            found = list(cases(repo, f"{old}..{options.branch.format(base=old)}", new))
            cleared = Counter(case.hunk.resolver for case in found)
            each = ", ".join(f"{name} {cleared[name]}" for name in RESOLVERS)
            print(f"{old} -> {new}: {share(len(found) - cleared[None], len(found))} hunks resolved ({each})")
            if answer := find_commit(repo, options.branch.format(base=new)):
                compared += cleared
                for case in (case for case in found if case.hunk.resolver):
                    theirs = repo.file(answer, case.path) or b""
                    if agrees(case.hunk, case.resolved, theirs):
                        agreed[case.hunk.resolver] += 1
                    elif options.show:
                        show(case, theirs)
    resolved = compared.total() - compared[None]
    print(f"\nBumps whose result is known: {share(resolved, compared.total())} hunks resolved")
    for name in RESOLVERS:
        print(f"  {name}: {share(agreed[name], compared[name])} agree")
    print(f"  in all: {share(agreed.total(), resolved)} agree")


if __name__ == "__main__":
    main()
