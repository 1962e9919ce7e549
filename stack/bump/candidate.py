"""The candidate branch, which people also change with plain git."""

from collections.abc import Container
from dataclasses import replace

from stack.bump.ids import fresh_id, name_commits
from stack.bump.project import Project
from stack.bump.records.acceptance import with_squashed, without_lapsed
from stack.bump.records.run import Run, Step
from stack.bump.records.store import current_run
from stack.compare.identity import match_commits
from stack.errors import BadInput
from stack.git.history import is_ancestor, stack_commits
from stack.git.merge import Merger
from stack.git.objects import Oid
from stack.git.refs import BRANCHES
from stack.git.revisions import Range, Revision, find_commit
from stack.text import short


def candidate_tip(project: Project, run: Run) -> Oid | None:
    return find_commit(project.repo, BRANCHES + run.branch)


def require_no_stop(run: Run | None) -> None:
    if run and run.stop:
        raise BadInput(
            f"the replay onto {run.onto.ref} is stopped at a conflict in {run.stop.picks[0]}",
            "resolve it and run patchstack continue, or end the run with patchstack abort",
        )


def current_candidate(project: Project) -> Run:
    """The latest run, which must be finished, with what was done to its branch by hand taken in."""
    run = current_run(project)
    if run is None:
        raise BadInput("there is no candidate yet", "make one with: patchstack replay NEW")
    return as_candidate(project, run)


def as_candidate(project: Project, run: Run) -> Run:
    require_no_stop(run)
    if run.release == "promoted":
        return run
    if candidate_tip(project, run) is None:
        restore = project.git_command("branch", run.branch, run.tip or "")
        raise BadInput(f"the candidate branch {run.branch} was deleted", f"bring it back with: {restore}")
    return with_hand_work(project, run)


def with_hand_work_if_on_base(project: Project, run: Run) -> Run:
    """A branch that was moved off its base has nothing to take in; a replay keeps it under a ref."""
    try:
        return with_hand_work(project, run)
    except BadInput:
        return run


def with_hand_work(project: Project, run: Run) -> Run:
    """Commits on top of the candidate become repairs. A rewritten one is matched to the picks again."""
    repo, tip = project.repo, candidate_tip(project, run)
    if tip is None or run.tip is None or tip == run.tip:
        return run
    taken = [pick.id for pick in run.all_picks] + [patch.id for patch in project.stack.patches]
    if run.stop:
        if not is_ancestor(repo, run.tip, tip):
            return run
        added = stack_commits(repo, Range(Revision(run.branch, run.tip), Revision(run.branch, tip)))
        named = zip(added, name_commits(added, {}, taken), strict=True)
        pending = (Step(name, commit.oid, commit.subject, "repair") for commit, name in named)
        return replace(run, tip=tip, picks=(*run.picks, *pending))

    commits = stack_commits(repo, Range(run.onto, Revision(run.branch, tip)))
    leads = {pick.id: pick.new_commit for pick in run.picks if pick.new_commit and not pick.fold}
    matched = match_commits(repo, leads, commits)
    picks = []
    for commit, name in zip(commits, name_commits(commits, matched, taken), strict=True):
        if name not in leads:
            picks.append(Step(name, commit.oid, commit.subject, "repair", "clean", commit.oid))
            continue
        edited = commit.oid != leads[name]
        group = (pick for pick in run.picks if pick.new_commit == leads[name])
        picks += [
            replace(
                pick,
                new_commit=commit.oid,
                edited=pick.edited or edited,
                unedited=pick.unedited or (leads[name] if edited else None),
            )
            for pick in group
        ]
    present = {pick.id for pick in picks}
    for pick in run.picks:
        if pick.review and pick.new_commit and pick.id not in present:
            picks = with_squashed(repo, picks, pick, set(leads.values()))
    for number, pick in enumerate(run.picks):
        # A patch that was taken out by hand keeps its place, so that `verify` asks what became of it.
        if pick.id not in present and (pick.origin != "repair" or pick.reason or pick.is_split_away):
            picks.insert(
                number, replace(pick, new_commit=None, outcome="pending") if pick.new_commit else pick
            )
    return without_lapsed(repo, replace(run, tip=tip, picks=tuple(picks)))


def edit_as_repair(project: Project, pick: Step, taken: Container[str], tell: bool = True) -> list[Step]:
    """What was edited by hand in a pick's commit, as a repair to fold into a new pick of that patch."""
    repo = project.repo
    if not (pick.edited and pick.new_commit) or pick.fold:
        return []
    edited = repo.commit(pick.new_commit)
    with Merger(repo) as merger:
        before = merger.pick(repo.commit(pick.unedited or pick.commit), repo.parent_tree(edited))
    if before.unmerged and tell:
        project.notify(f"what was edited by hand in {pick.id} stays behind, in {short(edited.oid)}")
    if before.unmerged or before.tree == edited.tree:
        return []
    subject = f"Repair {pick.id}"
    parent = repo.write_internal_commit(before.tree, edited.parents[:1])
    commit = repo.write_internal_commit(edited.tree, [parent], f"{subject}\n".encode())
    if tell:
        project.notify(
            f"{pick.id} is picked afresh, and what was edited in it by hand comes along as a repair"
        )
    return [Step(fresh_id(subject, taken), commit, subject, "repair", fold=pick.id, conflicts=pick.adopted)]


def keeping_edits(project: Project, before: Run, after: Run) -> Run:
    """`after`, with a repair for each edit by hand whose commit it no longer uses."""
    afresh = {pick.id for pick in after.picks if not (pick.new_commit or pick.reason)}
    for pick in before.picks:
        if pick.id in afresh:
            repairs = edit_as_repair(project, pick, {other.id for other in after.all_picks})
            after = replace(after, picks=(*after.picks, *repairs))
    return after
