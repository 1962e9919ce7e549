"""Another project's uses of the fork. Its files are laid over the fork's tree, like one more patch."""

from collections.abc import Mapping
from dataclasses import replace

from stack.checks.checker import Checker
from stack.checks.findings import CheckResult, Finding, finished
from stack.checks.language import Scope
from stack.checks.python.library import open_library
from stack.git.objects import FILE, Entry, Oid
from stack.git.repo import Repo
from stack.manifest.checks import CheckSettings
from stack.progress import Progress

_FOLDER = ".patchstack-downstream/"


def check_users(
    repo: Repo,
    files: Mapping[str, bytes],
    fork: Oid,
    earlier: Oid | None,
    settings: CheckSettings,
    progress: Progress,
) -> CheckResult:
    """The references of `files` that the commit `fork` breaks. Those that `earlier` broke are inherited."""
    entries = {_FOLDER + path: Entry(FILE, repo.write("blob", text)) for path, text in files.items()}

    def laid_over(commit: Oid) -> Oid:
        return repo.write_internal_commit(repo.edit_tree(commit, entries), [commit])

    previous = (earlier, laid_over(earlier)) if earlier and earlier != fork else None
    with open_library(repo, progress) as library:
        checker = Checker(library, fork, previous, settings)
        result = checker.check(laid_over(fork), Scope(is_final=False, wanted=_concerns_the_fork))
    findings = []
    for finding in result.findings:
        findings.append(replace(finding, path=finding.path.removeprefix(_FOLDER), commit=None))
    return finished(replace(result, findings=tuple(findings)), settings)


def _concerns_the_fork(finding: Finding) -> bool:
    """A finding within the other project does not count, unless it keeps a file from being read."""
    is_unread = finding.rule.subject == "file"
    return is_unread or any(not home.startswith(_FOLDER) for home in finding.homes)
