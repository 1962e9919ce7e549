"""A generated bump at real size and at ten times that: time and memory should grow no faster than the job."""

import argparse
import shutil
import tempfile
from pathlib import Path

from tools.measure.bench_replay import replay_contenders, require_same_tree
from tools.measure.generated import DRIFT, FILES, PICKS, generate
from tools.measure.timing import PATCHSTACK, Contender, Timing, compare, print_growth


def measure(scale: int, rounds: int) -> dict[str, Timing]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source, clone = generate(folder / "source.git", scale), folder / "ours"

        def cold(*args: str) -> Contender:
            def forget() -> None:
                shutil.rmtree(clone / ".git/patchstack/cache", ignore_errors=True)

            return Contender(f"patchstack {args[0]}", [*PATCHSTACK, *args], clone, forget)

        contenders = [
            *replay_contenders(source, folder, "v1", "fork", "v2"),
            cold("check", "v2..bench-v2", "--previous", "v1..fork"),
            cold("verify"),
            cold("plan", "v3", "--from", "fork"),
            cold("hotspots", "v1..fork", "--onto", "v3"),
        ]
        title = f"{PICKS * scale:,} picks, {FILES * scale:,} files, {DRIFT * scale:,} commits of drift"
        results = compare(title, contenders, rounds)
        require_same_tree(folder, "v2")
        return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    small, large = measure(1, options.rounds), measure(options.scale, options.rounds)
    print_growth(small, large, options.scale)


if __name__ == "__main__":
    main()
