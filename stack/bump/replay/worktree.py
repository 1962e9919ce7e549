"""The work tree for resolving a stop: made from the run record, and never cleared with work in it."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stack.bump.project import Project
from stack.bump.records.run import Run, Stop
from stack.bump.records.store import keep
from stack.bump.replay.new_files import (
    needed_but_ignored,
    new_kept_folder,
    set_aside,
    with_needed_files,
    without_litter,
)
from stack.conflicts.records import Conflict
from stack.errors import Refused
from stack.files import replace_file
from stack.git.artifacts import edited_files, require_distinct_files, without_artifacts
from stack.git.checkouts import ignored_files, in_the_way, moved_submodules, snapshot
from stack.git.conflicted import (
    WorktreeState,
    read_state,
    show_conflict,
    stage,
    staged_entries,
    write_files,
)
from stack.git.diffs import Change, changed_paths, changes
from stack.git.history import commits_made, is_ancestor, rev_list
from stack.git.markers import marker_lines
from stack.git.objects import SUBMODULE, Entry, Oid
from stack.git.refs import update_refs
from stack.git.worktree import admin_folder, nested_repositories, relink, remove_worktree
from stack.storage.documents import decode, encode
from stack.text import counted, short, some

_DIVIDER = re.compile(rb"^=======\r?$", re.MULTILINE)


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


def read_resolution(
    project: Project, run: Run, stop: Stop, by_command: bool = False, force: bool = False
) -> Oid:
    """The tree that was made in the work tree. Refused while a conflict is left in it."""
    repo, folder = project.repo, project.worktree
    state = read_state(folder)
    if state is None:
        raise Refused(
            f"git cannot read the work tree {folder}", "run the command again, to have it made anew"
        )
    _require_built_on_stop(project, stop, state.head)
    conflicts = open_conflicts(run)
    conflicted = {conflict.path for conflict in conflicts}
    tracked, everything = edited_files(repo, folder, state.index, stop.tree)
    if by_command:
        own = conflicted | changed_paths(repo, repo.commit(stop.change))
        tracked = without_litter(repo, stop.tree, tracked, own)
    tree = _with_needed_files(project, stop, tracked, everything)
    if not state.picking and state.head == stop.head and tree == repo.commit(stop.head).tree:
        update_worktree(project, run, afresh=True)
        raise Refused(
            f"the pick was reset in {folder}; its conflict is there again",
            'resolve it, or leave the patch out with: patchstack skip --reason "..."',
        )
    touched = changes(repo, stop.tree, tree)
    paths = sorted(conflicted | {change.path for change in touched})
    require_distinct_files(repo, folder, stop.tree, paths)
    for path in paths:
        _refuse_markers(project, stop, tree, path)
    for conflict in conflicts:
        is_untouched = repo.entry(tree, conflict.path) == repo.entry(stop.tree, conflict.path)
        if conflict.path in state.unmerged and is_untouched:
            raise Refused(
                f"{conflict.path} is not resolved ({conflict.kind} conflict)",
                f"in {folder}, keep it with git add or remove it with git rm, and continue",
            )
    _refuse_loose_submodules(project, tree, touched)
    if not force:
        _refuse_half_added(project, stop, tree, tree if by_command else everything)
    if taken := [change.path for change in changes(repo, tracked, tree)]:
        project.notify(f"the resolution needs {some(taken)}, so that is added too")
    return tree


def _with_needed_files(project: Project, stop: Stop, tracked: Oid, everything: Oid) -> Oid:
    """The pick's own lines may refer to a new file, as may those that were typed at the stop."""
    for before in (stop.tree, stop.head):
        tracked = with_needed_files(project.repo, before, tracked, everything)
    return tracked


def _refuse_half_added(project: Project, stop: Stop, tree: Oid, everything: Oid) -> None:
    repo, folder = project.repo, project.worktree
    if ignored := needed_but_ignored(repo, folder, stop.tree, tree):
        raise Refused(
            f"the resolution refers to {some(ignored)}, which git ignores",
            f"in {folder}, take it with git add --force; to go on without it: patchstack continue --force",
        )
    left = changes(repo, tree, everything)
    if left and any(change.new is None for change in changes(repo, stop.tree, tree)):
        raise Refused(
            f"a file was deleted, and {left[0].path} is new but not added, as in half of a move",
            f"in {folder}, git add it or delete it; then: patchstack continue",
        )


def _refuse_loose_submodules(project: Project, tree: Oid, touched: Sequence[Change]) -> None:
    folder = project.worktree
    if moved := moved_submodules(folder):
        raise Refused(
            f"the submodule {some(moved)} is checked out at another commit than is staged",
            f"in {folder}, git add it if that is meant, or else run git submodule update",
        )
    declared = os.fsdecode(project.repo.file(tree, ".gitmodules") or b"")
    for change in touched:
        if change.new and change.new.mode == SUBMODULE and not change.old and change.path not in declared:
            raise Refused(
                f"{change.path} is another repository, and .gitmodules does not say where to get it",
                f"in {folder}, take it out with git rm --cached, or add it with git submodule add",
            )


