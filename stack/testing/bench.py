"""Running one of the manifest's commands on one tree, or recalling what it said."""

import contextlib
import functools
import shlex
import tempfile
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Literal, Self

from stack.errors import Refused
from stack.files import remove_folder
from stack.git.checkouts import all_checkouts
from stack.git.guard import lock_within
from stack.git.objects import Oid
from stack.git.process import environment
from stack.git.repo import Repo
from stack.manifest.checks import CheckSettings, Command
from stack.progress import Progress
from stack.testing.kept import Kept
from stack.testing.outcomes import junit_files, read_outcome
from stack.testing.python import import_roots, python_environment
from stack.testing.records import Outcome, Runner, Subject
from stack.testing.selection import is_test_file, touched_files, upstreams_tests
from stack.testing.shell import run_command
from stack.testing.trees import check_out, is_edited, trees_folder
from stack.text import short

# Each has a work tree of its own. The probe's serves every other commit.
Role = Literal["candidate", "production", "release", "probe"]

_LONGEST_VARIABLE = 100_000  # bytes; Linux starts no program that is given a longer one


class OutOfTime(Exception):
    """The answer would take a run, and the time for that is up."""


@dataclass(frozen=True)
class Job:
    command: Command
    role: Role
    base: Oid
    commit: Oid
    only: frozenset[str] | None = None  # tests and files, for pytest
    attempt: int = 1
    tests: tuple[str, ...] | None = None  # in place of the usual PATCHSTACK_TESTS


