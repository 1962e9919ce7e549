"""Getting a partial clone's missing blobs in one request, where git would make one for each."""

from collections.abc import Collection

from stack.git.objects import Oid
from stack.git.repo import Repo


def prefetch(repo: Repo, commit: Oid, blobs: Collection[Oid], suffixes: Collection[str]) -> None:
    """If one of the blobs is missing, fetch all of the commit's files that end in one of the suffixes."""
    if not any((repo.common_dir / "objects" / "pack").glob("*.promisor")):
        return
    listed = repo.git.line(
        "rev-list", "--objects", "--missing=print", "--no-object-names", "--no-walk", commit
    )
    if not {row[1:] for row in listed.split() if row.startswith("?")}.isdisjoint(blobs):
        # Before it compares files, git fetches all that it lacks together.
        repo.git.run(
            *("diff-tree", "-r", "--shortstat", repo.empty_tree, commit, "--"),
            *(f"*{suffix}" for suffix in suffixes),
        )
