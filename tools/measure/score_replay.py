"""Replay a real stack with patchstack and with git cherry-pick, resolve both alike, and compare."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from tools.measure.timing import PATCHSTACK, git, scratch_clone

Stop = tuple[str, list[str]]


def take_the_forks_files(folder: Path) -> list[str]:
    """Resolve from the index stages alone, and say what they were."""
    stages = git(folder, "ls-files", "--unmerged").splitlines()
    for path in {row.split("\t")[1] for row in stages}:
        if any(row.endswith(f" 3\t{path}") for row in stages):
            git(folder, "checkout", "--theirs", "--", path)
            git(folder, "add", "--", path)
        else:
            git(folder, "rm", "-qf", "--", path)
    return stages


def with_git(clone: Path, stack_range: str, onto: str) -> tuple[list[Stop], str]:
    stops = []
    git(clone, "checkout", "-qf", "--detach", onto)
    for commit in git(clone, "rev-list", "--reverse", stack_range).split():
        git(clone, "cherry-pick", "--no-commit", commit, check=False)
        if stages := take_the_forks_files(clone):
            stops.append((commit, stages))
        git(clone, "commit", "-q", "--allow-empty", "-m", "picked")
    return stops, git(clone, "rev-parse", "HEAD^{tree}")


def with_patchstack(clone: Path, stack_range: str, onto: str) -> tuple[list[Stop], str]:
    def run(*args: str) -> Any:
        done = subprocess.run([*PATCHSTACK, *args, "--json"], cwd=clone, stdout=subprocess.PIPE)
        if done.returncode not in (0, 3):
            raise SystemExit(done.returncode)
        return json.loads(done.stdout)

    stops = []
    run("init", stack_range, "--name", "scored")
    state = run("replay", onto, "--no-auto", "--no-check")
    while state["state"] == "stopped":
        commit = next(pick["commit"] for pick in state["picks"] if pick["outcome"] == "conflict")
        stops.append((commit, take_the_forks_files(Path(state["worktree"]))))
        state = run("continue")
    return stops, git(clone, "rev-parse", f"{state['tip']}^{{tree}}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("range")
    parser.add_argument("onto")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results = [
            replay(
                scratch_clone(options.repository.resolve(), Path(scratch, replay.__name__)),
                options.range,
                options.onto,
            )
            for replay in (with_git, with_patchstack)
        ]
    for name, (stops, tree) in zip(("git cherry-pick", "patchstack"), results, strict=True):
        print(f"{name}: {len(stops)} stops, tree {tree}")
    if results[0] != results[1]:
        raise SystemExit("The stops, their index stages or the trees differ.")
    print("The stops, their index stages and the trees are the same.")


if __name__ == "__main__":
    main()
