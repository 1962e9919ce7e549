"""The candidate branch, which people also change with plain git."""

from collections.abc import Container
from dataclasses import replace

from stack.bump.ids import fresh_id, name_commits
from stack.bump.project import Project
from stack.bump.records.run import HandEdit, Run
from stack.bump.records.step import Step
from stack.bump.records.store import current_run
from stack.compare.identity import match_commits
from stack.errors import BadInput
from stack.git.history import is_ancestor, stack_commits, was_only_committed_on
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
    if not run.stop:
        picks = _matched_again(project, run, tip)
    elif is_ancestor(repo, run.tip, tip):
        added = stack_commits(repo, Range(Revision(run.branch, run.tip), Revision(run.branch, tip)))
        names = name_commits(added, {}, _taken_ids(project, run))
        picks = [*run.picks, *map(Step.carried_repair, names, added)]
    else:
        return run
    edits = run.hand_edits
    if was_only_committed_on(repo, BRANCHES + run.branch, since=run.tip):
        changed = tuple(pick.id for pick in picks if pick not in run.picks)
        edits = (*edits, HandEdit(run.tip, tip, changed))
    return replace(run, tip=tip, picks=tuple(picks), hand_edits=edits)


def _taken_ids(project: Project, run: Run) -> list[str]:
    return [pick.id for pick in run.all_picks] + [patch.id for patch in project.stack.patches]


def _matched_again(project: Project, run: Run, tip: Oid) -> list[Step]:
    commits = stack_commits(project.repo, Range(run.onto, Revision(run.branch, tip)))
    leads = {pick.id: pick.new_commit for pick in run.picks if pick.new_commit and not pick.fold}
    names = name_commits(commits, match_commits(project.repo, leads, commits), _taken_ids(project, run))
    picks = []
    for commit, name in zip(commits, names, strict=True):
        if name in leads:
            picks += [pick.found_as(commit.oid) for pick in run.picks if pick.new_commit == leads[name]]
        else:
            picks.append(Step.carried_repair(name, commit).placed_as(commit.oid))
    present = {pick.id for pick in picks}
    for number, pick in enumerate(run.picks):
        if pick.id not in present and (pick.origin != "repair" or pick.reason or pick.is_split_away):
            picks.insert(number, pick.taken_off())
    return picks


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
    return [Step.carried_repair(fresh_id(subject, taken), repo.commit(commit), pick.id)]


def keeping_edits(project: Project, before: Run, after: Run) -> Run:
    """`after`, with a repair for each edit by hand whose commit it no longer uses."""
    afresh = {pick.id for pick in after.picks if not (pick.new_commit or pick.reason)}
    for pick in before.picks:
        if pick.id in afresh:
            repairs = edit_as_repair(project, pick, {other.id for other in after.all_picks})
            after = replace(after, picks=(*after.picks, *repairs))
    return after
