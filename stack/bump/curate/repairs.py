"""Folding edits that a program made into the picks so far. No checkout is needed, and nothing stops."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from stack.bump.curate.owners import Owners, Part, with_changes
from stack.bump.curate.split import Share, absorb, mends_of, new_repair, share_of
from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.step import MadeRepair
from stack.edits import FileEdit
from stack.errors import Refused
from stack.git.history import first_parent_commits
from stack.git.objects import Oid
from stack.languages.source import word


@dataclass(frozen=True)
class RepairEdit:
    files: Sequence[FileEdit]  # each against the top, whatever the other repairs do
    home: str | None = None  # the pick for its hunks that no patch owns, such as a new import
    mends: tuple[MadeRepair, ...] = ()


def with_repair_edits(project: Project, run: Run, top: Oid, repairs: Sequence[RepairEdit]) -> tuple[Run, Oid]:
    """The run, which has to be picked again, and the tree that `top` will then have.

    A hunk with several owners goes line by line, or else to the latest. What has neither an owner nor a home
    becomes one commit on top.
    """
    repo = project.repo
    shares = _without_repeats(run, list(_shares(project, run, top, repairs)))
    edited = with_changes(
        repo, repo.commit(top), ((share.part.change, share.part.splice) for share in shares)
    )
    changed, head = absorb(project, run, top, shares, None, None)
    if repo.commit(head).tree != edited:
        left = [share for share in shares if not share.into]
        notes = "; ".join(dict.fromkeys(share.note for share in left if share.note))
        changed = new_repair(project, changed, head, edited, None, notes or None)
        changed = changed.with_picks([changed.picks[-1].with_repairs(mends_of(left))])
    return changed, edited


def _shares(project: Project, run: Run, top: Oid, repairs: Sequence[RepairEdit]) -> Iterator[Share]:
    repo, tree = project.repo, project.repo.commit(top).tree
    owners = Owners(repo, first_parent_commits(repo, run.onto.commit, top))
    ids, commits = run.ids_by_commit, {pick.id: pick.new_commit for pick in run.picks}
    for repair in repairs:
        for edit in repair.files:
            if repo.entry(tree, edit.path) != edit.before:
                raise Refused(f"{edit.path} has changed since its repair was made", "run the command again")
        for hunk in owners.parts(
            tree, repo.edit_tree(tree, {edit.path: edit.after for edit in repair.files})
        ):
            for part in owners.line_by_line(hunk) if hunk.owners[1:] else [hunk]:
                mends = _behind(part, repair.mends)
                note = " ".join(dict.fromkeys(mend.how for mend in mends)) or None
                share = replace(share_of(project, run, part), note=note, mends=mends)
                home = part.owners[0] if part.owners[1:] else None
                home = home if part.owners else commits.get(repair.home or "")
                if home and home in part.places and not part.is_upstreams:
                    share = replace(share, part=part.down_to(home), into=ids[home], reason=None)
                yield share


def _behind(part: Part, mends: Sequence[MadeRepair]) -> tuple[MadeRepair, ...]:
    """Those whose name the hunk has. An import that serves them may have none, and then stands for all."""
    old = part.splice.old if part.splice else b""
    near = [mend for mend in mends if mend.path == part.change.path] or mends
    return tuple([mend for mend in near if word(mend.symbol.rpartition(".")[2].encode()).search(old)] or near)


def _without_repeats(run: Run, shares: Sequence[Share]) -> list[Share]:
    """A hunk that several repairs have goes to the earliest of their picks."""
    found: dict[object, Share] = {}
    for share in shares:
        key = share.part.splice or share.part.change
        if key not in found or _depth(share) > _depth(found[key]):
            found[key] = share
    for one, other in combinations(found.values(), 2):
        if _overlap(one.part, other.part):
            raise Refused(
                f"two repairs change {one.part.where} in different ways", f"mend that on {run.branch}"
            )
    return list(found.values())


def _depth(share: Share) -> int:
    return len(share.part.places) if share.into else 0


def _overlap(one: Part, other: Part) -> bool:
    if {one.change.old_path, one.change.path}.isdisjoint((other.change.old_path, other.change.path)):
        return False
    if not (one.splice and other.splice):
        return True
    first, second = one.splice.span, other.splice.span
    return bool(first.start < second.stop and second.start < first.stop)
