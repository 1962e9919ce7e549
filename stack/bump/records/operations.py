"""Every change to refs or the manifest: one at a time, journalled first, and logged.

with writing(project):
    ...read the state...
    perform(project, "note lora", [save_run(project, run)])
"""

import contextlib
import functools
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from stack.bump.project import Project, State
from stack.bump.records import journal
from stack.errors import Refused
from stack.git.guard import lock_within
from stack.git.objects import Oid
from stack.git.refs import RefChange, read_ref
from stack.git.remotes import remote_names
from stack.manifest.read import load_manifest
from stack.progress import Progress, silent
from stack.storage.documents import decode, write_record

_OPERATION_FILE = "operation.json"

# What later commands need to know of an operation. "follow" is a rollback to the fork's own production.
Kind = Literal["work", "fetch", "take", "promote", "rollback", "follow", "undo-release"]


@dataclass(frozen=True)
class Operation:
    """One entry of the log. It is stored under refs/patchstack/: a new field needs a default."""

    summary: str
    time: int
    refs: tuple[RefChange, ...]
    previous: Oid | None
    manifest: journal.ManifestChange | None = None
    pushed: journal.Push | None = None
    incidental: bool = False  # it only pushed or recorded a result, so `undo` takes it with the one before
    undoes: tuple[Oid, ...] = ()
    soft: bool = False  # as with git reset --soft, the branch moved and its checkout's files did not
    kind: Kind = "work"

    def move_of(self, ref: str) -> RefChange | None:
        return next((change for change in self.refs if change.ref == ref), None)

    def push_of(self, ref: str) -> RefChange | None:
        return (
            next((change for change in self.pushed.refs if change.ref == ref), None) if self.pushed else None
        )


@contextlib.contextmanager
def _lock(project: Project) -> Iterator[bool]:
    project.repo.state_dir.mkdir(exist_ok=True)
    with (project.repo.state_dir / "lock").open("a+b", buffering=0) as lock:
        taken = lock_within(lock, 0)
        if taken:
            lock.truncate(0)
            lock.write(b"%d" % os.getpid())
        yield taken


@contextlib.contextmanager
def writing(project: Project) -> Iterator[None]:
    """Be the only writer in this repository, starting from a state that is whole."""
    with _lock(project) as taken:
        if not taken:
            holder = (project.repo.state_dir / "lock").read_text()
            raise Refused(
                f"another patchstack command (process {holder or 'unknown'}) is running in this repository",
                "wait for it to end, and run the command again",
            )
        _catch_up(project)
        yield


@contextlib.contextmanager
def writing_if_free(project: Project) -> Iterator[bool]:
    """For commands that only read, and mend what they find unless a writer is at work."""
    with _lock(project) as taken:
        if taken:
            _catch_up(project)
        yield taken


def recover(project: Project) -> None:
    """Finish an operation whose process died."""
    if journal.is_pending(project):
        with writing_if_free(project):
            pass


def _catch_up(project: Project) -> None:
    journal.finish_pending(project)
    project.state = State()
    if project.manifest.path.read_bytes() != project.manifest.content:
        project.manifest = load_manifest(project.manifest.path)


def perform(
    project: Project,
    summary: str,
    refs: Sequence[RefChange] = (),
    manifest: bytes | None = None,
    *,
    kind: Kind = "work",
    push: journal.Push | None = None,
    incidental: bool = False,
    undoes: Sequence[Oid] = (),
    soft: bool = False,
    progress: Progress = silent,
) -> None:
    """Move the refs and give the manifest its new content, all or nothing. Call it while `writing`."""
    before = project.manifest.content
    edit = journal.ManifestChange(before, manifest) if manifest not in (None, before) and manifest else None
    moved = tuple(change for change in refs if change.old != change.new)
    if not (moved or edit or push or undoes):
        return
    log = project.ref("log")
    previous = read_ref(project.repo, log)
    incidental = incidental or not (moved or edit)
    operation = Operation(
        summary, int(time.time()), moved, previous, edit, push, incidental, tuple(undoes), soft, kind
    )
    holds = [previous, *(oid for change in moved for oid in (change.old, change.new))]
    logged = RefChange(log, previous, write_record(project.repo, _OPERATION_FILE, operation, holds))
    try:
        journal.carry_out(project, summary, [*refs, logged], edit, push, progress, soft)
    finally:
        project.state = State()
    # A branch that moves may bring another version of the manifest along.
    if edit or project.manifest_on_production:
        project.manifest = load_manifest(project.manifest.path)


def read_log(project: Project) -> dict[Oid, Operation]:
    """By record, newest first."""
    if project.state.log is None:
        project.state.log = dict(_entries(project))
    return project.state.log


def _entries(project: Project) -> Iterator[tuple[Oid, Operation]]:
    ref = project.ref("log")
    remedy = f"start a new log with: {project.git_command('update-ref', '-d', ref)}"
    migrate = functools.partial(_migrate, project)
    record = read_ref(project.repo, ref)
    while record:
        content = project.repo.file(record, _OPERATION_FILE)
        operation = decode(content, Operation, f"the log {ref}", remedy, migrate)
        yield record, operation
        record = operation.previous


def _migrate(project: Project, fields: dict[str, Any]) -> None:
    """The first release stored no kind, so there the summary has to tell it."""
    if "kind" in fields:
        return
    command, _, rest = fields["summary"].partition(" ")
    remote, _, branch = rest.partition("/")
    if command == "rollback" and branch == project.stack.branch and remote in remote_names(project.repo):
        fields["kind"] = "follow"
    elif command in ("fetch", "take", "promote", "rollback"):
        fields["kind"] = command
    elif command == "undo" and rest.startswith(("promote ", "rollback ")):
        fields["kind"] = "undo-release"


def standing_operations(project: Project) -> Iterator[tuple[Oid, Operation]]:
    """Newest first, without those that were undone and the undoing of them."""
    undone: set[Oid] = set()
    for record, operation in read_log(project).items():
        undone.update(operation.undoes)
        if not operation.undoes and record not in undone:
            yield record, operation