class Bench:
    def __init__(
        self,
        repo: Repo,
        settings: CheckSettings,
        subject: Subject,
        progress: Progress,
        notify: Callable[[str], None],
    ) -> None:
        self.repo, self.settings, self.subject, self.progress = repo, settings, subject, progress
        self.notify = functools.cache(notify)
        self.deadline: float | None = None
        self.runners: dict[Command, Runner] = {}
        self._kept = Kept(repo, "runs")
        self._known: dict[object, Outcome] = {}
        self._done: dict[
            Role, tuple[Oid, int]
        ] = {}  # the commit in each tree, and how many commands ran on it
        self._lock: IO[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._lock:
            self._lock.close()

    def on_candidate(self, command: Command) -> Job:
        return Job(command, "candidate", self.subject.base, self.subject.tip)

    def run(self, job: Job) -> Outcome:
        question = self._question(job)
        if question not in self._known:
            kept = self._kept.get(question)
            if kept:
                run = replace(kept.run, name=job.command.name, commit=job.commit, was_kept=True)
                self._known[question] = replace(kept, run=run)
            else:
                self._known[question] = self.run_afresh(job)
        outcome = self._known[question]
        if outcome.runner != "other":
            self.runners[job.command] = outcome.runner
        return outcome

    def run_afresh(self, job: Job) -> Outcome:
        if self.deadline is not None and time.monotonic() >= self.deadline:
            raise OutOfTime
        outcome = self._execute(job, self._prepared(job))
        if outcome.runner != "other":
            self.runners[job.command] = outcome.runner
        self._known[self._question(job)] = outcome
        if outcome.is_finished:
            self._kept.put(self._question(job), outcome)
        return outcome

    def forget(self, job: Job) -> None:
        self._kept.forget(self._question(job))

    def start_afresh(self) -> None:
        """Without any kept result or build product."""
        remove_folder(self._kept.folder.parent)
        for role in ("candidate", "production", "release", "probe"):
            self.clear(role)

    def clear(self, role: Role) -> None:
        self._take_lock()
        remove_folder(self.folder(role).parent)
        self._done.pop(role, None)

    def folder(self, role: Role) -> Path:
        return trees_folder(self.repo) / role / (self.repo.path.name or "tree")

    @functools.cached_property
    def files(self) -> list[str]:
        return touched_files(self.repo, self.subject.base, self.subject.tip)

    @functools.cached_property
    def tests(self) -> list[str]:
        """The stack's own, then upstream's."""
        subject, found = self.subject, list(filter(is_test_file, self.files))
        if subject.old_base and subject.old_tip:
            found += filter(is_test_file, touched_files(self.repo, subject.old_base, subject.old_tip))
            found += upstreams_tests(self.repo, subject.old_base, subject.base, subject.tip, set(self.files))
        return list(dict.fromkeys(found))

    def _lists(self, job: Job) -> dict[str, str]:
        lists = {
            "PATCHSTACK_TESTS": self.tests if job.tests is None else job.tests,
            "PATCHSTACK_FILES": self.files,
        }
        return {name: "\n".join(self._present(job.commit, paths)) for name, paths in lists.items()}

    def _present(self, commit: Oid, paths: Collection[str]) -> list[str]:
        return [path for path in paths if self.repo.entry(commit, path)]

    def _question(self, job: Job) -> object:
        commands = tuple(
            (command.run, command.junit) for command in (*self._before(job.command), job.command)
        )
        only = None if job.only is None else tuple(sorted(job.only))
        roots = tuple(root.folder for root in self.settings.roots)
        tree = self.repo.commit(job.commit).tree
        return tree, job.base, commands, only, job.attempt, roots, *self._lists(job).values()

    def _before(self, command: Command) -> Sequence[Command]:
        return self.settings.commands[: self.settings.commands.index(command)]

    def _prepared(self, job: Job) -> Path:
        """The job's tree, in which the earlier commands have run: one may build what the next one tests."""
        self._take_lock()
        folder, earlier = self.folder(job.role), self._before(job.command)
        commit, done = self._done.get(job.role, (None, 0))
        # A formatter that has mended the files would pass the second time.
        if commit != job.commit or (done > len(earlier) and is_edited(folder)):
            self._check_out(job, folder)
            done = 0
        for command in earlier[done:]:
            if self.runners.get(command) != "junit":
                self._execute(replace(job, command=command, only=frozenset()), folder)
        self._done[job.role] = job.commit, max(done, len(earlier) + 1)
        return folder

    def _check_out(self, job: Job, folder: Path) -> None:
        self.progress(f"Checking out {_title(job)}", 0, 0)
        # What another release's build left behind could stand in for a file that this one lacks.
        sign = folder.parent / "base"
        if job.role != "probe" and not (sign.is_file() and sign.read_text() == job.base):
            self.clear(job.role)
        for path in check_out(self.repo, job.commit, folder, job.role == "probe"):
            self.notify(f"the tests lack the submodule {path}; try: git submodule update --init")
        sign.write_text(job.base)

    def _execute(self, job: Job, folder: Path) -> Outcome:
        repo, command, started = self.repo, job.command, time.monotonic()
        given = [root.folder for root in self.settings.roots]
        roots = import_roots(repo.files(job.commit), given, self.files)
        env = environment() | python_environment(folder, roots, all_checkouts(repo), job.only)
        env.pop("PYTEST_CURRENT_TEST", None)  # by it, our hooks know a pytest that a test has started
        script = command.run
        for name, text in self._lists(job).items():
            if len(text) < _LONGEST_VARIABLE:
                env[name] = text
            else:
                (folder.parent / name).write_text(text, errors="surrogateescape")
                script = f"{name}=$(cat {shlex.quote(str(folder.parent / name))})\n{script}"
        for report in junit_files(command, folder):
            report.unlink()

        def tick() -> None:
            self.progress(
                f"Running {command.name} on {_title(job)}, {time.monotonic() - started:.0f} s", 0, 0
            )

        tick()
        with tempfile.TemporaryFile() as log:
            run = run_command(
                replace(command, run=script), folder, job.base, job.commit, env=env, log=log, tick=tick
            )
            return read_outcome(repo, command, run, folder, log)

    def _take_lock(self) -> None:
        if self._lock:
            return
        trees_folder(self.repo).mkdir(parents=True, exist_ok=True, mode=0o700)
        with contextlib.ExitStack() as closing:
            lock = closing.enter_context((trees_folder(self.repo) / "lock").open("a+b"))
            if not lock_within(lock, 0):
                raise Refused(
                    "another patchstack command is running this repository's tests",
                    "wait for it to end, and run the command again",
                )
            closing.pop_all()
        self._lock = lock


def _title(job: Job) -> str:
    titles = {"candidate": "the stack", "production": "production", "release": "the bare release"}
    return titles.get(job.role, short(job.commit))
