"""The first manifest for a range of commits."""

import os
import re
from pathlib import Path

from stack.bump.ids import name_commits
from stack.errors import BadInput
from stack.files import replace_file
from stack.git.history import stack_commits
from stack.git.refs import BRANCHES, current_branch, require_ref_name
from stack.git.remotes import remote_names
from stack.git.repo import Repo
from stack.git.revisions import Range, resolve_range
from stack.manifest.model import Base, Manifest, Patch, Remote
from stack.manifest.read import parse_manifest
from stack.manifest.write import new_manifest, stack_section, with_section


def write_first_manifest(
    repo: Repo, path: Path, existing: Manifest | None, typed: str, name: str | None
) -> Manifest:
    """`existing` is a manifest that has no stack yet, such as one with only patch sets."""
    repo.require_history()
    stack = resolve_range(repo, typed)
    branch = current_branch(repo) if stack.tip.ref == "HEAD" else stack.tip.ref.removeprefix(BRANCHES)
    if branch is None:
        raise BadInput("HEAD is on no branch", "give the production branch as the range's TIP")
    require_ref_name(repo, branch, "production branch")
    require_ref_name(repo, name or branch, "stack")
    manifest = first_manifest(repo, path, existing, stack, branch, name)
    replace_file(path.resolve(), manifest.content)
    return manifest


def first_manifest(
    repo: Repo, path: Path, existing: Manifest | None, stack: Range, branch: str, name: str | None
) -> Manifest:
    commits = stack_commits(repo, stack)
    patches = [
        Patch(named, commit.oid) for commit, named in zip(commits, name_commits(commits, {}, ()), strict=True)
    ]
    # A name such as HEAD~3 will soon mean another commit.
    base = stack.base
    base_ref = base.commit[:12] if re.search(r"^HEAD|[~^@]", base.ref) else base.ref
    section = stack_section(name or branch, branch, Base(base_ref, base.commit), patches)
    place = os.path.relpath(repo.path, path.parent.resolve())
    content = with_section(existing, section) if existing else new_manifest(place, _upstream(repo), section)
    return parse_manifest(content, path)


def _upstream(repo: Repo) -> Remote | None:
    name = next((name for name in ("upstream", "origin") if name in remote_names(repo)), None)
    if name is None:
        return None
    url = repo.config(f"remote.{name}.url") or ""
    if url.startswith("."):
        url = os.path.normpath(repo.path / url)
    # A manifest gets shared, and a token must not go with it.
    return Remote(name, re.sub(r"^(https?://)[^/]*@", r"\1", url) or None)
