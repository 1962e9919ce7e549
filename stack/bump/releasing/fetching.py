"""Getting upstream's releases, production, and what colleagues have published."""

import fnmatch
import os
from dataclasses import dataclass

from stack.bump.picking import worktree
from stack.bump.project import Project, moved_tag
from stack.bump.records.operations import perform, writing
from stack.bump.records.store import current_run, list_runs, load_memory, read_run
from stack.conflicts.memory import Memory
from stack.errors import BadInput, Refused
from stack.git import remotes
from stack.git.checkouts import checkouts_to_update
from stack.git.history import is_ancestor
from stack.git.objects import Oid
from stack.git.refs import BRANCHES, TAGS, RefChange, list_refs, read_ref, update_refs
from stack.git.repo import Repo
from stack.git.revisions import find_commit
from stack.manifest.model import Manifest, Remote
from stack.progress import Progress
from stack.text import short

_PUBLISHED = "refs/patchstack-remote/"


@dataclass(frozen=True)
class Fetched:
    tags: tuple[str, ...]
    refs: tuple[RefChange, ...] = ()  # local branches and records that followed the fork


def _url(manifest: Manifest, remote: Remote) -> str | None:
    """A path is relative to the manifest, like every other path in it."""
    if remote.url and ":" not in remote.url.partition("/")[0]:
        return os.path.normpath(manifest.path.parent / os.path.expanduser(remote.url))
    return remote.url


def clone_if_missing(manifest: Manifest, progress: Progress) -> bool:
    if manifest.repo.exists():
        return False
    for remote in filter(None, (manifest.upstream, manifest.fork)):
        if url := _url(manifest, remote):
            remotes.clone(url, remote.remote, manifest.repo.resolve(), progress)
            return True
    raise BadInput(
        f"{manifest.repo} does not exist, and the manifest has no URL to clone it from",
        'add "upstream: {remote: origin, url: ...}" to the manifest',
    )


def _remote_name(manifest: Manifest, repo: Repo, remote: Remote) -> str:
    if remote.remote not in remotes.remote_names(repo):
        url = _url(manifest, remote)
        if url is None:
            raise BadInput(
                f'the repository has no remote "{remote.remote}"', 'give its "url" in the manifest'
            )
        remotes.add_remote(repo, remote.remote, url)
    return remote.remote


def fetch(project: Project, progress: Progress) -> Fetched:
    manifest, repo = project.manifest, project.repo
    if not (manifest.upstream or manifest.fork):
        raise BadInput("the manifest names no remote", 'add "upstream: {remote: origin}" to it')
    before = list_refs(repo, TAGS)
    upstream, fork = (
        _remote_name(manifest, repo, side) if side else None for side in (manifest.upstream, manifest.fork)
    )
    if manifest.optional_stack is None:
        for remote in filter(None, [upstream]):
            there, _ = remotes.remote_refs(repo, remote)
            remotes.fetch(repo, remote, _new_tags(repo, there, "*"), progress)
        return Fetched(_added_tags(repo, before))
    with writing(project):
        offered = {remote: remotes.remote_refs(repo, remote) for remote in filter(None, (upstream, fork))}
        if upstream:
            _check_moved_tags(project, offered[upstream][0])
        for remote, (there, default) in offered.items():
            remotes.fetch(repo, remote, _refspecs(project, remote, there, default, upstream, fork), progress)
        home = fork or upstream or ""
        refs = _follow_production(project, home, offered[home][0].get(project.production_ref), bool(fork))
        if fork:
            refs += _follow_published(project, offered[fork][0])
        perform(project, "fetch", refs)
        if fork:
            _remember_published(project, offered[fork][0])
        worktree.update_worktree(project, current_run(project))
    return Fetched(_added_tags(repo, before), tuple(change for change in refs if change.old != change.new))


def _added_tags(repo: Repo, before: dict[str, Oid]) -> tuple[str, ...]:
    return tuple(ref.removeprefix(TAGS) for ref in list_refs(repo, TAGS) if ref not in before)


def _new_tags(repo: Repo, there: dict[str, Oid], pattern: str) -> list[str]:
    here = list_refs(repo, TAGS)
    wanted = (ref for ref in there if fnmatch.fnmatchcase(ref, TAGS + pattern) and not ref.endswith("^{}"))
    return [f"{ref}:{ref}" for ref in wanted if ref not in here]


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
    tags = "*" if remote == upstream else stack.names.rollback.format(name=stack.name, base="*") + "*"
    specs = _new_tags(project.repo, there, tags)
    if remote == upstream and default:
        branches.append(default)
    if remote == fork:
        branches += fnmatch.filter(there, BRANCHES + stack.names.candidate.format(name=stack.name, base="*"))
        # With no place to go, these come as objects only; `_follow_published` decides about the refs.
        specs += [ref for ref in there if ref.startswith(project.ref(""))]
    tracking = f"refs/remotes/{remote}/"
    return specs + [f"+{ref}:{tracking}{ref.removeprefix(BRANCHES)}" for ref in set(branches) if ref in there]


