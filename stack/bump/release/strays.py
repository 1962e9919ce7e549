"""The files that a candidate changes though nothing says why."""

from collections.abc import Sequence, Set

from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.git.diffs import changed_paths, changes
from stack.git.history import first_parent_commits
from stack.git.merge import Merger
from stack.git.repo import Repo


def stray_files(project: Project, chain: Sequence[Run], noted: Set[str] = frozenset()) -> list[str]:
    """`chain` is the run, the one that made its source, and so on. `noted` are picks with a later note."""
    repo, run = project.repo, chain[0]
    noted = {*noted, *(pick.id for pick in run.picks if pick.note)}
    changed = {change.path for change in changes(repo, run.onto.commit, run.head)}
    old_stack = first_parent_commits(repo, run.production.base.commit, run.production.tip.commit)
    strays = changed.difference(*(changed_paths(repo, commit) for commit in old_stack)) - _decided(
        repo, run, noted
    )
    if not strays:
        return []
    # Where upstream renamed a file or a folder, git's merge says where a pick's change belongs.
    inherited = strays.intersection(stray_files(project, chain[1:], noted)) if chain[1:] else set()
    with Merger(repo) as merger:
        for pick in run.picks:
            made = repo.commit(pick.new_commit) if pick.new_commit else None
            if made and not strays.isdisjoint(changed_paths(repo, made)):
                below = repo.parent_tree(made)
                merged = merger.pick(repo.commit(pick.commit), below).tree
                strays -= {change.path for change in changes(repo, below, merged)}
    return sorted(strays | inherited)


def _decided(repo: Repo, run: Run, noted: Set[str]) -> set[str]:
    """The files of recorded resolutions and repairs. An amended commit counts once a note says why."""
    paths: set[str] = set()
    for pick in run.picks:
        for conflict in pick.conflicts:
            paths |= {conflict.path, *(edit.path for edit in conflict.follow_ups)}
        if pick.origin == "repair" and not pick.reason:
            paths |= changed_paths(repo, repo.commit(pick.commit))
        if pick.new_commit and pick.edited and (pick.id in noted or pick.origin == "repair"):
            paths |= changed_paths(repo, repo.commit(pick.new_commit))
    return paths
