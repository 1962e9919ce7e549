"""A clean replay beside git cherry-pick, git replay and jj rebase; and the time that --help takes."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.measure.timing import PATCHSTACK, Contender, compare, git, scratch_clone


def forget_runs(clone: Path, candidate: str) -> None:
    for ref in git(
        clone, "for-each-ref", "--format=%(refname)", "refs/patchstack", f"refs/heads/{candidate}"
    ).split():
        git(clone, "update-ref", "-d", ref)
    drop_loose_objects(clone)


def drop_loose_objects(clone: Path) -> None:
    """So that every run has to write its results, as a first run does."""
    for folder in (clone / ".git/objects").glob("??"):
        shutil.rmtree(folder)


def replay_contenders(source: Path, folder: Path, base: str, tip: str, onto: str) -> list[Contender]:
    """git cherry-pick, then patchstack. Each has a clone of its own under `folder`."""
    plain, ours = scratch_clone(source, folder / "plain"), scratch_clone(source, folder / "ours")

    def on_production() -> None:
        git(plain, "checkout", "-qf", tip)
        drop_loose_objects(plain)

    subprocess.run(
        [*PATCHSTACK, "init", f"{base}..{tip}", "--name", "bench"], cwd=ours, check=True, capture_output=True
    )
    picking = [
        "sh",
        "-c",
        'git checkout -q --detach "$1" && git cherry-pick "$2"',
        "-",
        onto,
        f"{base}..{tip}",
    ]
    replaying = [*PATCHSTACK, "replay", onto, "--no-check"]
    return [
        Contender("git checkout + git cherry-pick", picking, plain, on_production),
        Contender(
            "patchstack replay --no-check", replaying, ours, lambda: forget_runs(ours, f"bench-{onto}")
        ),
    ]


def require_same_tree(folder: Path, onto: str) -> str:
    tree = git(folder / "plain", "rev-parse", "HEAD^{tree}")
    if tree != git(folder / "ours", "rev-parse", f"bench-{onto}^{{tree}}"):
        raise SystemExit("the trees differ")
    return tree


def _other_tools(source: Path, folder: Path, base: str, tip: str, onto: str) -> list[Contender]:
    found = []
    if "replay" in git(source, "--list-cmds=builtins").split():
        clone = scratch_clone(source, folder / "replay")
        start = git(clone, "rev-parse", tip)

        def restore() -> None:
            git(clone, "update-ref", "refs/heads/moving", start)
            drop_loose_objects(clone)

        found.append(
            Contender("git replay", ["git", "replay", "--onto", onto, f"{base}..moving"], clone, restore)
        )
    if shutil.which("jj"):
        workspace = scratch_clone(source, folder / "jj")
        jj = ["jj", "--quiet", "--ignore-working-copy", "--ignore-immutable"]
        jj += ["--config=user.name=Benchmark", "--config=user.email=benchmark@example.com"]
        subprocess.run(["jj", "git", "init", "--colocate"], cwd=workspace, check=True, capture_output=True)
        first = subprocess.check_output([*jj, "op", "log", "-n1", "-GTid"], cwd=workspace, text=True)
        rebase = [*jj, "rebase", "-r", f'"{base}".."{tip}"', "-d", f'"{onto}"']
        back = [*jj, "op", "restore", first]
        found.append(
            Contender("jj rebase", rebase, workspace, lambda: subprocess.run(back, cwd=workspace, check=True))
        )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("range", help="BASE..BRANCH, which must replay without a conflict")
    parser.add_argument("onto")
    options = parser.parse_args()
    base, tip = options.range.split("..")
    with tempfile.TemporaryDirectory() as scratch:
        arguments = (options.repository.resolve(), Path(scratch), base, tip, options.onto)
        contenders = replay_contenders(*arguments) + _other_tools(*arguments)
        compare(f"{options.range} onto {options.onto}, {git(Path(scratch), 'version')}", contenders, rounds=9)
        print(f"\nBoth give tree {require_same_tree(Path(scratch), options.onto)}.")
        idle = Contender("python -c pass", [sys.executable, "-c", "pass"], Path(scratch))
        compare(
            "Start-up",
            [idle, Contender("patchstack --help", [*PATCHSTACK, "--help"], Path(scratch))],
            rounds=15,
        )


if __name__ == "__main__":
    main()
