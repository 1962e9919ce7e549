"""The picks of a source candidate, held against today's production and manifest.

A candidate's commits are worth having for their resolutions and repairs. But it was made from an earlier
production, for an earlier release. A patch that it no longer stands for is picked from production.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from stack.bump.candidate import edit_as_repair
from stack.bump.production import Production, patches_of, production_commits
from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.step import Step, folded_into
from stack.bump.replay.sources import Inherited
from stack.compare.fates import account
from stack.compare.identity import make_the_same_change
from stack.compare.traces import taken_back
from stack.compare.upstream import between
from stack.compare.verdicts import judge_picks
from stack.git.history import first_parent_commits
from stack.git.merge import Merger
from stack.git.objects import Commit, Oid
from stack.git.refs import list_refs
from stack.git.revisions import Range, Revision
from stack.manifest.model import Patch, label
from stack.text import counted

_REMOVED = "production no longer has it"
_CHANGED = "it has changed there since"


@dataclass
class _SortedPicks:
    """A source candidate's picks, by where the new run takes each from."""

    carried: list[Step] = field(default_factory=list)  # from the candidate's commit
    from_production: list[Patch] = field(default_factory=list)
    repairs: list[Step] = field(default_factory=list)  # each from its own commit, on top
    left_out: list[Step] = field(default_factory=list)


def from_record(project: Project, found: Production, record: Run, onto: Revision) -> Inherited:
    """From a candidate that a replay made."""
    today = {patch.id: patch for patch in found.patches}
    then = production_commits(project, record)
    picks = _under_todays_ids({pick.id: pick for pick in record.all_picks}, then, today)
    then = {_todays_id(name, then, today): commit for name, commit in then.items()}
    stale = {}
    for name, pick in picks.items():
        if why := _why_stale(project, pick, then, today):
            stale[name] = why
    for name in _reverted(project, found, record, picks, onto):
        stale.setdefault(name, f"{record.onto.ref} had it, or part of it, and {onto.ref} does not")
    _spread_stale(picks, today, stale)

    taken = _sort_picks(project, record.branch, picks, then, today, stale)
    if repairs := [pick.id for pick in taken.carried if pick.id not in today]:
        project.notify(
            f"carrying over {counted(len(repairs), 'repair')} of {record.branch}: {', '.join(repairs)}"
        )
    restored = _put_back(project, taken.carried, taken.from_production, list(today))
    lacking = [patch for patch in found.patches if patch.id not in picks]
    gained = carry_over(project, record.branch, lacking)
    return Inherited((*restored, *taken.repairs, *gained), tuple(taken.left_out), record.listed)


def _sort_picks(
    project: Project,
    branch: str,
    picks: Mapping[str, Step],
    then: Mapping[str, Oid],
    today: Mapping[str, Patch],
    stale: dict[str, str],
) -> _SortedPicks:
    """`then` is the production that the candidate was made from. `stale` holds a reason for each id."""
    repo = project.repo
    taken = _SortedPicks()
    for name, pick in picks.items():
        if name in then and name not in today:
            taken.left_out.append(_removed(project, pick, branch))
        elif name in stale and name in today:
            project.notify(f"{name} is picked from production, not from {branch}: {stale[name]}")
            taken.repairs += edit_as_repair(project, pick, {*picks, *today})
            taken.from_production.append(today[name])
        elif pick.part_of in stale and (pick.part_of in today or picks[pick.part_of].split_into):
            continue  # the patch that it was split from is picked whole, or not at all
        elif name in stale:
            project.notify(f"the repair {name} is picked by itself: {stale[name]}")
            taken.repairs.append(Step.carried_repair(name, repo.commit(pick.commit), pick.fold))
        elif pick.new_commit and pick.outcome != "folded":
            commit = repo.commit(pick.new_commit)
            taken.carried.append(Step(name, commit.oid, commit.subject, reason=pick.reason, fold=pick.fold))
        elif pick.outcome in ("dropped", "folded", "empty"):
            taken.left_out.append(pick.with_conflicts(()))
        elif name in today:
            project.notify(f"{name} is picked from production: it was taken off {branch} with no reason")
            taken.from_production.append(today[name])
        else:
            project.notify(f"the repair {name} is picked again: it was taken off {branch} with no reason")
            repair = Step.carried_repair(name, repo.commit(pick.commit))
            taken.repairs.append(repair.with_intent(pick.reason, None))
    return taken


