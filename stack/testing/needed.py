"""Is a patch still needed? Its own tests run without its other changes, on the old release and the new."""

from dataclasses import dataclass
from typing import Literal

from stack.compare.lines import is_test
from stack.edits import tree_edits
from stack.git.merge import Merger
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.manifest.checks import Command
from stack.testing.bench import Bench, Job, Role
from stack.testing.records import Outcome
from stack.testing.selection import is_test_file


@dataclass(frozen=True)
class Need:
    verdict: Literal["needed", "obsolete", "untested"]
    reason: str


def need_of(bench: Bench, patch: Commit) -> Need:
    """`patch` is a commit of production."""
    repo = bench.repo
    edits = tree_edits(repo, repo.parent_tree(patch), patch.tree)
    tests = tuple(edit.path for edit in edits if edit.after and is_test_file(edit.path))
    if not tests:
        return Need("untested", "it has no tests")
    own = {edit.path: edit.after for edit in edits if is_test(edit.path) or is_test_file(edit.path)}
    if len(own) == len(edits):
        return Need("untested", "it changes only tests")
    return _tried(bench, patch, tests, repo.edit_tree(repo.parent_tree(patch), own))


def _tried(bench: Bench, patch: Commit, tests: tuple[str, ...], only_tests: Oid) -> Need:
    """`only_tests` is the patch's tree without its other changes."""
    repo, subject = bench.repo, bench.subject
    assert subject.old_base and subject.old_tip

    def run(command: Command, role: Role, base: Oid, commit: Oid) -> Outcome:
        return bench.run(Job(command, role, base, commit, frozenset(tests), tests=tests))

    old, new = (_with_change(repo, patch, only_tests, base) for base in (subject.old_base, subject.base))
    answers = []
    for command in bench.settings.commands:
        control = run(command, "probe", subject.old_base, old)
        if not control.failures:
            continue
        production = run(command, "production", subject.old_base, subject.old_tip)
        telling = [key for key in control.failures if _passes(production, control, key)]
        if telling:
            release = run(command, "release", subject.base, new)
            failing = [key for key in telling if not _passes(release, control, key)]
            if failing:
                # They may fail for want of an earlier patch, and then they do with this one too.
                alone = run(
                    command,
                    "probe",
                    subject.old_base,
                    _with_change(repo, patch, patch.tree, subject.old_base),
                )
                if not any(_passes(alone, control, key) for key in failing):
                    return Need("untested", "its tests need earlier patches too")
            answers.append(not failing)
    if not answers:
        return Need("untested", "none of its tests needs it, even on the old release")
    if all(answers):
        return Need("obsolete", "its tests fail on the old release, and pass on the new one without it")
    return Need("needed", "its tests fail on the new release without it")


def _passes(outcome: Outcome, control: Outcome, key: str) -> bool:
    kind = control.failures[key].kind
    if kind == "test":
        return key in outcome.passed
    if kind == "file":
        has_failures = any(name.partition("::")[0] == key for name in outcome.failures)
        return not has_failures and any(name.startswith(f"{key}::") for name in outcome.passed)
    return not outcome.failures


def _with_change(repo: Repo, patch: Commit, tree: Oid, base: Oid) -> Oid:
    """A release with the change from the patch's parent to `tree`. A file that conflicts is the patch's."""
    with Merger(repo) as merger:
        merge = merger.merge(repo.parent_tree(patch), repo.commit(base).tree, tree)
    merged = repo.edit_tree(merge.tree, {file.path: file.fork for file in merge.unmerged})
    return repo.write_internal_commit(merged, [base])
