"""An edit in the user's checkout: reading it for a fixup, and moving the branch under it afterwards."""

from dataclasses import dataclass
from pathlib import Path

from stack.bump.candidate import candidate_tip
from stack.bump.project import Project
from stack.bump.records.run import Run, Uncommitted
from stack.errors import Refused
from stack.git.checkouts import can_update, checkouts_of, read_checkout, stage_change, update_checkout
from stack.git.diffs import changes
from stack.git.merge import Merger
from stack.git.objects import Oid
from stack.git.refs import BRANCHES, RefChange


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
            if tree := next((tree for tree in read_checkout(repo, folder) if tree != tip), None):
                return FoundEdit(folder, tree, True)
    production = project.production()
    if run.onto.commit != production.base.commit:
        return None
    with Merger(repo) as merger:
        for folder in checkouts_of(repo, project.production_ref):
            for tree in read_checkout(repo, folder):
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


def bring_checkout_along(project: Project, edit: Uncommitted, move: RefChange) -> bool:
    """Ready the checkout that holds the edit, so that the branch can move under it. False if none does."""
    repo = project.repo
    taken, seen = repo.commit(edit.taken), repo.commit(edit.seen)
    folders = checkouts_of(repo, move.ref)
    if len(folders) != 1 or move.new is None or move.old != taken.parents[0]:
        return False
    folder, old, new = folders[0], repo.parent_tree(taken), repo.commit(move.new).tree
    paths = [change.path for change in changes(repo, old, taken.tree)]
    has_edit = any(
        all(repo.entry(tree, path) == repo.entry(seen.tree, path) for path in paths)
        for tree in read_checkout(repo, folder)
    )
    # With the same tree as before, the repair was skipped, and the edit stays the user's.
    if not has_edit or new == old:
        return False
    stage_change(repo, folder, old, taken.tree)
    if new != taken.tree:
        if not can_update(folder, taken.tree, new):
            return False
        update_checkout(repo, folder, RefChange(move.ref, taken.oid, move.new))
    return True
