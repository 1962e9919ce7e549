"""An edit in the user's checkout: reading it for a fixup, and moving the branch under it afterwards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from stack.bump.candidate import candidate_tip
from stack.bump.project import Project
from stack.bump.records.run import Run, Uncommitted
from stack.bump.replay.new_files import needed_but_ignored, with_needed_files
from stack.errors import Refused
from stack.git.artifacts import require_distinct_files, without_artifacts
from stack.git.checkouts import (
    can_update,
    checkouts_of,
    git_path,
    in_the_way,
    moved_submodules,
    read_checkout,
    snapshot,
    stage_change,
    update_checkout,
)
from stack.git.diffs import changes
from stack.git.merge import Merger
from stack.git.objects import SUBMODULE, Oid
from stack.git.refs import BRANCHES, RefChange
from stack.git.repo import Repo
from stack.text import some


@dataclass(frozen=True)
class FoundEdit:
    folder: Path
    tree: Oid  # the candidate's, with the edit
    is_on_candidate: bool  # else on production


def find_edit(project: Project, run: Run) -> FoundEdit | None:
    """What is staged, else the edits to tracked files. Production's count only for a run on its own base."""
    repo, tip = project.repo, project.repo.commit(run.head).tree
    if candidate_tip(project, run) == run.head:
        for folder in checkouts_of(repo, BRANCHES + run.branch):
            for tree in _edits_in(project, folder, run.head):
                _refuse_rewound_submodules(project, run, folder, tree)
                return FoundEdit(folder, tree, True)
    production = project.production()
    if run.onto.commit != production.base.commit:
        return None
    with Merger(repo) as merger:
        for folder in checkouts_of(repo, project.production_ref):
            for tree in _edits_in(project, folder, production.tip.commit):
                # An earlier fixup's edit is still there, and merges away.
                merge = merger.merge(repo.commit(production.tip.commit).tree, tip, tree)
                if merge.unmerged:
                    raise Refused(
                        f"the edit to {merge.unmerged[0].path} in {folder} conflicts with {run.branch}",
                        f"set it aside with git stash, and make it on {run.branch}",
                    )
                if merge.tree != tip:
                    return FoundEdit(folder, merge.tree, False)
    return None


def _edits_in(project: Project, folder: Path, commit: Oid) -> Iterator[Oid]:
    """What is staged, and then all edits to tracked files, each with the new files that it needs."""
    repo, shown = project.repo, project.repo.commit(commit).tree
    staged, tracked = read_checkout(repo, folder)
    everything = snapshot(repo, folder, git_path(folder, "index"), untracked=True)
    for found in dict.fromkeys((staged, tracked)):
        edited = without_artifacts(repo, folder, shown, found)
        if edited == shown:
            continue
        require_distinct_files(repo, folder, shown, [change.path for change in changes(repo, shown, edited)])
        untracked = {}
        for change in changes(repo, tracked, everything):
            if change.old is None:
                untracked[change.path] = change.new
        tree = with_needed_files(repo, shown, edited, repo.edit_tree(edited, untracked))
        if found != staged and (ignored := needed_but_ignored(repo, folder, shown, tree)):
            raise Refused(
                f"the edit refers to {some(ignored)}, which git ignores",
                f"in {folder}, stage the edit with git add, and that file with git add --force if it belongs",
            )
        if taken := [path for path in untracked if repo.entry(tree, path)]:
            project.notify(f"the edit needs {some(taken)}, so that is added too")
        if left := [path for path in (*untracked, *moved_submodules(folder)) if path not in taken]:
            project.notify(f"not part of the edit, unless you git add it: {some(left)}")
        yield tree


def _refuse_rewound_submodules(project: Project, run: Run, folder: Path, edited: Oid) -> None:
    """Switching branches leaves a submodule behind, and `git add --all` then stages that."""
    repo = project.repo
    for change in changes(repo, run.head, edited):
        is_submodule = change.new and change.new.mode == SUBMODULE
        if is_submodule and change.new == repo.entry(run.production.tip.commit, change.path):
            raise Refused(
                f"the edit takes the submodule {change.path} back to where production has it",
                f"in {folder}, unstage it with git restore --staged; if it is meant, commit it",
            )


def bring_checkout_along(project: Project, edit: Uncommitted, move: RefChange) -> bool:
    """Ready the checkout that holds the edit, so that the branch can move under it. False if none does."""
    repo = project.repo
    taken, seen = repo.commit(edit.taken), repo.commit(edit.seen)
    folders = checkouts_of(repo, move.ref)
    if len(folders) != 1 or move.new is None or move.old != taken.parents[0]:
        return False
    folder, old, new = folders[0], repo.parent_tree(taken), repo.commit(move.new).tree
    paths = [change.path for change in changes(repo, old, taken.tree)]
    has_edit = _holds_files(repo, folder, seen.tree, paths)
    # With the same tree as before, the repair was skipped, and the edit stays the user's.
    if not has_edit or new == old:
        return False
    stage_change(repo, folder, old, taken.tree)
    if new != taken.tree:
        if in_the_way(repo, folder, taken.tree, new) or not can_update(folder, taken.tree, new):
            return False
        update_checkout(repo, folder, RefChange(move.ref, taken.oid, move.new))
    return True


def _holds_files(repo: Repo, folder: Path, tree: Oid, paths: Sequence[str]) -> bool:
    """Whether the checkout has each of these files as `tree` does, in its index or in its work tree."""
    staged, tracked = read_checkout(repo, folder)
    everything = snapshot(repo, folder, git_path(folder, "index"), untracked=True)
    for path in paths:
        wanted = repo.entry(tree, path)
        if not any(repo.entry(held, path) == wanted for held in (staged, tracked, everything)):
            return False
    return True
