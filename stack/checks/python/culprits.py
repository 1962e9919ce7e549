"""Which pick brought each finding."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from stack.checks.findings import Finding
from stack.checks.python.tree_check import TreeCheck
from stack.git.file_log import Touch, blame, touches
from stack.git.objects import Oid
from stack.languages.python.layout import SUFFIXES
from stack.rules import Rule

_BLAMES_AT_ONCE = 4


class Culprits:
    """The culprit usually wrote the line. Where a later pick may have broken it, the picks' trees decide."""

    def __init__(self, tip: TreeCheck, picks: Mapping[Oid, Sequence[Touch]]) -> None:
        self._tip = tip
        self._picks = picks
        self._source_diffs: dict[Oid, list[Touch]] = {}
        self._order = list(picks)
        self._by_pick = {tip.snapshot.commit: tip}

    def find(self, findings: Sequence[Finding]) -> dict[Finding, Oid | None]:
        if not self._order:
            return dict.fromkeys(findings)
        if len(self._order) == 1 or not findings:
            return dict.fromkeys(findings, self._order[0])
        repo = self._tip.snapshot.library.repo
        base, tip = self._tip.history.base.snapshot.commit, self._tip.snapshot.commit
        paths = list({finding.path for finding in findings})
        with ThreadPoolExecutor(_BLAMES_AT_ONCE) as pool:
            diffed = pool.submit(touches, repo, base, tip, self._touched_sources())
            blames = pool.map(lambda path: blame(repo, base, tip, path), paths)
            authors = dict(zip(paths, blames, strict=True))
        for touch in diffed.result():
            self._source_diffs.setdefault(touch.commit, []).append(touch)
        culprits: dict[Finding, Oid | None] = {}
        for finding in findings:
            culprits[finding] = self._culprit(finding, authors[finding.path].get(finding.line))
        return culprits

    def _touched_sources(self) -> set[str]:
        """Only Python's lines matter, and a pick may add data of any size."""
        sources: set[str] = set()
        for pick_touches in self._picks.values():
            for touch in pick_touches:
                if touch.path.endswith(SUFFIXES):
                    sources.add(touch.path)
        return sources

    def _culprit(self, finding: Finding, author: Oid | None) -> Oid:
        suspects = self._suspects(finding, author)
        # The finding stands from its culprit onwards, so halving finds it. The first suspect is tried first.
        low, high = 0, len(suspects) - 1
        while low < high:
            middle = (low + high) // 2 if low else 0
            if self._stands_at(suspects[middle], finding):
                high = middle
            else:
                low = middle + 1
        return suspects[high]

    def _suspects(self, finding: Finding, author: Oid | None) -> list[Oid]:
        """The pick that wrote the line, and each later pick that may have broken it."""
        suspects, later = [], self._order
        if author and author in self._picks:
            suspects.append(author)
            later = self._order[self._order.index(author) + 1 :]
        word = finding.symbol.rpartition(".")[2].encode("utf-8", "replace")
        for pick in later:
            if any(_may_break(touch, finding, word) for touch in self._source_diffs.get(pick, ())):
                suspects.append(pick)
        return suspects or self._order

    def _stands_at(self, pick: Oid, finding: Finding) -> bool:
        """Upstream may have the same finding in the same place, so it takes one more than the base has."""
        if pick not in self._by_pick:
            self._by_pick[pick] = self._tip.of(self._tip.tree.at(pick))
        count = _count(self._by_pick[pick], finding)
        return count > 0 and count > _count(self._tip.of(self._tip.history.base), finding)


def _may_break(touch: Touch, finding: Finding, word: bytes) -> bool:
    """`word` is the last part of the finding's symbol."""
    at_home = touch.path in finding.homes
    if at_home and (touch.status == "D" or finding.rule in (Rule.CALL_ARGUMENTS, Rule.SYNTAX)):
        return True
    is_duplicate = finding.rule is Rule.DUPLICATE_DEFINITION
    if is_duplicate:
        is_relevant = touch.path == finding.path
    else:
        is_relevant = touch.path.endswith(".py") and (at_home or word in touch.patch)
    if not is_relevant:
        return False
    for rewrite in touch.rewrites:
        lines = rewrite.added if is_duplicate else rewrite.removed
        for line in lines:
            if word in line or (at_home and line.lstrip().startswith(b"class ")):
                return True
    return False


def _count(tree_check: TreeCheck, finding: Finding) -> int:
    return sum(found.scope == finding.scope for found in tree_check.findings_like([finding]))
