"""An acceptance holds only for the very resolution that was shown."""

import hashlib
from collections.abc import Container, Sequence
from dataclasses import replace

from stack.bump.records.run import Run, Step
from stack.edits import Splice, splices_of, tree_edits
from stack.git.objects import Oid
from stack.git.repo import Repo


def resolution_digest(repo: Repo, pick: Step) -> str:
    """Of the likely resolutions, and of all that the pick's commit does, less line numbers."""
    likely = [conflict for conflict in pick.conflicts if conflict.is_likely]
    parts: list[object] = [(c.path, c.resolver, [(h.sides, h.resolution) for h in c.hunks]) for c in likely]
    parts += [(each.path, each.old, each.new) for each in _splices(repo, pick)]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def without_lapsed(repo: Repo, run: Run) -> Run:
    """Call it whenever picks get new commits."""
    accepted = (pick for pick in run.picks if pick.review == "accepted")
    return run.with_picks(
        replace(pick, accepted=None) for pick in accepted if pick.accepted != resolution_digest(repo, pick)
    )


def with_squashed(repo: Repo, picks: Sequence[Step], gone: Step, unchanged: Container[Oid]) -> list[Step]:
    """A pick whose commit was taken out by hand may live on in another, which then answers for it."""
    changed = [pick for pick in picks if pick.new_commit not in unchanged and not pick.fold]
    resolved = {conflict.path for conflict in gone.conflicts if conflict.is_likely}
    resolved.update(mend.path for mend in gone.mends)
    own = _changed_lines(repo, gone)

    def share(pick: Step) -> tuple[int, bool]:
        lines = _changed_lines(repo, pick)
        return len(own & lines), any(path in resolved for path, _ in lines)

    host = max(changed, key=share, default=None)
    return [pick.adopting(gone) if pick is host and any(share(pick)) else pick for pick in picks]


def with_inherited(repo: Repo, run: Run, source: Run) -> Run:
    """A resolution from an earlier candidate waits again where its pick was amended or fixed up since."""
    earlier = {pick.id: pick for pick in source.picks if pick.review}
    repaired = {pick.fold for pick in run.picks if pick.origin == "repair" and not pick.reason}
    return run.with_picks(
        pick.adopting(old)
        for pick in run.picks
        if (old := earlier.get(pick.id)) and pick.new_commit and (pick.edited or pick.id in repaired)
        if resolution_digest(repo, old) != resolution_digest(repo, replace(old, new_commit=pick.new_commit))
    )


def _splices(repo: Repo, pick: Step) -> list[Splice]:
    commit = repo.commit(pick.new_commit) if pick.new_commit else None
    edits = tree_edits(repo, repo.parent_tree(commit), commit.tree) if commit else ()
    return [each for edit in edits for each in splices_of(repo, edit)]


def _changed_lines(repo: Repo, pick: Step) -> set[tuple[str, bytes]]:
    return {
        (each.path, line)
        for each in _splices(repo, pick)
        for line in set(each.old.splitlines()) ^ set(each.new.splitlines())
    }
