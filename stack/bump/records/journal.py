"""Carrying out an operation so that the next command can finish it if this process dies.

The journal is written first. Then come the push, the refs, the checkouts and the manifest, in that order, and
each can be repeated. The push, or without one the first ref to move, is the point of no return.
"""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stack.bump.project import Project
from stack.bump.records.store import keep
from stack.errors import GitFailed, Refused
from stack.files import replace_file
from stack.git import remotes
from stack.git.checkouts import (
    checkouts_of,
    checkouts_to_update,
    git_path,
    moved_submodules,
    snapshot,
    update_checkout,
)
from stack.git.guard import may_have_left_locks, wait_for_earlier_git
from stack.git.history import is_ancestor
from stack.git.objects import Oid
from stack.git.refs import BRANCHES, RefChange, list_refs, update_refs
from stack.progress import Progress
from stack.storage.documents import decode, encode
from stack.text import some


@dataclass(frozen=True)
class ManifestChange:
    before: bytes
    after: bytes


@dataclass(frozen=True)
class Push:
    remote: str
    refs: tuple[RefChange, ...]


@dataclass(frozen=True)
class _PendingOperation:
    summary: str
    refs: tuple[RefChange, ...]
    checkouts: tuple[tuple[str, RefChange], ...]
    manifest_path: str
    manifest: ManifestChange | None
    push: Push | None


@dataclass(frozen=True)
class _RefStates:
    """An operation's ref changes, by how far each has got."""

    done: list[RefChange]
    waiting: list[RefChange]
    disturbed: list[RefChange]  # someone else has moved the ref


def _path(project: Project) -> Path:
    return project.repo.state_dir / "journal.json"


def is_pending(project: Project) -> bool:
    return _path(project).exists() or may_have_left_locks(project.repo)


def carry_out(
    project: Project,
    summary: str,
    refs: Sequence[RefChange],
    manifest: ManifestChange | None,
    push: Push | None,
    progress: Progress,
    soft: bool = False,
) -> None:
    repo, file = project.repo, project.manifest.path.resolve()
    checkouts = []
    for change in refs:
        for folder in checkouts_to_update(repo, change, soft):
            checkouts.append((str(folder), change))
    if manifest and file.read_bytes() != manifest.before:
        raise Refused(f"{file.name} was edited while the command ran", "run the command again")
    if manifest and not os.access(file.parent, os.W_OK):
        raise Refused(
            f"{file.parent} is read-only, and {file.name} has to change", "make the folder writable"
        )
    _require_unmoved(project, refs)
    journal = _PendingOperation(summary, tuple(refs), tuple(checkouts), str(file), manifest, push)
    replace_file(_path(project), encode(journal))
    if push:
        try:
            remotes.push(repo, push.remote, push.refs, progress)
        except Refused:
            _path(project).unlink()
            raise
        # In a mirror clone, git itself moves the refs that it has pushed.
        moved = _ref_states(project, refs).done
        refs = [change for change in refs if change not in moved]
    try:
        update_refs(repo, refs, summary)
    except GitFailed:
        if not push and not _ref_states(project, refs).done:
            _path(project).unlink()
        raise
    _follow_refs(project, journal)


def finish_pending(project: Project) -> None:
    path = _path(project)
    if is_pending(project):
        wait_for_earlier_git(project.repo)
    if not path.exists():
        return
    journal = decode(
        path.read_bytes(), _PendingOperation, f"the journal {path}", "remove it, then see: patchstack log"
    )
    states = _ref_states(project, journal.refs)
    if states.disturbed or not (states.done or _should_finish(project, journal)):
        undone = [RefChange(change.ref, change.new, change.old) for change in states.done]
        update_refs(project.repo, undone, f"reverse {journal.summary}")
        path.unlink()
        why = f", since {states.disturbed[0].ref} has moved" if states.disturbed else ""
        project.notify(f'"{journal.summary}" was interrupted and has not taken effect here{why}')
        return
    update_refs(project.repo, states.waiting, journal.summary)
    _follow_refs(project, journal)
    project.notify(f'finished "{journal.summary}", which was interrupted')


