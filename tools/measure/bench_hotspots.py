"""`hotspots` beside cherry-picking the same bumps with the fork's side winning.

Usage: bench_hotspots LAB.git NEW BASE..TIP...
The stacks come oldest first, and the last is replayed onto NEW.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from tools.measure.bench_plan import cherry_picking
from tools.measure.timing import PATCHSTACK, Contender, compare, scratch_clone


def main(lab: str, new: str, *stacks: str) -> None:
    targets = [*(stack.partition("..")[0] for stack in stacks[1:]), new]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        peers, ours = (scratch_clone(Path(lab).resolve(), folder / clone) for clone in ("git", "patchstack"))
        audit = [*PATCHSTACK, "hotspots", *stacks, "--onto", new, "--html", str(folder / "hotspots.html")]

        def forget() -> None:
            shutil.rmtree(ours / ".git" / "patchstack", ignore_errors=True)

        contenders = [
            cherry_picking(peers, list(zip(stacks, targets, strict=True))),
            Contender("patchstack hotspots --html", audit, ours, prepare=forget),
            Contender("the same, a second time", audit, ours),
        ]
        compare(f"Auditing {len(stacks)} bumps", contenders, rounds=2)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
