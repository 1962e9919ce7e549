"""Where fixed strings occur in a tree."""

import os
import re
from collections import Counter
from collections.abc import Collection

from stack.git.objects import Oid
from stack.git.process import ending_in, literal
from stack.git.repo import Repo

_ROW = re.compile(rb"[0-9a-f]+:([^\0]*)\0([^\n]*)\n")


def occurrences(
    repo: Repo,
    tree: Oid,
    needles: Collection[bytes],
    *,
    suffixes: Collection[str] = (),
    paths: Collection[str] = (),
) -> dict[bytes, Counter[str]]:
    """How often each one-line needle occurs as whole words in each text file: all of them, or those named."""
    found: dict[bytes, Counter[str]] = {needle: Counter() for needle in needles}
    if not needles:
        return found
    where = [*ending_in(suffixes), *literal(paths)]
    rows = repo.git.run(
        *("grep", "-zoIFw", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules"),
        *("-f", "-", tree, "--", *where),
        stdin=b"".join(needle + b"\n" for needle in needles),
        ok=(0, 1),
        env={"LC_ALL": "C"},  # the needles are bytes, in any encoding
    )
    matches = Counter(_ROW.findall(rows))
    # Git reports only the longest needle at each place, which may hold shorter ones.
    inside: dict[bytes, list[bytes]] = {}
    for (path, outer), count in matches.items():
        if outer not in inside:
            inside[outer] = [inner for inner in found if inner in outer and _has_words(outer, inner)]
        for needle in inside[outer]:
            found[needle][os.fsdecode(path)] += count
    return found


def _has_words(text: bytes, words: bytes) -> bool:
    return bool(re.search(rb"(?<!\w)%s(?!\w)" % re.escape(words), text))
