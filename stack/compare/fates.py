"""Deciding each old commit's fate from content."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from stack.compare.backports import find_namesake, find_original
from stack.compare.excerpts import missing_hunks, removed_upstream
from stack.compare.lines import Line, deciding, proof, weight, words, words_in
from stack.compare.lookalikes import Lookalike
from stack.compare.matching import Matching
from stack.compare.merges.flat import flatten, of_real_commits, recorded_for
from stack.compare.places import Version
from stack.compare.presence import Judge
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
    flats = flatten(repo, old, progress), flatten(repo, new, progress)
    ledger = _account(repo, flats[0].stack, flats[1].stack, progress, recorded_for(*flats, recorded or {}))
    return of_real_commits(ledger, *flats)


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
    fates = _Fates(matching, Judge(upstream))
    rows = {patch: fates.row(patch) for patch in before}
    doubted = {patch.commit.oid: patch for patch, row in rows.items() if row and row.fate == "lost"}
    # Upstream may have one in full after all, in code that it moved.
    commits = [patch.commit for patch in doubted.values()] if upstream.old != upstream.new else []
    for oid, verdict in judge_picks(upstream, commits, progress).items():
        if verdict.verdict == "yes":
            rows[doubted[oid]] = Row(
                oid, doubted[oid].commit.subject, "upstream", reason="; ".join(verdict.evidence)
            )
        elif verdict.verdict == "partly" and (theirs := fates.namesake(doubted[oid])):
            row = rows[doubted[oid]]
            reason = f"upstream took it in another form: {theirs.description}"
            rows[doubted[oid]] = row and replace(row, fate="upstream", reason=reason)
    # Latest first, since a patch that the stack overwrote shares the fate of the one that did.
    undoers = {line: patch for patch in before for line in patch.undoes.values()}
    settled: dict[StackCommit, Row] = {}
    for patch in reversed(before):
        undoer = min(
            (undoers[line] for line in patch.lines if line in undoers), key=lambda p: p.position, default=None
        )
        settled[patch] = rows[patch] or _without_effect(matching, patch, settled[undoer] if undoer else None)
    carriers = {oid for row in settled.values() for oid in row.into}
    return Ledger(
        old,
        new,
        tuple(settled[patch] for patch in before),
        tuple(removed_upstream(matching, [patch for patch in after if patch.commit.oid in carriers])),
        tuple(Addition(p.commit.oid, p.commit.subject) for p in after if p.commit.oid not in carriers),
    )


class _Fates:
    def __init__(self, matching: Matching, judge: Judge) -> None:
        self._matching = matching
        self._judge = judge
        self._successors = find_successors(matching)
        self._strays = {line.key for line in matching.strays}

    def row(self, patch: StackCommit) -> Row | None:
        """None for a commit that has nothing of its own in effect at the old tip."""
        matching = self._matching
        absent = {line for line in patch.lines if line.live and not matching.survives(line)}
        in_upstream = self._in_upstream(patch, absent)
        # The undoing of an earlier commit's line is missing too, if the new stack has that line in effect.
        back = [line for line in patch.undoes if line.has_words and line.opposite in self._strays]
        gone = ({*absent, *back} - in_upstream) | self._revived(patch)
        row = Row(patch.commit.oid, patch.commit.subject, "lost", missing=tuple(missing_hunks(patch, gone)))
        significant_lines = proof(
            line for hunk in patch.hunks for line in hunk.significant_lines if line.live
        )
        # A line that a later commit rewrote still counts, unless what it replaced is back.
        homes = matching.homes(
            line for line in significant_lines if line not in in_upstream and not (back and line in gone)
        )
        if self._has_lost_its_point(deciding(significant_lines), gone):
            return replace(row, reason="what it was for is gone, though something like it is left")
        if own := self._successors.get(patch):
            return replace(row, fate="kept", into=_main_homes(homes, own))
        total = weight(significant_lines) or weight(back)
        if not total:
            return None

        carried, theirs = homes.total() / total, weight(in_upstream.intersection(significant_lines)) / total
        unfound = [
            line
            for line in significant_lines
            if line.sign == "+" and line in gone and line not in matching.partner
        ]
        if carried + theirs > _FOLDED and 4 * carried > theirs:
            return replace(row, fate="folded", into=_main_homes(homes))
        for other in self._naming(patch):
            # The very line in another place has been judged already, and is no rewording.
            texts = {line.text for line in unfound}
            rest = Wordings(
                [words(line for line in matching.unclaimed(other) if line.is_code and line.text not in texts)]
            )
            share = (homes[other] + weight(filter(rest.hold_most_of, unfound))) / total
            if share >= _FOLDED_WITH_HINT or is_reworked(matching, patch, other, beside=True):
                return replace(row, fate="folded", into=_main_homes(homes, other))
        counted = deciding(significant_lines)
        verbatim = weight(in_upstream.intersection(counted)) / (weight(counted) or 1)
        reworded = list(filter(self._is_reworded, set(unfound).intersection(counted)))
        # In a small patch each line counts.
        enough = _UPSTREAM if len(counted) > SMALL else 0.999
        if verbatim >= _UPSTREAM_VERBATIM and verbatim + weight(reworded) / weight(counted) >= enough:
            return replace(
                row, fate="upstream", reason=f"the new base has {_percent(verbatim)} of its change"
            )
        return replace(row, reason=f"{_percent(carried + theirs)} of its change is left")

    def namesake(self, patch: StackCommit) -> Lookalike | None:
        """Upstream's own form of a patch. The patch's very lines in another place speak against it."""
        presence, counted = self._judge.presence(patch.hunks), deciding(patch.proof)
        made = presence.made.intersection(patch.proof)
        astray = [line for line in counted if line in presence.nearby and line not in made]
        if 3 * weight(astray) >= weight(made):
            return None
        own = self._judge.own_work(patch.proof)
        if own and not any(line in made or self._is_reworded(line) for line in own):
            return None
        if len(counted) <= SMALL:
            # Each line counts, so only the very same change will do.
            original = find_original(self._judge.upstream, patch.commit)
            return original if original and original.likeness == "patch-id" else None
        tests = [line for line in patch.proof if line.is_test and line.sign == "+" and line.distinctive]
        is_tested = weight(made.intersection(tests)) > _UPSTREAM * weight(tests)
        return find_namesake(self._judge.upstream, patch.commit, is_tested)

    def _is_reworded(self, line: Line) -> bool:
        """Most words of `if err := f(); err != nil` are in any such line, so it must make the same calls."""
        judge, calls = self._judge, _CALL.findall(line.code)
        return judge.has_reworded(line) and all(judge.has_gained(line, {name}) for name in calls)

    def _has_lost_its_point(self, lines: Sequence[Line], gone: set[Line]) -> bool:
        """For a small patch: no deciding line is left, nor any word that it brought, nor any rework of it."""
        if (
            not 0 < len(lines) <= SMALL
            or not gone.issuperset(lines)
            or not all(line.is_code for line in lines)
        ):
            return False
        if all(line.sign == "-" for line in lines):
            return all(self._matching.survives(line) for line in lines)
        brought = {
            word for line in lines if line.sign == "+" for word in words([line]) - words(line.hunk.removed)
        }
        brought -= {word for line in lines for anchor in line.hunk.anchors for word in words_in(anchor.text)}
        replaced = words(removed for line in lines for removed in line.hunk.removed)
        is_reworked_in_place = any(
            words([other]) - words(other.hunk.removed) - replaced
            for file in {line.file for line in lines}
            for other in self._added.get(file, ())
        )
        is_upstream = any(self._judge.has_gained(line, brought) for line in lines)
        return (
            bool(brought)
            and brought.isdisjoint(self._added_words)
            and not (is_upstream or is_reworked_in_place)
        )

    @functools.cached_property
    def _added(self) -> dict[str, list[Line]]:
        """By file, the code that only the new stack adds."""
        found = defaultdict(list)
        for line in self._matching.strays:
            if line.sign == "+" and line.is_code and not line.is_test and not line.is_incidental:
                found[line.file].append(line)
        return found

    @functools.cached_property
    def _added_words(self) -> set[bytes]:
        return words(line for lines in self._added.values() for line in lines)

    def _revived(self, patch: StackCommit) -> set[Line]:
        """Deleted lines that the new stack puts back in their place, with a little more in them."""
        deleted = (line for hunk in patch.hunks if hunk.deletes and not hunk.added for line in hunk.removed)
        return {
            line
            for line in deleted
            if line.live and line.is_code and not line.is_fact
            for other in self._added.get(line.file, ())[:_STRAYS_TRIED]
            if other.place == line.place and other.shares_a_neighbour(line)
            if words([line]) <= words([other]) and are_alike(words([line]), words([other]))
        }

    def _in_upstream(self, patch: StackCommit, absent: set[Line]) -> set[Line]:
        hunks = [hunk for hunk in patch.hunks if not absent.isdisjoint(hunk.lines)]
        return absent & self._judge.presence(hunks, follow=patch not in self._successors).made

    def _naming(self, patch: StackCommit) -> list[StackCommit]:
        """The new commits that claim to hold a patch, as the message of a squash does."""
        made, subject = self._matching.recorded.get(patch.commit.oid), patch.commit.subject
        claims = (
            self._claims.get(sign, [])[:_CLAIMS_TRIED]
            for sign in (made, *pr_numbers(subject), bare_subject(subject))
        )
        return list(dict.fromkeys(other for found in claims for other in found))

    @functools.cached_property
    def _claims(self) -> dict[str | int | None, list[StackCommit]]:
        found: dict[str | int | None, list[StackCommit]] = {}
        for other in self._matching.new:
            listed = (bare_subject(line.lstrip("*- ")) for line in other.commit.text.split("\n")[1:])
            signs: set[str | int] = {other.commit.oid, *pr_numbers(other.commit.subject), *listed}
            for sign in signs:
                found.setdefault(sign, []).append(other)
        return found


def _without_effect(matching: Matching, patch: StackCommit, undoer: Row | None) -> Row:
    def row(fate: Fate, reason: str, into: Sequence[Oid] = ()) -> Row:
        return Row(patch.commit.oid, patch.commit.subject, fate, tuple(into[:1]), reason=reason)

    if not patch.lines:
        return row("dropped", "it changed nothing")
    if undoer and any(line.rewritten for line in patch.lines):
        fate: Fate = "folded" if undoer.into else "upstream" if undoer.fate == "upstream" else "dropped"
        return row(fate, f"the old stack itself overwrote it, in {short(undoer.commit)}", undoer.into)
    if undoer or not patch.undoes:
        where = f", in {short(undoer.commit)}" if undoer else ""
        return row("dropped", f"the old stack itself undid it{where}")
    undone = matching.owner[next(iter(patch.undoes.values()))]
    into = _main_homes(matching.homes(line for line in undone.lines if line.live))
    return row("folded" if into else "dropped", f"it only undid lines of {short(undone.commit.oid)}", into)


def _main_homes(homes: Counter[StackCommit], first: StackCommit | None = None) -> tuple[Oid, ...]:
    """Leaves out the commits that have only a stray line or two of the patch."""
    ranked = [patch for patch, _ in homes.most_common()]
    main = [patch for patch in ranked if 10 * homes[patch] >= homes.total() and homes[patch] > 1]
    return tuple(patch.commit.oid for patch in dict.fromkeys([first, *main] if first else ranked[:1] + main))


def _percent(share: float) -> str:
    return "all" if share >= 1 else f"{int(100 * share)}%" if share >= 0.01 else "none"
