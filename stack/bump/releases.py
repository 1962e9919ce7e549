"""Upstream's releases, as the base's name tells them apart from other tags."""

from collections.abc import Collection
from typing import NamedTuple

from stack.bump.project import Project
from stack.compare.release_names import ReleaseName, read_name
from stack.git.history import drift, is_ancestor, merge_base, rev_list
from stack.git.objects import Oid
from stack.git.refs import TAGS, list_refs
from stack.git.revisions import find_commit


class Newest(NamedTuple):
    tag: str | None  # None unless it is newer than the base
    passed_over: tuple[str, ...]  # tags that may be newer still, and were not taken for releases


def has_release_name(project: Project) -> bool:
    ref = project.stack.base.ref
    return bool(read_name(ref) and find_commit(project.repo, TAGS + ref))


def newest_release(project: Project, upstream_refs: Collection[str] | None = None) -> Newest:
    """Pre-releases, tags that upstream does not have, and tags on the fork's own commits are no releases."""
    repo, base = project.repo, read_name(project.stack.base.ref)
    if base is None or not has_release_name(project):
        return Newest(None, ())
    named = ((read_name(ref.removeprefix(TAGS)), ref) for ref in list_refs(repo, TAGS))
    near = sorted(
        ((name, ref) for name, ref in named if name and name.prefix == base.prefix),
        key=lambda each: (each[0].order, each[1]),
    )
    stack, passed_over = project.production(), list[str]()
    own = set(rev_list(repo, f"{stack.base.commit}..{stack.tip.commit}"))
    for name, ref in reversed(near):
        if name.order[0] < base.order[0]:
            break
        commit = find_commit(repo, ref)
        if commit is None or commit in own or is_ancestor(repo, commit, stack.base.commit):
            continue
        is_alike = name.is_final and name.flavour == base.flavour and name.is_dotted >= base.is_dotted
        is_upstreams = upstream_refs is None or ref in upstream_refs
        if is_alike and name.order > base.order and is_upstreams and not _goes_back(project, name, commit):
            return Newest(ref.removeprefix(TAGS), tuple(passed_over))
        passed_over.append(ref.removeprefix(TAGS))
    return Newest(None, tuple(passed_over))


def _goes_back(project: Project, name: ReleaseName, commit: Oid) -> bool:
    """Whether a tag with a larger number is on an older line of history, as after a change of numbering."""
    repo, base = project.repo, project.base()
    if is_ancestor(repo, base.commit, commit):
        return False
    if mainline := _mainline(project):
        ours, theirs = merge_base(repo, mainline, base.commit), merge_base(repo, mainline, commit)
        if ours and theirs and ours != theirs and is_ancestor(repo, theirs, ours):
            return True
    own = read_name(base.ref)
    behind = (read_name(ref.removeprefix(TAGS)) for ref in list_refs(repo, f"--merged={base.commit}", TAGS))
    orders = (old.order for old in behind if old and (old.prefix, old.flavour) == (name.prefix, name.flavour))
    if own and any(own.order[0] < order[0] and order <= name.order for order in orders):
        return True
    is_older = repo.commit(commit).committed_at < repo.commit(base.commit).committed_at
    return is_older and drift(repo, base.commit, commit) <= drift(repo, commit, base.commit)


def _mainline(project: Project) -> Oid | None:
    """The tip of upstream's default branch."""
    upstream = project.manifest.upstream
    for branch in ("HEAD", "main", "master"):
        if upstream and (commit := find_commit(project.repo, f"refs/remotes/{upstream.remote}/{branch}")):
            return commit
    return None
