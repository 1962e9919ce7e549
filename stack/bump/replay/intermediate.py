"""The picks of a source candidate, held against today's production and manifest.

A candidate's commits are worth having for their resolutions and repairs. But it was made from an earlier
production, for an earlier release. A patch that it no longer stands for is picked from production.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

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


def from_record(project: Project, found: Production, record: Run, onto: Revision) -> Inherited:
    """From a candidate that a replay made."""
    repo, today = project.repo, {patch.id: patch for patch in found.patches}
    then = production_commits(project, record)
    picks = _under_todays_ids({pick.id: pick for pick in record.all_picks}, then, today)
    then = {_todays_id(name, then, today): commit for name, commit in then.items()}
    stale = dict(_stale(project, picks, then, today))
    for name in _reverted(project, found, record, picks, onto):
        stale.setdefault(name, f"{record.onto.ref} had it, or part of it, and {onto.ref} does not")
    _spread(picks, today, stale)

    carried, left_out, late, apart = [], [], [], []
    for name, pick in picks.items():
        if name in then and name not in today:
            left_out.append(_removed(project, pick, record.branch))
        elif name in stale and name in today:
            project.notify(f"{name} is picked from production, not from {record.branch}: {stale[name]}")
            apart += edit_as_repair(project, pick, {*picks, *today})
            late.append(name)
        elif pick.part_of in stale and (pick.part_of in today or picks[pick.part_of].split_into):
            continue  # the patch that it was split from is picked whole, or not at all
        elif name in stale:
            project.notify(f"the repair {name} is picked by itself: {stale[name]}")
            apart.append(Step.carried_repair(name, repo.commit(pick.commit), pick.fold))
        elif pick.new_commit and pick.outcome != "folded":
            commit = repo.commit(pick.new_commit)
            carried.append(Step(name, commit.oid, commit.subject, reason=pick.reason, fold=pick.fold))
        elif pick.outcome in ("dropped", "folded", "empty"):
            left_out.append(pick.with_conflicts(()))
        elif name in today:
            project.notify(
                f"{name} is picked from production: it was taken off {record.branch} with no reason"
            )
            late.append(name)
        else:
            project.notify(
                f"the repair {name} is picked again: it was taken off {record.branch} with no reason"
            )
            apart.append(Step.carried_repair(name, repo.commit(pick.commit)).with_intent(pick.reason, None))
    if repairs := [pick.id for pick in carried if pick.id not in today]:
        project.notify(
            f"carrying over {counted(len(repairs), 'repair')} of {record.branch}: {', '.join(repairs)}"
        )
    lacking = [patch for patch in found.patches if patch.id not in picks]
    restored = _put_back(project, carried, [today[name] for name in late], list(today))
    return Inherited(
        (*restored, *apart, *carry_over(project, record.branch, lacking)), tuple(left_out), record.listed
    )


def _spread(picks: Mapping[str, Step], today: Mapping[str, Patch], stale: dict[str, str]) -> None:
    """One commit of the source holds a whole fold group, and a split patch is taken whole or in parts."""
    leads = {
        name: folded_into(picks, picks[name]).id for name, pick in picks.items() if pick.outcome != "dropped"
    }
    known = 0
    while known < len(stale):
        known = len(stale)
        broken = {lead: name for name, lead in leads.items() if name in stale}
        for name, lead in leads.items():
            whole = picks[name].part_of
            if lead in broken:
                stale.setdefault(name, f"it is folded together with {broken[lead]}")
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


def _stale(
    project: Project,
    picks: Mapping[str, Step],
    then: Mapping[str, Oid],
    today: Mapping[str, Patch],
) -> Iterator[tuple[str, str]]:
    """The patches that production or the manifest has changed since, each with how."""
    repo = project.repo
    for name, pick in picks.items():
        patch = today.get(name)
        if patch is None:
            if name in then:
                yield name, _REMOVED
            elif dropped := pick.outdated_by(today):
                yield name, f"{dropped} is dropped now"
        elif name not in then or not _is_same_patch(project, then[name], Oid(patch.commit)):
            if not (name not in then and make_the_same_change(repo, pick.commit, Oid(patch.commit))):
                yield name, "it has changed there since"
        elif pick.outcome == "dropped" and not pick.skipped and not patch.drop:
            yield name, "its drop was withdrawn"
        elif pick.outcome == "folded" and patch.fold != pick.fold:
            yield name, "it is dropped now" if patch.drop else "its fold was withdrawn or changed"
        elif pick.outcome == "folded" and pick.fold and pick.fold in today and today[pick.fold].drop:
            yield name, f"{pick.fold} is dropped now"


def _is_same_patch(project: Project, one: Oid, other: Oid) -> bool:
    repo = project.repo
    return repo.commit(one).message == repo.commit(other).message and make_the_same_change(repo, one, other)


def _reverted(
    project: Project, found: Production, record: Run, picks: Mapping[str, Step], onto: Revision
) -> list[str]:
    """The patches that the source's base had, wholly or in part, and that `onto` has not."""
    repo, old = project.repo, found.stack.base.commit
    commits = {patch.id: Oid(patch.commit) for patch in found.patches if patch.id in picks}
    live = {
        name: repo.commit(commits.get(name, pick.commit)) for name, pick in picks.items() if not pick.reason
    }
    absorbed = [name for name in live if picks[folded_into(picks, picks[name]).id].is_upstream]
    verdicts = judge_picks(between(repo, old, onto.commit), [live[name] for name in absorbed])
    partly = taken_back(
        repo, old, record.onto.commit, onto.commit, [live[name] for name in live if name in commits]
    )
    return [
        name
        for name, commit in live.items()
        if commit.oid in partly or (name in absorbed and verdicts[commit.oid].verdict != "yes")
    ]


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
        places = {pick.id: number for number, pick in enumerate(placed, 1)}
        before = (places[name] for name in reversed(order[: order.index(patch.id)]) if name in places)
        placed.insert(
            next(before, 0), Step.of(patch.id, project.repo.commit(Oid(patch.commit)), "production")
        )
    return placed


