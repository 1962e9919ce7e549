"""Real patch files: what becomes of sets of them on the next release, and which the parser refuses."""

import json
import subprocess
from collections import Counter
from pathlib import Path

from stack.errors import StackError
from stack.series.format.description import describe
from stack.series.format.listing import read_patches
from tools.accuracy.corpus import Corpus, patchstack, table
from tools.accuracy.score import Score, progress
from tools.measure.timing import git

_STATUS_FIELD = b"Upstream-Status"


def by_git_apply(clone: Path, tag: str, files: list[Path]) -> tuple[list[str], str]:
    """The names of the patches that `git apply` takes on a tag, and the tree that they give."""
    git(clone, "read-tree", tag)
    taken = []
    for file in files:
        if subprocess.run(["git", "apply", "--cached", file], cwd=clone, capture_output=True).returncode == 0:
            taken.append(file.name)
    return taken, git(clone, "write-tree")


def results_on(clone: Path, folder: Path, own_tag: str, next_tag: str) -> dict[str, str]:
    """What `patches test` says of each file."""
    sets = {"package": "package", "sets": [{"versions": own_tag, "dir": str(folder)}]}
    (clone / "sets.yaml").write_text(json.dumps({"repo": str(clone), "patch_sets": sets}))
    trials = patchstack(clone, "-f", "sets.yaml", "patches", "test")["sets"][0]["tags"]
    trial = next(trial for trial in trials if trial["tag"] == next_tag)
    return {row["name"]: row["result"] for row in trial["patches"]}


def score_set(score: Score, clone: Path, folder: Path, own_tag: str, next_tag: str) -> Counter[str]:
    files, name = sorted(folder.glob("*.patch")), folder.name
    tip = patchstack(clone, "patches", "import", folder, "--base", own_tag, "--branch", name)["tip"]
    tree = git(clone, "rev-parse", f"{tip}^{{tree}}")
    patchstack(clone, "-f", f"{name}.yaml", "init", f"{own_tag}..{name}")
    picks = patchstack(clone, "-f", f"{name}.yaml", "plan", next_tag, "--no-auto")["picks"]
    results = results_on(clone, folder, own_tag, next_tag)
    for patch, result in results.items():
        score.record(f"{name} {patch}", result)
    applying = [patch for patch, result in results.items() if result == "applies"]
    return Counter(
        {
            "Sets": 1,
            "Sets that import to the tree of git apply": tree == by_git_apply(clone, own_tag, files)[1],
            "Sets in which the same patches apply as with git": applying
            == by_git_apply(clone, next_tag, files)[0],
            "Patches": len(files),
            "Apply to the next release": len(applying),
            "Need a person with git's merge alone": sum(pick["outcome"] == "conflict" for pick in picks),
            "Need a person with the resolvers": Counter(results.values())["conflicts"],
        }
    )


def on_patch_sets(corpus: Corpus) -> Score:
    score, clone = Score(), corpus.sglang()
    sets = corpus.patch_files(next(row for row in table("folders") if row["use"] == "patch-sets"))
    tags = {(row["set"], row["relation"]): row["tag"] for row in table("patch-sets")}
    totals: Counter[str] = Counter()
    for name in dict.fromkeys(name for name, _ in tags):
        progress(name)
        totals.update(score_set(score, clone, sets / name, tags[name, "own"], tags[name, "next"]))
    score.figures = {title: str(int(count)) for title, count in totals.items()}
    return score


def on_packagers(corpus: Corpus) -> Score:
    score = Score()
    files = 0
    for row in table("folders"):
        if row["use"] != "packagers":
            continue
        progress(row["repo"])
        folder = corpus.patch_files(row)
        for path in sorted(folder.rglob("*")):
            if path.is_file() and not path.is_relative_to(folder / ".git"):
                files += 1
                if fault := fault_in_reading(path):
                    score.record(f"{row['repo']} {path.relative_to(folder)}", fault)
    faults = Counter(score.details.values())
    score.figures["Patch files"] = (
        f"{files}: {faults['refused']} refused, {faults['status lost']} lose their status"
    )
    return score


def fault_in_reading(path: Path) -> str | None:
    try:
        patches = read_patches([path])
    except StackError:
        return "refused"
    is_kept = any(_STATUS_FIELD in describe(patch).message for patch in patches)
    return "status lost" if _STATUS_FIELD in path.read_bytes() and not is_kept else None
