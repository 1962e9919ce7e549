"""The fork's tests that ran on production, and no longer run.

Production is run only where there is reason to think that one has gone, so a bump that passes pays nothing.
"""

import re
from collections.abc import Iterator

from stack.compare.lines import is_test
from stack.git.diffs import changes
from stack.git.file_log import blame
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.languages.known import read_source
from stack.manifest.checks import Command
from stack.testing.bench import Bench, Job
from stack.testing.records import VARIANT, Failure, Judged, Outcome, Subject
from stack.testing.selection import is_test_file, touched_files
from stack.text import split_lines

_DEFINITION = re.compile(rb"\s*(?:(?:async +)?def +test|class +\w*Test)")
_PYTEST = re.compile(r"(?:^|[\s/])pytest(?:\s|$)")
_SPEAKS_OF_TESTS = re.compile(rb"test|spec", re.IGNORECASE)


def missing_tests(bench: Bench, command: Command, outcome: Outcome) -> list[Judged]:
    subject = bench.subject
    if not (subject.old_base and subject.old_tip and outcome.is_finished):
        return []
    job = Job(command, "production", subject.old_base, subject.old_tip)
    if outcome.runner == "junit":
        gone = _of_any_runner(bench, job, outcome)
    elif outcome.runner == "pytest" or (_PYTEST.search(command.run) and not outcome.failures):
        gone = _of_pytest(bench, job, outcome)
    else:
        return []
    return [judged for judged in gone if judged.pick not in subject.dropped]


def _of_pytest(bench: Bench, job: Job, outcome: Outcome) -> Iterator[Judged]:
    repo, subject = bench.repo, bench.subject
    running = {_as_defined(repo, subject, name) for name in outcome.ran}
    running |= {name.rpartition("::")[0] for name in running}
    own = _own_tests(repo, job.base, job.commit)
    suspects = {name: line for name, line in own.items() if _as_defined(repo, subject, name) not in running}
    if not suspects:
        return
    files = frozenset(name.partition("::")[0] for name in suspects)
    production = bench.run(Job(job.command, job.role, job.base, job.commit, files))
    for name in sorted(production.ran - outcome.ran):
        function = _function(name)
        line = suspects.get(function) or suspects.get(function.rpartition("::")[0])
        if line:
            yield _missing(repo, subject, job.command.name, name, name.partition("::")[0], line)


def _own_tests(repo: Repo, base: Oid, tip: Oid) -> dict[str, int]:
    """By id, the line of each test function and class that a stack adds."""
    own: dict[str, int] = {}
    for path in touched_files(repo, base, tip):
        if path.endswith(".py") and (is_test_file(path) or is_test(path)):
            upstreams = _tests_in(repo, base, path)
            own |= {name: line for name, line in _tests_in(repo, tip, path).items() if name not in upstreams}
    return own


def _tests_in(repo: Repo, commit: Oid, path: str) -> dict[str, int]:
    text = repo.file(commit, path) or b""
    source, found = read_source(path, text), {}
    for number, line in enumerate(split_lines(text)):
        if _DEFINITION.match(line) and (symbol := source.symbol(number)):
            found[f"{path}::{symbol.replace('.', '::')}"] = number + 1
    return found


def _function(name: str) -> str:
    return name.partition(VARIANT)[0].partition("[")[0]


def _as_defined(repo: Repo, subject: Subject, name: str) -> str:
    """Without its parameters. A file that only one of the stacks has may have been moved."""
    path, _, rest = _function(name).partition("::")
    is_in_both = subject.old_tip and repo.entry(subject.old_tip, path) and repo.entry(subject.tip, path)
    return f"{path if is_in_both else ''}::{rest}"


def _of_any_runner(bench: Bench, job: Job, outcome: Outcome) -> Iterator[Judged]:
    """The fork's tests are those that production runs, and its bare base does not."""
    repo = bench.repo
    if not any(_SPEAKS_OF_TESTS.search(text) for text in _added_texts(repo, job.base, job.commit)):
        return
    gone = bench.run(job).ran - outcome.ran - {""}
    if gone:
        gone -= bench.run(Job(job.command, "probe", job.base, job.base)).ran
    for name in sorted(gone):
        yield missing_by_name(repo, bench.subject, job.command.name, name)


def _added_texts(repo: Repo, base: Oid, tip: Oid) -> Iterator[bytes]:
    for change in changes(repo, base, tip):
        yield change.path.encode(errors="replace")
        yield from set(split_lines(repo.content(change.new))) - set(split_lines(repo.content(change.old)))


def missing_by_name(repo: Repo, subject: Subject, command: str, name: str) -> Judged:
    assert subject.old_base and subject.old_tip
    return _missing(repo, subject, command, name, *place_of(repo, subject.old_base, subject.old_tip, name))


def place_of(repo: Repo, base: Oid, tip: Oid, name: str) -> tuple[str, int]:
    """The file and line at which a stack adds a test of this name. Empty where it does not."""
    last = _function(name).rpartition("::")[2]
    for word in dict.fromkeys([last, last.partition("/")[0]]):
        for path in touched_files(repo, base, tip):
            old = set(split_lines(repo.file(base, path) or b""))
            for number, line in enumerate(split_lines(repo.file(tip, path) or b""), 1):
                if line not in old and (word.encode() in line or word in path):
                    return path, number
    return "", 0


def _missing(repo: Repo, subject: Subject, command: str, name: str, path: str, line: int) -> Judged:
    assert subject.old_base and subject.old_tip
    commit = blame(repo, subject.old_base, subject.old_tip, path).get(line) if path else None
    failure = Failure(name, "test", "it ran on production, and no longer runs", path)
    return Judged(command, "missing", failure, subject.names.get(commit) if commit else None)
