"""Getting upstream's releases, production, and what colleagues have published."""

import fnmatch
import os
from collections.abc import Mapping
from dataclasses import dataclass

from stack.bump.project import Project, moved_tag
from stack.bump.records.operations import perform, standing_operations, writing
from stack.bump.records.released import save_released
from stack.bump.records.store import current_run
from stack.bump.release.landing import Missed, missed_release, release_marks
from stack.bump.release.newest import ADD_UPSTREAM
from stack.bump.release.published import follow_published, if_movable, remember_published, take_published
from stack.bump.release.pushing import described
from stack.bump.release.upstream import remember
from stack.bump.replay import worktree
from stack.errors import BadInput, GitFailed
from stack.git import remotes
from stack.git.history import builds_on, is_ancestor
from stack.git.objects import Oid
from stack.git.refs import BRANCHES, TAGS, RefChange, list_refs, read_ref
from stack.git.release_merges import peel
from stack.git.repo import Repo
from stack.git.revisions import find_commit
from stack.manifest.model import Manifest, Remote
from stack.progress import Progress
from stack.text import short


@dataclass(frozen=True)
class Fetched:
    tags: tuple[str, ...]
    refs: tuple[RefChange, ...] = ()  # local branches and records that followed the fork
    upstream_refs: Mapping[str, Oid] | None = None  # all that upstream has, if there is one


def _url(manifest: Manifest, remote: Remote) -> str | None:
    """A path is relative to the manifest, like every other path in it."""
    if remote.url and ":" not in remote.url.partition("/")[0]:
        return os.path.normpath(manifest.path.parent / os.path.expanduser(remote.url))
    return remote.url


def clone_if_missing(manifest: Manifest, progress: Progress) -> bool:
    if manifest.repo.exists():
        return False
    # The fork first: upstream's default branch may have production's name.
    for remote in filter(None, (manifest.fork, manifest.upstream)):
        if url := _url(manifest, remote):
            remotes.clone(url, remote.remote, manifest.repo.resolve(), progress)
            return True
    raise BadInput(
        f"{manifest.repo} does not exist, and the manifest has no URL to clone it from",
        'add "upstream: {remote: origin, url: ...}" to the manifest',
    )


def _add_remote_if_missing(manifest: Manifest, repo: Repo, remote: Remote) -> str:
    if remote.remote not in remotes.remote_names(repo):
        url = _url(manifest, remote)
        if url is None:
            raise BadInput(
                f'the repository has no remote "{remote.remote}"', 'give its "url" in the manifest'
            )
        remotes.add_remote(repo, remote.remote, url)
    return remote.remote


def fetch(project: Project, take: str | None, progress: Progress) -> Fetched:
    manifest, repo = project.manifest, project.repo
    if not (project.upstream or manifest.fork):
        raise BadInput(
            "the manifest names no remote", f"{ADD_UPSTREAM}; or patchstack init --upstream REMOTE"
        )
    tags_before = list_refs(repo, TAGS)
    upstream = _add_remote_if_missing(manifest, repo, project.upstream) if project.upstream else None
    fork = _add_remote_if_missing(manifest, repo, manifest.fork) if manifest.fork else None
    if manifest.optional_stack is None:
        if upstream:
            there, _ = remotes.remote_refs(repo, upstream)
            remotes.fetch(repo, upstream, remotes.new_refspecs(repo, upstream, there), progress)
        return Fetched(_added_tags(repo, tags_before))
    with writing(project):
        refs, upstream_refs = _fetch_and_follow(project, upstream, fork, take, progress)
        if take:
            take_published(project, take)
        worktree.update_worktree(project, current_run(project))
    moved = tuple(change for change in refs if change.old != change.new)
    return Fetched(_added_tags(repo, tags_before), moved, upstream_refs)


def _fetch_and_follow(
    project: Project, upstream: str | None, fork: str | None, take: str | None, progress: Progress
) -> tuple[list[RefChange], Mapping[str, Oid] | None]:
    """Returns the changes to local refs, and upstream's refs if there is an upstream."""
    repo = project.repo
    listings, default_branches = {}, {}
    for remote in filter(None, (upstream, fork)):
        listings[remote], default_branches[remote] = remotes.remote_refs(repo, remote)
    if upstream:
        remember(project, listings[upstream])
        _check_moved_tags(project, listings[upstream])

    production_remote = fork or upstream or ""
    seen = read_ref(repo, f"refs/remotes/{production_remote}/{project.stack.branch}")
    for remote, there in listings.items():
        refspecs = _refspecs(project, remote, there, default_branches[remote], upstream, fork)
        remotes.fetch(repo, remote, refspecs, progress)

    if fork:
        # What production holds bears on all that follows.
        release = project.ref("release")
        remember_published(project, {ref: oid for ref, oid in listings[fork].items() if ref == release})
    theirs = listings[production_remote].get(project.production_ref)
    refs = _follow_production(project, production_remote, seen, theirs, is_fork=bool(fork))
    missed = None
    if refs and refs[0].new:
        missed = _missed(project, refs[0].new)
    if fork:
        refs += follow_published(project, listings[fork], quiet_about=take)
    perform(project, "fetch", refs, missed.manifest if missed else None, kind="fetch")
    if missed:
        marks = release_marks(project, missed.base, missed.merge, missed.leaving)
        marks.append(save_released(project, missed.base, missed.merge, missed.patches))
        perform(project, "fetch", marks, kind="fetch", incidental=True)
        project.notify(f"the manifest now follows the release of {project.stack.branch} on {missed.base.ref}")
    if fork:
        remember_published(project, listings[fork])
    return refs, listings[upstream] if upstream else None


