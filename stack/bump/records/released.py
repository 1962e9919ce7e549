"""What production holds since its last release or rollback.

It is pushed with production, so that a manifest which nobody has updated still works in any clone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stack.bump.ids import name_commits
from stack.bump.project import Project
from stack.bump.records.store import seen_ref
from stack.errors import StackError
from stack.git.history import builds_on, stack_commits
from stack.git.objects import Oid
from stack.git.refs import RefChange, read_ref
from stack.git.revisions import Revision, find_commit
from stack.manifest.model import Base, Patch, Stack
from stack.storage.documents import decode, write_record

_FILE = "release.json"


@dataclass(frozen=True)
class Released:
    """It is stored and pushed: a new field needs a default, and is public."""

    base: Revision
    tip: Oid
    patches: dict[str, Oid]  # by id, in order


def save_released(project: Project, base: Revision, tip: Oid, patches: Sequence[Patch]) -> RefChange:
    ref = project.ref("release")
    released = Released(base, tip, {patch.id: Oid(patch.commit) for patch in patches})
    return RefChange(ref, read_ref(project.repo, ref), write_record(project.repo, _FILE, released, [tip]))


def current_stack(project: Project) -> Stack:
    """The manifest's stack; or, where production has left that behind, the one that it holds now."""
    stack = project.manifest.stack
    tip = find_commit(project.repo, f"refs/heads/{stack.branch}")
    if tip is None:
        return stack
    if released := _later_release(project, stack, tip):
        listed = {patch.id: patch for patch in stack.patches}
        patches = []
        for name, commit in released.patches.items():
            patch = Patch(name, commit)
            if name in listed and _is_the_same_patch(project, listed[name], commit):
                patch = replace(listed[name], commit=commit)
            patches.append(patch if patch.fold in released.patches else replace(patch, fold=None))
        stack = replace(stack, base=Base(released.base.ref, released.base.commit), patches=tuple(patches))
    return _with_gained_commits(project, stack) if project.manifest_on_production else stack


def _is_the_same_patch(project: Project, listed: Patch, commit: Oid) -> bool:
    """A later patch may get the id of one that was dropped, and must not get its drop.

    A pick keeps its author.
    """
    old = find_commit(project.repo, listed.commit) if listed.drop or listed.fold or listed.upstream else None
    return old is not None and project.repo.commit(old).author == project.repo.commit(commit).author


def _later_release(project: Project, stack: Stack, tip: Oid) -> Released | None:
    repo, ref = project.repo, project.ref("release")
    records = [(name, record) for name in (ref, seen_ref(ref)) if (record := read_ref(repo, name))]
    if not records:
        return None
    last = find_commit(repo, stack.patches[-1].commit) if stack.patches else None
    if last and builds_on(repo, last, tip):
        return None
    for name, record in records:
        remedy = f"remove it with: {project.git_command('update-ref', '-d', name)}"
        released = decode(repo.file(record, _FILE), Released, f"the record {name}", remedy)
        if builds_on(repo, released.tip, tip):
            return released
    return None


def _with_gained_commits(project: Project, stack: Stack) -> Stack:
    """A manifest on production cannot list the commit that last changed it."""
    as_listed = Project(replace(project.manifest, optional_stack=stack), project.repo)
    as_listed.state.stack = stack
    try:
        commits = stack_commits(project.repo, as_listed.production())
        known = {Oid(patch.commit): patch.id for patch in as_listed.patches()}
    except StackError:
        return stack  # whoever reads production next says what is wrong
    if not known.keys() <= {commit.oid for commit in commits}:
        return stack
    gained: list[Patch] = []
    for commit, name in zip(commits, name_commits(commits, known, ()), strict=True):
        gained = [] if commit.oid in known else [*gained, Patch(name, commit.oid)]
    return replace(stack, patches=(*stack.patches, *gained))
