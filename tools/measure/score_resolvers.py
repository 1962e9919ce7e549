"""How many hunks the resolvers clear, and whether the maintainers' next stack has the same text.

Each bump is forecast as `plan` does it, with the fork's side taking what stays open. A resolution agrees
when the next stack's file holds it, and holds none of the lines that it left out. Imports are compared
as sets of names.
"""

import argparse
import csv
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from stack.conflicts.memory import Memory
from stack.conflicts.records import Conflict, HunkRecord
from stack.conflicts.resolvers.apply import RESOLVERS
from stack.conflicts.resolvers.import_lines import top_level_bindings
from stack.conflicts.settle import Settler
from stack.git.diffs import unified
from stack.git.history import stack_commits
from stack.git.markers import render
from stack.git.merge import Merger
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.git.revisions import find_commit, resolve, resolve_range
from stack.text import decode, short


def forecast(repo: Repo, stack: str, onto: str) -> Iterator[tuple[Commit, Conflict, Oid]]:
    """Each conflict, with its pick and the tree that the forecast goes on from."""
    source, new = resolve_range(repo, stack), resolve(repo, onto).commit
    settler = Settler(repo, source.base.commit, new, Memory(repo), auto=True)
    tree = repo.commit(new).tree
    with Merger(repo) as merger:
        for commit in stack_commits(repo, source):
            settlement = settler.settle(merger.pick(commit, tree), commit, tree)
            tree = settlement.fork_wins(repo)
            yield from ((commit, conflict, tree) for conflict in settlement.conflicts)


def lines_of(text: bytes) -> list[bytes]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def agrees(hunk: HunkRecord, ours: bytes, theirs: bytes) -> bool:
    """`ours` is the whole file as resolved, and `theirs` the maintainers'."""
    resolution = hunk.resolution or b""
    if hunk.resolver == "imports" and top_level_bindings(hunk.upstream + hunk.fork):
        disputed = top_level_bindings(hunk.upstream + hunk.base + hunk.fork)
        return top_level_bindings(ours) & disputed == top_level_bindings(theirs) & disputed
    kept, in_ours, in_theirs = lines_of(resolution), lines_of(ours), lines_of(theirs)
    left_out = set(lines_of(hunk.upstream + hunk.fork)) - set(kept)
    if any(in_theirs.count(line) > in_ours.count(line) for line in left_out):
        return False
    # Two additions are the same in either order.
    blocks = [lines_of(hunk.upstream), lines_of(hunk.fork)] if hunk.resolver == "additions" else [kept]
    return all(b"\n".join(block) in b"\n".join(in_theirs) for block in blocks)


def show(commit: Commit, path: str, hunk: HunkRecord, ours: bytes, theirs: bytes) -> None:
    print(f"\n==== {short(commit.oid)} {path}:{hunk.line} {hunk.resolver}")
    print(decode(render([hunk.sides])) + "---- resolved as\n" + decode(hunk.resolution or b""), end="")
    print("---- from ours to the maintainers'")
    mentioned = {
        line
        for line in lines_of(hunk.upstream + hunk.fork + (hunk.resolution or b""))
        if len(line.strip()) > 8
    }
    for part in (b"\n" + unified(ours, theirs, 2)).split(b"\n@@"):
        if any(line[1:].rstrip() in mentioned for line in part.splitlines()):
            print(decode(b"@@" + part))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", type=Path, help="a clone of the corpus")
    parser.add_argument("bumps", type=Path, help="bumps.tsv")
    parser.add_argument("--branch", default="sglang-miles-{base}", help="the name of the stack on a base")
    parser.add_argument("--show", action="store_true", help="print each disagreement")
    options = parser.parse_args()
    compared: Counter[str] = Counter()
    agreed: Counter[str] = Counter()
    known_hunks = 0
    with Repo(options.repo) as repo, options.bumps.open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            old, new = row["from"], row["onto"]
            answer = find_commit(repo, options.branch.format(base=new))
            cleared: Counter[str | None] = Counter()
            for commit, conflict, tree in forecast(repo, f"{old}..{options.branch.format(base=old)}", new):
                cleared.update(hunk.resolver for hunk in conflict.hunks)
                for hunk in conflict.hunks:
                    if answer and hunk.resolver:
                        ours, theirs = (repo.file(side, conflict.path) or b"" for side in (tree, answer))
                        compared[hunk.resolver] += 1
                        if agrees(hunk, ours, theirs):
                            agreed[hunk.resolver] += 1
                        elif options.show:
                            show(commit, conflict.path, hunk, ours, theirs)
            total = cleared.total()
            known_hunks += total if answer else 0
            each = ", ".join(f"{name} {cleared[name]}" for name in RESOLVERS)
            print(f"{old} -> {new}: {share(total - cleared[None], total)} hunks resolved ({each})")
    print(f"\nBumps whose result is known: {share(compared.total(), known_hunks)} hunks resolved")
    for name in RESOLVERS:
        print(f"  {name}: {share(agreed[name], compared[name])} agree")
    print(f"  in all: {share(agreed.total(), compared.total())} agree")


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / max(whole, 1):.0%})"


if __name__ == "__main__":
    main()