def _spread_stale(picks: Mapping[str, Step], today: Mapping[str, Patch], stale: dict[str, str]) -> None:
    """One commit of the source holds a whole fold group, and a split patch is taken whole or in parts."""
    leads = {name: folded_into(picks, pick).id for name, pick in picks.items() if pick.outcome != "dropped"}
    known = 0
    while known < len(stale):
        known = len(stale)
        stale_member = {lead: name for name, lead in leads.items() if name in stale}
        for name, lead in leads.items():
            whole = picks[name].part_of
            if lead in stale_member:
                stale.setdefault(name, f"it is folded together with {stale_member[lead]}")
            if whole in stale:
                stale.setdefault(name, f"it is a part of {whole}")
            elif whole and whole in today and name in stale:
                stale[whole] = f"it was split, and {stale[name]}"


def _todays_id(name: str, then: Mapping[str, Oid], today: Mapping[str, Patch]) -> str:
    """An id may have been changed in the manifest since."""
    return next((patch.id for patch in today.values() if patch.commit == then.get(name)), name)


def _under_todays_ids(
    picks: Mapping[str, Step], then: Mapping[str, Oid], today: Mapping[str, Patch]
) -> dict[str, Step]:
    renamed = (pick.renamed(lambda name: _todays_id(name, then, today)) for pick in picks.values())
    return {pick.id: pick for pick in renamed}


def _why_stale(
    project: Project, pick: Step, then: Mapping[str, Oid], today: Mapping[str, Patch]
) -> str | None:
    """How production or the manifest has changed a patch since the candidate was made, if at all."""
    patch = today.get(pick.id)
    if patch is None:
        if pick.id in then:
            return _REMOVED
        if dropped := pick.outdated_by(today):
            return f"{dropped} is dropped now"
        return None
    if pick.id not in then:
        if make_the_same_change(project.repo, pick.commit, Oid(patch.commit)):
            return None
        return _CHANGED
    if not _is_same_patch(project, then[pick.id], Oid(patch.commit)):
        return _CHANGED
    if pick.outcome == "dropped" and not pick.skipped and not patch.drop:
        return "its drop was withdrawn"
    if pick.outcome != "folded":
        return None
    if patch.fold != pick.fold:
        return "it is dropped now" if patch.drop else "its fold was withdrawn or changed"
    if pick.fold and pick.fold in today and today[pick.fold].drop:
        return f"{pick.fold} is dropped now"
    return None


def _is_same_patch(project: Project, one: Oid, other: Oid) -> bool:
    repo = project.repo
    return repo.commit(one).message == repo.commit(other).message and make_the_same_change(repo, one, other)


def _reverted(
    project: Project, found: Production, record: Run, picks: Mapping[str, Step], onto: Revision
) -> list[str]:
    """The patches that the source's base had, wholly or in part, and that `onto` has not."""
    repo, old = project.repo, found.stack.base.commit
    commits = {patch.id: Oid(patch.commit) for patch in found.patches if patch.id in picks}
    live = {}
    for name, pick in picks.items():
        if not pick.reason:
            live[name] = repo.commit(commits.get(name, pick.commit))
    absorbed = [name for name in live if picks[folded_into(picks, picks[name]).id].is_upstream]
    verdicts = judge_picks(between(repo, old, onto.commit), [live[name] for name in absorbed])
    on_production = [live[name] for name in live if name in commits]
    partly_reverted = taken_back(repo, old, record.onto.commit, onto.commit, on_production)
    reverted = []
    for name, commit in live.items():
        if commit.oid in partly_reverted or (name in absorbed and verdicts[commit.oid].verdict != "yes"):
            reverted.append(name)
    return reverted


def _removed(project: Project, pick: Step, branch: str) -> Step:
    if not pick.is_gone:
        project.notify(f"{pick.id} of {branch} is left out: {_REMOVED}")
    return pick.reset().dropped(pick.reason or _REMOVED)


def _put_back(
    project: Project, picks: Sequence[Step], patches: Sequence[Patch], order: Sequence[str]
) -> list[Step]:
    """Each patch goes after the nearest one that comes before it in the manifest."""
    placed = list(picks)
    for patch in sorted(patches, key=lambda patch: order.index(patch.id)):
        place_after = {pick.id: number for number, pick in enumerate(placed, 1)}
        place = 0
        for name in order[: order.index(patch.id)]:
            place = place_after.get(name, place)
        placed.insert(place, _production_pick(project, patch))
    return placed


def _production_pick(project: Project, patch: Patch) -> Step:
    return Step.of(patch.id, project.repo.commit(Oid(patch.commit)), "production")


