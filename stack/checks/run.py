"""Checking a stack: at its tip, or after every pick."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from stack.checks.checker import Checker
from stack.checks.commands import command_findings, diagnostics, run_commands
from stack.checks.findings import SEVERITIES, CheckResult, CommandRun, Finding, apply_ignores
from stack.checks.python.library import open_library
from stack.checks.trials import Lines
from stack.git.history import first_parent_commits
from stack.git.objects import FOLDER, Oid
from stack.git.repo import Repo
from stack.manifest.checks import CheckSettings
from stack.progress import Progress, silent
from stack.ruff import ruff_build


def check_stack(
    repo: Repo,
    base: Oid,
    tip: Oid,
    *,
    previous: tuple[Oid, Oid] | None,
    settings: CheckSettings,
    progress: Progress = silent,
    only_paths: Collection[str] | None = None,
    only_lines: Lines | None = None,
) -> CheckResult:
    """What `tip` breaks that `base` does not. `previous` is the base and tip of the stack that it came from.

    With `only_paths`, for a stack that is not whole yet, only those files are checked and no command runs.
    """
    _require_roots(repo, settings, base, tip)
    roots = [root.folder for root in settings.roots]
    lines = only_lines and {path: sorted(texts) for path, texts in only_lines.items()}
    question = (base, tip, previous, roots, settings.decorators, only_paths and sorted(only_paths), lines)
    with open_library(repo, progress) as library:
        result = library.cache.remembered(
            (*question, ruff_build()),
            CheckResult,
            lambda: Checker(library, base, previous, settings).check(tip, only_paths, only_lines=only_lines),
        )
    runs = run_commands(repo, base, tip, settings.commands if only_paths is None else (), progress)
    failures = *command_findings(runs), *diagnostics(repo, base, runs)
    return finished(replace(result, findings=(*result.findings, *failures), commands=runs), settings)


def check_each(
    repo: Repo,
    base: Oid,
    tip: Oid,
    *,
    previous: tuple[Oid, Oid] | None,
    settings: CheckSettings,
    progress: Progress = silent,
) -> CheckResult:
    """The findings of the tip, and each error that one pick brings and a later pick repairs."""
    _require_roots(repo, settings, base, tip)
    picks = [commit.oid for commit in first_parent_commits(repo, base, tip)] or [tip]
    result = CheckResult()
    repaired: list[Finding] = []
    runs: list[CommandRun] = []
    with open_library(repo) as library:
        checker = Checker(library, base, previous, settings)
        for number, pick in enumerate(picks):
            progress("Checking each pick", number, len(picks))
            standing = result.findings
            result = checker.check(pick, final=pick == picks[-1])
            ran = run_commands(repo, base, pick, settings.commands, silent)
            failing_since = {f.symbol: f.commit for f in standing if f.rule == "command" and not f.path}
            failed = [replace(f, commit=failing_since.get(f.symbol, pick)) for f in command_findings(ran)]
            result = replace(result, findings=(*result.findings, *failed, *diagnostics(repo, base, ran)))
            runs += ran
            repaired += [
                replace(f, repaired_by=pick)
                for f in _ended(standing, result.findings)
                if f.severity == "error"
            ]
    return finished(replace(result, findings=(*result.findings, *repaired), commands=tuple(runs)), settings)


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


def finished(result: CheckResult, settings: CheckSettings) -> CheckResult:
    ordered = sorted(
        result.findings, key=lambda f: (f.inherited, SEVERITIES.index(f.severity), f.path, f.line, f.symbol)
    )
    return apply_ignores(replace(result, findings=tuple(ordered)), settings.ignore)
