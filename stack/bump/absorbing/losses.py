"""Refusing a fixup that git would merge cleanly, and that would not be there afterwards."""

from collections.abc import Sequence

from stack.bump.absorbing.owners import with_parts
from stack.bump.absorbing.split import Share
from stack.bump.records.run import Run
from stack.errors import Refused
from stack.git.diffs import changes
from stack.git.merge import Merger
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.text import some

_HINT = "give no id, so that each hunk goes to its own patch; or commit the edit as a patch of its own"


def require_effect(repo: Repo, run: Run, top: Oid, shares: Sequence[Share]) -> None:
    """A hunk that takes back a later patch's change does nothing below it, and that patch then redoes it."""
    edited = repo.commit(top)
    with Merger(repo) as merger:
        for share in shares:
            target = share.into and run.pick(share.into).new_commit
            if target and target not in share.part.places:
                below = repo.commit(target).tree
                merge = merger.merge(edited.tree, below, with_parts(repo, edited, [share.part]))
                if merge.tree == below and not merge.unmerged:
                    raise Refused(
                        f"the edit to {share.part.where} takes back a change of {share.owners[-1]}, "
                        f"which comes after {share.into} and would make it again",
                        _HINT,
                    )


def require_tree(repo: Repo, made: Oid, edited: Oid) -> None:
    if paths := [change.path for change in changes(repo, edited, made)]:
        raise Refused(f"with the later patches on top, {some(paths)} would not be as you edited it", _HINT)
