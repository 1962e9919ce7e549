"""`plan` beside checking the release out and cherry-picking the stack with the fork's side winning.

Usage: bench_plan LAB.git BASE..TIP NEW
"""

import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tools.measure.timing import PATCHSTACK, Contender, compare, git, scratch_clone

# -X theirs still stops where a file was deleted or a pick is empty.
_BUMP = """
git checkout -q --detach {new} || exit 1
for commit in $(git rev-list --reverse {stack}); do
    git cherry-pick -X theirs --keep-redundant-commits $commit ||
        {{ git add -A && git commit -q --allow-empty --no-edit; }} || exit 1
done
"""


def cherry_picking(clone: Path, bumps: Sequence[tuple[str, str]]) -> Contender:
    """Git alone, from a checkout of the first stack. Each bump is a range and the release to move it to."""
    script = "".join(_BUMP.format(stack=shlex.quote(stack), new=shlex.quote(new)) for stack, new in bumps)
    start = bumps[0][0].partition("..")[2]
    return Contender(
        "git checkout, cherry-pick -X theirs",
        ["sh", "-c", script],
        clone,
        prepare=lambda: git(clone, "checkout", "-qf", "--detach", start),
    )


def main(lab: str, stack: str, new: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        peers, ours = (scratch_clone(Path(lab).resolve(), folder / clone) for clone in ("git", "patchstack"))
        subprocess.run(
            [*PATCHSTACK, "init", stack, "--repo", ours], cwd=folder, check=True, capture_output=True
        )
        plan = [*PATCHSTACK, "plan", new, "--from", stack]
        contenders = [
            cherry_picking(peers, [(stack, new)]),
            Contender("patchstack plan", plan, folder),
            Contender("patchstack plan --likely", [*plan, "--likely"], folder),
            Contender("patchstack plan --no-auto", [*plan, "--no-auto"], folder),
        ]
        compare(f"Forecasting {stack} onto {new}", contenders, rounds=3)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
