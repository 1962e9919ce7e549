"""Which pick brought each problem."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from stack.checks.problems import Problem
from stack.checks.python.tree_check import TreeCheck
from stack.git.file_log import Touch, blame, touches
from stack.git.objects import Oid
from stack.languages.python.layout import SUFFIXES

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

    def find(self, problems: Sequence[Problem]) -> dict[Problem, Oid | None]:
        if len(self._order) < 2 or not problems:
            return dict.fromkeys(problems, self._order[0] if self._order else None)
        repo, base, tip = self._tip.snapshot.library.repo, self._tip.history.base.snapshot, self._tip.snapshot
        paths = list({problem.path for problem in problems})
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
            problem: self._culprit(problem, authors[problem.path].get(problem.line)) for problem in problems
        }

    def _culprit(self, problem: Problem, author: Oid | None) -> Oid | None:
        written = self._order.index(author) if author and author in self._picks else -1
        later = [pick for pick in self._order[written + 1 :] if self._may_break(pick, problem)]
        suspects = [*self._order[max(written, 0) : written + 1], *later] or self._order
        # The problem stands from its culprit onwards, so halving finds it.
        low, high = 0, len(suspects) - 1
        while low < high:
            middle = (low + high) // 2 if low else 0
            if self._stands_at(suspects[middle], problem):
                high = middle
            else:
                low = middle + 1
        return suspects[high]

    def _may_break(self, pick: Oid, problem: Problem) -> bool:
        word = problem.symbol.rpartition(".")[2].encode("utf-8", "replace")
        for touch in self._sources.get(pick, ()):
            at_home = touch.path in problem.homes
            if at_home and (touch.status == "D" or problem.rule in ("call-arguments", "syntax")):
                return True
            if problem.rule == "duplicate-definition":
                lines = (
                    [line for edit in touch.rewrites for line in edit.added]
                    if touch.path == problem.path
                    else []
                )
            elif touch.path.endswith(".py") and (at_home or word in touch.patch):
                lines = [line for edit in touch.rewrites for line in edit.removed]
            else:
                continue
            if any(word in line or (at_home and line.lstrip().startswith(b"class ")) for line in lines):
                return True
        return False

    def _stands_at(self, pick: Oid, problem: Problem) -> bool:
        """Upstream may have the same fault in the same place, so it takes one more than the base has."""
        count = _count(self._tree_check_at(pick), problem)
        return count > 0 and count > _count(self._tip.of(self._tip.history.base), problem)


def _count(tree_check: TreeCheck, problem: Problem) -> int:
    return sum(found.scope == problem.scope for found in tree_check.problems_like([problem]))
