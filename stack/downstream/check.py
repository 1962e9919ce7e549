"""Everything that `downstream check` looks at, as one record."""

import functools
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from packaging.utils import canonicalize_name

from stack.downstream.assumptions import AssumptionResult, check_assumptions
from stack.downstream.dependencies import (
    Disagreement,
    UpstreamChange,
    disagreements,
    newly_excluded,
    upstream_changes,
)
from stack.downstream.formats.declared import Declared, FileReference
from stack.downstream.formats.load import load
from stack.downstream.pins import PinResult, find_pins
from stack.downstream.target import Target
from stack.downstream.textfile import TextFile, read_blob, read_from_folder
from stack.downstream.wheel import Install, judge_install
from stack.git.repo import Repo
from stack.git.revisions import Revision
from stack.manifest.downstream import Dependencies, Downstream, ListedFile, Unchanged
from stack.manifest.fields import Position
from stack.text import counted


@dataclass(frozen=True)
class DownstreamCheck:
    target: Target
    pins: tuple[PinResult, ...]
    assumptions: tuple[AssumptionResult, ...]
    changes: tuple[UpstreamChange, ...]
    disagreements: tuple[Disagreement, ...]
    install: Install
    notes: tuple[str, ...]
    unread: tuple[str, ...]  # the notes on what could not be read or compared
    unjudged: tuple[str, ...] = ()  # those of them about a whole file of requirements, unless acknowledged

    @property
    def ok(self) -> bool:
        return (
            all(pin.ok for pin in self.pins)
            and all(result.status == "holds" for result in self.assumptions)
            and not any(row.fails for row in self.disagreements)
            and not self.unjudged
        )


def check_downstream(repo: Repo, settings: Downstream, target: Target) -> DownstreamCheck:
    pins = find_pins(settings.root, settings.pins, target)
    old, new, ours = Declared(), Declared(), Declared()
    rows: list[Disagreement] = []
    notes: list[str] = []
    unread: list[str] = []
    unjudged: list[str] = []
    if target.unlisted:
        commits = counted(target.unlisted, "commit")
        notes.append(
            f"the need for a build is judged without {commits} that the manifest lacks: patchstack sync"
        )
    no_earlier_base = f"no earlier base than {target.new.ref} is on record"
    folder = ""
    if listed := settings.dependencies:
        new = _read_upstream(repo, target.new, listed.upstream)
        if repo.entry(target.old.commit, listed.upstream.path):
            old = _read_upstream(repo, target.old, listed.upstream)
        else:
            notes.append(
                f"{target.old.ref} has no {listed.upstream.path}, so every requirement counts as added"
            )
        if target.old.commit == target.new.commit:
            notes.append(f"{no_earlier_base}, so no conflict counts as new")
        ours = _read_ours(settings.root, listed.files)
        rows = disagreements(old, new, ours, listed)
        files = [
            *_notes_on_unread_files(ours, settings.root),
            *(one.note for one in new.elsewhere if not one.patterns),
        ]
        unjudged = [
            note for note in files if not any(_is_about(note, item.name) for item in listed.acknowledged)
        ]
        unread = list(dict.fromkeys([*new.notes, *ours.notes, *files]))
        notes += unread
        notes += newly_excluded(old, new, ours, listed)
        notes += _notes_on_needless_acknowledgements(listed, rows, files)
        if new.project:
            folder = posixpath.dirname(listed.upstream.path)
    if target.old.commit == target.new.commit:
        for assumption in settings.assumptions:
            if isinstance(assumption.claim, Unchanged):
                note = f'{no_earlier_base}, so "{assumption.name}" was compared with nothing'
                unread.append(note)
                notes.append(note)
    return DownstreamCheck(
        target=target,
        pins=tuple(pins),
        assumptions=tuple(check_assumptions(repo, settings.root, settings.assumptions, target)),
        changes=tuple(upstream_changes(old, new)),
        disagreements=tuple(rows),
        install=judge_install(repo, target, target.subdir or folder, new, ours),
        notes=tuple(dict.fromkeys(notes)),
        unread=tuple(unread),
        unjudged=tuple(dict.fromkeys(unjudged)),
    )


def _read_upstream(repo: Repo, base: Revision, listed: ListedFile) -> Declared:
    def read(path: str, asked_at: Position) -> TextFile:
        entry = repo.entry(base.commit, path)
        if not (entry and entry.is_file):
            raise asked_at.error(
                f"there is no file {path} at {base.ref}",
                "name the file that declares upstream's requirements",
            )
        return read_blob(repo, entry.oid, f"{base.ref}:{path}", asked_at)

    declared = load(listed.path, listed.place, read)
    if declared.entries and all(entry.role in ("install", "lock") for entry in declared.entries):
        raise listed.place.error(
            f"{listed.path} says what is installed, and not what upstream requires",
            "name upstream's pyproject.toml or requirements file",
        )
    return declared


def _read_ours(root: Path, files: Sequence[ListedFile]) -> Declared:
    ours = Declared()
    for listed in files:
        ours.include(load(listed.path, listed.place, functools.partial(read_from_folder, root)))
    return ours


def _notes_on_unread_files(ours: Declared, root: Path) -> list[str]:
    return [reference.note for reference in ours.elsewhere if not _was_read(reference, ours.files, root)]


def _is_about(note: str, path: str) -> bool:
    return path in re.split(r"[:;,]? |:(?=\d)", note)


def _was_read(reference: FileReference, read: Sequence[str], root: Path) -> bool:
    for path in reference.paths:
        if os.path.isfile(root / path):
            return any(os.path.samefile(root / path, root / file) for file in read)
    for pattern in reference.patterns:
        if any(fnmatchcase(f"/{file}", f"*/{pattern}") for file in read):
            return True
    return False


def _notes_on_needless_acknowledgements(
    listed: Dependencies, rows: Sequence[Disagreement], unread: Sequence[str]
) -> Iterator[str]:
    conflicting = {row.name for row in rows if row.is_conflict}
    for item in listed.acknowledged:
        if canonicalize_name(item.name) not in conflicting and not any(
            _is_about(note, item.name) for note in unread
        ):
            yield f"{item.name} is acknowledged and has no conflict, so the acknowledgement can go"
