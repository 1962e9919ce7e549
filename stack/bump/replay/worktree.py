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
from stack.git.artifacts import require_distinct_files, without_artifacts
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
class _Sign:
    """Lies beside the work tree and says what it is for."""

    manifest: str
    shows: Stop | None  # None while it is being changed
    heads: tuple[Oid, ...]  # commits and trees that the records hold, so that finding them there is no work
    trees: tuple[Oid, ...]
    relative_manifest: str = ""  # from the work tree, for when both are copied or moved
    is_whole: bool = False  # it shows no stop, but can be made to without a new checkout


def _sign_path(worktree: Path) -> Path:
    return worktree.with_name(f"{worktree.name}.json")


def _read_sign(worktree: Path) -> _Sign | None:
    path = _sign_path(worktree)
    return decode(path.read_bytes(), _Sign, str(path), "remove that file") if path.is_file() else None


def _write_sign(
    project: Project,
    shows: Stop | None,
    heads: tuple[Oid, ...],
    trees: tuple[Oid, ...],
    is_whole: bool = False,
) -> None:
    project.worktree.parent.mkdir(parents=True, exist_ok=True)
    manifest = project.manifest.path
    sign = _Sign(str(manifest), shows, heads, trees, os.path.relpath(manifest, project.worktree), is_whole)
    replace_file(_sign_path(project.worktree), encode(sign))


def manifests_of(worktree: Path) -> list[Path]:
    """Where the manifest that a work tree was made for may be now."""
    sign = _read_sign(worktree)
    return [Path(os.path.normpath(worktree / sign.relative_manifest)), Path(sign.manifest)] if sign else []


def open_conflicts(run: Run) -> list[Conflict]:
    return [c for c in run.pick(run.stop.picks[0]).conflicts if c.ended == "open"] if run.stop else []


def is_current(project: Project, run: Run | None) -> bool:
    relink(project.repo, project.worktree)
    sign, stop = _read_sign(project.worktree), run.stop if run else None
    if stop is None:
        return sign is None and not project.worktree.exists()
    return sign is not None and sign.shows == stop and read_state(project.worktree) is not None


def update_worktree(project: Project, run: Run | None, afresh: bool = False) -> None:
    """Make the work tree show the run's stop, or remove it if there is none."""
    if is_current(project, run) and not afresh:
        return
    repo, folder = project.repo, project.worktree
    sign, state = _read_sign(folder), read_state(folder)
    heads, trees = (sign.heads, sign.trees) if sign else ((), ())
    stop = run.stop if run else None
    is_whole = sign and (sign.shows or sign.is_whole)
    reuse = bool(stop and state and is_whole and not state.index.with_suffix(".lock").exists())
    if folder.is_dir():
        _set_repositories_aside(project)
        _keep_files(project, state, heads, trees)
    if state:
        _keep_commits(project, state, heads, trees)
        set_aside(project, folder, _ignored_at_risk(project, state, stop if reuse else None))
    if run is None or stop is None:
        _write_sign(project, None, heads, trees)
        remove_worktree(repo, folder)
        _sign_path(folder).unlink()
        return
    _write_sign(project, None, (*heads, stop.head), (*trees, stop.tree))
    stages = {c.path: (c.base, c.upstream, c.fork) for c in open_conflicts(run)}
    show_conflict(repo, folder, stop.head, repo.commit(stop.change), stop.tree, stages, reuse)
    _write_sign(project, stop, (stop.head,), (stop.tree,))


def _ignored_at_risk(project: Project, state: WorktreeState, next_stop: Stop | None) -> list[str]:
    """From one stop to the next, ignored files stay where they can, so that builds are incremental."""
    ignored = ignored_files(project.worktree)
    if next_stop is None or not ignored:
        return ignored
    blocking = in_the_way(
        project.repo, project.worktree, _files(project, state.index, True, None), next_stop.tree
    )
    return [path for path in ignored if any(Path(file).is_relative_to(path) for file in blocking)]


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
            _keep(
                project, repo.write_internal_commit(files, [], b"Files of a nested repository\n"), "its files"
            )


def _files(project: Project, index: Path | None, untracked: bool, shown: Oid | None) -> Oid:
    """The work tree's files as a tree. Those that nobody edited stay as the tree `shown` has them."""
    repo, folder = project.repo, project.worktree
    tree = snapshot(repo, folder, index, untracked)
    return without_artifacts(repo, folder, shown, tree) if shown and index else tree


