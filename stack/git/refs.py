"""Reading refs, and moving several in one transaction."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass

from stack.errors import BadInput
from stack.git.objects import Oid
from stack.git.process import failure
from stack.git.repo import Repo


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
    return list_refs(repo, ref).get(ref)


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
    args = ("update-ref", "-m", f"patchstack: {reason}", "--stdin")
    # With its input and its complaints in files, and a process group of its own, git finishes even if we die.
    with tempfile.TemporaryFile() as script, tempfile.TemporaryFile() as complaints:
        script.write(os.fsencode("".join(f"{command}\n" for command in commands)))
        script.seek(0)
        with repo.git.start(args, stdin=script, stderr=complaints, own_group=True) as process:
            code = process.wait()
        if code:
            complaints.seek(0)
            raise failure(args, code, complaints.read())