def carry_over(project: Project, branch: str, patches: Sequence[Patch]) -> list[Step]:
    if patches:
        names = ", ".join(patch.id for patch in patches)
        project.notify(f"carrying over {counted(len(patches), 'commit')} that {branch} lacks: {names}")
    return [_production_pick(project, patch) for patch in patches]


def from_content(project: Project, found: Production, stack: Range, onto: Revision) -> Inherited:
    """From a candidate made by hand.

    It has no record of what it folded or dropped, so its content has to tell.
    """
    repo, branch = project.repo, stack.tip.ref
    today = {patch.id: patch for patch in found.patches}
    copies = {patch.id: repo.commit(Oid(patch.commit)) for patch in patches_of(project, stack)}
    stale = _stale_copies(project, found, stack, onto, copies)
    for name, why in stale.items():
        project.notify(f"{name} is picked from production, not from {branch}: {why}")
    former = _former_patches(project, found)
    carried, removed = [], []
    for name, commit in copies.items():
        if name in stale:
            continue
        if name not in today and (commit.author, commit.subject) in former:
            removed.append(Step.of(name, commit))
        else:
            carried.append(Step.of(name, commit))
    restored = _put_back(project, carried, [today[name] for name in stale], list(today))
    unmatched = [patch for patch in found.patches if patch.id not in copies and patch.id not in stale]
    gained = carry_over(project, branch, _gained_since(project, found, stack, unmatched))
    left_out = tuple(_removed(project, pick, branch) for pick in removed)
    return Inherited((*restored, *gained), left_out)


def _stale_copies(
    project: Project, found: Production, stack: Range, onto: Revision, copies: Mapping[str, Commit]
) -> dict[str, str]:
    """By id, why a patch has to be picked from production and not from the candidate `stack`."""
    repo = project.repo
    commits = {patch.id: repo.commit(Oid(patch.commit)) for patch in found.patches}
    old = found.stack.base.commit
    reverted = taken_back(repo, old, stack.base.commit, onto.commit, list(commits.values()))
    stale = {}
    for name, copy in copies.items():
        if name in commits and _is_amended(project, commits[name], copy):
            stale[name] = _CHANGED
    for patch in found.patches:
        if commits[patch.id].oid in reverted and not patch.drop:
            stale.setdefault(patch.id, f"{stack.base.ref} had it, or part of it, and {onto.ref} does not")
    return stale


def _is_amended(project: Project, theirs: Commit, copy: Commit) -> bool:
    """Whether production's commit is a later version of the patch than the one that `copy` adapted."""
    repo = project.repo
    if theirs.committed_at < copy.committed_at or make_the_same_change(repo, theirs.oid, copy.oid):
        return False
    if theirs.committed_at > copy.committed_at:
        return True
    # Made in the same second: then a conflict is the only other reason for the copy to differ.
    with Merger(repo) as merger:
        merge = merger.pick(theirs, repo.parent_tree(copy))
    return not merge.unmerged and merge.tree != copy.tree


def _former_patches(project: Project, found: Production) -> set[tuple[bytes, str]]:
    """The author and subject of each commit that a rollback or a rewrite took off production."""
    repo = project.repo
    kinds = (project.ref(f"kept/{name}-") for name in ("production", label(project.stack.branch)))
    pattern = "|".join(map(re.escape, kinds))
    base = found.stack.base.commit
    former: set[tuple[bytes, str]] = set()
    for ref, tip in list_refs(repo, project.ref("kept")).items():
        if not re.fullmatch(f"({pattern})[0-9a-f]+", ref):
            continue
        commits = first_parent_commits(repo, base, tip)
        if commits and commits[0].parents == (base,):
            former.update((commit.author, commit.subject) for commit in commits)
    return former


def _gained_since(
    project: Project, found: Production, stack: Range, unmatched: Sequence[Patch]
) -> list[Patch]:
    """The patches that the candidate lacks because production got them later, and not by choice."""
    if not unmatched:
        return []
    lost = {row.patch for row in account(project.repo, found.stack, stack).lost}
    order = found.branch_order
    commit_of = {patch.id: patch.commit for patch in found.patches}
    late = {patch.id for patch in found.gained}
    for name in reversed(order):
        if commit_of[name] not in lost:
            break
        late.add(name)
    missing = [patch for patch in unmatched if patch.commit in lost]
    if older := [patch.id for patch in missing if patch.id not in late and not patch.drop]:
        project.notify(f"{stack.tip.ref} left out {', '.join(older)}; promote will ask for a reason")
    return [patch for patch in missing if patch.id in late]