def _keep(project: Project, commit: Oid, what: str) -> None:
    kept = keep(project, "worktree", commit)
    update_refs(project.repo, [kept], "keep what the work tree held")
    if what:
        project.notify(f"{what}: kept under {kept.ref}")


def _keep_files(
    project: Project, state: WorktreeState | None, heads: tuple[Oid, ...], trees: tuple[Oid, ...]
) -> None:
    repo = project.repo
    known = [oid for oid in (*trees, *heads) if repo.find(f"{oid}^{{tree}}")] or [repo.empty_tree]
    files = _files(project, state.index if state else None, untracked=True, shown=known[0])
    new_files = set.intersection(*({c.path for c in changes(repo, oid, files) if c.new} for oid in known))
    if new_files:
        parents = [state.head] if state else []
        commit = repo.write_internal_commit(files, parents, b"Files left in the conflict work tree\n")
        _keep(
            project,
            commit,
            f"{counted(len(new_files), 'file')} that no commit took ({some(sorted(new_files))})",
        )
    staged = {
        path: entry
        for path, entry in (staged_entries(project.worktree, files) if state else {}).items()
        if all(entry != repo.entry(oid, path) for oid in known)
        and _differs_in_text(project, known[0], path, entry)
    }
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
    return _files(project, state.index if state else None, untracked=True, shown=stop.tree)


def lend(project: Project, stop: Stop) -> None:
    """While a program edits it. If we die meanwhile, its edits are set aside, not taken for a person's."""
    _write_sign(project, None, (stop.head,), (stop.tree,))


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
    tree, everything = (_files(project, state.index, untracked, stop.tree) for untracked in (False, True))
    if by_command:
        own = conflicted | changed_paths(repo, repo.commit(stop.change))
        tree = without_litter(repo, stop.tree, tree, own)
    tracked, tree = tree, _with_needed_files(project, stop, tree, everything)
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
    tracked, files = (_files(project, state.index, untracked, stop.tree) for untracked in (False, True))
    tracked = _with_needed_files(project, stop, tracked, files)
    added = {change.path for change in changes(project.repo, stop.tree, tracked) if change.old is None}
    return Work(tracked, files, frozenset(added | {c.path for c in open_conflicts(run)} - state.unmerged))


def restore_work(project: Project, stop: Stop, before: Oid, work: Work) -> None:
    """Make the edits from `before` to the work's files again, in the files that the stop shows as then."""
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
    return [
        change.path
        for change in changes(repo, stop.tree, tree)
        if change.path not in conflicted
        # Leaving the pick's change out of a file is a decision like any other.
        and not (change.path in own and change.new == repo.entry(stop.head, change.path))
        and any(change.new == repo.entry(commit, change.path) for commit in earlier)
        and repo.entry(run.production.base.commit, change.path) != repo.entry(run.onto.commit, change.path)
    ]


def note_accepted(project: Project, stop: Stop, tree: Oid) -> None:
    """The records hold this tree, so it need not be kept when the work tree goes."""
    _write_sign(project, stop, (stop.head,), (stop.tree, tree))


def take_back(project: Project, stop: Stop, tree: Oid, has_passed: bool) -> None:
    """After `lend`, with the tree that the records hold. A program that failed may have left anything."""
    if has_passed:
        set_aside(project, project.worktree, ignored_files(project.worktree))
    _write_sign(project, None, (stop.head,), (stop.tree, tree), is_whole=has_passed)


def _refuse_markers(project: Project, stop: Stop, tree: Oid, path: str) -> None:
    repo = project.repo
    content = repo.file(tree, path) or b""
    # A file may hold such lines in its own right, as a test of a merge tool does.
    sides = [repo.file(side, path) or b"" for side in (stop.head, stop.change)]
    allowed = {line for side in sides for _, line in marker_lines(side)}
    left = [number for number, line in marker_lines(content) if line not in allowed]
    if (
        not left
        and not any(_DIVIDER.search(side) for side in sides)
        and (divider := _DIVIDER.search(content))
    ):
        left = [content.count(b"\n", 0, divider.start()) + 1]
    if left:
        raise Refused(
            f"{path}:{left[0]} still has a conflict marker",
            f"edit {project.worktree / path}, then: patchstack continue",
        )
