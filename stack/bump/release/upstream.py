"""Whether a tag of upstream's has moved or gone since this clone asked."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from stack.bump.project import Project
from stack.bump.release.ruling import Hint, Objection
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
    upstream = project.upstream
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
    upstream = project.upstream
    if upstream is None:
        return None
    return project.repo.state_dir / "upstream" / f"{upstream.remote}.json"
