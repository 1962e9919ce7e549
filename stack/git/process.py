"""Starting git.

Git hands its environment and its `-c` settings to every hook, helper, filter and driver that it runs. So it
gets the user's environment as it is, except in the queries whose output has to be the same for every user.
"""

import contextlib
import functools
import os
import re
import subprocess
import tempfile
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from stack.errors import BadInput, GitFailed
from stack.text import decode

OLDEST_GIT = (2, 39)
_MOST_STDERR_LINES = 20

# What a hook of another repository inherits: `git rev-parse --local-env-vars` less the user's settings, and
# the last two, which git sets as well.
_REPOSITORY_VARIABLES = {
    *("GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_CONFIG", "GIT_DIR", "GIT_GRAFT_FILE"),
    *("GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_INTERNAL_SUPER_PREFIX", "GIT_NO_REPLACE_OBJECTS"),
    *("GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "GIT_REPLACE_REF_BASE", "GIT_SHALLOW_FILE", "GIT_WORK_TREE"),
    *("GIT_ATTR_SOURCE", "GIT_QUARANTINE_PATH"),
}
# These run none of the user's programs, but for the fetch of an object that a partial clone lacks.
_QUERIES = {"blame", "cat-file", "diff-tree", "for-each-ref", "grep", "ls-tree", "rev-list", "rev-parse"}
_QUERY_SETTINGS = ("-c", "core.quotePath=false", "-c", "i18n.logOutputEncoding=UTF-8")
_QUERY_VARIABLES = {
    "LANGUAGE": "C",  # unlike LC_ALL, it changes only the language of messages
    "GIT_DIFF_OPTS": "",
    "GIT_GLOB_PATHSPECS": "0",
    "GIT_ICASE_PATHSPECS": "0",
    "GIT_LITERAL_PATHSPECS": "0",
    "GIT_NOGLOB_PATHSPECS": "0",
}


def environment() -> dict[str, str]:
    """The user's environment without the variables that tie git to one repository."""
    return {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}


def literal(paths: Iterable[str]) -> list[str]:
    """Pathspecs that match these files and folders, whatever characters their names hold."""
    return [f":(literal){path}" for path in paths]


def ending_in(suffixes: Iterable[str]) -> list[str]:
    """Pathspecs that match all files with these suffixes."""
    return [f"*{suffix}" for suffix in suffixes]


class _Waits:
    """Counts the `with` blocks in which the terminal is git's, to ask for a password or about a host key."""

    count = 0

    def __enter__(self) -> None:
        self.count += 1

    def __exit__(self, *error: object) -> None:
        self.count -= 1


waiting_for_git = _Waits()


@dataclass(frozen=True)
class Git:
    """Runs git in one folder."""

    folder: Path

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        ok: Container[int] = (0,),
        env: Mapping[str, str] | None = None,
    ) -> bytes:
        """Git's output. An exit code outside `ok` raises GitFailed."""
        done = self.attempt(*args, stdin=stdin, env=env)
        if done.returncode not in ok:
            raise failure(args, done.returncode, done.stderr)
        return done.stdout

    def line(self, *args: str, ok: Container[int] = (0,), env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.run(*args, ok=ok, env=env)).removesuffix("\n")

    def holds(self, *args: str) -> bool:
        """The answer of a command that says yes with 0 and no with 1."""
        done = self.attempt(*args)
        if done.returncode not in (0, 1):
            raise failure(args, done.returncode, done.stderr)
        return done.returncode == 0

    def attempt(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        with self.start(args, env=env) as process:
            try:
                out, err = process.communicate(stdin)
            except BaseException:
                # Unlike a kill, this lets git remove its lock files.
                process.terminate()
                raise
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    @contextlib.contextmanager
    def start(
        self,
        args: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        stdin: int | IO[bytes] = subprocess.PIPE,
        stderr: int | IO[bytes] = subprocess.PIPE,
        own_group: bool = False,
    ) -> Iterator[subprocess.Popen[bytes]]:
        """A git that is waited for at the end of the block."""
        with waiting_for_git, self._spawn(args, env, stdin, stderr, own_group) as process:
            yield process

    def _spawn(
        self,
        args: Sequence[str],
        env: Mapping[str, str] | None,
        stdin: int | IO[bytes],
        stderr: int | IO[bytes],
        own_group: bool = False,
    ) -> subprocess.Popen[bytes]:
        command, words = _command(args), list(args)
        if command in _QUERIES:
            words = [*_QUERY_SETTINGS, *words]
            env = {**_QUERY_VARIABLES, **(env or {})}
        elif command == "read-tree":
            # submodule.recurse would have it check out submodules, which fails in a new work tree.
            words.insert(words.index(command) + 1, "--no-recurse-submodules")
        try:
            return subprocess.Popen(
                ["git", *words],
                cwd=self.folder,
                env={**environment(), **(env or {})},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                start_new_session=own_group,
            )
        except FileNotFoundError as error:
            if error.filename != "git":
                raise
            raise BadInput("git is not installed, or not on PATH", "install git 2.39 or newer") from None


class Conversation:
    """A long-lived git that answers one request at a time."""

    def __init__(self, git: Git, *args: str) -> None:
        self._args = args
        # A pipe that nobody reads would fill up and stall git.
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        # With the user's GIT_FLUSH=0, git would hold its answers back.
        self._process = git._spawn(args, {"GIT_FLUSH": "1"}, subprocess.PIPE, self._stderr)
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)

    def ask(self, request: bytes) -> None:
        try:
            self._requests.write(request + b"\n")
            self._requests.flush()
        except BrokenPipeError:
            raise self._ended() from None

    def read(self, size: int) -> bytes:
        with waiting_for_git:
            data = self._answers.read(size)
        if len(data) < size:
            raise self._ended()
        return data

    def read_line(self) -> bytes:
        with waiting_for_git:
            line = self._answers.readline()
        if not line.endswith(b"\n"):
            raise self._ended()
        return line[:-1]

    def read_field(self) -> bytes:
        """The bytes up to the next NUL."""
        return b"".join(iter(lambda: self.read(1), b"\0"))

    def let_go(self) -> None:
        """Git ends only when every process has done so, forked copies too."""
        with contextlib.suppress(BrokenPipeError):
            self._requests.close()
        self._answers.close()

    def close(self) -> None:
        self.let_go()
        self._process.wait()
        self._stderr.close()

    def _ended(self) -> GitFailed:
        code = self._process.wait()
        self._stderr.seek(0)
        return failure(self._args, code, self._stderr.read())


