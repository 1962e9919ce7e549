"""How many hunks and stops the resolvers clear, and whether the maintainers' next stack has the same text.

Each bump is replayed pick by pick. A hunk that stays open gets the text that the maintainers' matching commit
has in its place, or the fork's side where that cannot be told; a pick that they left out is skipped. A
resolution agrees when their commit or their tip holds it, and none of the lines that it left out.
"""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stack.compare.fates import account
from stack.compare.upstream import between
from stack.conflicts.align import align
from stack.conflicts.draft import with_texts
from stack.conflicts.memory import Memory
from stack.conflicts.records import Conflict, HunkRecord, hunk_diff
from stack.conflicts.settle import ResolveOptions, Settlement, Settler
from stack.edits import rewritten
from stack.git.diffs import unified
from stack.git.history import rev_list, stack_commits
from stack.git.merge import Merger
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.git.revisions import Range, find_commit, resolve_range
from stack.languages.python.import_lines import top_level_bindings
from stack.progress import silent
from stack.text import decode, short
from tools.accuracy.corpus import STACK, Corpus, table
from tools.accuracy.forks import fork_bumps
from tools.accuracy.score import Score, progress, share


@dataclass(frozen=True)
class Case:
    pick: Oid
    conflict: Conflict
    hunk: HunkRecord
    ours: bytes  # the whole file, as the next pick meets it
    theirs: tuple[bytes, ...]  # in the maintainers' matching commit, and at their tip

    @property
    def tier(self) -> str:
        return "open" if not self.hunk.resolver else "likely" if self.hunk.likely else "sure"


ConflictingPick = tuple[bool, list[Case]]  # whether it stops, and its hunks


def replay(repo: Repo, old: Range, new: Range, likely: bool) -> Iterator[ConflictingPick]:
    picks = picks_by_commit(repo, old) | picks_by_commit(repo, new)
    rows = reversed(account(repo, old, new, silent, {}).patches)
    matching = {picks[row.commit]: picks[row.into[0]] for row in rows if row.into}
    means = ResolveOptions(likely=likely)
    settler = Settler(between(repo, old.base.commit, new.base.commit), Memory(repo), means)
    tree = repo.commit(new.base.commit).tree
    with Merger(repo) as merger:
        for commit in stack_commits(repo, old):
            settlement = settler.settle(merger.pick(commit, tree), commit, tree)
            answer = matching.get(commit.oid)
            result = as_they_did(repo, settlement, answer or new.tip.commit)
            tree = tree if settlement.open and not answer else result
            cases = [
                Case(
                    commit.oid,
                    conflict,
                    hunk,
                    repo.file(result, conflict.path) or b"",
                    tuple(repo.file(oid, conflict.path) or b"" for oid in (answer, new.tip.commit) if oid),
                )
                for conflict in settlement.conflicts
                for hunk in conflict.hunks
            ]
            if settlement.conflicts:
                yield bool(settlement.open), cases


def picks_by_commit(repo: Repo, stack: Range) -> dict[Oid, Oid]:
    """A topic merge is one pick, and stands for the commits inside it."""
    return {
        oid: pick.oid
        for pick in stack_commits(repo, stack)
        for oid in rev_list(repo, f"{pick.parents[0]}..{pick.oid}")
    }


def as_they_did(repo: Repo, settlement: Settlement, answer: Oid) -> Oid:
    entries = {}
    for conflict in settlement.open:
        entries[conflict.path] = theirs = repo.entry(answer, conflict.path)
        marked = repo.entry(settlement.tree, conflict.path)
        if conflict.hunks and marked and theirs:
            settled = repo.read(marked.oid)
            found = zip(conflict.hunks, align(settled, conflict.hunks, repo.read(theirs.oid)), strict=True)
            texts = [None if hunk.resolver else hunk.fork if text is None else text for hunk, text in found]
            entries[conflict.path] = rewritten(
                repo, conflict.path, marked, with_texts(settled, conflict.hunks, texts)
            ).after
    return repo.edit_tree(settlement.tree, entries)


