"""`verify` against `git range-diff`, on each pair of consecutive stacks.

Usage: bench_verify LAB.git RANGE RANGE...
"""

import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from tools.measure.timing import PATCHSTACK, Contender, compare, scratch_clone


def main(lab: Path, ranges: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        clone = scratch_clone(lab, Path(scratch, "lab"))
        for old, new in pairwise(ranges):
            peer = Contender("git range-diff", ["git", "range-diff", old, new], clone)
            ours = Contender("patchstack verify", [*PATCHSTACK, "verify", old, new], clone, ok=(0, 1))
            compare(f"{old} against {new}", [peer, ours])


if __name__ == "__main__":
    if len(sys.argv) < 4:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