@dataclass(frozen=True)
class Work:
    """What a person has done at a stop so far."""

    tracked: Oid
    files: Oid  # the untracked ones too
    added: frozenset[str]  # the new files and the conflicts that git add or git rm was used on


def read_work(project: Project, run: Run, stop: Stop) -> Work:
    state = read_state(project.worktree) if is_current(project, run) else None
    if state is None:
        return Work(stop.tree, stop.tree, frozenset())
    _require_built_on_stop(project, stop, state.head)
    tracked, files = edited_files(project.repo, project.worktree, state.index, stop.tree)
    tracked = _with_needed_files(project, stop, tracked, files)
    added = {change.path for change in changes(project.repo, stop.tree, tracked) if change.old is None}
    resolved = {conflict.path for conflict in open_conflicts(run)} - state.unmerged
    return Work(tracked, files, frozenset(added | resolved))


def restore_work(project: Project, stop: Stop, before: Oid, work: Work) -> None:
    """Redo the edits from `before` to the work's files, except in files whose merge has changed since."""
    repo, edits = project.repo, changes(project.repo, before, work.files)
    stale = {change.path for change in changes(repo, before, stop.tree)}
    write_files(repo, project.worktree, {edit.path: edit.new for edit in edits if edit.path not in stale})
    stage(project.worktree, work.added - stale)
    if lost := [edit.path for edit in edits if edit.path in stale]:
        project.notify(f"the fixup changed the merge of {some(lost)}: make your other edits there again")
    elif edits:
        project.notify("your other edits are back in the conflict work tree")


def _require_built_on_stop(project: Project, stop: Stop, head: Oid) -> None:
    """The files of any other commit would undo, or bring in, all that it differs by."""
    repo, folder = project.repo, project.worktree
    if head == stop.head:
        return
    on_top = set(rev_list(repo, f"{stop.head}..{head}"))
    if not (is_ancestor(repo, stop.head, head) and on_top <= set(commits_made(folder))):
        back = shlex.join(["git", "-C", str(folder), "switch", "--detach", short(stop.head)])
        raise Refused(
            f"the conflict work tree is at {short(head)}, which was not made there on top of the stop",
            f"go back with: {back}; patchstack continue then shows the conflict again",
        )


def reverted_files(project: Project, run: Run, stop: Stop, tree: Oid) -> list[str]:
    """The files, not in conflict, that a resolution puts back as they were before the new release."""
    repo = project.repo
    conflicted = {conflict.path for conflict in run.pick(stop.picks[0]).conflicts}
    own = {change.path for change in changes(repo, stop.head, stop.tree)}
    earlier = (stop.change, run.source.stack.tip.commit, run.production.tip.commit)
    old_base = run.production.base.commit
    reverted = []
    for change in changes(repo, stop.tree, tree):
        path = change.path
        if path in conflicted:
            continue
        if path in own and change.new == repo.entry(stop.head, path):
            continue  # leaving the pick's change out of a file is a decision like any other
        is_earlier_version = any(change.new == repo.entry(commit, path) for commit in earlier)
        if is_earlier_version and repo.entry(old_base, path) != repo.entry(run.onto.commit, path):
            reverted.append(path)
    return reverted


def note_accepted(project: Project, stop: Stop, tree: Oid) -> None:
    """The records hold this tree, so it need not be kept when the work tree goes."""
    _write_sidecar(project, stop, (stop.head,), (stop.tree, tree))


def take_back(project: Project, stop: Stop, tree: Oid, has_passed: bool) -> None:
    """After `lend`, with the tree that the records hold. A program that failed may have left anything."""
    if has_passed:
        set_aside(project, project.worktree, ignored_files(project.worktree))
    _write_sidecar(project, None, (stop.head,), (stop.tree, tree), is_whole=has_passed)


def _refuse_markers(project: Project, stop: Stop, tree: Oid, path: str) -> None:
    repo = project.repo
    sides = [repo.file(side, path) or b"" for side in (stop.head, stop.change)]
    number = _first_marker(repo.file(tree, path) or b"", sides)
    if number is not None:
        raise Refused(
            f"{path}:{number} still has a conflict marker",
            f"edit {project.worktree / path}, then: patchstack continue",
        )


def _first_marker(content: bytes, sides: Sequence[bytes]) -> int | None:
    """Its line number. Markers that a side has in its own right, as in a merge tool's test, do not count."""
    allowed: set[bytes] = set()
    for side in sides:
        allowed.update(line for _, line in marker_lines(side))
    for number, line in marker_lines(content):
        if line not in allowed:
            return number
    if b"=======" not in content or any(_DIVIDER.search(side) for side in sides):
        return None
    if divider := _DIVIDER.search(content):
        return content.count(b"\n", 0, divider.start()) + 1
    return None
