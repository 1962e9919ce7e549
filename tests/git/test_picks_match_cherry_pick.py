"""On generated histories, a replay makes the stops and the trees that git cherry-pick makes."""

import random
import shutil
from pathlib import Path

import pytest

from tools.accuracy.replay import take_the_forks_files

WORDS = ["alpha", "beta", "gamma", "delta", "=======", ""]


def change_something(folder, chance):
    files = sorted(path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    path = chance.choice(files)
    fresh = folder / chance.choice(["", "lib", "docs"]) / f"new{chance.randrange(3)}"
    fresh.parent.mkdir(exist_ok=True)
    kind = chance.choice(["edit"] * 6 + ["rename", "delete", "mode", "binary", "add", "folder"])
    if kind == "edit":
        lines = path.read_bytes().split(b"\n")
        at = chance.randrange(len(lines))
        lines[at : at + chance.randrange(3)] = [
            chance.choice(WORDS).encode() for _ in range(chance.randrange(3))
        ]
        path.write_bytes(b"\n".join(lines))
    elif kind == "rename":
        path.replace(fresh)
    elif kind == "delete" and len(files) > 2:
        path.unlink()
    elif kind == "mode":
        path.chmod(path.stat().st_mode ^ 0o111)
    elif kind == "binary":
        path.write_bytes(b"\0" + chance.randbytes(8))
    elif kind == "folder" and (folder / "lib").is_dir():
        shutil.move(folder / "lib", folder / f"moved{chance.randrange(10**6)}")
    else:
        fresh.write_text("".join(f"{chance.choice(WORDS)}\n" for _ in range(4)))


@pytest.mark.parametrize("seed", range(16))
def test_a_generated_bump(story, seed):
    chance = random.Random(seed)
    names = ["a", "b", "lib/c", "lib/d"]
    story.release("v1", {name: "".join(f"{name} line {n}\n" for n in range(8)) for name in names})
    for branch, commits in (("fork", 4), ("main", 2)):
        story.branch(branch, "v1")
        for number in range(commits):
            for _ in range(2):
                change_something(story.path, chance)
            story.commit(f"{branch} {number}")
    story.git("tag", "v2")

    expected = []
    story.git("checkout", "-q", "--detach", "v2")
    for commit in story.git("rev-list", "--reverse", "v1..fork").split():
        story.git("cherry-pick", "--no-commit", commit, check=False)
        if stages := take_the_forks_files(story.path):
            expected.append((commit, stages))
        story.git("commit", "-q", "--allow-empty", "-m", "picked")

    stops = []
    story.init("v1..fork")
    run = story.run("replay", "v2", "--no-auto", "--no-check", "--json", code=None).json
    while run["state"] == "stopped":
        commit = next(pick["commit"] for pick in run["picks"] if pick["outcome"] == "conflict")
        stops.append((commit, take_the_forks_files(Path(run["worktree"]))))
        run = story.run("continue", "--json", code=None).json

    assert stops == expected
    assert story.oid("fork-v2^{tree}") == story.oid("HEAD^{tree}")
