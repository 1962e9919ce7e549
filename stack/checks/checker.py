"""Comparing a stack with its base and with the previous stack."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from stack.checks.columns import with_columns
from stack.checks.findings import CheckResult, Finding, UpstreamCheck
from stack.checks.other_languages import OtherLanguages
from stack.checks.problems import Problem
from stack.checks.python.culprits import Culprits
from stack.checks.python.definitions import members
from stack.checks.python.history import History
from stack.checks.python.judge import judge
from stack.checks.python.library import Library
from stack.checks.python.lint import Linter
from stack.checks.python.lost import lost_definitions
from stack.checks.python.removals import explain_removals
from stack.checks.python.resolver import Resolver
from stack.checks.python.snapshot import Snapshot
from stack.checks.python.suspects import changed_subclasses, find_impact, select, spread
from stack.checks.python.tree_check import TreeCheck, is_checked, moved
from stack.checks.python.upstream_checks import added_checks
from stack.checks.trials import Lines, numbers_of
from stack.compare.upstream import between
from stack.git.diffs import changes_with_renames
from stack.git.file_log import Touch, touches_of
from stack.git.history import first_parent_commits
from stack.git.objects import Oid
from stack.git.remotes import prefetch
from stack.languages.known import read_source
from stack.languages.python.layout import SUFFIXES
from stack.manifest.checks import CheckSettings
from stack.repairs.find import with_fixes


class Checker:
    """Checks any number of tips on one base, and shares what it has read between them."""

    def __init__(
        self, library: Library, base: Oid, previous: tuple[Oid, Oid] | None, settings: CheckSettings
    ) -> None:
        repo, cache, progress = library.repo, library.cache, library.progress
        self._repo = repo
        self._settings = settings
        self._progress = progress
        self._library = library
        self._linter = Linter(repo, cache)
        self._previous_range = previous
        self._others = OtherLanguages(repo, cache, base, previous, progress)
        self._base = self._listed(base)
        self._previous = self._listed(previous[1]) if previous else None
        # The base's blobs come first, so that searches of them are cached whatever the tip.
        self._library.texts.cover(self._base.snapshot.sources.values())

    def check(
        self,
        tip: Oid,
        only_paths: Collection[str] | None = None,
        final: bool = True,
        wanted: Callable[[Problem], bool] | None = None,
        only_lines: Lines | None = None,
    ) -> CheckResult:
        """`final` says that no pick follows, so that what the stack lacks is lost.

        `only_lines` asks about one pick: in its Python files, no other line is explained or repaired.
        """
        base, tree = self._base, self._resolver(self._base.snapshot.at(tip))
        snapshot = tree.snapshot
        changed = changes_with_renames(self._repo, base.snapshot.commit, tip)
        old_paths = {change.path: change.old_path for change in changed if change.old and change.new}
        touched = [c.path for c in changed if c.new and (only_paths is None or c.path in only_paths)]
        replaced = [
            c.old_path
            for c in changed
            if c.old_path in base.snapshot.sources and (only_paths is None or c.path in only_paths)
        ]
        sources = [path for path in touched if path in snapshot.sources]
        self._library.load_uses(
            [*(snapshot.sources[p] for p in sources), *(base.snapshot.sources[p] for p in replaced)]
        )

        impact = find_impact(base, tree, replaced)
        reached = (
            spread(impact, base, snapshot) if only_paths is None else snapshot.sources.keys() & only_paths
        )
        paths = [path for path in sorted({*sources, *reached}) if is_checked(snapshot, path)]
        self._library.load_uses(snapshot.sources[path] for path in paths)

        self._progress("Following references", 0, 0)
        commits = first_parent_commits(self._repo, base.snapshot.commit, tip)
        picks = touches_of(self._repo, commits, lines=False)
        history = History(
            base,
            self._previous,
            self._previous_range and self._previous_range[0],
            drafts=_drafts(picks.values(), snapshot),
            removed=impact.removed_members,
            kept={name for path in sources for name in members(snapshot.outline(path))},
        )
        tree_check = TreeCheck(tree, history, self._linter)
        own = tree_check.file_problems(touched)
        unread = [problem for problem in own if problem.rule == "not-checked"]
        problems = [problem for problem in own if problem not in unread and self._is_news(problem, old_paths)]
        snapshot.unread.clear()
        suspects = [*select(snapshot, base.snapshot, paths, impact.words())]
        suspects += changed_subclasses(impact, tree) if only_paths is None else ()
        problems += judge(tree, history, {(each.path, each.reference): each for each in suspects}.values())
        unread += map(tree_check.not_checked, sorted(snapshot.unread.difference(touched)))

        self._progress("Comparing with the base", 0, 0)
        problems = _on_lines(list(filter(wanted, problems)), only_lines or {}, snapshot)
        problems = sorted(
            [*tree_check.beyond(tree_check.of(base), problems, old_paths), *unread],
            key=lambda p: (p.path, p.line),
        )
        findings = list(with_columns(self._explain(tree_check, problems, picks), snapshot.read))
        added: tuple[UpstreamCheck, ...] = ()
        if self._previous and final and only_paths is None and only_lines is None:
            added = added_checks(self._previous_base.snapshot, base.snapshot, touched)
            trees = self._previous_base.snapshot, self._previous.snapshot, snapshot
            findings += lost_definitions(*trees, reported={problem.symbol for problem in problems})
        others = sum(not is_checked(snapshot, path) for path in touched)
        result = CheckResult(
            tuple(findings), python_files=len(paths), other_files=others, upstream_checks=added
        )
        if wanted is None:
            asked = [change for change in changed if only_paths is None or change.path in only_paths]
            result = self._others.added_to(result, tip, asked, only_paths is None)
        if final and wanted is None:
            result = replace(
                result,
                findings=with_fixes(
                    result.findings, problems, tree_check, self._others, picks, self._progress
                ),
            )
        return result

    def _is_news(self, problem: Problem, old_paths: Mapping[str, str]) -> bool:
        """An unused import is worth a note only if the file used to need it."""
        if problem.rule != "unused-import":
            return True
        path = old_paths.get(problem.path, problem.path)
        earlier = (tree.snapshot.read(path) for tree in (self._base, self._previous) if tree)
        return not path.endswith("__init__.py") and any(
            read_source(path, text).uses(problem.symbol) for text in earlier
        )

    def _explain(
        self, tree_check: TreeCheck, problems: Sequence[Problem], picks: dict[Oid, list[Touch]]
    ) -> list[Finding]:
        self._progress("Tracing causes", 0, 0)
        tree_checks = {tree_check.snapshot.commit: tree_check}

        def tree_check_at(pick: Oid) -> TreeCheck:
            if pick not in tree_checks:
                tree_checks[pick] = tree_check.of(self._resolver(tree_check.snapshot.at(pick)))
            return tree_checks[pick]

        culprits = Culprits(tree_check, picks, tree_check_at).find(problems)
        findings = explain_removals(tree_check, problems)
        new = Counter(self._not_in_previous(tree_check, problems))
        explained = []
        for problem in problems:
            explained.append(
                replace(findings[problem], commit=culprits[problem], inherited=new[problem] <= 0)
            )
            new[problem] -= 1
        return explained

    def _not_in_previous(self, tree_check: TreeCheck, problems: Sequence[Problem]) -> Sequence[Problem]:
        if not self._previous or not problems:
            return problems
        previous = TreeCheck(self._previous, History(self._previous_base), self._linter)
        old_paths = {}
        if any(_may_have_moved(problem, previous.snapshot, tree_check.snapshot) for problem in problems):
            old_paths = between(self._repo, previous.snapshot.commit, tree_check.snapshot.commit).former_paths
        theirs = previous.problems_like(moved(problems, old_paths))
        # What the previous base had was upstream's, and excuses no further one of the fork's.
        unread = [problem for problem in theirs if problem.rule == "not-checked"]
        theirs = previous.beyond(previous.of(self._previous_base), [p for p in theirs if p not in unread], {})
        return tree_check.without(problems, previous, [*theirs, *unread], old_paths)

    @cached_property
    def _previous_base(self) -> Resolver:
        assert self._previous and self._previous_range
        return self._resolver(self._previous.snapshot.at(self._previous_range[0]))

    def _listed(self, commit: Oid) -> Resolver:
        roots = [root.folder for root in self._settings.roots]
        snapshot = Snapshot(self._library, commit, self._repo.files(commit), roots)
        prefetch(self._repo, commit, snapshot.sources.values(), SUFFIXES)
        return self._resolver(snapshot)

    def _resolver(self, snapshot: Snapshot) -> Resolver:
        return Resolver(snapshot, self._settings.decorators)


def _on_lines(problems: Iterable[Problem], lines: Lines, snapshot: Snapshot) -> list[Problem]:
    numbers = {path: numbers_of(snapshot.read(path), texts) for path, texts in lines.items()}
    return [p for p in problems if p.path not in numbers or p.line in numbers[p.path] or p.rule == "syntax"]


def _may_have_moved(problem: Problem, previous: Snapshot, tip: Snapshot) -> bool:
    """Whether the previous stack may have had it in another file. Finding a release's renames is slow."""
    if problem.path in previous.files:
        return False
    word = problem.symbol.rpartition(".")[2]
    is_spelt = word.isidentifier() and word in problem.subject
    return not is_spelt or any(path not in tip.files for path in previous.mentioning(word))


def _drafts(picks: Iterable[Sequence[Touch]], tip: Snapshot) -> list[tuple[str, Oid]]:
    """The versions of Python files that a pick made and a later pick replaced."""
    return [
        (touch.path, touch.new_blob)
        for touches in picks
        for touch in touches
        if touch.path.endswith(SUFFIXES)
        and touch.status in "AM"
        and touch.new_blob != tip.sources.get(touch.path)
    ]
