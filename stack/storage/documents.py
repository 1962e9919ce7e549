"""Versioned JSON documents, and the internal commits that hold them."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import msgspec

from stack.errors import BadInput, newer_format
from stack.git.objects import FILE, Entry, Oid
from stack.git.repo import Repo

VERSION = 1

Document = TypeVar("Document")


class Damaged(BadInput):
    """A stored document cannot be read."""


def encode(document: object) -> bytes:
    # json, unlike msgspec, can write the surrogates that stand for a path's undecodable bytes.
    return json.dumps({"version": VERSION, **msgspec.to_builtins(document)}, indent=1).encode() + b"\n"


def decode(
    content: bytes | None,
    kind: type[Document],
    what: str,
    remedy: str,
    migrate: Callable[[dict[str, Any]], None] | None = None,
) -> Document:
    """`migrate` brings the fields of an older release's document up to date, in place."""
    try:
        fields = json.loads(content or b"")
        if fields["version"] > VERSION:
            raise newer_format(what, fields["version"], VERSION)
        if migrate:
            migrate(fields)
        return msgspec.convert(fields, kind)
    except (ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError) as error:
        raise Damaged(f"{what} is damaged: {error}", remedy) from None


def write_record(
    repo: Repo,
    name: str,
    document: object,
    holds: Iterable[Oid | None],
    entries: Mapping[str, Entry] | None = None,
) -> Oid:
    """A commit with the document as the file `name`. What it holds is safe from gc, and travels with it."""
    files = {name: Entry(FILE, repo.write("blob", encode(document))), **(entries or {})}
    commits = [repo.commit(oid) for oid in dict.fromkeys(holds) if oid]
    implied = {parent for commit in commits for parent in commit.parents}
    parents = dict.fromkeys(commit.oid for commit in commits if commit.oid not in implied)
    return repo.write_internal_commit(repo.edit_tree(repo.empty_tree, files), list(parents), _message(name))


def is_record(repo: Repo, commit: Oid, name: str) -> bool:
    return repo.commit(commit).message == _message(name)


def _message(name: str) -> bytes:
    return f"patchstack: {name}\n".encode()
