"""Which remote is upstream, which is the fork, and what upstream has."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from stack.bump.release.upstream import peeled
from stack.compare.release_names import read_name
from stack.errors import BadInput, GitFailed, near_miss
from stack.git import remotes
from stack.git.history import rev_list
from stack.git.objects import Oid
from stack.git.refs import BRANCHES, TAGS, list_refs
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision, by_id, find_commit
from stack.manifest.model import Follow, Upstream
from stack.progress import Progress

MAINLINES = ("main", "master", "trunk")


@dataclass(frozen=True)
class Theirs:
    """Upstream's tags and branches, by their short names."""

    tags: Mapping[str, Oid]
    branches: Mapping[str, Oid]
    default: str | None
    is_asked: bool  # otherwise the tags are this clone's, and may be the fork's own

    @property
    def mainline(self) -> Oid | None:
        return self.branches.get(self.default or "")

    def named(self, repo: Repo, commit: Oid) -> Revision:
        """By its most release-like tag, or else by its id."""

        def rank(tag: str) -> tuple[object, ...]:
            name = read_name(tag)
            return (name.is_plain, name.is_final, name.is_dotted, -len(name.prefix), len(tag)) if name else ()

        tags = [
            tag for tag, oid in self.tags.items() if oid == commit and find_commit(repo, TAGS + tag) == oid
        ]
        tags = [tag for tag in tags if read_name(tag)]  # one such as "latest" will move
        return Revision(max(tags, key=rank), commit) if tags else by_id(commit)


def described(repo: Repo, remote: str, follow: Follow | None = None) -> Upstream:
    names = remotes.remote_names(repo)
    if remote not in names:
        hint = near_miss(remote, names, f"git remote add {remote} URL")
        raise BadInput(f'this clone has no remote "{remote}"', hint)
    url = repo.config(f"remote.{remote}.url") or ""
    if url.startswith("."):
        url = os.path.normpath(repo.path / url)
    # A manifest gets shared, and a token must not go with it.
    return Upstream(remote, re.sub(r"^(https?://)[^/]*@", r"\1", url) or None, follow or Follow())


def fork_remote_of(repo: Repo, branch: str) -> str | None:
    """Where the branch is pushed, by its settings or its copies. That is never the remote named upstream."""
    names = [name for name in remotes.remote_names(repo) if name != "upstream"]
    settings = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    preferred = [name for name in (*map(repo.config, settings), "origin") if name in names]
    copies = (name for name in preferred if find_commit(repo, f"refs/remotes/{name}/{branch}"))
    return next(copies, None)


def holds_the_fork_too(repo: Repo, remote: str, branch: str) -> bool:
    fork = fork_remote_of(repo, branch)
    return fork is not None and repo.config(f"remote.{fork}.url") == repo.config(f"remote.{remote}.url")


def other_remotes(repo: Repo, branch: str) -> list[str]:
    """Those that may be upstream.

    None is, while it is unknown which one is the fork.
    """
    names = remotes.remote_names(repo)
    if "upstream" in names:
        return ["upstream"]
    fork = fork_remote_of(repo, branch)
    return [name for name in names if name != fork] if fork else []


def upstream_of_range(repo: Repo, stack: Range) -> str | None:
    """With the base given, a remote that has none of the patches is not the fork."""
    names = remotes.remote_names(repo)
    if "upstream" in names:
        return "upstream"
    own = rev_list(repo, f"{stack.base.commit}..{stack.tip.commit}")
    found = []
    for name in names:
        refs = list_refs(repo, f"refs/remotes/{name}/")
        if len(rev_list(repo, stack.tip.commit, without=[stack.base.commit, *refs.values()])) == len(own):
            found.append(name)
    return found[0] if len(found) == 1 else None


def ask_upstream(repo: Repo, remote: str, notify: Callable[[str], None], progress: Progress) -> Theirs:
    """It fetches, as `git fetch --tags` would."""
    try:
        there, default = remotes.remote_refs(repo, remote)
    except GitFailed as error:
        if not list_refs(repo, f"refs/remotes/{remote}/"):
            raise
        notify(f"{error.message}; so only what was fetched earlier is known")
        return as_known_here(repo, remote)
    commits = peeled(there)
    branches = [ref for ref in commits if ref.startswith(BRANCHES)]
    remotes.fetch(repo, remote, remotes.new_refspecs(repo, remote, there, branches), progress)
    heads = _under(repo, BRANCHES, commits)
    default = default.removeprefix(BRANCHES) if default else _mainline_among(heads)
    return Theirs(_under(repo, TAGS, commits), heads, default, is_asked=True)


def as_known_here(repo: Repo, remote: str | None) -> Theirs:
    """With no remote, a local main stands for upstream's."""
    prefix = f"refs/remotes/{remote}/" if remote else BRANCHES
    refs = list_refs(repo, TAGS, prefix)
    branches = _under(repo, prefix, refs)
    branches.pop("HEAD", None)
    default = _mainline_among(branches)
    if remote is None:
        branches = {default: branches[default]} if default else {}
    return Theirs(_under(repo, TAGS, refs), branches, default, is_asked=False)


def _mainline_among(branches: Mapping[str, Oid]) -> str | None:
    return next((name for name in MAINLINES if name in branches), None)


def _under(repo: Repo, prefix: str, refs: Mapping[str, Oid]) -> dict[str, Oid]:
    commits = {}
    for ref, oid in refs.items():
        if ref.startswith(prefix) and (commit := find_commit(repo, oid)):
            commits[ref.removeprefix(prefix)] = commit
    return commits
