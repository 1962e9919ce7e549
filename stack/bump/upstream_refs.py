"""What upstream had when this clone last asked: a plain fetch never tells that a tag has moved or gone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from stack.bump.project import Project
from stack.errors import GitFailed
from stack.files import replace_file
from stack.git import remotes
from stack.git.objects import Oid
from stack.git.refs import BRANCHES, TAGS, list_refs
from stack.git.revisions import Revision, find_commit
from stack.storage.documents import decode, encode
from stack.text import short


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


def moved_release(project: Project, release: Revision) -> tuple[str, str] | None:
    """What became of the tag that names a commit, if it no longer does, and what to type then."""
    name = release.ref.removeprefix(TAGS)
    ref, seen = TAGS + name, last_seen(project)
    here = find_commit(project.repo, ref)
    if seen and seen.withdrawn.get(ref) == release.commit:
        return (
            f"upstream has withdrawn the tag {name}",
            f"to take it all the same: patchstack bump {short(release.commit)}",
        )
    theirs = seen.commits.get(ref) if seen else None
    if here and theirs not in (None, here):
        delete = project.git_command("tag", "--delete", name)
        return (
            f"upstream has moved the tag {name} from {short(here)} to {short(theirs or '')}",
            f"{delete}, then patchstack bump {name}",
        )
    if here not in (None, release.commit):
        return (
            f"the tag {name} has moved from {short(release.commit)} to {short(here or '')}",
            f"patchstack bump {name}",
        )
    return None


def _path(project: Project) -> Path | None:
    upstream = project.manifest.upstream
    return project.repo.state_dir / "upstream" / f"{upstream.remote}.json" if upstream else None
