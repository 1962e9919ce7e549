"""Upstream's releases: which is the newest, and whether a tag has moved or gone since this clone asked."""

import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from stack.bump.project import Project
from stack.bump.release.ruling import Hint, Objection
from stack.compare.release_names import ReleaseName, read_name
from stack.errors import GitFailed
from stack.files import replace_file
from stack.git import remotes
from stack.git.history import drift, is_ancestor, merge_base, rev_list
from stack.git.objects import Oid
from stack.git.refs import BRANCHES, TAGS, list_refs
from stack.git.revisions import Revision, find_commit
from stack.storage.documents import decode, encode
from stack.text import short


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


@dataclass(frozen=True)
class UpstreamRefs:
    commits: dict[str, Oid]  # of its branches and tags
    withdrawn: dict[str, Oid] = field(default_factory=dict)  # the tags that it had earlier


def peeled(listing: Mapping[str, Oid]) -> dict[str, Oid]:
    """The commit of each branch and tag in a remote's listing."""
    refs = (ref for ref in listing if ref.startswith((BRANCHES, TAGS)) and not ref.endswith("^{}"))
    return {ref: listing.get(f"{ref}^{{}}", listing[ref]) for ref in refs}


def last_seen(project: Project) -> UpstreamRefs | None:
    path = _path(project)
    return (
        decode(path.read_bytes(), UpstreamRefs, str(path), "remove that file")
        if path and path.is_file()
        else None
    )


def remember(project: Project, listing: Mapping[str, Oid]) -> None:
    path, earlier, commits = _path(project), last_seen(project), peeled(listing)
    known = earlier.withdrawn | earlier.commits if earlier else {}
    withdrawn = {ref: oid for ref, oid in known.items() if ref.startswith(TAGS) and ref not in commits}
    now = UpstreamRefs(commits, withdrawn)
    if path and now != earlier:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, encode(now))


def look_again(project: Project) -> None:
    """Before a release, in a clone that has fetched from upstream. Being offline holds nothing up."""
    upstream = project.manifest.upstream
    if upstream and (last_seen(project) or list_refs(project.repo, f"refs/remotes/{upstream.remote}/")):
        try:
            remember(project, remotes.remote_refs(project.repo, upstream.remote)[0])
        except GitFailed as error:
            project.notify(
                f"{error.message}; so whether it has moved a tag since the last fetch is not known"
            )


def moved_release(project: Project, release: Revision) -> Objection | None:
    """What became of the tag that names a commit, if it no longer does."""
    name = release.ref.removeprefix(TAGS)
    ref, seen = TAGS + name, last_seen(project)
    here, again = find_commit(project.repo, ref), f"patchstack bump {shlex.quote(name)}"
    if seen and seen.withdrawn.get(ref) == release.commit:
        step = Hint(f"patchstack bump {short(release.commit)}", "to take it all the same")
        return Objection.of("release", f"upstream has withdrawn the tag {name}", step)
    theirs = seen.commits.get(ref) if seen else None
    if here and theirs and theirs != here:
        message = f"upstream has moved the tag {name} from {short(here)} to {short(theirs)}"
        return Objection.of("release", message, project.git_command("tag", "--delete", name), again)
    if here and here != release.commit:
        return Objection.of(
            "release", f"the tag {name} has moved from {short(release.commit)} to {short(here)}", again
        )
    return None


def _path(project: Project) -> Path | None:
    upstream = project.manifest.upstream
    return project.repo.state_dir / "upstream" / f"{upstream.remote}.json" if upstream else None
