"""Which pick brought each problem."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from stack.checks.findings import Finding
from stack.checks.python.tree_check import TreeCheck
from stack.git.file_log import Touch, blame, touches
from stack.git.objects import Oid
from stack.languages.python.layout import SUFFIXES
from stack.rules import Rule

_BLAMES_AT_ONCE = 4


class Culprits:
    """Usually it is the pick that wrote the line. Where a later one may have broken it, trees are checked."""

    def __init__(
        self, tip: TreeCheck, picks: Mapping[Oid, Sequence[Touch]], tree_check_at: Callable[[Oid], TreeCheck]
    ) -> None:
        self._tip = tip
        self._picks = picks
        self._sources: dict[Oid, list[Touch]] = {}
        self._order = list(picks)
        self._tree_check_at = tree_check_at

    def find(self, findings: Sequence[Finding]) -> dict[Finding, Oid | None]:
        if len(self._order) < 2 or not findings:
            return dict.fromkeys(findings, self._order[0] if self._order else None)
        repo, base, tip = self._tip.snapshot.library.repo, self._tip.history.base.snapshot, self._tip.snapshot
        paths = list({finding.path for finding in findings})
        # Only Python's lines matter, and a pick may add data of any size.
        sources = {t.path for pick in self._picks.values() for t in pick if t.path.endswith(SUFFIXES)}
        with ThreadPoolExecutor(_BLAMES_AT_ONCE) as pool:
            diffed = pool.submit(touches, repo, base.commit, tip.commit, sources)
            authors = dict(
                zip(
                    paths,
                    pool.map(lambda path: blame(repo, base.commit, tip.commit, path), paths),
                    strict=True,
                )
            )
        for touch in diffed.result():
            self._sources.setdefault(touch.commit, []).append(touch)
        return {
            finding: self._culprit(finding, authors[finding.path].get(finding.line)) for finding in findings
        }

    def _culprit(self, finding: Finding, author: Oid | None) -> Oid | None:
        written = self._order.index(author) if author and author in self._picks else -1
        later = [pick for pick in self._order[written + 1 :] if self._may_break(pick, finding)]
        suspects = [*self._order[max(written, 0) : written + 1], *later] or self._order
        # The problem stands from its culprit onwards, so halving finds it.
        low, high = 0, len(suspects) - 1
        while low < high:
            middle = (low + high) // 2 if low else 0
            if self._stands_at(suspects[middle], finding):
                high = middle
            else:
                low = middle + 1
        return suspects[high]

    def _may_break(self, pick: Oid, finding: Finding) -> bool:
        word = finding.symbol.rpartition(".")[2].encode("utf-8", "replace")
        for touch in self._sources.get(pick, ()):
            at_home = touch.path in finding.homes
            if at_home and (touch.status == "D" or finding.rule in (Rule.CALL_ARGUMENTS, Rule.SYNTAX)):
                return True
            if finding.rule is Rule.DUPLICATE_DEFINITION:
                lines = (
                    [line for edit in touch.rewrites for line in edit.added]
                    if touch.path == finding.path
                    else []
                )
            elif touch.path.endswith(".py") and (at_home or word in touch.patch):
                lines = [line for edit in touch.rewrites for line in edit.removed]
            else:
                continue
            if any(word in line or (at_home and line.lstrip().startswith(b"class ")) for line in lines):
                return True
        return False

    def _stands_at(self, pick: Oid, finding: Finding) -> bool:
        """Upstream may have the same fault in the same place, so it takes one more than the base has."""
        count = _count(self._tree_check_at(pick), finding)
        return count > 0 and count > _count(self._tip.of(self._tip.history.base), finding)


def _count(tree_check: TreeCheck, finding: Finding) -> int:
    return sum(found.scope == finding.scope for found in tree_check.findings_like([finding]))
