"""The work tree for resolving a stop: made from the run record, and never cleared with work in it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stack.bump.project import Project
from stack.bump.records.run import Run, Stop
from stack.bump.records.store import keep
from stack.bump.replay.new_files import (
    new_kept_folder,
    set_aside,
)
from stack.conflicts.records import Conflict
from stack.files import replace_file
from stack.git.artifacts import without_artifacts
from stack.git.checkouts import ignored_files, in_the_way, snapshot
from stack.git.conflicted import (
    WorktreeState,
    read_state,
    show_conflict,
    staged_entries,
)
from stack.git.diffs import changes
from stack.git.history import commits_made, rev_list
from stack.git.objects import Entry, Oid
from stack.git.refs import update_refs
from stack.git.worktree import admin_folder, nested_repositories, relink, remove_worktree
from stack.storage.documents import decode, encode
from stack.text import counted, some


@dataclass(frozen=True)
class _Sidecar:
    """A file beside the work tree that says what the work tree is for."""

    manifest: str
    shows: Stop | None  # None while it is being changed
    heads: tuple[Oid, ...]  # commits and trees that the records hold, so that finding them there is no work
    trees: tuple[Oid, ...]
    relative_manifest: str = ""  # from the work tree, for when both are copied or moved
    is_whole: bool = False  # it shows no stop, but can be made to without a new checkout


def _sidecar_path(worktree: Path) -> Path:
    return worktree.with_name(f"{worktree.name}.json")


def _read_sidecar(worktree: Path) -> _Sidecar | None:
    path = _sidecar_path(worktree)
    if not path.is_file():
        return None
    return decode(path.read_bytes(), _Sidecar, str(path), "remove that file")


def _write_sidecar(
    project: Project,
    shows: Stop | None,
    heads: tuple[Oid, ...],
    trees: tuple[Oid, ...],
    is_whole: bool = False,
) -> None:
    project.worktree.parent.mkdir(parents=True, exist_ok=True)
    manifest = project.manifest.path
    relative_manifest = os.path.relpath(manifest, project.worktree)
    sidecar = _Sidecar(str(manifest), shows, heads, trees, relative_manifest, is_whole)
    replace_file(_sidecar_path(project.worktree), encode(sidecar))


def manifests_of(worktree: Path) -> list[Path]:
    """Where the manifest that a work tree was made for may be now."""
    sidecar = _read_sidecar(worktree)
    if sidecar is None:
        return []
    return [Path(os.path.normpath(worktree / sidecar.relative_manifest)), Path(sidecar.manifest)]


def open_conflicts(run: Run) -> list[Conflict]:
    if run.stop is None:
        return []
    return [conflict for conflict in run.pick(run.stop.picks[0]).conflicts if conflict.ended == "open"]


def is_current(project: Project, run: Run | None) -> bool:
    relink(project.repo, project.worktree)
    sidecar = _read_sidecar(project.worktree)
    stop = run.stop if run else None
    if stop is None:
        return sidecar is None and not project.worktree.exists()
    return sidecar is not None and sidecar.shows == stop and read_state(project.worktree) is not None


def update_worktree(project: Project, run: Run | None, afresh: bool = False) -> None:
    """Make the work tree show the run's stop, or remove it if there is none."""
    if is_current(project, run) and not afresh:
        return
    repo, folder = project.repo, project.worktree
    sidecar, state = _read_sidecar(folder), read_state(folder)
    heads, trees = (sidecar.heads, sidecar.trees) if sidecar else ((), ())
    stop = run.stop if run else None
    is_whole = sidecar and (sidecar.shows or sidecar.is_whole)
    reuse = bool(stop and state and is_whole and not state.index.with_suffix(".lock").exists())
    if folder.is_dir():
        _set_repositories_aside(project)
        _keep_files(project, state, heads, trees)
    if state:
        _keep_commits(project, state, heads, trees)
        next_stop = stop if reuse else None
        set_aside(project, folder, _ignored_at_risk(project, state, next_stop))
    if run is None or stop is None:
        _write_sidecar(project, None, heads, trees)
        remove_worktree(repo, folder)
        _sidecar_path(folder).unlink()
        return
    _write_sidecar(project, None, (*heads, stop.head), (*trees, stop.tree))
    stages = {}
    for conflict in open_conflicts(run):
        stages[conflict.path] = (conflict.base, conflict.upstream, conflict.fork)
    show_conflict(repo, folder, stop.head, repo.commit(stop.change), stop.tree, stages, reuse)
    _write_sidecar(project, stop, (stop.head,), (stop.tree,))


def _ignored_at_risk(project: Project, state: WorktreeState, next_stop: Stop | None) -> list[str]:
    """From one stop to the next, ignored files stay where they can, so that builds are incremental."""
    ignored = ignored_files(project.worktree)
    if next_stop is None or not ignored:
        return ignored
    files = _files(project, state.index, shown=None)
    blocking = in_the_way(project.repo, project.worktree, files, next_stop.tree)
    at_risk = []
    for path in ignored:
        if any(Path(file).is_relative_to(path) for file in blocking):
            at_risk.append(path)
    return at_risk


