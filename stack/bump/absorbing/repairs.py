"""Folding edits that a program made into a finished run. No checkout is needed, and nothing stops."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from stack.bump.absorbing.owners import Owners, Part, with_changes
from stack.bump.absorbing.split import Absorbed, Share, absorb, new_repair, share_of
from stack.bump.picking.advance import advance
from stack.bump.picking.replay import proceed
from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.store import load_memory
from stack.edits import FileEdit
from stack.errors import Refused
from stack.git.history import first_parent_commits
from stack.progress import Progress


@dataclass(frozen=True)
class Repair:
    files: Sequence[FileEdit]  # each against the tip, whatever the other repairs do
    home: str | None = None  # the pick for its hunks that no patch owns, such as a new import
    note: str | None = None


def fold_repairs(
    project: Project, run: Run, repairs: Sequence[Repair], summary: str, progress: Progress
) -> Absorbed:
    """One operation, after which the tip has exactly these edits; else Refused. Call it while `writing`.

    A hunk with several owners goes line by line, or else to the latest. What has neither an owner nor a home
    becomes one commit on top.
    """
    repo, tip = project.repo, project.repo.commit(run.head)
    if run.state != "done" or run.release == "promoted":
        raise Refused(f"{run.branch} is no finished candidate", "patchstack status")
    shares = _without_repeats(run, list(_shares(project, run, repairs)))
    edited = with_changes(repo, tip, ((share.part.change, share.part.splice) for share in shares))
    if edited == tip.tree:
        return Absorbed((), None)
    repo.require_identity()
    changed, head = absorb(project, run, tip.oid, shares, None, None)
    if repo.commit(head).tree != edited:
        notes = "; ".join(dict.fromkeys(share.note for share in shares if share.note and not share.into))
        changed = new_repair(project, changed, head, edited, None, notes or None)
    trial = advance(project, changed, load_memory(project), (), progress)
    if trial.stop or repo.commit(trial.head).tree != edited:
        raise Refused(f"{run.branch} has other changes waiting, so nothing was repaired", "patchstack sync")
    return Absorbed(tuple(shares), proceed(project, summary, changed, progress))


def _shares(project: Project, run: Run, repairs: Sequence[Repair]) -> Iterator[Share]:
    repo, tree = project.repo, project.repo.commit(run.head).tree
    owners = Owners(repo, first_parent_commits(repo, run.onto.commit, run.head))
    ids, commits = run.ids_by_commit, {pick.id: pick.new_commit for pick in run.picks}
    for repair in repairs:
        for edit in repair.files:
            if repo.entry(tree, edit.path) != edit.before:
                raise Refused(f"{edit.path} has changed since its repair was made", "run the command again")
        for hunk in owners.parts(
            tree, repo.edit_tree(tree, {edit.path: edit.after for edit in repair.files})
        ):
            for part in owners.line_by_line(hunk) if hunk.owners[1:] else [hunk]:
                share = replace(share_of(project, run, part), note=repair.note)
                home = part.owners[0] if part.owners[1:] else None
                home = home if part.owners else commits.get(repair.home or "")
                if home and home in part.places and not part.is_upstreams:
                    share = replace(share, part=part.down_to(home), into=ids[home], reason=None)
                yield share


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