def _should_finish(project: Project, journal: _PendingOperation) -> bool:
    """Whether an operation that moved no local ref should go ahead."""
    if journal.push:
        target = remotes.push_targets(project.repo, journal.push.remote)[0]
        there, _ = remotes.remote_refs(project.repo, target)
        return all(there.get(change.ref) == change.new for change in journal.push.refs)
    # A gc may have pruned the objects, which no ref held yet.
    return all(project.repo.find(f"{change.new}^{{object}}") for change in journal.refs if change.new)


def _require_unmoved(project: Project, refs: Sequence[RefChange]) -> None:
    now = list_refs(project.repo, *(change.ref for change in refs))
    for change in refs:
        if now.get(change.ref) != change.old:
            raise Refused(f"{change.ref} moved while the command ran", "run the command again")


def _ref_states(project: Project, refs: Sequence[RefChange]) -> _RefStates:
    now = list_refs(project.repo, *(change.ref for change in refs))
    done, waiting, disturbed = [], [], []
    for change in refs:
        value = now.get(change.ref)
        if change.old == change.new:
            continue
        if value == change.old:
            waiting.append(change)
        elif value == change.new:
            done.append(change)
        elif not _built_on(project, change, value):
            disturbed.append(change)
    if not waiting:
        # The log moves with the rest: once it has, the operation happened, whatever came after.
        disturbed = []
    return _RefStates(done, waiting, disturbed)


def _built_on(project: Project, change: RefChange, value: Oid | None) -> bool:
    """Whether the branch was moved, and someone has committed on it since."""
    if not (value and change.new and change.ref.startswith(BRANCHES)):
        return False
    if not project.repo.find(f"{change.new}^0"):
        return False
    on_old = change.old is not None and is_ancestor(project.repo, change.old, value)
    is_forward = change.old is not None and is_ancestor(project.repo, change.old, change.new)
    return is_ancestor(project.repo, change.new, value) and (is_forward or not on_old)


def _follow_refs(project: Project, journal: _PendingOperation) -> None:
    for folder, change in journal.checkouts:
        still_there = list_refs(project.repo, change.ref).get(change.ref) == change.new
        if still_there and Path(folder) in checkouts_of(project.repo, change.ref):
            _update_checkout(project, Path(folder), change)
            tell_of_submodules(project, Path(folder))
    if journal.manifest:
        file = Path(journal.manifest_path)
        if not file.parent.is_dir():
            file = project.manifest.path  # the clone has been moved since, with its manifest
        _write_manifest(project, file, journal.manifest)
    _path(project).unlink()


def tell_of_submodules(project: Project, folder: Path) -> None:
    """Like git, we leave a submodule's checkout as it is when its branch moves."""
    if behind := moved_submodules(folder):
        update = shlex.join(["git", "-C", str(folder), "submodule", "update"])
        project.notify(f"the submodule {some(behind)} is still at its earlier commit; to follow: {update}")


def _update_checkout(project: Project, folder: Path, change: RefChange) -> None:
    repo = project.repo
    try:
        update_checkout(repo, folder, change)
    except GitFailed:
        # It was clean when the operation began, so this is a half-made update, perhaps with edits since.
        wait_for_earlier_git(repo)
        files = snapshot(repo, folder, git_path(folder, "index"), untracked=True)
        parents = [change.old] if change.old else []
        kept = keep(project, "checkout", repo.write_internal_commit(files, parents, b"Files of a checkout\n"))
        update_refs(repo, [kept], "keep a checkout's files")
        update_checkout(repo, folder, change, force=True)
        project.notify(f"{folder} was half updated; its files as they were are kept under {kept.ref}")


def _write_manifest(project: Project, file: Path, change: ManifestChange) -> None:
    found = file.read_bytes() if file.exists() else change.before
    if found not in (change.before, change.after):
        aside = file.with_name(f"{file.name}.edited-{project.repo.write('blob', found)[:7]}")
        replace_file(aside, found)
        project.notify(
            f"{file.name} was edited in the middle of an operation; that version is now {aside.name}"
        )
    replace_file(file, change.after)
