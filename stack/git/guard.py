"""Running a git that changes refs or a checkout, so that neither its death nor ours leaves a mess.

Git's input is a file that we hold a lock on. Git inherits the lock with the file, so the next command can
tell whether it is still running. The lock files that it may take are listed first, and the list is removed
once git has exited by itself: a list that is still there names locks that nobody owns.
"""

import contextlib
import fcntl
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from stack.errors import Refused
from stack.git.process import Git, failure
from stack.git.repo import Repo

_SECONDS_TO_WAIT = 30
_SECONDS_FOR_A_LIVE_LOCK = 0.3


def run_guarded(repo: Repo, git: Git, args: Sequence[str], locks: Sequence[Path], stdin: bytes = b"") -> None:
    # With its stderr going to a file and a process group of its own, git finishes even if we die.
    with guarded_input(repo, stdin) as script, tempfile.TemporaryFile() as stderr:
        listed = _lock_list(repo)
        listed.write_bytes(b"\0".join(os.fsencode(lock) for lock in locks if not lock.exists()))
        with git.start(args, stdin=script, stderr=stderr, own_group=True) as process:
            code = process.wait()
        if code < 0:
            _clear_dead_locks(listed)
        listed.unlink(missing_ok=True)
        if code:
            stderr.seek(0)
            raise failure(args, code, stderr.read())


@contextlib.contextmanager
def guarded_input(repo: Repo, content: bytes = b"") -> Iterator[IO[bytes]]:
    """The input for a guarded git, once every earlier one has ended and its dead locks are cleared."""
    repo.state_dir.mkdir(exist_ok=True)
    with (repo.state_dir / "git-input").open("a+b") as script:
        if not lock_within(script, _SECONDS_TO_WAIT):
            raise Refused(
                "a git that an earlier patchstack command started is still running",
                "wait for it to end, and run the command again",
            )
        _clear_dead_locks(_lock_list(repo))
        script.truncate(0)
        script.write(content)
        script.seek(0)
        yield script


def may_have_left_locks(repo: Repo) -> bool:
    return _lock_list(repo).exists()


def wait_for_earlier_git(repo: Repo) -> None:
    with guarded_input(repo):
        pass


def lock_within(file: IO[bytes], seconds: float) -> bool:
    """Take a lock that the system releases when its last holder ends, however it ends."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.02)


def _lock_list(repo: Repo) -> Path:
    return repo.state_dir / "git-locks"


def _clear_dead_locks(listed: Path) -> None:
    if not listed.exists():
        return
    found = {}
    for name in listed.read_bytes().split(b"\0"):
        lock = Path(os.fsdecode(name))
        if name and (stamp := _stamp(lock)):
            found[lock] = stamp
    if found:
        # Another git may have taken one since; it would let go in a moment.
        time.sleep(_SECONDS_FOR_A_LIVE_LOCK)
    for lock, stamp in found.items():
        if _stamp(lock) == stamp:
            lock.unlink(missing_ok=True)
    listed.unlink()


def _stamp(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except (FileNotFoundError, NotADirectoryError):
        return None
