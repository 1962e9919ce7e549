"""Removing remembered resolutions, so that the next replay asks again."""

import posixpath
from collections.abc import Sequence

from stack.bump.project import Project
from stack.bump.records.operations import perform, writing
from stack.bump.records.store import current_run, load_memory, save_memory
from stack.conflicts.memory import Memory, Resolution
from stack.errors import BadInput, near_miss
from stack.storage.documents import Damaged

_SHORTEST_KEY = 4


def forget(project: Project, targets: Sequence[str]) -> list[Resolution]:
    """Remove the entries that each target names: a patch, a path or a key. Returns what was removed."""
    with writing(project):
        memory = load_memory(project)
        keys = set()
        for target in targets:
            keys |= _keys(project, memory, target)
        removed = memory.forget(keys)
        perform(project, f"forget {' '.join(targets)}", [save_memory(project, memory)])
        return removed


def forget_all(project: Project) -> list[Resolution]:
    with writing(project):
        try:
            memory = load_memory(project)
        except Damaged:
            memory = Memory(project.repo)
        removed = memory.forget(entry.key for entry in memory.entries)
        perform(project, "forget --all", [save_memory(project, memory)])
        return removed


def _keys(project: Project, memory: Memory, target: str) -> set[str]:
    entries = memory.entries
    path = posixpath.normpath(target).removeprefix(f"{project.worktree}/")
    reused = _reused_keys(project, target, path)
    named = set()
    for entry in entries:
        if target == entry.patch or path == entry.conflict.path or entry.key in reused:
            named.add(entry.key)
    if named:
        return named
    keys = {entry.key for entry in entries if entry.key.startswith(target.lower())}
    if len(keys) == 1 and len(target) >= _SHORTEST_KEY:
        return keys
    known = []
    for entry in entries:
        known += [entry.key, entry.patch, entry.conflict.path]
    raise BadInput(
        f'no remembered resolution has the key, patch or path "{target}"',
        near_miss(target, known, "patchstack forget lists them"),
    )


def _reused_keys(project: Project, patch_id: str, path: str) -> set[str]:
    """An entry may have been reused in another patch, or in a file that has moved since."""
    run = current_run(project)
    if run is None:
        return set()
    keys: set[str] = set()
    for pick in run.picks:
        for conflict in pick.conflicts:
            if pick.id == patch_id or conflict.path == path:
                keys.update(conflict.remembered)
    return keys
