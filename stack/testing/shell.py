"""Running a command of the user's: the only way in which the fork's code is ever run."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO

from stack.git.objects import Oid
from stack.git.process import environment
from stack.manifest.checks import Command
from stack.masking import masked
from stack.testing.records import CommandRun
from stack.text import counted, decode

KEPT_BYTES = 64_000
_WORD = re.compile(rb"\A\S{0,1000}")


def ending(run: CommandRun) -> str:
    if run.exit_code is None:
        return f"timed out after {counted(int(run.seconds), 'second')}"
    if run.exit_code < 0:
        return f"was killed by signal {-run.exit_code}"
    return f"failed with exit code {run.exit_code}"


def run_command(
    command: Command,
    folder: Path,
    base: Oid,
    tip: Oid,
    stdin: IO[bytes] | None = None,
    stderr: IO[bytes] | None = None,
    env: Mapping[str, str] | None = None,
    log: IO[bytes] | None = None,
    tick: Callable[[], None] = lambda: None,
) -> CommandRun:
    """Its whole process group ends with it. Without `stderr`, the output has both streams.

    `env` takes the place of the user's environment. `tick` is called every second.
    """
    started = time.monotonic()
    # A file, not a pipe: a child left in the background would hold a pipe open.
    with contextlib.nullcontext(log) if log else tempfile.TemporaryFile() as output, ending_as_on_interrupt():
        process = subprocess.Popen(
            command.run,
            shell=True,
            cwd=folder,
            env={**(env or environment()), "PATCHSTACK_BASE": base, "PATCHSTACK_TIP": tip},
            stdin=stdin or subprocess.DEVNULL,
            stdout=output,
            stderr=stderr or output,
            start_new_session=True,
        )
        try:
            exit_code = _wait(process, started + command.timeout, tick)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        seconds = round(time.monotonic() - started, 1)
        return CommandRun(command.name, masked(command.run), tip, exit_code, seconds, kept_output(output))


def _wait(process: subprocess.Popen[bytes], deadline: float, tick: Callable[[], None]) -> int | None:
    while (left := deadline - time.monotonic()) > 0:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.wait(min(left, 1))
        tick()
    return None


@contextlib.contextmanager
def ending_as_on_interrupt() -> Iterator[None]:
    """The command has a session of its own, and would outlive a cancelled job or a closed terminal."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    ending_signals = [
        number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in ending_signals:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in ending_signals:
            signal.signal(number, signal.SIG_DFL)


def kept_output(log: IO[bytes]) -> str:
    """Compilers put the cause first and test runners put it last, so a long output loses its middle."""
    size = log.seek(0, os.SEEK_END)
    log.seek(0)
    if size <= KEPT_BYTES:
        return masked(decode(log.read(size)))
    start = log.read(KEPT_BYTES // 4)
    log.seek(size - (KEPT_BYTES - len(start)))
    end = log.read(KEPT_BYTES)
    # Half of a secret would not be recognised, so no word is cut.
    start, end = _WORD.sub(b"", start[::-1])[::-1], _WORD.sub(b"", end)
    return masked(f"{decode(start)}\n[{size - len(start) - len(end):,} bytes left out]\n{decode(end)}")
