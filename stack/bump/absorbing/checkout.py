"""Checking out the branch whose edits a fixup would read."""

from pathlib import Path

from stack.bump.absorbing.tidy import run_to_change
from stack.bump.project import Project
from stack.bump.records.journal import tell_of_submodules
from stack.git.checkouts import checkouts_of, switch
from stack.git.refs import BRANCHES


def check_out(project: Project) -> tuple[str | None, Path]:
    """The branch and its folder. At a stop that is the conflict work tree, which is on no branch."""
    run = run_to_change(project)
    if run.stop:
        return None, project.worktree
    branch = project.stack.branch if run.state == "forecast" else run.branch
    folders = checkouts_of(project.repo, BRANCHES + branch)
    folder = folders[0] if folders else switch(project.repo, branch)
    tell_of_submodules(project, folder)
    return branch, folder
