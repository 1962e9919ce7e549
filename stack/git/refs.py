"""Reading refs, and moving several in one transaction."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from stack.errors import BadInput
from stack.git.guard import run_guarded
from stack.git.objects import Oid
from stack.git.repo import Repo

BRANCHES, TAGS = "refs/heads/", "refs/tags/"


@dataclass(frozen=True)
class RefChange:
    """None stands for a ref that does not exist. With `old` equal to `new`, the ref is only verified."""

    ref: str
    old: Oid | None
    new: Oid | None


def list_refs(repo: Repo, *prefixes: str) -> dict[str, Oid]:
    rows = os.fsdecode(repo.git.run("for-each-ref", "--format=%(objectname) %(refname)", *prefixes))
    return {ref: Oid(oid) for oid, ref in (row.split(" ", 1) for row in rows.split("\n") if row)}


def read_ref(repo: Repo, ref: str) -> Oid | None:
    """The object that a full ref name holds."""
    # `find` starts no process, but takes refs/heads/x to mean refs/tags/refs/heads/x if only that exists.
    return repo.find(ref) if ref.startswith("refs/patchstack/") else list_refs(repo, ref).get(ref)


def require_ref_name(repo: Repo, name: str, what: str) -> None:
    if name.startswith("-") or name == "HEAD" or not repo.git.holds("check-ref-format", f"refs/heads/{name}"):
        raise BadInput(
            f'"{name}" cannot be the name of a {what}', 'use letters, digits, ".", "-", "_" and "/"'
        )


def update_refs(repo: Repo, changes: Sequence[RefChange], reason: str) -> None:
    """Move all of the refs, or none if one of them is not at its old value."""
    absent = "0" * repo.oid_length
    commands = [
        f"verify {change.ref} {change.old or absent}"
        if change.old == change.new
        else f"update {change.ref} {change.new or absent} {change.old or absent}"
        for change in changes
    ]
    script = os.fsencode("".join(f"{command}\n" for command in commands))
    locked = (*(change.ref for change in changes), "HEAD", "packed-refs", "reftable/tables.list")
    locks = [repo.common_dir / f"{name}.lock" for name in locked] + [repo.common_dir / "packed-refs.new"]
    run_guarded(repo, repo.git, ("update-ref", "-m", f"patchstack: {reason}", "--stdin"), locks, script)


def current_branch(repo: Repo) -> str | None:
    return repo.git.line("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)).removeprefix(BRANCHES) or None
