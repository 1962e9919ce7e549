"""Folding edits that a program made into the picks so far. No checkout is needed, and nothing stops."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from stack.bump.curate.owners import Owners, Part, with_changes
from stack.bump.curate.split import Share, absorb, joined_notes, made_repairs, new_repair, share_of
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
    mends: tuple[MadeRepair, ...] = ()  # none for a person's, whose home also takes edits to upstream's lines


def with_repair_edits(project: Project, run: Run, top: Oid, repairs: Sequence[RepairEdit]) -> tuple[Run, Oid]:
    """The run, which has to be picked again, and the tree that `top` will then have.

    A hunk with several owners goes line by line, or else to the latest. What has neither an owner nor a home
    becomes one commit on top.
    """
    repo = project.repo
    shares = _without_repeats(run, list(_shares(project, run, top, repairs)))
    placed = [(share.part.change, share.part.splice) for share in shares]
    edited = with_changes(repo, repo.commit(top), placed)
    changed, head = absorb(project, run, top, shares, None, None)
    if repo.commit(head).tree != edited:
        left = [share for share in shares if not share.into]
        changed = new_repair(project, changed, head, edited, None, joined_notes(left))
        changed = changed.with_picks([changed.picks[-1].with_repairs(made_repairs(left))])
    return changed, edited


def _shares(project: Project, run: Run, top: Oid, repairs: Sequence[RepairEdit]) -> Iterator[Share]:
    repo, tree = project.repo, project.repo.commit(top).tree
    owners = Owners(repo, first_parent_commits(repo, run.onto.commit, top))
    commits = {pick.id: pick.new_commit for pick in run.picks}
    for repair in repairs:
        for edit in repair.files:
            if repo.entry(tree, edit.path) != edit.before:
                raise Refused(f"{edit.path} has changed since its repair was made", "run the command again")
        repaired = repo.edit_tree(tree, {edit.path: edit.after for edit in repair.files})
        home = commits.get(repair.home or "")
        for hunk in owners.parts(tree, repaired):
            parts = owners.line_by_line(hunk) if len(hunk.owners) > 1 else [hunk]
            for part in parts:
                yield _share(project, run, part, repair.mends, home)


def _share(project: Project, run: Run, part: Part, made: Sequence[MadeRepair], home: Oid | None) -> Share:
    """A part with several owners goes to the latest, and one with no owner goes to `home`."""
    relevant = _repairs_behind(part, made)
    note = " ".join(dict.fromkeys(repair.how for repair in relevant)) or None
    share = replace(share_of(project, run, part), note=note, mends=relevant)
    if len(part.owners) == 1 or (part.is_upstreams and made):
        return share
    target = part.owners[0] if part.owners else home
    if target and target in part.places:
        return replace(share, part=part.down_to(target), into=run.ids_by_commit[target], reason=None)
    return share


def _repairs_behind(part: Part, made: Sequence[MadeRepair]) -> tuple[MadeRepair, ...]:
    """The repairs whose symbol is in the hunk. A hunk with none, such as a new import, stands for all."""
    old = part.splice.old if part.splice else b""
    in_file = [repair for repair in made if repair.path == part.change.path] or made
    in_hunk = []
    for repair in in_file:
        name = repair.symbol.rpartition(".")[2]
        if word(name.encode()).search(old):
            in_hunk.append(repair)
    return tuple(in_hunk or in_file)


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
