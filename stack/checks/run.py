"""Checking a stack."""

from collections.abc import Collection

from stack.checks.commands import command_findings, run_commands
from stack.checks.findings import CheckResult
from stack.checks.markers import marker_problems
from stack.checks.problems import unmatched
from stack.git.diffs import changes
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.manifest.checks import CheckSettings
from stack.progress import Progress, silent


def check_stack(
    repo: Repo,
    base: Oid,
    tip: Oid,
    *,
    previous: tuple[Oid, Oid] | None,
    settings: CheckSettings,
    progress: Progress = silent,
    only_paths: Collection[str] | None = None,
) -> CheckResult:
    findings = []
    for change in changes(repo, base, tip):
        if only_paths is None or change.path in only_paths:
            new, old = (marker_problems(change.path, repo.file(at, change.path) or b"") for at in (tip, base))
            findings += [problem.finding() for problem in unmatched(new, old, lambda *_: b"")]
    runs = run_commands(repo, base, tip, settings.commands if only_paths is None else (), progress)
    return CheckResult((*findings, *command_findings(runs)), commands=runs)
