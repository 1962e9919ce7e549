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

from stack.text import bare_subject
from tools.measure.bench_plan import cherry_picking
from tools.measure.timing import PATCHSTACK, Contender, compare, git, scratch_clone

# The maintainers folded patches together, so their file may need what this pick does not have yet.
_SCRIPT = """
case $PATCHSTACK_PICK in
{cases}
*) commit={tip};;
esac
case $PATCHSTACK_TRY in
1) files=$PATCHSTACK_FILES;;
2) files=$(git diff-tree -r --no-renames --name-only $commit~ $commit);;
*) git read-tree -u --reset HEAD; echo 'Drop: their files do not fit'; exit;;
esac
for file in $files; do
    git checkout -q $commit -- "$file" 2>/dev/null || git rm -qf --ignore-unmatch -- "$file"
done
echo As the maintainers did
"""


def answering(clone: Path, subjects: dict[str, str], answer: str) -> str:
    """A script that takes the files of the maintainers' commit with the pick's subject, or of their tip."""
    rows = [row.split(" ", 1) for row in git(clone, "log", "--format=%H %s", answer).splitlines()]
    commits = {bare_subject(subject): commit for commit, subject in rows}
    found = ((name, commits.get(bare_subject(subject))) for name, subject in subjects.items())
    cases = "\n".join(f"{name}) commit={commit};;" for name, commit in found if commit)
    return _SCRIPT.format(cases=cases, tip=rows[0][0])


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
        subjects = {pick["id"]: pick["subject"] for pick in json.loads(run("plan", new, "--json"))["picks"]}
        script = folder / "answer.sh"
        script.write_text(answering(clone, subjects, f"{new}..{answer}"))
        bump = [*PATCHSTACK, "bump", new, "--resolver", f"sh {shlex.quote(str(script))}"]
        # Exit 3 would be a bump that ended early.
        ours = Contender("patchstack bump, cold", bump, folder, start_afresh, ok=(0, 1))
        compare(f"Bumping {stack} to {new}", [cherry_picking(peers, [(stack, new)]), ours], rounds=1)


if __name__ == "__main__":
    if len(sys.argv) != 5:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
