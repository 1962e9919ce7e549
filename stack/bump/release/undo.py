"""Reversing the last operation. Undoing again goes further back."""

from dataclasses import dataclass, replace

from stack.bump.project import Project, State
from stack.bump.records.operations import Operation, perform, standing_operations, writing
from stack.bump.records.store import current_run, keep, load_memory, save_memory
from stack.bump.release.landing import landing
from stack.bump.replay import worktree
from stack.conflicts.memory import Memory
from stack.errors import Refused
from stack.git.history import latest_release
from stack.git.objects import Oid
from stack.git.refs import BRANCHES, RefChange, list_refs
from stack.git.release_merges import peel
from stack.manifest.read import parse_manifest
from stack.manifest.write import with_stack
from stack.text import short


@dataclass(frozen=True)
class Undone:
    operation: Operation
    refs: tuple[RefChange, ...]
    remote: str | None  # where it was pushed, then or later
    kept: tuple[str, ...]  # the refs that now hold the branches' undone commits


def undo(project: Project) -> Undone:
    with writing(project):
        return take_back_last(project)


def take_back_last(project: Project) -> Undone:
    """Call it while `writing`."""
    records = _operations_to_undo(project)
    operations = list(records.values())
    operation = operations[-1]
    changes = _reversed_refs(project, operations)
    manifest = _earlier_manifest(project, operation)
    changes = [_as_forward_move(project, change, operation, manifest) for change in changes]
    kept = []
    for change in changes:
        if change.old and change.ref.startswith(BRANCHES):
            kept.append(keep(project, change.ref, change.old))
    was_release = operation.kind in ("promote", "rollback", "follow")
    perform(
        project,
        f"undo {operation.summary}",
        [*changes, *kept, *_revert_memory(project, operation)],
        manifest,
        kind="undo-release" if was_release else "work",
        undoes=list(records),
        soft=operation.soft,
    )
    worktree.update_worktree(project, current_run(project))
    remote = next((undone.pushed.remote for undone in operations if undone.pushed), None)
    return Undone(operation, tuple(changes), remote, tuple(change.ref for change in kept))


def _as_forward_move(
    project: Project, change: RefChange, operation: Operation, manifest: bytes | None
) -> RefChange:
    """With `promote: merge`, a release is taken back by a new commit. A fetch released nothing."""
    if not (_only_advances(project, change.ref) and change.old and change.new) or operation.kind == "fetch":
        return change
    earlier = project
    if manifest:
        # As it is written: the record of the release, which this undo takes back, still stands.
        written = parse_manifest(manifest, project.manifest.path)
        earlier = Project(written, project.repo, state=State(stack=written.stack))
    base = earlier.base()
    release = latest_release(project.repo, change.new, base.commit)
    if release:
        base = release.base
    return replace(change, new=landing(project, change.old, change.new, base, f"Undo {operation.summary}"))


def _only_advances(project: Project, ref: str) -> bool:
    return ref == project.production_ref and project.stack.promote == "merge"


def _is_unmoved(project: Project, change: RefChange, value: Oid | None) -> bool:
    if value and change.new and _only_advances(project, change.ref):
        return peel(project.repo, value) == peel(project.repo, change.new)
    return value == change.new


def _revert_memory(project: Project, operation: Operation) -> list[RefChange]:
    """Take back the resolutions that the operation recorded. Fetched ones are a colleague's, and stay."""
    move = operation.move_of(project.ref("memory"))
    if move is None or len(operation.refs) == 1 or operation.kind == "fetch":
        return []
    memory = load_memory(project)
    memory.take_back(Memory.load(project.repo, move.old), Memory.load(project.repo, move.new))
    return [save_memory(project, memory)]


def _operations_to_undo(project: Project) -> dict[Oid, Operation]:
    """The last operation that still stands, after the incidental ones that followed it."""
    found = {}
    for record, operation in standing_operations(project):
        found[record] = operation
        if not operation.incidental:
            return found
    raise Refused("there is nothing to undo", "patchstack log")


def _reversed_refs(project: Project, operations: list[Operation]) -> list[RefChange]:
    refs = []
    for operation in operations:
        refs += [change.ref for change in operation.refs]
    now = list_refs(project.repo, *refs)
    wanted: dict[str, Oid | None] = {}
    for operation in operations:
        # Kept work stays. The memory only moves forward, unless changing it was the whole operation.
        for change in operation.refs:
            if change.ref.startswith(project.ref("kept/")):
                continue
            if change.ref.startswith(project.ref("memory")) and len(operation.refs) > 1:
                continue
            value = wanted.get(change.ref, now.get(change.ref))
            if not _is_unmoved(project, change, value):
                raise Refused(
                    f'cannot undo "{operations[-1].summary}": {change.ref} has moved since, '
                    f"from {short(change.new or 'nothing')} to {short(value or 'nothing')}",
                    "patchstack log shows the old values, and patchstack rollback moves production",
                )
            wanted[change.ref] = change.old
    return [RefChange(ref, now.get(ref), value) for ref, value in wanted.items()]


def _earlier_manifest(project: Project, operation: Operation) -> bytes | None:
    change, manifest = operation.manifest, project.manifest
    if change is None:
        return None
    if manifest.content == change.after:
        return change.before
    before = parse_manifest(change.before, manifest.path).stack
    after = parse_manifest(change.after, manifest.path).stack
    if (project.stack.base, project.stack.patches) != (after.base, after.patches):
        raise Refused(
            f'cannot undo "{operation.summary}": the stack in {manifest.path.name} has been edited since',
            "take that edit back first, or reverse the operation by hand",
        )
    return with_stack(manifest, before.base, before.patches)
