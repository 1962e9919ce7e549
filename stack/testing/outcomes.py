"""From what a command left behind to its results."""

from dataclasses import replace
from pathlib import Path
from typing import IO

from stack.errors import BadInput
from stack.git.repo import Repo
from stack.manifest.checks import Command
from stack.testing.diagnostics import read_diagnostics
from stack.testing.junit import Results, read_junit
from stack.testing.python import PytestReport
from stack.testing.records import WHOLE, CommandRun, Failure, Outcome, Runner
from stack.testing.shell import ending
from stack.text import decode

_NOT_STARTED = (126, 127)
_KILLED = (*range(-31, 0), *range(129, 160))  # by a signal, as Python and as a shell tell it
_OUTPUT_READ = 50_000_000  # bytes
_LINES_KEPT = 8


def junit_files(command: Command, folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob(command.junit) if path.is_file()) if command.junit else []


def read_outcome(repo: Repo, command: Command, run: CommandRun, folder: Path, log: IO[bytes]) -> Outcome:
    results = Results()
    pytest = PytestReport(folder, results)
    runner: Runner = "pytest" if pytest.began else "other"
    if run.exit_code is None or run.exit_code in _NOT_STARTED or (pytest.began > pytest.ended):
        during = "".join(f", in {name}" for name in list(pytest.running)[:1])
        why = ending(run) if run.exit_code != 0 else "was cut short"
        # An error in pytest's settings ends it before any test, and may be as old as any other failure.
        return _as_a_whole(run, why + during, is_finished=run.exit_code == 4 and not during)

    if reports := junit_files(command, folder):
        try:
            read_junit([] if pytest.began else reports, repo.files(run.commit), results)
        except BadInput as error:
            return _as_a_whole(run, f"left results that cannot be read: {error.message}", is_finished=False)
        runner = "pytest" if pytest.began else "junit"
    elif command.junit and runner == "other" and run.exit_code == 0:
        return _as_a_whole(run, f"wrote no {command.junit}", is_finished=False)

    if pytest.began:
        run = replace(run, loaded=tuple(sorted(pytest.loaded)))
    return _by_test(repo, run, runner, results, folder, log)


def _by_test(
    repo: Repo, run: CommandRun, runner: Runner, results: Results, folder: Path, log: IO[bytes]
) -> Outcome:
    failures = results.failures
    passed = frozenset(results.passed - failures.keys())
    # Our hooks have pytest itself exit with 0 once it has reported its failures.
    if run.exit_code != 0 and not (runner == "junit" and failures):
        failures |= _unexplained(repo, run, runner, folder, log)
    elif failures:
        run = replace(run, exit_code=run.exit_code or 1)
    # A runner that tells only of its failures may have stopped at the first. A linter names every line.
    is_counted = runner != "other" or any(not failure.path for failure in failures.values())
    return Outcome(replace(run, passed=len(passed) if is_counted else None), runner, passed, failures)


def _unexplained(
    repo: Repo, run: CommandRun, runner: Runner, folder: Path, log: IO[bytes]
) -> dict[str, Failure]:
    log.seek(0)
    output = decode(log.read(_OUTPUT_READ)) if runner == "other" else ""
    failures = read_diagnostics(repo, run.commit, folder, run.name, output)
    if not failures or run.exit_code in _KILLED:
        failures[WHOLE] = _whole(run, ending(run))
    return failures


def _as_a_whole(run: CommandRun, why: str, is_finished: bool) -> Outcome:
    return Outcome(replace(run, passed=0), "other", frozenset(), {WHOLE: _whole(run, why)}, is_finished)


def _whole(run: CommandRun, why: str) -> Failure:
    last = run.output.strip().splitlines()[-_LINES_KEPT:]
    return Failure(run.name, "whole", "\n".join([f'the command "{run.name}" {why}', *last]))
