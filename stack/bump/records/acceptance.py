"""An acceptance holds only for the very resolution that was shown."""

import hashlib
from dataclasses import replace

from stack.bump.records.run import Pick, Run
from stack.edits import splices_of, tree_edits
from stack.git.repo import Repo


def resolution_digest(repo: Repo, pick: Pick) -> str:
    """Of the likely resolutions, and of what the pick's commit does to their files, less line numbers."""
    likely = [conflict for conflict in pick.conflicts if conflict.is_likely]
    paths = {path for conflict in likely for path in (conflict.path, *(e.path for e in conflict.follow_ups))}
    parts: list[object] = [(c.path, c.resolver, [(h.sides, h.resolution) for h in c.hunks]) for c in likely]
    if pick.new_commit:
        commit = repo.commit(pick.new_commit)
        edits = (
            edit for edit in tree_edits(repo, repo.parent_tree(commit), commit.tree) if edit.path in paths
        )
        parts += [(each.path, each.old, each.new) for edit in edits for each in splices_of(repo, edit)]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def without_lapsed(repo: Repo, run: Run) -> Run:
    """Call it whenever picks get new commits."""
    accepted = (pick for pick in run.picks if pick.review == "accepted")
    return run.with_picks(
        replace(pick, accepted=None) for pick in accepted if pick.accepted != resolution_digest(repo, pick)
    )
