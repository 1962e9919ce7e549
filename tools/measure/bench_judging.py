"""`test` beside the bare command, and `review`, on a generated bump and on one ten times as large."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tools.measure.timing import PATCHSTACK, Contender, Timing, compare, git, print_growth

DECISIONS, TESTS, PICKS = 100, 10_000, 10

# Stands in for a test runner, which takes longer over each test than this does.
_RUNNER = """
import sys
cases = (f'<testcase classname="suite{n // 50}" name="test_{n}"/>' for n in range(int(sys.argv[1])))
with open("results.xml", "w") as results:
    results.writelines(["<testsuite>", *cases, "</testsuite>"])
"""


def _write_module(clone: Path, number: int, limit: int = 0, size: int = 0) -> None:
    """Upstream changes the limit and the fork the next line, which takes a decision for each module."""
    lines = [
        f"def settings_{number}():",
        f"    limit_{number} = {limit}",
        f"    size_{number} = {size}",
        f"    return limit_{number}, size_{number}",
    ]
    (clone / f"module{number}.py").write_text("\n".join(lines) + "\n")


def _commit(clone: Path, subject: str) -> None:
    git(clone, "add", "-A")
    git(clone, "commit", "-qm", subject)


def generate(clone: Path, modules: int) -> None:
    git(clone.parent, "init", "-q", "--initial-branch=main", clone)
    git(clone, "config", "user.name", "Benchmark")
    git(clone, "config", "user.email", "benchmark@example.com")
    (clone / "runner.py").write_text(_RUNNER)
    for limit, tag in enumerate(("v1", "v2")):
        for number in range(modules):
            _write_module(clone, number, limit=limit)
        _commit(clone, f"Release {tag}")
        git(clone, "tag", tag)
    git(clone, "switch", "-qc", "fork", "v1")
    for pick in range(PICKS):
        for number in range(pick, modules, PICKS):
            _write_module(clone, number, size=number + 1)
        _commit(clone, f"Patch {pick}")


def measure(scale: int) -> dict[str, Timing]:
    with tempfile.TemporaryDirectory() as scratch:
        clone = Path(scratch) / "clone"
        generate(clone, DECISIONS * scale)
        runner = f"{sys.executable} runner.py {TESTS * scale}"
        subprocess.run([*PATCHSTACK, "init", "v1..fork"], cwd=clone, check=True, capture_output=True)
        with (clone / "stack.yaml").open("a") as manifest:
            manifest.write(f"checks:\n  commands:\n    - {{name: unit, run: {runner}, junit: results.xml}}\n")
        subprocess.run([*PATCHSTACK, "bump", "v2"], cwd=clone, check=True, capture_output=True)
        contenders = [Contender("the bare command", ["sh", "-c", runner], clone)]
        for command in ("test --fresh", "test", "review", "report --format html"):
            contenders.append(Contender(f"patchstack {command}", [*PATCHSTACK, *command.split()], clone))
        return compare(f"{DECISIONS * scale:,} decisions, {TESTS * scale:,} tests", contenders, rounds=1)


if __name__ == "__main__":
    print_growth(measure(1), measure(10), scale=10)
