"""Results from another machine's run, which hold for the commit that they ran on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from stack.errors import BadInput
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.testing.blame import author_of
from stack.testing.junit import Results, read_junit
from stack.testing.kept import Kept
from stack.testing.missing import missing_by_name, place_of
from stack.testing.records import IMPORTED, CommandRun, Judged, Outcome, Proof, Subject, Verdict
from stack.text import short

_CLOCK_SLACK = 2  # seconds


def take_results(repo: Repo, paths: Sequence[Path], commit: Oid, is_named: bool) -> None:
    """They join any that the commit has, as a run's shards do.

    Unless the user `is_named` it, old files are refused.
    """
    kept, tree, results = Kept(repo, "imported"), repo.commit(commit).tree, Results()
    for path in paths:
        if not path.is_file():
            raise BadInput(f"{path} is no file", "give the JUnit XML files of the run")
    read_junit(paths, repo.files(commit), results)
    named = {repo.find(f"{name}^{{tree}}") for name in results.commits}
    if results.commits and tree not in named:
        raise BadInput(
            f"these results are of the commit {short(min(results.commits))}, and not of {short(commit)}",
            f"run the tests on {short(commit)}; for results of production or the release, add --commit REV",
        )
    if known := kept.get(tree):
        for name in known.failures.keys() - results.passed:
            results.add_failure(known.failures[name])
        results.passed |= known.passed
    passed = frozenset(results.passed - results.failures.keys())
    run = CommandRun(IMPORTED, "", commit, int(bool(results.failures)), 0, "", len(passed))
    outcome = Outcome(run, "junit", passed, results.failures)
    for path in paths:
        stamp = (str(path.resolve()), path.stat().st_mtime_ns)
        earlier = kept.get(stamp)
        was_for_another = earlier and repo.find(f"{earlier.run.commit}^{{tree}}") != tree
        is_older = path.stat().st_mtime + _CLOCK_SLACK < repo.commit(commit).committed_at
        if (was_for_another or is_older) and not (is_named or results.commits):
            raise BadInput(
                f"{path.name} is from before the commit {short(commit)}, so it is of another commit",
                f"run the tests on {short(commit)}; or say which commit they ran on, with --commit REV",
            )
        kept.put(stamp, Outcome(run, "junit", frozenset(), {}))
    kept.put(tree, outcome)


def _verdict(
    key: str, production: Outcome | None, release: Outcome | None, old_release: Outcome | None
) -> Verdict:
    if production and key in production.failures:
        return "inherited"
    if not (release and key in release.failures):
        return "new"
    was_mended = old_release and production and key in old_release.failures and key in production.passed
    return "new" if was_mended else "upstream"


def judge_imported(repo: Repo, subject: Subject) -> Proof:
    """A baseline counts only where its results were given too."""
    kept = Kept(repo, "imported")
    commits = (subject.tip, subject.old_tip, subject.base, subject.old_base)
    outcome, production, release, old_release = (
        kept.get(repo.commit(commit).tree) if commit else None for commit in commits
    )
    if not outcome:
        return Proof()
    tests = []
    for key, failure in outcome.failures.items():
        verdict = _verdict(key, production, release, old_release)
        author = (
            author_of(repo, subject, *place_of(repo, subject.base, subject.tip, key))
            if verdict == "new"
            else None
        )
        tests.append(
            Judged(IMPORTED, verdict, failure, subject.names.get(author) if author else None, author)
        )
    for name in sorted(production.ran - outcome.ran) if production else ():
        missing = missing_by_name(repo, subject, IMPORTED, name)
        if missing.pick and missing.pick not in subject.dropped:
            tests.append(missing)
    proves = bool(outcome.passed) or any(test.verdict == "new" for test in tests)
    return Proof((replace(outcome.run, commit=subject.tip, proves=proves),), tuple(tests))
