"""Reading what was done in the work tree of a stop, and refusing what is only half done."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from stack.bump.project import Project
from stack.bump.records.run import Run, Stop
from stack.bump.replay.new_files import (
    needed_but_ignored,
    with_needed_files,
    without_litter,
)
from stack.bump.replay.worktree import is_current, open_conflicts, update_worktree
from stack.errors import Refused
from stack.git.artifacts import edited_files, require_distinct_files
from stack.git.checkouts import moved_submodules
from stack.git.conflicted import (
    read_state,
    stage,
    write_files,
)
from stack.git.diffs import Change, changed_paths, changes
from stack.git.history import commits_made, is_ancestor, rev_list
from stack.git.markers import first_marker
from stack.git.objects import SUBMODULE, Oid
from stack.text import short, some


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


def _refuse_markers(project: Project, stop: Stop, tree: Oid, path: str) -> None:
    repo = project.repo
    sides = [repo.file(side, path) or b"" for side in (stop.head, stop.change)]
    number = first_marker(repo.file(tree, path) or b"", sides)
    if number is not None:
        raise Refused(
            f"{path}:{number} still has a conflict marker",
            f"edit {project.worktree / path}, then: patchstack continue",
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