def lines_of(text: bytes) -> list[bytes]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def agrees(case: Case, theirs: bytes) -> bool:
    hunk, ours = case.hunk, case.ours
    if hunk.resolver == "imports" and top_level_bindings(hunk.upstream + hunk.fork):
        disputed = top_level_bindings(hunk.upstream + hunk.base + hunk.fork)
        return top_level_bindings(ours) & disputed == top_level_bindings(theirs) & disputed
    kept, in_ours, in_theirs = lines_of(hunk.resolution or b""), lines_of(ours), lines_of(theirs)
    left_out = set(lines_of(hunk.upstream + hunk.fork)) - set(kept)
    if any(in_theirs.count(line) > in_ours.count(line) for line in left_out):
        return False
    # Two additions are the same in either order.
    blocks = (
        [lines_of(hunk.upstream), lines_of(hunk.fork)]
        if not hunk.base and hunk.resolution != hunk.upstream
        else [kept]
    )
    return any(all(b"\n".join(block) in b"\n".join(in_theirs) for block in each) for each in (blocks, [kept]))


def show(case: Case) -> None:
    hunk = case.hunk
    print(f"\n==== {short(case.pick)} {case.conflict.path}:{hunk.line}")
    print(f"{case.tier} {hunk.resolver}: {hunk.evidence}")
    print(f"{hunk_diff(hunk)}---- from ours to the maintainers'")
    sides = hunk.upstream + hunk.fork + (hunk.resolution or b"")
    telling = {line for line in lines_of(sides) if len(line.strip()) > 8}
    for part in (b"\n" + unified(case.ours, case.theirs[0], 2)).split(b"\n@@"):
        if any(line[1:].rstrip() in telling for line in part.splitlines()):
            print(decode(b"@@" + part))


def on_sglang(corpus: Corpus) -> Score:
    score = Score()
    with Repo(corpus.sglang()) as repo:
        for title, likely in (("Sure only", False), ("With --likely", True)):
            picks: list[ConflictingPick] = []
            for row in table("bumps"):
                if find_commit(repo, STACK + row["onto"]):
                    progress(f"{title}: {row['onto']}")
                    old = resolve_range(repo, f"{row['from']}..{STACK}{row['from']}")
                    new = resolve_range(repo, f"{row['onto']}..{STACK}{row['onto']}")
                    picks += replay(repo, old, new, likely)
            score.figures[title] = summary(picks)
    compare_with_maintainers(score, [case for _, cases in picks for case in cases], corpus.shows_diffs)
    return score


def on_forks(corpus: Corpus) -> Score:
    score = Score()
    picks: list[ConflictingPick] = []
    for repo, bump in fork_bumps(corpus):
        picks += replay(repo, bump.old, bump.new, likely=True)
    score.figures["With --likely"] = summary(picks)
    compare_with_maintainers(score, [case for _, cases in picks for case in cases], corpus.shows_diffs)
    return score


def compare_with_maintainers(score: Score, cases: Sequence[Case], shows_diffs: bool) -> None:
    made: Counter[str] = Counter()
    agreeing: Counter[str] = Counter()
    for case in cases:
        outcome = case.tier
        if case.hunk.resolver:
            is_same = any(agrees(case, theirs) for theirs in case.theirs)
            made[case.tier] += 1
            agreeing[case.tier] += is_same
            text = hashlib.sha256(case.hunk.resolution or b"").hexdigest()[:8]
            outcome += f" {case.hunk.resolver} {text}, {'agrees' if is_same else 'differs'}"
            if shows_diffs and not is_same:
                show(case)
        sides = hashlib.sha256(case.hunk.base + case.hunk.fork).hexdigest()[:8]
        score.record(f"{case.conflict.path} {case.hunk.symbol or '-'} {sides}", outcome)
    for tier in ("sure", "likely"):
        score.figures[f"Of the {tier} resolutions, as the maintainers'"] = share(agreeing[tier], made[tier])


def summary(picks: list[ConflictingPick]) -> str:
    tiers = Counter(case.tier for _, cases in picks for case in cases)
    cleared = share(tiers.total() - tiers["open"], tiers.total())
    stops = sum(stops for stops, _ in picks)
    return f"{cleared} hunks cleared, {tiers['sure']} sure; {stops} of {len(picks)} conflicting picks stop"
