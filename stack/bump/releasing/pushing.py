"""Pushing to the fork. A push replaces only what this clone has had, and states it as a lease."""

from collections.abc import Sequence

from stack.bump.candidate import candidate_tip
from stack.bump.project import Project
from stack.bump.records.journal import Push
from stack.bump.records.operations import perform, writing
from stack.bump.records.store import current_run, run_ref
from stack.errors import BadInput, Refused
from stack.git.history import is_ancestor
from stack.git.objects import Oid
from stack.git.refs import BRANCHES, TAGS, RefChange, list_refs, read_ref
from stack.git.remotes import remote_names, remote_refs
from stack.git.revisions import find_commit
from stack.progress import Progress
from stack.text import short


def fork_remote(project: Project) -> str:
    fork = project.manifest.fork
    if fork is None:
        raise BadInput("the manifest names no fork to push to", 'add "fork: {remote: origin}" to it')
    if fork.remote not in remote_names(project.repo):
        raise BadInput(
            f'the repository has no remote "{fork.remote}"',
            "patchstack fetch" if fork.url else project.git_command("remote", "add", fork.remote, "URL"),
        )
    return fork.remote


def plan_push(project: Project, remote: str, changes: Sequence[RefChange]) -> Push | None:
    """What makes the remote's refs equal the new local ones; None if they already do."""
    there, _ = remote_refs(project.repo, remote)
    planned = []
    for change in changes:
        theirs = there.get(change.ref)
        if theirs == change.new:
            continue
        if theirs and change.ref.startswith(TAGS):
            if change.new and there.get(f"{change.ref}^{{}}", theirs) == find_commit(
                project.repo, change.new
            ):
                continue
            raise Refused(f"{remote} already has another {change.ref}", "patchstack fetch, and try again")
        if theirs and not _was_ours(project, theirs, change):
            raise Refused(
                f"{change.ref} has moved on {remote}: this clone has not taken in {short(theirs)}",
                "patchstack fetch, then patchstack status",
            )
        planned.append(RefChange(change.ref, theirs, change.new))
    return Push(remote, tuple(planned)) if planned else None


def _was_ours(project: Project, theirs: Oid, change: RefChange) -> bool:
    repo = project.repo
    held = (change.old, change.new, read_ref(repo, project.ref("log")))
    return bool(find_commit(repo, theirs)) and any(oid and is_ancestor(repo, theirs, oid) for oid in held)


def publish(project: Project, progress: Progress) -> tuple[str, Push | None]:
    """Push the current run's record, its candidate and the memory. The log and kept work stay local."""
    remote = fork_remote(project)
    with writing(project):
        run = current_run(project)
        if run is None:
            raise BadInput("there is no run to publish", "patchstack replay NEW")
        refs = list_refs(project.repo, run_ref(project, run.onto.ref), project.ref("memory"))
        if tip := candidate_tip(project, run):
            refs[BRANCHES + run.branch] = tip
        push = plan_push(project, remote, [RefChange(ref, oid, oid) for ref, oid in refs.items()])
        perform(project, f"publish {run.branch}", push=push, progress=progress)
        return remote, push
