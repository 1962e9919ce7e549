"""Reading refs and annotated tags, and moving several refs in one transaction."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stack.errors import BadInput, GitFailed
from stack.git.guard import run_guarded
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.text import decode

_TAGGED_AT = re.compile(rb"^tagger .*> (\d{1,11}) ", re.MULTILINE)
_SIGNATURE = re.compile(rb"^-----BEGIN [A-Z ]+-----$.*", re.MULTILINE | re.DOTALL)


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
    return repo.find(ref) if ref.startswith("refs/patchstack") else list_refs(repo, ref).get(ref)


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


class Tag(NamedTuple):
    time: int | None  # tags from converted repositories may have no tagger, or no date
    message: bytes  # without its signature


def write_tag(repo: Repo, name: str, commit: Oid, message: bytes, may_sign: bool = True) -> Oid:
    """The tag object, signed if the user signs tags. Its ref is the caller's to make."""
    if may_sign and any(
        repo.config(key, "bool") == "true" for key in ("tag.gpgsign", "tag.forceSignAnnotated")
    ):
        return _write_signed(repo, name, commit, message)
    head = b"object %s\ntype commit\ntag %s\n" % (commit.encode(), os.fsencode(name))
    return repo.write("tag", head + b"tagger %s\n\n" % repo.identity + message)


def _write_signed(repo: Repo, name: str, commit: Oid, message: bytes) -> Oid:
    """Only `git tag` signs, and it also sets the ref. So that is put back at once."""
    ref = TAGS + name
    before = read_ref(repo, ref)
    options = ("--sign", "--force", "--cleanup=verbatim", "--file=-")
    done = repo.git.attempt("tag", *options, "--", name, commit, stdin=message)
    signed = read_ref(repo, ref)
    if signed != before:
        update_refs(repo, [RefChange(ref, signed, before)], f"sign {name}")
    # Older git makes an unsigned tag, and exits 0, when ssh cannot sign.
    if done.returncode or signed is None or not _SIGNATURE.search(repo.read(signed)):
        raise GitFailed(
            f"tag.gpgsign is set, and git could not sign: {' '.join(decode(done.stderr).split())}",
            "make the signing key available and run the command again",
        )
    return signed


def read_tag(repo: Repo, oid: Oid) -> Tag | None:
    """None for any other object."""
    head, _, message = repo.read(oid).partition(b"\n\n")
    if not head.startswith(b"object "):
        return None
    time = _TAGGED_AT.search(head)
    return Tag(int(time[1]) if time else None, _SIGNATURE.sub(b"", message))
