"""`bump` with a resolver that answers at once from the maintainers' stack, beside git alone.

Usage: bench_bump LAB.git BASE..TIP NEW ANSWER_TIP
"""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from stack.compare.fates import account
from stack.git.repo import Repo
from stack.git.revisions import resolve_range
from stack.progress import silent
from tools.measure.bench_plan import cherry_picking
from tools.measure.timing import PATCHSTACK, Contender, compare, git, scratch_clone

# Their commit may rest on patches that they put in another order. Then the gate sends it back.
_SCRIPT = """
case $PATCHSTACK_PICK in
{cases}
esac
git read-tree -u --reset HEAD
if [ "$commit" ] && [ $PATCHSTACK_TRY = 1 ]; then
    git cherry-pick --no-commit -X theirs $commit || git add -A
elif [ "$commit" ] && [ $PATCHSTACK_TRY = 2 ]; then
    git diff --name-only --diff-filter=d -z $commit~ $commit | xargs -0 git checkout $commit --
fi
git update-ref CHERRY_PICK_HEAD $picked
git diff --quiet HEAD && echo Drop: nothing of theirs fits here || echo As the maintainers did
"""


def answering(clone: Path, names: dict[str, str], old: str, new: str) -> str:
    """A script that picks the commit which the maintainers made of the stopped patch."""
    with Repo(clone) as repo:
        rows = account(repo, resolve_range(repo, old), resolve_range(repo, new), silent, {}).patches
    cases = (
        f"{names[row.commit]}) picked={row.commit} commit={''.join(row.into[:1])};;"
        for row in rows
        if row.commit in names
    )
    return _SCRIPT.format(cases="\n".join(cases))


def walk(folder: Path, new: str, script: Path) -> dict[str, list[float]]:
    """The seconds that a person waits for each command."""
    seconds: dict[str, list[float]] = defaultdict(list)

    def run(*args: str) -> subprocess.CompletedProcess[bytes]:
        started = time.perf_counter()
        done = subprocess.run([*PATCHSTACK, *args], cwd=folder, capture_output=True)
        seconds[" ".join(args)].append(time.perf_counter() - started)
        return done

    code = run("bump", new).returncode
    while code == 3:
        state = json.loads(run("status", "--json").stdout)
        run("status")
        run("explain")
        for attempt in "123":
            env = os.environ | {"PATCHSTACK_PICK": state["stopped_at"], "PATCHSTACK_TRY": attempt}
            said = subprocess.run(["sh", script], cwd=state["worktree"], env=env, capture_output=True).stdout
            code = (run("skip", "--reason", "dropped") if b"Drop:" in said else run("continue")).returncode
            if json.loads(run("status", "--json").stdout)["stopped_at"] != state["stopped_at"]:
                break
    return {command: seconds[command] for command in ("continue", "status", "explain")}


def main(lab: str, stack: str, new: str, answer: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        peers, clone = scratch_clone(Path(lab).resolve(), folder / "git"), folder / "patchstack"

        def run(*args: str | Path) -> bytes:
            return subprocess.run([*PATCHSTACK, *args], cwd=folder, check=True, capture_output=True).stdout

        def start_afresh() -> None:
            shutil.rmtree(clone, ignore_errors=True)
            git(scratch_clone(Path(lab).resolve(), clone), "remote", "remove", "origin")
            git(clone, "branch", "production", stack.partition("..")[2])
            (folder / "stack.yaml").unlink(missing_ok=True)
            run("init", f"{stack.partition('..')[0]}..production", "--repo", clone)

        start_afresh()
        names = {pick["commit"]: pick["id"] for pick in json.loads(run("plan", new, "--json"))["picks"]}
        script = folder / "answer.sh"
        script.write_text(answering(clone, names, stack, f"{new}..{answer}"))
        bump = [*PATCHSTACK, "bump", new, "--resolver", f"sh {shlex.quote(str(script))}"]
        # Exit 3 would be a bump that ended early.
        ours = Contender("patchstack bump, cold", bump, folder, start_afresh, ok=(0, 1))
        contenders = [cherry_picking(peers, [(stack, new)]), ours]
        peer, _ = compare(f"Bumping {stack} to {new}", contenders, rounds=3).values()
        start_afresh()
        print("\nThe same stops, one command at a time\n\n| Command | Median s | Ratio |\n|---|--:|--:|")
        for command, seconds in walk(folder, new, script).items():
            median = statistics.median(seconds)
            print(f"| {command} | {median:.2f} | {median / peer.seconds:.2f} |")


if __name__ == "__main__":
    if len(sys.argv) != 5:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
