"""Read every patch file below some folders: which are refused, and which lose a packager's field.

tools/python -m tools.measure.score_patch_files FOLDER...
"""

import re
import sys
from pathlib import Path

from stack.errors import StackError
from stack.series.description import describe
from stack.series.listing import read_patches

FIELD = b"Upstream-Status"


def main() -> None:
    found = (path for folder in sys.argv[1:] for path in sorted(Path(folder).rglob("*")))
    files = [path for path in found if re.search(r"\.(patch|diff)(\.|$)", path.name) and path.is_file()]
    refused = lost = 0
    for path in files:
        try:
            patches = read_patches([path])
        except StackError as error:
            refused += 1
            print(f"{path.parent}/{error.message}")
            continue
        lost += FIELD in path.read_bytes() and not any(FIELD in describe(patch).message for patch in patches)
    print(f"{len(files):,} files: {refused} refused, {lost} lose their {FIELD.decode()}")


if __name__ == "__main__":
    main()
