"""A range with merges as a plain stack of stand-in commits, and a ledger of those told of the real ones."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from stack.compare.merges.linear import linearize
from stack.compare.merges.steps import LeftOut
from stack.compare.records import Ledger, Row
from stack.git.history import first_parent_commits, rev_list
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision
from stack.progress import Progress
from stack.text import short


@dataclass(frozen=True)
class Flat:
    given: Range
    stack: Range
    stand_ins: Mapping[Oid, Oid] = field(default_factory=dict)  # by the real commit
    merges: Mapping[Oid, Oid] = field(default_factory=dict)  # the merge on the branch that brought each
    left_out: tuple[LeftOut, ...] = ()


def flatten(repo: Repo, given: Range, progress: Progress) -> Flat:
    base = given.base.commit
    line = first_parent_commits(repo, base, given.tip.commit)
    if all(len(commit.parents) < 2 for commit in line):
        return Flat(given, given)
    linear = linearize(repo, given, progress)
    head, stand_ins = base, {}
    for step in linear.steps:
        head = stand_ins[step.source.oid] = repo.write_stand_in(step.source, step.tree, head)
    merges = {
        inner: commit.oid
        for commit in line
        if len(commit.parents) > 1
        for inner in rev_list(repo, *commit.parents[1:], "--not", commit.parents[0], base)
    }
    return Flat(given, Range(given.base, Revision(given.tip.ref, head)), stand_ins, merges, linear.left_out)


def recorded_for(old: Flat, new: Flat, recorded: Mapping[Oid, Oid]) -> dict[Oid, Oid]:
    """What was made from a merge was made from each commit in it."""
    made = {inner: recorded[merge] for inner, merge in old.merges.items() if merge in recorded} | {**recorded}
    return {old.stand_ins.get(one, one): new.stand_ins.get(other, other) for one, other in made.items()}


def of_real_commits(ledger: Ledger, old: Flat, new: Flat) -> Ledger:
    olds, news = ({made: real for real, made in side.stand_ins.items()} for side in (old, new))
    shorts = {short(made): short(real) for made, real in olds.items()}
    rows = [Row(e.commit.oid, e.commit.subject, "dropped", reason=e.reason) for e in old.left_out]
    rows += [
        replace(
            row,
            commit=olds.get(row.commit, row.commit),
            into=tuple(news.get(oid, oid) for oid in row.into),
            reason=row.reason and re.sub(r"\w+", lambda word: shorts.get(word[0], word[0]), row.reason),
        )
        for row in ledger.patches
    ]
    return replace(
        ledger,
        old=old.given,
        new=new.given,
        patches=tuple(replace(row, merge=old.merges.get(row.commit)) for row in rows),
        removed_upstream=tuple(
            replace(e, commit=news.get(e.commit, e.commit)) for e in ledger.removed_upstream
        ),
        added=tuple(replace(e, commit=news.get(e.commit, e.commit)) for e in ledger.added),
    )