def _missed(project: Project, tip: Oid) -> Missed | None:
    """A production that is no stack is fetched all the same, so that it can be repaired."""
    try:
        return missed_release(project, tip)
    except BadInput as error:
        project.notify(f"{error.message}; {error.hint}")
        return None


def _added_tags(repo: Repo, before: dict[str, Oid]) -> tuple[str, ...]:
    return tuple(ref.removeprefix(TAGS) for ref in list_refs(repo, TAGS) if ref not in before)


def _refspecs(
    project: Project,
    remote: str,
    there: dict[str, Oid],
    default: str | None,
    upstream: str | None,
    fork: str | None,
) -> list[str]:
    stack = project.stack
    branches = [project.production_ref]
    tags = "*"
    if remote != upstream:
        tags = stack.names.rollback.format(name=stack.name, base="*") + "*"
    specs = []
    if remote == upstream:
        branches += _upstreams_branches(project, default)
    if remote == fork:
        branches += fnmatch.filter(there, BRANCHES + stack.names.candidate.format(name=stack.name, base="*"))
        # With no place to go, these come as objects only; `follow_published` decides about the refs.
        specs += [ref for ref in there if ref.startswith(project.ref(""))]
    return specs + remotes.new_refspecs(project.repo, remote, there, branches, tags)


def _upstreams_branches(project: Project, default: str | None) -> list[str]:
    """Its default one, the one to follow, and those that this clone tracks already."""
    assert project.upstream
    tracking = f"refs/remotes/{project.upstream.remote}/"
    names = [ref.removeprefix(tracking) for ref in list_refs(project.repo, tracking)]
    names += filter(None, [project.upstream.follow.branch])
    return [*filter(None, [default]), *(BRANCHES + name for name in names)]


def fetch_releases(project: Project, progress: Progress) -> Mapping[str, Oid] | None:
    """Only upstream's tags and branches. Returns its refs, or None where it could not be asked."""
    if project.upstream is None:
        return None
    repo, remote = project.repo, _add_remote_if_missing(project.manifest, project.repo, project.upstream)
    try:
        there, default = remotes.remote_refs(repo, remote)
    except GitFailed as error:
        project.notify(f"{error.message}; so there may be releases that this clone lacks")
        return None
    remotes.fetch(
        repo,
        remote,
        remotes.new_refspecs(repo, remote, there, _upstreams_branches(project, default)),
        progress,
    )
    return there


def _check_moved_tags(project: Project, there: dict[str, Oid]) -> None:
    """A plain fetch silently keeps the old tag."""
    base = project.stack.base
    # The base is checked even if this clone lacks its tag.
    for ref, oid in list_refs(project.repo, TAGS).items() | {(TAGS + base.ref, Oid(""))}:
        name, theirs = ref.removeprefix(TAGS), there.get(f"{ref}^{{}}", there.get(ref))
        if theirs is None or oid == there[ref]:
            continue
        if name == base.ref and base.commit and not theirs.startswith(base.commit):
            raise moved_tag(name, base.commit, theirs)
        if oid and (ours := find_commit(project.repo, oid)) != theirs:
            take = project.git_command("tag", "--delete", name)
            project.notify(
                f"upstream has moved the tag {name} from {ours} to {theirs}; to follow, {take} and fetch"
            )


def _follow_production(
    project: Project, remote: str, seen: Oid | None, theirs: Oid | None, is_fork: bool
) -> list[RefChange]:
    """`seen` is where the remote's production was before this fetch."""
    repo, branch = project.repo, project.stack.branch
    ours = read_ref(repo, project.production_ref)
    if theirs is None or theirs == ours:
        return []
    if ours and is_ancestor(repo, theirs, ours):
        if peel(repo, theirs) == peel(repo, ours):
            return []
        was_rewound = seen is not None and not is_ancestor(repo, seen, theirs)
        state = "was rewound" if was_rewound else "is behind, or was rewound"
        project.notify(
            f"{remote}/{branch} {state}: it lacks {described(project, ours, theirs)}. "
            f"To follow it: patchstack rollback {remote}/{branch}"
        )
        return []
    if ours and not is_ancestor(repo, ours, theirs):
        cause = ""
        if seen and not is_ancestor(repo, seen, theirs):
            cause = ", as that was rewound or replaced"
        project.notify(
            f"{branch} stays at {short(ours)}: it and {remote}/{branch} ({short(theirs)}) have diverged"
            f"{cause}. "
            f"To take theirs: patchstack rollback {remote}/{branch}"
        )
        return []
    if ours and not is_fork:
        project.notify(
            f'{remote}/{branch} is ahead of {branch}; set "fork" in the manifest to have it followed'
        )
        return []
    if ours and _was_rolled_back_here(project, theirs):
        project.notify(
            f"{branch} stays at {short(ours)}: you rolled back from {remote}/{branch}. "
            f"To push that: patchstack rollback {branch} --push; to take it back: patchstack "
            f"rollback {remote}/{branch}"
        )
        return []
    return if_movable(project, RefChange(project.production_ref, ours, theirs))


def _was_rolled_back_here(project: Project, theirs: Oid) -> bool:
    """Whether production's last move was a rollback, not yet pushed, from what `theirs` has."""
    for _, operation in standing_operations(project):
        if operation.push_of(project.production_ref):
            return False
        if move := operation.move_of(project.production_ref):
            is_rollback = operation.kind == "rollback"
            return is_rollback and move.old is not None and builds_on(project.repo, move.old, theirs)
    return False
