"""Which commit of a stack wrote a line."""

import re

from stack.git.objects import Oid
from stack.git.repo import Repo

_GROUP = re.compile(rb"^([0-9a-f]{40,}) \d+ (\d+) (\d+)$", re.MULTILINE)


def blame(repo: Repo, base: Oid, tip: Oid, path: str) -> dict[int, Oid]:
    """The last commit of `base..tip` to change each line of the file at `tip`. Others get an older commit."""
    done = repo.git.attempt(
        *("blame", "--incremental", "--first-parent", "--no-textconv", "--no-ignore-revs-file"),
        *(f"{base}..{tip}", "--", path),
    )
    return {
        line: Oid(commit.decode())
        for commit, start, size in _GROUP.findall(done.stdout)
        for line in range(int(start), int(start) + int(size))
    }
