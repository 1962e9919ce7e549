"""Turning a range with merges into a plain stack of stand-in commits, and its ledger back to real commits."""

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
    main_line = first_parent_commits(repo, base, given.tip.commit)
    merge_commits = [commit for commit in main_line if len(commit.parents) > 1]
    if not merge_commits:
        return Flat(given, given)
    linear = linearize(repo, given, progress)
    head = base
    stand_ins = {}
    for step in linear.steps:
        head = repo.write_stand_in(step.source, step.tree, head)
        stand_ins[step.source.oid] = head
    merges = {}
    for merge in merge_commits:
        first, *merged = merge.parents
        for inner in rev_list(repo, *merged, "--not", first, base):
            merges[inner] = merge.oid
    return Flat(given, Range(given.base, Revision(given.tip.ref, head)), stand_ins, merges, linear.left_out)


def recorded_for(old: Flat, new: Flat, recorded: Mapping[Oid, Oid]) -> dict[Oid, Oid]:
    """`recorded` between the stand-ins. A commit that was made from a merge was made from all it brought."""
    made = {inner: recorded[merge] for inner, merge in old.merges.items() if merge in recorded}
    made.update(recorded)
    return {old.stand_ins.get(one, one): new.stand_ins.get(other, other) for one, other in made.items()}


def of_real_commits(ledger: Ledger, old: Flat, new: Flat) -> Ledger:
    """The ledger with each stand-in replaced by its real commit."""
    real_old = {stand_in: real for real, stand_in in old.stand_ins.items()}
    real_new = {stand_in: real for real, stand_in in new.stand_ins.items()}
    short_ids = {short(stand_in): short(real) for stand_in, real in real_old.items()}
    rows = []
    for left_out in old.left_out:
        oid, subject = left_out.commit.oid, left_out.commit.subject
        rows.append(Row(oid, subject, "dropped", reason=left_out.reason, merge=old.merges.get(oid)))
    for row in ledger.patches:
        commit = real_old.get(row.commit, row.commit)
        into = tuple(real_new.get(oid, oid) for oid in row.into)
        reason = row.reason
        if reason:
            reason = re.sub(r"\w+", lambda word: short_ids.get(word[0], word[0]), reason)
        rows.append(replace(row, commit=commit, into=into, reason=reason, merge=old.merges.get(commit)))
    removed = []
    for lines in ledger.removed_upstream:
        removed.append(replace(lines, commit=real_new.get(lines.commit, lines.commit)))
    added = []
    for addition in ledger.added:
        added.append(replace(addition, commit=real_new.get(addition.commit, addition.commit)))
    return Ledger(old.given, new.given, tuple(rows), tuple(removed), tuple(added))