def carry_over(project: Project, branch: str, patches: Sequence[Patch]) -> list[Step]:
    if patches:
        names = ", ".join(patch.id for patch in patches)
        project.notify(f"carrying over {counted(len(patches), 'commit')} that {branch} lacks: {names}")
    return [Step.of(patch.id, project.repo.commit(Oid(patch.commit)), "production") for patch in patches]


def from_content(project: Project, found: Production, stack: Range, onto: Revision) -> Inherited:
    """From a candidate made by hand.

    It has no record of what it folded or dropped, so its content has to tell.
    """
    repo, branch = project.repo, stack.tip.ref
    today = {patch.id: patch for patch in found.patches}
    own = {patch.id: repo.commit(Oid(patch.commit)) for patch in patches_of(project, stack)}
    commits = {name: repo.commit(Oid(patch.commit)) for name, patch in today.items()}
    reverted = taken_back(
        repo, found.stack.base.commit, stack.base.commit, onto.commit, list(commits.values())
    )
    stale = {
        name: "it has changed there since"
        for name in own
        if name in today and _is_amended(project, commits[name], own[name])
    }
    for name, commit in commits.items():
        if commit.oid in reverted and not today[name].drop:
            stale.setdefault(name, f"{stack.base.ref} had it, or part of it, and {onto.ref} does not")
    for name, why in stale.items():
        project.notify(f"{name} is picked from production, not from {branch}: {why}")
    former = _former_patches(project, found)
    picks = [Step.of(name, commit) for name, commit in own.items() if name not in stale]
    removed = [p for p in picks if p.id not in today and (own[p.id].author, p.subject) in former]
    unmatched = [patch for patch in found.patches if patch.id not in own and patch.id not in stale]
    restored = _put_back(
        project, [p for p in picks if p not in removed], [today[name] for name in stale], list(today)
    )
    return Inherited(
        (*restored, *carry_over(project, branch, _gained_since(project, found, stack, unmatched))),
        tuple(_removed(project, pick, branch) for pick in removed),
    )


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
    tips = [
        oid
        for ref, oid in list_refs(repo, project.ref("kept")).items()
        if re.fullmatch(f"({pattern})[0-9a-f]+", ref)
    ]
    base = found.stack.base.commit
    stacks = (first_parent_commits(repo, base, tip) for tip in tips)
    return {
        (c.author, c.subject)
        for commits in stacks
        if commits and commits[0].parents == (base,)
        for c in commits
    }


def _gained_since(
    project: Project, found: Production, stack: Range, unmatched: Sequence[Patch]
) -> list[Patch]:
    if not unmatched:
        return []
    lost = {row.patch for row in account(project.repo, found.stack, stack).lost}
    order = found.branch_order
    commit_of = {patch.id: patch.commit for patch in found.patches}
    last_carried = max((n for n, name in enumerate(order) if commit_of[name] not in lost), default=-1)
    late = {*order[last_carried + 1 :], *(patch.id for patch in found.gained)}
    missing = [patch for patch in unmatched if patch.commit in lost]
    if older := [patch.id for patch in missing if patch.id not in late and not patch.drop]:
        project.notify(f"{stack.tip.ref} left out {', '.join(older)}; promote will ask for a reason")
    return [patch for patch in missing if patch.id in late]
