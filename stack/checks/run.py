"""Checking a stack: at its tip, or after every pick."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from stack.checks.checker import Checker
from stack.checks.findings import CheckResult, Finding, finished
from stack.checks.language import WHOLE, Scope
from stack.checks.python.library import open_library
from stack.checks.python.step import Known
from stack.git.history import first_parent_commits
from stack.git.objects import FOLDER, Oid
from stack.git.repo import Repo
from stack.manifest.checks import CheckSettings
from stack.progress import Progress, silent
from stack.ruff import ruff_build
from stack.storage.cache import cache_of

# Gives findings their repairs, with the checker that has just found them.
Proposer = Callable[[Checker, Sequence[Finding]], tuple[Finding, ...]]


def check_stack(
    repo: Repo,
    base: Oid,
    tip: Oid,
    *,
    previous: tuple[Oid, Oid] | None,
    settings: CheckSettings,
    progress: Progress = silent,
    scope: Scope = WHOLE,
    propose: Proposer | None = None,
    stepwise: bool = False,
) -> CheckResult:
    """What `tip` breaks that `base` does not.

    `previous` is the base and tip of the stack that it came from. With `stepwise`, a tip that is near the
    last one is judged only where it differs.
    """
    _require_roots(repo, settings, base, tip)
    paths = None if scope.paths is None else sorted(scope.paths)
    lines = scope.lines and {path: sorted(texts) for path, texts in scope.lines.items()}
    reading = replace(settings, commands=()).digest
    setting = (base, previous, reading, bool(propose), ruff_build())
    cache, question = cache_of(repo), (setting, tip, paths, lines)

    def check_with(checker: Checker) -> CheckResult:
        checker.python.known = cache.recall(setting, Known) if stepwise else None
        checked = _check(checker, tip, scope, propose)
        if known := checker.python.known:
            cache.keep(setting, replace(known, findings=checked.findings[: len(known.findings)]))
        return checked

    result = cache.recall(question, CheckResult)
    if result is None or (result.is_stepwise and not stepwise):
        # No variable may hold the checker when the library closes, which collects its memory.
        with open_library(repo, progress) as library:
            result = check_with(Checker(library, base, previous, settings))
        cache.keep(question, result)
    return finished(result, settings)


def _check(checker: Checker, tip: Oid, scope: Scope, propose: Proposer | None) -> CheckResult:
    """The findings that a step kept come first, and have their repairs. Then come the others of `Known`."""
    result, step = checker.check(tip, scope), checker.python.step
    kept = len(step.kept) if step else 0
    fresh = propose(checker, result.findings[kept:]) if propose else result.findings[kept:]
    return replace(result, findings=(*result.findings[:kept], *fresh), is_stepwise=step is not None)


def check_each(
    repo: Repo,
    base: Oid,
    tip: Oid,
    *,
    previous: tuple[Oid, Oid] | None,
    settings: CheckSettings,
    progress: Progress = silent,
    propose: Proposer | None = None,
) -> CheckResult:
    """The findings of the tip, and each error that one pick brings and a later pick repairs."""
    _require_roots(repo, settings, base, tip)
    picks = [commit.oid for commit in first_parent_commits(repo, base, tip)] or [tip]
    result = CheckResult()
    repaired: list[Finding] = []
    with open_library(repo) as library:
        checker = Checker(library, base, previous, settings)
        for number, pick in enumerate(picks):
            progress("Checking each pick", number, len(picks))
            standing = result.findings
            is_final, checker.python.known = pick == picks[-1], None
            result = _check(checker, pick, Scope(is_final=is_final), propose if is_final else None)
            repaired += [
                replace(f, repaired_by=pick)
                for f in _ended(standing, result.findings)
                if f.severity == "error"
            ]
    return finished(replace(result, findings=(*result.findings, *repaired)), settings)


def _ended(before: Collection[Finding], after: Collection[Finding]) -> Iterator[Finding]:
    left = Counter(finding.identity for finding in after)
    for finding in before:
        key = finding.identity
        left[key] -= 1
        if left[key] < 0:
            yield finding


def _require_roots(repo: Repo, settings: CheckSettings, *commits: Oid) -> None:
    for root in settings.roots:
        entries = [repo.entry(commit, root.folder) for commit in commits]
        if root.folder and not any(entry and entry.mode == FOLDER for entry in entries):
            raise root.place.error(
                f'the root "{root.folder}" is no folder of the stack or its base',
                "give the folder that holds the packages, from the repository's top, or remove checks.roots",
            )
