"""`bump` with a resolver that answers at once from the maintainers' stack, beside git alone.

Usage: bench_bump LAB.git BASE..TIP NEW ANSWER_TIP
"""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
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
        compare(f"Bumping {stack} to {new}", [cherry_picking(peers, [(stack, new)]), ours], rounds=1)


if __name__ == "__main__":
    if len(sys.argv) != 5:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
