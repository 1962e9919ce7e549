"""Deciding each old commit's fate from content."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from stack.bump.ledger.excerpts import missing_hunks, removed_upstream
from stack.bump.ledger.lines import weight
from stack.bump.ledger.matching import Matching
from stack.bump.ledger.records import Addition, Fate, Ledger, Row
from stack.bump.ledger.stacks import Patch, read_stack
from stack.bump.ledger.successors import find_successors
from stack.bump.ledger.upstream import Upstream
from stack.bump.ledger.wordings import Wordings
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.git.revisions import Range
from stack.progress import Progress, silent
from stack.text import bare_subject, pr_numbers, short

# How much of a patch with no commit of its own has to be found, for it not to be lost.
_FOLDED = 0.5
_FOLDED_WITH_HINT = 0.1
_UPSTREAM = 0.75
_UPSTREAM_VERBATIM = 0.5


def account(
    repo: Repo, old: Range, new: Range, progress: Progress = silent, recorded: Mapping[Oid, Oid] | None = None
) -> Ledger:
    """`recorded` says which new commit was made from an old one, where that is known."""
    upstream = Upstream(repo, old.base.commit, new.base.commit)
    before = read_stack(repo, old, upstream.new_path, progress)
    after = read_stack(repo, new, str, progress)
    progress("Comparing the stacks", 0, 0)
    matching = Matching(before, after, recorded or {})
    judge = _Judge(matching, upstream)
    rows = {patch: judge.row(patch) for patch in before}
    doubted = {patch.commit: patch for patch, row in rows.items() if row and row.fate == "lost"}
    for commit, evidence in upstream.has_elsewhere(list(doubted), progress).items():
        rows[doubted[commit]] = Row(commit.oid, commit.subject, "upstream", reason=evidence)
    # Latest first, since a patch that the stack overwrote shares the fate of the one that did.
    settled: dict[Patch, Row] = {}
    for patch in reversed(before):
        settled[patch] = rows[patch] or _without_effect(matching, patch, settled)
    carriers = {oid for row in settled.values() for oid in row.into}
    return Ledger(
        old,
        new,
        tuple(settled[patch] for patch in before),
        tuple(removed_upstream(matching, [patch for patch in after if patch.commit.oid in carriers])),
        tuple(Addition(p.commit.oid, p.commit.subject) for p in after if p.commit.oid not in carriers),
    )


class _Judge:
    def __init__(self, matching: Matching, upstream: Upstream) -> None:
        self._matching = matching
        self._upstream = upstream
        self._successors = find_successors(matching)
        self._strays = {line.key for line in matching.strays}

    def row(self, patch: Patch) -> Row | None:
        """None for a commit that has nothing of its own in effect at the old tip."""
        matching = self._matching
        absent = [line for line in patch.lines if line.live and not matching.survives(line)]
        in_upstream = self._upstream.made(absent)
        # The undoing of an earlier commit's line is missing too, if the new stack has that line in effect.
        back = [line for line in patch.undoes if line.has_words and line.opposite in self._strays]
        gone = {*absent, *back} - in_upstream
        row = Row(patch.commit.oid, patch.commit.subject, "lost", missing=tuple(missing_hunks(patch, gone)))

        essence = [line for hunk in patch.hunks for line in hunk.essence if line.live]
        # A line that a later commit rewrote still counts, unless what it replaced is back.
        counted = (line for line in essence if line not in in_upstream and not (back and line in gone))
        homes = matching.homes(counted)
        if own := self._successors.get(patch):
            return replace(row, fate="kept", into=_main_homes(homes, own))
        total = weight(essence) or weight(back)
        if not total:
            return None
        carried, theirs = homes.total() / total, weight(in_upstream.intersection(essence)) / total
        unfound = [
            line for line in essence if line.sign == "+" and line in gone and line not in matching.partner
        ]
        if carried + theirs > _FOLDED and 4 * carried > theirs:
            return replace(row, fate="folded", into=_main_homes(homes))
        for other in self._naming(patch):
            reworded = weight(filter(Wordings([matching.unclaimed(other)]).hold_most_of, unfound))
            if (homes[other] + reworded) / total >= _FOLDED_WITH_HINT:
                return replace(row, fate="folded", into=_main_homes(homes, other))
        reworded = weight(filter(self._upstream.reworded, unfound))
        if theirs >= _UPSTREAM_VERBATIM and theirs + reworded / total >= _UPSTREAM:
            return replace(row, fate="upstream", reason=f"the new base has {_percent(theirs)} of its change")
        return replace(row, reason=f"{_percent(carried + theirs)} of its change is left")

    def _naming(self, patch: Patch) -> list[Patch]:
        """The new commits that claim to hold a patch, as the message of a squash does."""
        numbers, subject = set(pr_numbers(patch.commit.subject)), bare_subject(patch.commit.subject)
        return [
            other
            for other in self._matching.new
            if self._matching.recorded.get(patch.commit.oid) == other.commit.oid
            or numbers.intersection(pr_numbers(other.commit.subject))
            or any(bare_subject(line.lstrip("*- ")) == subject for line in other.commit.text.split("\n")[1:])
        ]


def _without_effect(matching: Matching, patch: Patch, later: Mapping[Patch, Row]) -> Row:
    def row(fate: Fate, reason: str, into: Sequence[Oid] = ()) -> Row:
        return Row(patch.commit.oid, patch.commit.subject, fate, tuple(into[:1]), reason=reason)

    if not patch.lines:
        return row("dropped", "it changed nothing")
    own = set(patch.lines)
    undoer = next(
        (later[other] for other in reversed([*later]) if own.intersection(other.undoes.values())), None
    )
    if undoer and any(line.rewritten for line in own):
        fate: Fate = "folded" if undoer.into else "upstream" if undoer.fate == "upstream" else "dropped"
        return row(fate, f"the old stack itself overwrote it, in {short(undoer.commit)}", undoer.into)
    if undoer or not patch.undoes:
        where = f", in {short(undoer.commit)}" if undoer else ""
        return row("dropped", f"the old stack itself undid it{where}")
    undone = matching.owner[next(iter(patch.undoes.values()))]
    into = _main_homes(matching.homes(line for line in undone.lines if line.live))
    return row("folded" if into else "dropped", f"it only undid lines of {short(undone.commit.oid)}", into)


def _main_homes(homes: Counter[Patch], first: Patch | None = None) -> tuple[Oid, ...]:
    """Leaves out the commits that have only a stray line or two of the patch."""
    ranked = [patch for patch, _ in homes.most_common()]
    main = [patch for patch in ranked if 10 * homes[patch] >= homes.total() and homes[patch] > 1]
    return tuple(patch.commit.oid for patch in dict.fromkeys([first, *main] if first else ranked[:1] + main))


def _percent(share: float) -> str:
    return "all" if share >= 1 else f"{int(100 * share)}%" if share >= 0.01 else "none"
