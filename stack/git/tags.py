"""Annotated tags."""

import os

from stack.git.objects import Oid
from stack.git.repo import Repo


def write_tag(repo: Repo, name: str, commit: Oid, message: bytes) -> Oid:
    """The tag object. Its ref is the caller's to make."""
    head = b"object %s\ntype commit\ntag %s\ntagger %s\n\n" % (
        commit.encode(),
        os.fsencode(name),
        repo.identity,
    )
    return repo.write("tag", head + message)


def read_tag(repo: Repo, oid: Oid) -> tuple[int, bytes] | None:
    """The time and message of an annotated tag; None for any other object."""
    head, _, message = repo.read(oid).partition(b"\n\n")
    if not head.startswith(b"object ") or b"\ntagger " not in head:
        return None
    return int(head.partition(b"\ntagger ")[2].split(b"\n")[0].split()[-2]), message