def _command(args: Sequence[str]) -> str:
    """Git's subcommand, which follows the options and settings."""
    for arg in args:
        if re.fullmatch(r"[a-z][a-z-]*", arg):
            return arg
    return ""


def failure(args: Sequence[str], code: int, stderr: bytes) -> GitFailed:
    said, command = decode(stderr), _command(args)
    if "promisor" in said or "lazy fetch" in said:
        return GitFailed(
            "this clone is partial, and git cannot fetch an object that it lacks",
            "make the remote that it was cloned from reachable again, or use a full clone",
        )
    if "No space left" in said or "Out of diskspace" in said or "quota exceeded" in said:
        return GitFailed(
            f"git {command} failed: the disk is full", "free some space and run the command again"
        )
    if code < 0:
        return GitFailed(f"git {command} was killed by signal {-code}", "run the command again")
    lines = [line.strip() for line in said.splitlines() if line.strip() and not line.startswith("hint:")]
    # The lines before git's own error may be a hook's reason.
    reasons = [line.removeprefix("fatal: ").removeprefix("error: ") for line in lines[-_MOST_STDERR_LINES:]]
    cause = "; ".join(dict.fromkeys(reasons)) or f"exit code {code}"
    return GitFailed(f"git {command} failed: {cause}", "mend what git reports and run the command again")


def version() -> tuple[int, int]:
    """The installed git's version. One that is too old is refused."""
    return _version_on(os.environ.get("PATH", ""))


@functools.cache
def _version_on(search_path: str) -> tuple[int, int]:
    said = Git(Path("/")).line("version")
    match = re.search(r"(\d+)\.(\d+)", said)
    found = (int(match[1]), int(match[2])) if match else (0, 0)
    if found < OLDEST_GIT:
        raise BadInput(f"{said} is too old", "install git 2.39 or newer")
    return found
