"""Timing whole commands side by side."""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from pathlib import Path

import stack

PATCHSTACK = (sys.executable, "-P", "-m", "stack")


@dataclass(frozen=True)
class Contender:
    name: str
    command: Sequence[str | Path]
    folder: Path
    prepare: Callable[[], object] = lambda: None  # before each run, not timed
    ok: Container[int] = (0,)


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    megabytes: float


def git(folder: Path, *args: str | Path, check: bool = True) -> str:
    done = subprocess.run(["git", *args], cwd=folder, capture_output=True, text=True, errors="replace")
    if check and done.returncode:
        raise SystemExit(f"git {' '.join(map(str, args))}: {done.stderr}")
    return done.stdout.strip()


def scratch_clone(source: Path, target: Path) -> Path:
    """A clone with every branch and no checkout yet, so that measuring never writes to the corpus."""
    git(source, "clone", "-q", "--shared", "--no-checkout", ".", target)
    git(target, "fetch", "-qu", "origin", "+refs/heads/*:refs/heads/*")
    git(target, "config", "user.name", "Benchmark")
    git(target, "config", "user.email", "benchmark@example.com")
    git(target, "config", "gc.auto", "0")
    return target


def compare(title: str, contenders: Sequence[Contender], rounds: int = 5) -> dict[str, Timing]:
    """Print each contender's median time, its ratio to the first one's, and its peak memory."""
    compileall.compile_dir(Path(stack.__file__).parent, quiet=1)  # as pip does on install
    runs: dict[str, list[Timing]] = {contender.name: [] for contender in contenders}
    # The first round warms the caches and measures memory, which slows a command down; the others are timed.
    for number in range(rounds + 1):
        for contender in contenders:
            runs[contender.name].append(_run(contender, watch_memory=number == 0))
    results = {
        name: Timing(
            statistics.median(run.seconds for run in timed),
            statistics.median(run.cpu_seconds for run in timed),
            first.megabytes,
        )
        for name, (first, *timed) in runs.items()
    }
    peer = results[contenders[0].name]
    print(f"\n{title}\n\n| Command | Wall s | Ratio | CPU s | Peak MB |\n|---|--:|--:|--:|--:|")
    for name, result in results.items():
        figures = f"{result.seconds:.2f} | {result.seconds / peer.seconds:.2f} | {result.cpu_seconds:.2f}"
        print(f"| {name} | {figures} | {result.megabytes:.0f} |", flush=True)
    return results


def print_growth(small: dict[str, Timing], large: dict[str, Timing], scale: int) -> None:
    print(f"\nGrowth for {scale} times the job\n\n| Command | Time | Memory |\n|---|--:|--:|")
    for name, before in small.items():
        after = large[name]
        print(f"| {name} | {after.seconds / before.seconds:.1f} | {after.megabytes / before.megabytes:.1f} |")


def _run(contender: Contender, watch_memory: bool) -> Timing:
    contender.prepare()
    peak = 0.0
    finished = threading.Event()

    def watch(pid: int) -> None:
        nonlocal peak
        while not finished.wait(0.005):
            peak = max(peak, _megabytes(pid))

    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            contender.command, cwd=contender.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        if watch_memory:
            threading.Thread(target=watch, args=(process.pid,), daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        finished.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in contender.ok:
            log.seek(0)
            said = log.read().decode(errors="replace")[-2000:]
            raise SystemExit(f"{contender.name} exited {process.returncode}:\n{said}")
    return Timing(seconds, usage.ru_utime + usage.ru_stime, peak)


def _megabytes(pid: int, parent: int | None = None) -> float:
    """The proportional set size of a process and its descendants: shared pages count once."""
    try:
        # Between vfork and exec, a child shows its parent's very memory. A forked copy has fewer pages.
        if parent and Path(f"/proc/{pid}/statm").read_bytes() == Path(f"/proc/{parent}/statm").read_bytes():
            return 0
        rows = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        children = [
            int(n) for f in Path(f"/proc/{pid}/task").glob("*/children") for n in f.read_text().split()
        ]
    except OSError:
        return 0
    own = sum(int(row.split()[1]) for row in rows if row.startswith("Pss:")) / 1024
    return own + sum(_megabytes(child, pid) for child in children)
