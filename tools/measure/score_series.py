"""Import real patch sets, and compare what becomes of them on the next tag with the labels and with git.

tools/python -m tools.measure.score_series LAB.git SETS_FOLDER patch-sets.tsv
"""

import argparse
import csv
import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from tools.measure.timing import PATCHSTACK, git, scratch_clone


def patchstack(folder: Path, *args: str | Path) -> Any:
    done = subprocess.run([*PATCHSTACK, *args, "--json"], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"patchstack {args}: {done.stderr}")
    return json.loads(done.stdout)


def by_git_apply(clone: Path, tag: str, files: list[Path]) -> tuple[list[str], str]:
    """The names of the patches that `git apply` takes on a tag, and the tree that they give."""
    git(clone, "read-tree", tag)
    attempts = (
        (file.name, subprocess.run(["git", "apply", "--cached", file], cwd=clone, capture_output=True))
        for file in files
    )
    return [name for name, done in attempts if done.returncode == 0], git(clone, "write-tree")


def score(clone: Path, folder: Path, own: str, labels: dict[str, str]) -> bool:
    files, tag, name = sorted(folder.glob("*.patch")), labels["tag"], labels["set"]
    scratch = clone.parent / name
    scratch.mkdir()
    tip = patchstack(clone, "patches", "import", folder, "--base", own, "--branch", name)["tip"]
    same_tree = git(clone, "rev-parse", f"{tip}^{{tree}}") == by_git_apply(clone, own, files)[1]

    patchstack(scratch, "init", f"{own}..{name}", "--repo", clone)
    plain = Counter(pick["outcome"] for pick in patchstack(scratch, "plan", tag, "--no-auto")["picks"])

    sets = {"package": "package", "sets": [{"versions": own, "dir": str(folder)}]}
    (scratch / "sets.yaml").write_text(json.dumps({"repo": str(clone), "patch_sets": sets}))
    tried = patchstack(scratch, "-f", "sets.yaml", "patches", "test")["sets"][0]["tags"]
    results = {
        row["name"]: row["result"] for trial in tried if trial["tag"] == tag for row in trial["patches"]
    }
    applying = [patch for patch, result in results.items() if result == "applies"]
    as_git = applying == by_git_apply(clone, tag, files)[0]

    labelled = int(
        dict(pair.split("=") for pair in labels["import_then_replay"].split(",")).get("conflict", 0)
    )
    conflicts = Counter(results.values())["conflicts"]
    cells = (name, len(files), same_tree, tag, len(applying), as_git, labelled, plain["conflict"], conflicts)
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    return same_tree and as_git and max(plain["conflict"], conflicts) <= labelled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("lab", "sets", "labels"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    args = parser.parse_args()
    rows = list(csv.DictReader(args.labels.read_text().splitlines(), delimiter="\t"))
    own_tags = {row["set"]: row["tag"] for row in rows if row["relation"] == "own"}
    print(
        "| Set | Patches | Tree is git's | Next tag | Apply there | The same as git's "
        "| Conflicts: labelled | --no-auto | with resolvers |\n|---|--:|---|---|--:|---|--:|--:|--:|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        clone = scratch_clone(args.lab, Path(scratch, "clone"))
        met = [
            score(clone, args.sets / row["set"], own_tags[row["set"]], row)
            for row in rows
            if row["relation"] == "next"
        ]
    raise SystemExit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
