"""Deciding each old commit's fate from content."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from stack.bump.ledger.lines import Hunk, Line, weight, words
from stack.bump.ledger.matching import Matching
from stack.bump.ledger.records import Addition, Excerpt, Fate, Ledger, Removal, Row
from stack.bump.ledger.stacks import Patch, read_stack
from stack.bump.ledger.upstream import Upstream
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.git.revisions import Range
from stack.progress import Progress, silent
from stack.text import decode, short


def account(
    repo: Repo, old: Range, new: Range, progress: Progress = silent, recorded: Mapping[Oid, Oid] | None = None
) -> Ledger:
    """`recorded` says which new commit was made from an old one, where that is known."""
    upstream = Upstream(repo, old.base.commit, new.base.commit)
    before = read_stack(repo, old, upstream.new_path, progress)
    after = read_stack(repo, new, str, progress)
    judge = _Judge(Matching(before, after, recorded or {}), upstream, after)
    rows: dict[Patch, Row] = {}
    # Latest first, since a patch that the stack overwrote shares the fate of the one that did.
    for patch in reversed(before):
        progress("Accounting", len(rows), len(before))
        rows[patch] = judge.row(patch, rows)
    carriers = {oid for row in rows.values() for oid in row.into}
    touched = {line.text for patch in before for line in patch.lines if line.sign == "-"}
    return Ledger(
        old,
        new,
        tuple(rows[patch] for patch in before),
        tuple(judge.removals([patch for patch in after if patch.commit.oid in carriers], touched)),
        tuple(Addition(p.commit.oid, p.commit.subject) for p in after if p.commit.oid not in carriers),
    )


class _Judge:
    def __init__(self, matching: Matching, upstream: Upstream, new: Sequence[Patch]) -> None:
        self._matching = matching
        self._upstream = upstream
        self._strays = [line for p in new for line in p.lines if line.live and line not in matching.partner]
        self._stray_keys = {line.key for line in self._strays}

    def row(self, patch: Patch, later: Mapping[Patch, Row]) -> Row:
        matching = self._matching
        essence = [line for hunk in patch.hunks for line in hunk.essence if line.live]
        in_upstream = self._upstream.made(
            [line for line in patch.lines if line.live and line not in matching.partner]
        )
        # A line that the patch cancelled is missing too, if the new stack has it in effect.
        back = {line for line in patch.undoes if line.has_words and line.opposite in self._stray_keys}
        gone = back | {
            line
            for line in patch.lines
            if line.live and line not in in_upstream and not matching.partner.get(line, _NOWHERE).live
        }
        homes = matching.homes(essence)
        total = weight(essence) + (0 if homes else weight(back))

        def row(fate: Fate, into: Iterable[Oid] = (), reason: str | None = None) -> Row:
            missing = () if fate == "dropped" else tuple(_missing(patch, gone))
            return Row(patch.commit.oid, patch.commit.subject, fate, tuple(into), missing, reason)

        if own := matching.successor.get(patch):
            return row("kept", _main_homes(homes, own))
        if not total:
            return row(*self._without_effect(patch, later))
        carried, theirs = homes.total(), weight(in_upstream.intersection(essence))
        if 2 * (carried + theirs) > total and 4 * carried > theirs:
            return row("folded", _main_homes(homes))
        if 2 * (carried + theirs) > total:
            return row("upstream", reason=f"the new base has {_percent(theirs, total)} of its change")
        return row("lost", reason=f"{_percent(carried + theirs, total)} of its change is left")

    def _without_effect(self, patch: Patch, later: Mapping[Patch, Row]) -> tuple[Fate, Sequence[Oid], str]:
        """The fate of a commit that has no line of its own in effect at the old tip."""
        if not patch.lines:
            return "dropped", (), "it changed nothing"
        for other, row in reversed(list(later.items())):
            if any(self._matching.owner[line] is patch for line in other.undoes.values()):
                if not any(line.rewritten for line in patch.lines):
                    return "dropped", (), f"the old stack itself undid it, in {short(row.commit)}"
                reason = f"the old stack itself overwrote it, in {short(row.commit)}"
                fate: Fate = "folded" if row.into else "upstream" if row.fate == "upstream" else "dropped"
                return fate, row.into[:1], reason
        earlier = [self._matching.owner[line] for line in patch.undoes.values()]
        if not earlier:
            return "dropped", (), "the old stack itself undid it"
        homes = self._matching.homes(line for line in earlier[0].lines if line.live)
        reason = f"it only undid lines of {short(earlier[0].commit.oid)}"
        return "folded" if homes else "dropped", _main_homes(homes)[:1], reason

    def removals(self, carriers: Sequence[Patch], touched: set[bytes]) -> Iterator[Removal]:
        strays = set(self._strays)
        moved = {(line.file, line.text) for line in strays if line.sign == "+"}
        for patch in carriers:
            for hunk in patch.hunks:
                # A line whose every word is in its replacement was merged by hand, not removed.
                kept = words(hunk.added)
                lines = [
                    line
                    for line in hunk.removed
                    if line in strays and line.text not in touched and (line.file, line.text) not in moved
                    if not words([line]) <= kept
                ]
                if lines:
                    yield Removal(patch.commit.oid, patch.commit.subject, _excerpt(hunk, lines))


_NOWHERE = Line("", "+", b"", b"", 0, 0, live=False)


def _main_homes(homes: Counter[Patch], own: Patch | None = None) -> list[Oid]:
    """Leaves out commits that have only a stray line or two of the patch."""
    main = [patch for patch, share in homes.most_common() if 10 * share >= homes.total() and share > 1]
    ranked = [own] if own else [patch for patch, _ in homes.most_common(1)]
    return [patch.commit.oid for patch in dict.fromkeys(ranked + main)]


def _missing(patch: Patch, gone: set[Line]) -> Iterator[Excerpt]:
    wordless = not any(line.has_words for line in patch.lines)
    for hunk in patch.hunks:
        lines = [line for line in hunk.lines if line in gone]
        if any(line.has_words or wordless for line in lines):
            yield _excerpt(hunk, lines)


def _excerpt(hunk: Hunk, lines: Sequence[Line]) -> Excerpt:
    diff = "".join(line.sign + decode(line.shown).rstrip("\r\n") + "\n" for line in lines)
    return Excerpt(hunk.path, lines[0].number, diff)


def _percent(part: int, total: int) -> str:
    return f"{100 * part // total}%" if part else "none"