def _check_moved_tags(project: Project, there: dict[str, Oid]) -> None:
    """A plain fetch keeps the old tag without a word."""
    base = project.stack.base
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


def _follow_production(project: Project, remote: str, theirs: Oid | None, is_fork: bool) -> list[RefChange]:
    repo, branch = project.repo, project.stack.branch
    ours = read_ref(repo, project.production_ref)
    if theirs is None or (ours and is_ancestor(repo, theirs, ours)):
        return []
    if ours and not is_ancestor(repo, ours, theirs):
        project.notify(
            f"{branch} stays at {short(ours)}: it and {remote}/{branch} ({short(theirs)}) have diverged. "
            f"To take theirs: patchstack rollback {remote}/{branch}"
        )
        return []
    if ours and not is_fork:
        project.notify(
            f'{remote}/{branch} is ahead of {branch}; set "fork" in the manifest to have it followed'
        )
        return []
    return _if_movable(project, RefChange(project.production_ref, ours, theirs))


def _if_movable(project: Project, change: RefChange) -> list[RefChange]:
    try:
        checkouts_to_update(project.repo, change)
    except Refused as refusal:
        project.notify(f"cannot follow the fork: {refusal.message}; {refusal.hint}")
        return []
    return [change]


def _last_seen_ref(ref: str) -> str:
    return _PUBLISHED + ref.removeprefix("refs/patchstack/")


def _follow_published(project: Project, there: dict[str, Oid]) -> list[RefChange]:
    """Take the records that have moved on from ours, with their candidates, and merge the memories."""
    repo, changes = project.repo, []
    here, seen = list_refs(repo, project.ref("")), list_refs(repo, _PUBLISHED)
    stopped = {run.branch for run in list_runs(project) if run.stop}
    for ref, theirs in there.items():
        ours = here.get(ref)
        if ref == project.ref("memory") and theirs not in (ours, seen.get(_last_seen_ref(ref))):
            memory = load_memory(project)
            memory.absorb(Memory.load(repo, theirs))
            changes.append(RefChange(ref, ours, memory.save() if ours else theirs))
        if not ref.startswith(project.ref("runs/")) or (
            ours is None and seen.get(_last_seen_ref(ref)) == theirs
        ):
            continue
        run = read_run(project, theirs, ref)
        if ours and is_ancestor(repo, theirs, ours):
            changes += _follow_candidate(project, BRANCHES + run.branch, there, theirs)
        elif (ours and not is_ancestor(repo, ours, theirs)) or (run.stop and stopped - {run.branch}):
            project.notify(
                f"the published run onto {run.onto.ref} and your work have diverged, so yours stays"
            )
        else:
            changes += [
                RefChange(ref, ours, theirs),
                *_follow_candidate(project, BRANCHES + run.branch, there, theirs),
            ]
    return changes


def _follow_candidate(project: Project, ref: str, there: dict[str, Oid], record: Oid) -> list[RefChange]:
    repo, theirs, ours = project.repo, there.get(ref), read_ref(project.repo, ref)
    if theirs is None or (ours and is_ancestor(repo, theirs, ours)):
        return []
    log = read_ref(repo, project.ref("log"))
    if ours and log and is_ancestor(repo, theirs, log):
        return []
    if ours and not any(is_ancestor(repo, ours, holder) for holder in (theirs, record)):
        project.notify(
            f"{ref.removeprefix(BRANCHES)} has commits that the published one lacks, so yours stays"
        )
        return []
    return _if_movable(project, RefChange(ref, ours, theirs))


def _remember_published(project: Project, there: dict[str, Oid]) -> None:
    """So that a run which was aborted here, or a resolution which was forgotten, does not come back."""
    seen = list_refs(project.repo, _PUBLISHED)
    published = {_last_seen_ref(ref): oid for ref, oid in there.items() if ref.startswith(project.ref(""))}
    changes = [RefChange(ref, seen.get(ref), oid) for ref, oid in published.items() if seen.get(ref) != oid]
    if changes:
        update_refs(project.repo, changes, "fetch")
