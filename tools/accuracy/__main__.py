"""Measure patchstack's accuracy on copies of real repositories, and show what differs from the stored run."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from tools.accuracy import (
    checks,
    fates,
    forecast,
    languages,
    patch_files,
    repairs,
    replay,
    resolvers,
    unlabelled,
)
from tools.accuracy.corpus import Corpus, MissingCopy
from tools.accuracy.score import Score, differences, load, store

SECTIONS: dict[str, Callable[[Corpus], Score]] = {
    "replay": replay.against_git,
    "forecast": forecast.against_labels,
    "resolvers": resolvers.on_sglang,
    "checks": checks.on_sglang,
    "fates": fates.on_sglang,
    "sound-ranges": checks.on_sound_ranges,
    "fork-checks": languages.on_forks,
    "fork-resolvers": resolvers.on_forks,
    "fork-fates": fates.on_forks,
    "more-forks": unlabelled.on_more_forks,
    "unseen-forks": unlabelled.on_unseen_forks,
    "patch-sets": patch_files.on_patch_sets,
    "packagers": patch_files.on_packagers,
    "repair-history": repairs.on_history,
    "seeded-checks": checks.on_seeded_definitions,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/python -m tools.accuracy", description=__doc__)
    parser.add_argument("copies", nargs="+", type=Path, help="git copies of the repositories, in any order")
    parser.add_argument("--only", action="append", choices=SECTIONS, help="measure this section alone")
    parser.add_argument("--store", action="store_true", help="make this run the stored one")
    parser.add_argument("--show", action="store_true", help="print each resolution that differs, as a diff")
    return parser.parse_args()


def main() -> int:
    """Exits 1 if anything differs from the stored run, and 2 if a section could not be measured."""
    options = parse_arguments()
    exit_code = 0
    for name in options.only or SECTIONS:
        print(f"\n## {name}\n", flush=True)
        try:
            with tempfile.TemporaryDirectory() as scratch:
                score = SECTIONS[name](Corpus(options.copies, Path(scratch), options.show))
        except MissingCopy as missing:
            print(f"Not measured: add a copy of {missing}.")
            exit_code = 2
            continue
        for title, figure in score.figures.items():
            print(f"{title}: {figure}")
        changes = differences(load(name), score)
        print(f"\n{len(changes)} differences from the stored run", *changes, sep="\n  ", flush=True)
        if options.store:
            store(name, score)
        elif changes:
            exit_code = max(exit_code, 1)
    return exit_code


if __name__ == "__main__":
    sys.exit(main())