def _set_repositories_aside(project: Project) -> None:
    """No ref can keep another repository's commits, stashes and edits, so it is moved out whole."""
    repo, folder = project.repo, project.worktree
    admin = admin_folder(repo, folder)
    moving = {path: Path("files", path.relative_to(folder)) for path in nested_repositories(folder)}
    if admin and (admin / "modules").is_dir():
        moving[admin / "modules"] = Path("modules")
    if not moving:
        return
    aside = new_kept_folder(project)
    for path, name in moving.items():
        (aside / name).parent.mkdir(parents=True, exist_ok=True)
        path.rename(aside / name)
        # A submodule's folder that is missing would read as its deletion.
        path.mkdir()
        project.notify(f"a repository in the conflict work tree was moved to {aside / name}")
        if (aside / name / ".git").is_dir():
            files = snapshot(repo, aside / name, None, untracked=True)
            commit = repo.write_internal_commit(files, [], b"Files of a nested repository\n")
            _keep(project, commit, "its files")


def _files(project: Project, index: Path | None, shown: Oid | None) -> Oid:
    """The work tree's files as a tree. Those that nobody edited stay as the tree `shown` has them."""
    repo, folder = project.repo, project.worktree
    tree = snapshot(repo, folder, index, untracked=True)
    return without_artifacts(repo, folder, shown, tree) if shown and index else tree


def _keep(project: Project, commit: Oid, what: str) -> None:
    kept = keep(project, "worktree", commit)
    update_refs(project.repo, [kept], "keep what the work tree held")
    if what:
        project.notify(f"{what}: kept under {kept.ref}")


def _keep_files(
    project: Project, state: WorktreeState | None, heads: tuple[Oid, ...], trees: tuple[Oid, ...]
) -> None:
    """Keep under a ref each version of a file that none of the recorded trees has."""
    repo = project.repo
    known = [oid for oid in (*trees, *heads) if repo.find(f"{oid}^{{tree}}")] or [repo.empty_tree]
    files = _files(project, state.index if state else None, shown=known[0])
    differing = []
    for oid in known:
        differing.append({change.path for change in changes(repo, oid, files) if change.new})
    if new_files := set.intersection(*differing):
        parents = [state.head] if state else []
        commit = repo.write_internal_commit(files, parents, b"Files left in the conflict work tree\n")
        what = f"{counted(len(new_files), 'file')} that no commit took ({some(sorted(new_files))})"
        _keep(project, commit, what)
    if state:
        _keep_staged(project, files, known)


def _keep_staged(project: Project, files: Oid, known: Sequence[Oid]) -> None:
    repo = project.repo
    staged = {}
    for path, entry in staged_entries(project.worktree, files).items():
        is_known = any(entry == repo.entry(oid, path) for oid in known)
        if not is_known and _differs_in_text(project, known[0], path, entry):
            staged[path] = entry
    if staged:
        commit = repo.write_internal_commit(repo.edit_tree(files, staged), [], b"Files as they were staged\n")
        _keep(project, commit, f"the staged version of {some(staged)}")


def _differs_in_text(project: Project, shown: Oid, path: str, entry: Entry) -> bool:
    """`git add` may do no more than change a file's line ends."""
    repo = project.repo
    return entry.is_file and repo.read(entry.oid).splitlines() != (repo.file(shown, path) or b"").splitlines()


def _keep_commits(
    project: Project, state: WorktreeState, heads: tuple[Oid, ...], trees: tuple[Oid, ...]
) -> None:
    """Also those that HEAD has left behind: their reflog goes with the work tree."""
    repo = project.repo
    for commit in map(repo.commit, dict.fromkeys([state.head, *commits_made(project.worktree)])):
        if commit.oid not in heads and rev_list(repo, "-1", commit.oid, "--not", "--glob=refs/*"):
            what = f'the commit "{commit.subject}" in the conflict work tree'
            _keep(project, commit.oid, "" if commit.tree in trees else what)


def is_untouched(project: Project, stop: Stop) -> bool:
    state = read_state(project.worktree)
    return bool(state and state.head == stop.head) and held_files(project, stop) == stop.tree


def held_files(project: Project, stop: Stop) -> Oid:
    state = read_state(project.worktree)
    return _files(project, state.index if state else None, shown=stop.tree)


def lend(project: Project, stop: Stop) -> None:
    """Hand the work tree to a program. If we die, its edits are set aside, not taken for a person's."""
    _write_sidecar(project, None, (stop.head,), (stop.tree,))


def note_accepted(project: Project, stop: Stop, tree: Oid) -> None:
    """The records hold this tree, so it need not be kept when the work tree goes."""
    _write_sidecar(project, stop, (stop.head,), (stop.tree, tree))


def take_back(project: Project, stop: Stop, tree: Oid, has_passed: bool) -> None:
    """After `lend`, with the tree that the records hold. A program that failed may have left anything."""
    if has_passed:
        set_aside(project, project.worktree, ignored_files(project.worktree))
    _write_sidecar(project, None, (stop.head,), (stop.tree, tree), is_whole=has_passed)
