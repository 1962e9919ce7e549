"""Starting git, with an environment and settings that make its answers the same for every user."""

import contextlib
import functools
import os
import re
import subprocess
import tempfile
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from stack.errors import BadInput, GitFailed
from stack.text import decode

OLDEST_GIT = (2, 39)

# Other GIT_* variables, such as the GIT_DIR that a hook inherits, would redirect or reshape our commands.
_KEPT_VARIABLES = (
    *("GIT_ALLOW_PROTOCOL", "GIT_ASKPASS", "GIT_AUTHOR_", "GIT_CEILING_", "GIT_COMMITTER_", "GIT_CONFIG_"),
    *("GIT_DISCOVERY_", "GIT_EXEC_PATH", "GIT_HTTP_", "GIT_LFS_", "GIT_NO_LAZY_FETCH", "GIT_PROXY_"),
    *("GIT_SSH", "GIT_SSL_", "GIT_TEMPLATE_DIR", "GIT_TERMINAL_PROMPT"),
)
_SETTINGS = (
    "color.ui=never",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "gc.auto=0",
    "i18n.logOutputEncoding=UTF-8",
    "log.showSignature=false",
    "maintenance.auto=false",
    "merge.conflictStyle=diff3",
    "rerere.enabled=false",
    "submodule.recurse=false",
)
_SETTING_FLAGS = tuple(word for setting in _SETTINGS for word in ("-c", setting))


def environment() -> dict[str, str]:
    """The user's environment without the variables that tie git to one repository."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_KEPT_VARIABLES)
    }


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

    def start(
        self,
        args: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        stdin: int | IO[bytes] = subprocess.PIPE,
        stderr: int | IO[bytes] = subprocess.PIPE,
        own_group: bool = False,
    ) -> subprocess.Popen[bytes]:
        fixed = {"LC_ALL": "C", "GIT_LITERAL_PATHSPECS": "1", "GIT_OPTIONAL_LOCKS": "0"}
        if not os.isatty(0):
            fixed["GIT_TERMINAL_PROMPT"] = "0"
        try:
            return subprocess.Popen(
                ["git", *_SETTING_FLAGS, *args],
                cwd=self.folder,
                env={**environment(), **fixed, **(env or {})},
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

    def __init__(self, git: Git, *args: str, env: Mapping[str, str] | None = None) -> None:
        self._args = args
        # A pipe that nobody reads would fill up and stall git.
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = git.start(args, env=env, stderr=self._stderr)
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)

    def ask(self, request: bytes) -> None:
        try:
            self._requests.write(request + b"\n")
            self._requests.flush()
        except BrokenPipeError:
            raise self._ended() from None

    def read(self, size: int) -> bytes:
        data = self._answers.read(size)
        if len(data) < size:
            raise self._ended()
        return data

    def read_line(self) -> bytes:
        line = self._answers.readline()
        if not line.endswith(b"\n"):
            raise self._ended()
        return line[:-1]

    def read_field(self) -> bytes:
        """The bytes up to the next NUL."""
        return b"".join(iter(lambda: self.read(1), b"\0"))

    def close(self) -> None:
        with contextlib.suppress(BrokenPipeError):
            self._requests.close()
        self._answers.close()
        self._process.wait()
        self._stderr.close()

    def _ended(self) -> GitFailed:
        code = self._process.wait()
        self._stderr.seek(0)
        return failure(self._args, code, self._stderr.read())


def failure(args: Sequence[str], code: int, stderr: bytes) -> GitFailed:
    said = decode(stderr)
    command = next((arg for arg in args if re.fullmatch(r"[a-z][a-z-]*", arg)), "")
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
    errors = [line.split(": ", 1)[1] for line in lines if line.startswith(("fatal: ", "error: "))]
    cause = "; ".join((errors or lines)[-2:]) or f"exit code {code}"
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
