"""Deciding each old commit's fate from content."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from stack.compare.backports import find_namesake, find_original
from stack.compare.excerpts import missing_hunks, removed_upstream
from stack.compare.lines import (
    DiffLine,
    added_lines,
    code_lines,
    deciding,
    proof,
    texts_of,
    weight,
    words,
    words_in,
)
from stack.compare.lookalikes import Lookalike
from stack.compare.matching import Matching
from stack.compare.merges.flat import flatten, of_real_commits, recorded_for
from stack.compare.other_forms import gathered_news, has_later_versions, in_another_layout
from stack.compare.places import Version
from stack.compare.presence import PresenceJudge
from stack.compare.records import Addition, Fate, Ledger, Row
from stack.compare.stacks import StackCommit, bulk_files, read_stack
from stack.compare.successors import find_successors, is_reworked
from stack.compare.upstream import between
from stack.compare.verdicts import SMALL, judge_picks
from stack.compare.wordings import Wordings, are_alike
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.git.revisions import Range
from stack.languages.known import read_source
from stack.progress import Progress, silent
from stack.text import bare_subject, pr_numbers, short

# How much of a patch with no commit of its own has to be found, for it not to be lost.
_FOLDED = 0.5
_FOLDED_WITH_HINT = 0.1
_UPSTREAM = 0.75
_UPSTREAM_VERBATIM = 0.5
_STRAYS_TRIED = 200
_CLAIMS_TRIED = 8
_VERSIONS_KEPT = 16
_CALL = re.compile(rb"\b(\w+)!?\(")


def account(
    repo: Repo, old: Range, new: Range, progress: Progress = silent, recorded: Mapping[Oid, Oid] | None = None
) -> Ledger:
    """`recorded` says which new commit was made from an old one, where that is known."""
    old_flat, new_flat = flatten(repo, old, progress), flatten(repo, new, progress)
    recorded = recorded_for(old_flat, new_flat, recorded or {})
    ledger = _account(repo, old_flat.stack, new_flat.stack, progress, recorded)
    return of_real_commits(ledger, old_flat, new_flat)


def _account(repo: Repo, old: Range, new: Range, progress: Progress, recorded: Mapping[Oid, Oid]) -> Ledger:
    upstream = between(repo, old.base.commit, new.base.commit)
    bulk = bulk_files(repo, (old, new))
    before = read_stack(repo, old, upstream.new_path, progress, bulk)
    after = read_stack(repo, new, str, progress, bulk)
    progress("Comparing the stacks", 0, 0)

    @functools.lru_cache(_VERSIONS_KEPT)
    def at_tip(path: str) -> Version:
        content = repo.file(new.tip.commit, path)
        return Version(read_source(path, content or b""), exists=content is not None)

    matching = Matching(before, after, recorded, at_tip)
    rows = _Fates(matching, PresenceJudge(upstream), new.tip.commit).rows(progress)
    carrier_oids = set(chain.from_iterable(row.into for row in rows))
    carriers, additions = [], []
    for patch in after:
        if patch.commit.oid in carrier_oids:
            carriers.append(patch)
        else:
            additions.append(Addition(patch.commit.oid, patch.commit.subject))
    return Ledger(old, new, rows, tuple(removed_upstream(matching, carriers)), tuple(additions))


@dataclass(frozen=True)
class _Whereabouts:
    """Where the lines of one old commit are after the bump."""

    significant: list[DiffLine]  # the lines that showed it to be in effect at the old tip
    in_upstream: set[DiffLine]
    not_undone: list[DiffLine]  # it undid an earlier commit's line, which the new stack has in effect
    gone: set[DiffLine]
    homes: Counter[StackCommit]  # how much of it each new commit has

    @property
    def total(self) -> int:
        return weight(self.significant) or weight(self.not_undone)


class _Fates:
    def __init__(self, matching: Matching, judge: PresenceJudge, tip: Oid) -> None:
        self._tip = tip
        self._matching = matching
        self._judge = judge
        self._successors = find_successors(matching)
        self._strays = {line.key for line in matching.strays}

    def rows(self, progress: Progress) -> tuple[Row, ...]:
        """A row for each old commit, in order."""
        patches = self._matching.old
        rows = {}
        for patch in patches:
            if row := self._row(patch):
                rows[patch] = row
        self._look_upstream_for_lost(rows, progress)
        undoers: dict[DiffLine, StackCommit] = {}
        for patch in patches:
            undoers.update(dict.fromkeys(patch.undoes.values(), patch))
        # Latest first, since a patch that the stack overwrote shares the fate of the one that did.
        for patch in reversed(patches):
            if patch not in rows:
                later = [undoers[line] for line in patch.lines if line in undoers]
                undoer = min(later, key=lambda other: other.position, default=None)
                rows[patch] = _without_effect(self._matching, patch, rows[undoer] if undoer else None)
        return tuple(rows[patch] for patch in patches)

    def _look_upstream_for_lost(self, rows: dict[StackCommit, Row], progress: Progress) -> None:
        """Upstream may have a lost patch in full after all, in code that it moved."""
        upstream = self._judge.upstream
        if upstream.old == upstream.new:
            return
        lost = [patch for patch, row in rows.items() if row.fate == "lost"]
        verdicts = judge_picks(upstream, [patch.commit for patch in lost], progress)
        for patch in lost:
            commit = patch.commit
            verdict = verdicts[commit.oid]
            if verdict.verdict == "yes":
                rows[patch] = Row(commit.oid, commit.subject, "upstream", reason="; ".join(verdict.evidence))
            elif verdict.verdict == "partly" and (namesake := self._namesake(patch)):
                reason = f"upstream took it in another form: {namesake.description}"
                rows[patch] = replace(rows[patch], fate="upstream", reason=reason)

    def _row(self, patch: StackCommit) -> Row | None:
        """None for a commit that has nothing of its own in effect at the old tip."""
        found = self._locate(patch)
        missing = tuple(missing_hunks(patch, found.gone))
        row = Row(patch.commit.oid, patch.commit.subject, "lost", missing=missing)
        lines = deciding(found.significant)
        if found.gone.issuperset(lines) and has_later_versions(self._judge.upstream, self._tip, lines):
            return replace(row, fate="dropped", reason="it set a version number, which is a later one now")
        if self._has_lost_its_point(lines, found.gone):
            return replace(row, reason="what it was for is gone, though something like it is left")
        if successor := self._successors.get(patch):
            return replace(row, fate="kept", into=_main_homes(found.homes, successor))
        total = found.total
        if not total:
            return None

        carried = found.homes.total() / total
        theirs = weight(found.in_upstream.intersection(found.significant)) / total
        if carried + theirs > _FOLDED and 4 * carried > theirs:
            return replace(row, fate="folded", into=_main_homes(found.homes))
        added = added_lines(found.significant)
        unfound = [line for line in added if line in found.gone and line not in self._matching.partner]
        if squash := self._find_squash(patch, found, unfound):
            return replace(row, fate="folded", into=_main_homes(found.homes, squash))
        if share := self._share_taken_upstream(found, unfound):
            return replace(row, fate="upstream", reason=f"the new base has {_percent(share)} of its change")
        return replace(row, reason=f"{_percent(carried + theirs)} of its change is left")

    def _locate(self, patch: StackCommit) -> _Whereabouts:
        absent = {line for line in patch.lines if line.live and not self._matching.survives(line)}
        in_upstream = self._in_upstream(patch, absent)
        not_undone = [line for line in patch.undoes if line.has_words and line.opposite in self._strays]
        gone = ({*absent, *not_undone} - in_upstream) | self._revived(patch)
        live = []
        for hunk in patch.hunks:
            live += [line for line in hunk.significant_lines if line.live]
        significant = proof(live)
        # A line that a later commit rewrote still counts, unless what it replaced is back.
        ignored = (in_upstream | gone) if not_undone else in_upstream
        homes = self._matching.homes(line for line in significant if line not in ignored)
        return _Whereabouts(significant, in_upstream, not_undone, gone, homes)

    def _find_squash(
        self, patch: StackCommit, found: _Whereabouts, unfound: Sequence[DiffLine]
    ) -> StackCommit | None:
        """A new commit that claims to hold the patch, and whose content bears that out."""
        # The very line in another place has been judged already, and is no rewording.
        texts = texts_of(unfound)
        for other in self._claiming(patch):
            unclaimed = code_lines(self._matching.unclaimed(other))
            rest = Wordings([words(line for line in unclaimed if line.text not in texts)])
            share = (found.homes[other] + weight(filter(rest.hold_most_of, unfound))) / found.total
            if share >= _FOLDED_WITH_HINT or is_reworked(self._matching, patch, other, beside=True):
                return other
        return None

    def _share_taken_upstream(self, found: _Whereabouts, unfound: Sequence[DiffLine]) -> float | None:
        """The share that upstream has word for word. None unless that is enough, with what it reworded."""
        lines = deciding(found.significant)
        verbatim = weight(found.in_upstream.intersection(lines)) / (weight(lines) or 1)
        if verbatim < _UPSTREAM_VERBATIM:
            return None
        reworded = weight(filter(self._is_reworded, set(unfound).intersection(lines))) / weight(lines)
        # In a small patch each line counts.
        enough = _UPSTREAM if len(lines) > SMALL else 0.999
        if verbatim + reworded < enough:
            return None
        return verbatim

    def _namesake(self, patch: StackCommit) -> Lookalike | None:
        """Upstream's own form of a patch. The patch's very lines in another place speak against it."""
        presence = self._judge.presence(patch.hunks)
        lines = deciding(patch.proof)
        made = presence.made.intersection(patch.proof)
        misplaced = presence.nearby.intersection(lines) - made
        if 3 * weight(misplaced) >= weight(made):
            return None
        own = self._judge.own_work(patch.proof)
        if own and not any(line in made or self._is_reworded(line) for line in own):
            return None
        if len(lines) <= SMALL:
            # Each line counts, so only the very same change will do.
            original = find_original(self._judge.upstream, patch.commit)
            return original if original and original.likeness == "patch-id" else None
        tests = [line for line in added_lines(patch.proof) if line.is_test and line.distinctive]
        is_tested = weight(made.intersection(tests)) > _UPSTREAM * weight(tests)
        return find_namesake(self._judge.upstream, patch.commit, is_tested)

    def _is_reworded(self, line: DiffLine) -> bool:
        """Most words of `if err := f(); err != nil` are in any such line, so it must make the same calls."""
        if not self._judge.has_reworded(line):
            return False
        return all(self._judge.has_gained(line, {name}) for name in _CALL.findall(line.code))

    def _has_lost_its_point(self, lines: Sequence[DiffLine], gone: set[DiffLine]) -> bool:
        """For a small patch: no deciding line is left, nor any word that it brought, nor any rework of it."""
        if not 0 < len(lines) <= SMALL or not gone.issuperset(lines):
            return False
        if not all(line.is_code for line in lines):
            return False
        if not added_lines(lines):
            return all(map(self._matching.survives, lines))
        brought = _new_words(lines)
        if not brought or not brought.isdisjoint(self._added_words):
            return False
        if any(self._judge.has_gained(line, brought) for line in lines):
            return False
        return not self._is_reworked_in_place(lines)

    def _is_reworked_in_place(self, lines: Sequence[DiffLine]) -> bool:
        """Whether the new stack brings words of its own to the files of these lines."""
        replaced: set[bytes] = set()
        for line in lines:
            replaced |= words(line.hunk.removed)
        files = {line.file for line in lines}
        for file in files:
            for other in self._added.get(file, ()):
                if words([other]) - words(other.hunk.removed) - replaced:
                    return True
        return False

    @functools.cached_property
    def _added(self) -> dict[str, list[DiffLine]]:
        """By file, the code that only the new stack adds."""
        found = defaultdict(list)
        for line in self._matching.strays:
            if line.sign == "+" and line.is_code and not line.is_test and not line.is_incidental:
                found[line.file].append(line)
        return found

    @functools.cached_property
    def _added_words(self) -> set[bytes]:
        return words(chain.from_iterable(self._added.values()))

    def _revived(self, patch: StackCommit) -> set[DiffLine]:
        """Deleted lines that the new stack puts back in their place, with a little more in them."""
        revived = set()
        for hunk in patch.hunks:
            if hunk.added:
                continue
            for line in hunk.removed:
                if line.live and line.is_code and not line.is_fact and self._is_put_back(line):
                    revived.add(line)
        return revived

    def _is_put_back(self, line: DiffLine) -> bool:
        for other in self._added.get(line.file, [])[:_STRAYS_TRIED]:
            if other.place == line.place and other.shares_a_neighbour(line):
                ours, theirs = words([line]), words([other])
                if ours <= theirs and are_alike(ours, theirs):
                    return True
        return False

    def _in_upstream(self, patch: StackCommit, absent: set[DiffLine]) -> set[DiffLine]:
        hunks = [hunk for hunk in patch.hunks if not absent.isdisjoint(hunk.lines)]
        made = absent & self._judge.presence(hunks, follow=patch not in self._successors).made
        if patch not in self._successors:
            for hunk in hunks:
                if not made.issuperset(hunk.added) and in_another_layout(self._judge.upstream, hunk):
                    made.update(absent.intersection(hunk.lines))
        return made | gathered_news(self._judge.upstream, absent - made)

    def _claiming(self, patch: StackCommit) -> list[StackCommit]:
        """The new commits that claim to hold a patch, as the message of a squash does."""
        subject = patch.commit.subject
        recorded = self._matching.recorded.get(patch.commit.oid)
        claiming = []
        for mark in (recorded, *pr_numbers(subject), bare_subject(subject)):
            claiming += self._claims.get(mark, [])[:_CLAIMS_TRIED]
        return list(dict.fromkeys(claiming))

    @functools.cached_property
    def _claims(self) -> dict[str | int | None, list[StackCommit]]:
        """The new commits, each under its id, its PR numbers and the subjects that its message lists."""
        found: dict[str | int | None, list[StackCommit]] = {}
        for other in self._matching.new:
            marks: set[str | int] = {other.commit.oid, *pr_numbers(other.commit.subject)}
            for line in other.commit.text.split("\n")[1:]:
                marks.add(bare_subject(line.lstrip("*- ")))
            for mark in marks:
                found.setdefault(mark, []).append(other)
        return found


def _new_words(lines: Sequence[DiffLine]) -> set[bytes]:
    """The words of the added lines that are neither in what they replace nor in the code beside them."""
    brought: set[bytes] = set()
    for line in added_lines(lines):
        brought |= words([line]) - words(line.hunk.removed)
    for line in lines:
        for anchor in line.hunk.anchors:
            brought -= words_in(anchor.text)
    return brought


def _without_effect(matching: Matching, patch: StackCommit, undoer: Row | None) -> Row:
    """The row of a commit with nothing in effect at the old tip. `undoer` is the first to undo part of it."""

    def row(fate: Fate, reason: str, into: Sequence[Oid] = ()) -> Row:
        return Row(patch.commit.oid, patch.commit.subject, fate, tuple(into[:1]), reason=reason)

    if not patch.lines:
        return row("dropped", "it changed nothing")
    if undoer and any(line.rewritten for line in patch.lines):
        reason = f"the old stack itself overwrote it, in {short(undoer.commit)}"
        if undoer.into:
            return row("folded", reason, undoer.into)
        return row("upstream" if undoer.fate == "upstream" else "dropped", reason)
    if undoer:
        return row("dropped", f"the old stack itself undid it, in {short(undoer.commit)}")
    if not patch.undoes:
        return row("dropped", "the old stack itself undid it")
    undone = matching.owner[next(iter(patch.undoes.values()))]
    into = _main_homes(matching.homes(line for line in undone.lines if line.live))
    return row("folded" if into else "dropped", f"it only undid lines of {short(undone.commit.oid)}", into)


def _main_homes(homes: Counter[StackCommit], first: StackCommit | None = None) -> tuple[Oid, ...]:
    """Leaves out the commits that have only a stray line or two of the patch."""
    ranked = [patch for patch, _ in homes.most_common()]
    main = [patch for patch in ranked if 10 * homes[patch] >= homes.total() and homes[patch] > 1]
    leading = [first] if first else ranked[:1]
    return tuple(patch.commit.oid for patch in dict.fromkeys(leading + main))


def _percent(share: float) -> str:
    if share >= 1:
        return "all"
    if share >= 0.01:
        return f"{int(100 * share)}%"
    return "none"
