"""The ids under which commits are exported."""

from collections.abc import Sequence

from stack.bump.project import Project
from stack.bump.records.store import list_runs
from stack.bump.subjects import match_commits, name_commits
from stack.git.objects import Commit, Oid


def known_ids(project: Project, commits: Sequence[Commit]) -> list[str]:
    """Each commit's id in the manifest or a run, else that of the patch that it copies, else a fresh one."""
    listed = {patch.id: Oid(patch.commit) for patch in project.patches()}
    recorded = {
        pick.new_commit: pick.id
        for run in list_runs(project)
        for pick in run.picks
        if pick.new_commit and not pick.fold
    }
    recorded |= {commit: patch_id for patch_id, commit in listed.items()}
    # Going by id keeps two commits from getting the same one.
    exact = {recorded[commit.oid]: commit.oid for commit in commits if commit.oid in recorded}
    return name_commits(commits, match_commits(project.repo, listed | exact, commits), listed)
