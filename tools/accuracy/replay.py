"""Replay a real stack with patchstack and with git cherry-pick, resolve both alike, and compare."""

from pathlib import Path

from stack.text import short
from tools.accuracy.corpus import STACK, Corpus, patchstack
from tools.accuracy.score import Score, progress
from tools.measure.timing import git

_BUMPS = (("v0.5.16", "v0.5.17"), ("v0.5.16", "v0.5.18"), ("v0.5.13", "v0.5.13.post1"))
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
    stops = []
    patchstack(clone, "init", stack_range, "--name", "scored")
    state = patchstack(clone, "replay", onto, "--no-auto", "--no-check", ok=(0, 3))
    while state["state"] == "stopped":
        commit = next(pick["commit"] for pick in state["picks"] if pick["outcome"] == "conflict")
        stops.append((commit, take_the_forks_files(Path(state["worktree"]))))
        state = patchstack(clone, "continue", ok=(0, 3))
    return stops, git(clone, "rev-parse", f"{state['tip']}^{{tree}}")


def against_git(corpus: Corpus) -> Score:
    score = Score()
    for base, onto in _BUMPS:
        progress(f"{base} to {onto}")
        stack = f"{base}..{STACK}{base}"
        stops, tree = with_patchstack(corpus.sglang(), stack, onto)
        is_same = (stops, tree) == with_git(corpus.sglang(), stack, onto)
        verdict = "as git's" if is_same else "NOT as git's"
        score.figures[f"{base} to {onto}"] = f"{len(stops)} stops and tree {short(tree)}, {verdict}"
    return score
