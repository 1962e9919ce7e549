"""Annotated tags."""

import os
import re
from typing import NamedTuple

from stack.errors import GitFailed
from stack.git.objects import Oid
from stack.git.refs import TAGS, RefChange, read_ref, update_refs
from stack.git.repo import Repo
from stack.text import decode

_TAGGED_AT = re.compile(rb"^tagger .*> (\d{1,11}) ", re.MULTILINE)
_SIGNATURE = re.compile(rb"^-----BEGIN [A-Z ]+-----$.*", re.MULTILINE | re.DOTALL)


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
