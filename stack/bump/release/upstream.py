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
from stack.git.repo import Repo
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
    names = _tag_names(repo, base.prefix)
    stack = project.production()
    own = set(rev_list(repo, f"{stack.base.commit}..{stack.tip.commit}"))
    passed_over: list[str] = []
    for ref in sorted(names, key=lambda ref: (names[ref].order, ref), reverse=True):
        name = names[ref]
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


def _tag_names(repo: Repo, prefix: str, *filters: str) -> dict[str, ReleaseName]:
    """By ref, the tags that are named like a release with this prefix. `filters` are for git for-each-ref."""
    names = {}
    for ref in list_refs(repo, *filters, TAGS):
        name = read_name(ref.removeprefix(TAGS))
        if name and name.prefix == prefix:
            names[ref] = name
    return names


def _goes_back(project: Project, name: ReleaseName, commit: Oid) -> bool:
    """Whether a tag with a larger number is on an older line of history, as after a change of numbering."""
    repo, base = project.repo, project.base()
    if is_ancestor(repo, base.commit, commit):
        return False
    if mainline := _mainline(project):
        ours, theirs = merge_base(repo, mainline, base.commit), merge_base(repo, mainline, commit)
        if ours and theirs and ours != theirs and is_ancestor(repo, theirs, ours):
            return True
    base_name = read_name(base.ref)
    for old in _tag_names(repo, name.prefix, f"--merged={base.commit}").values():
        # A tag below the base with a larger number than the base's shows that the numbering began anew.
        is_old_numbering = base_name and old.flavour == name.flavour and base_name.order[0] < old.order[0]
        if is_old_numbering and old.order <= name.order:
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
    commits = {}
    for ref, oid in listing.items():
        if ref.startswith((BRANCHES, TAGS)) and not ref.endswith("^{}"):
            commits[ref] = listing.get(f"{ref}^{{}}", oid)
    return commits


def last_seen(project: Project) -> UpstreamRefs | None:
    path = _path(project)
    if path is None or not path.is_file():
        return None
    return decode(path.read_bytes(), UpstreamRefs, str(path), "remove that file")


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
    if upstream is None:
        return None
    return project.repo.state_dir / "upstream" / f"{upstream.remote}.json"
