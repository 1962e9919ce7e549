"""The merges by which a branch that may only move forwards takes another stack.

The first parent is the branch as it was. The second is the stack, whose tree the merge has, and a trailer
names that stack's base. So any clone can read the stack from the branch alone.
"""

import re

from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.git.revisions import Revision

_TRAILER = re.compile(r"^Patchstack-Base: (.+) ([0-9a-f]{40,64})$", re.MULTILINE)


def write_release_merge(repo: Repo, branch_tip: Oid, stack_tip: Oid, base: Revision, subject: str) -> Oid:
    message = f"{subject}\n\nPatchstack-Base: {base.ref} {base.commit}\n".encode("utf-8", "replace")
    return repo.write_commit(repo.commit(stack_tip).tree, [branch_tip, stack_tip], message, repo.identity)


def released_base(repo: Repo, commit: Commit) -> Revision | None:
    """None for any other commit. A pull request's merge that lands only a release merge counts as one."""
    while len(commit.parents) == 2 and (stack := repo.commit(commit.parents[1])).tree == commit.tree:
        if found := _TRAILER.search(commit.text):
            return Revision(found[1], Oid(found[2]))
        commit = stack
    return None


def peel(repo: Repo, oid: Oid) -> Oid:
    """The stack's own last commit, where `oid` is a release merge."""
    while released_base(repo, commit := repo.commit(oid)):
        oid = commit.parents[1]
    return oid
