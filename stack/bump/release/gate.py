"""The release gate: may this very commit be shipped? Every command that ships, or ends a step, asks here."""

import functools
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stack.bump.candidate import candidate_tip, with_hand_work
from stack.bump.checking import check_range, run_checks
from stack.bump.production import guess_base
from stack.bump.project import Project
from stack.bump.records.operations import read_log
from stack.bump.records.reviews import load_reviews
from stack.bump.records.run import Run
from stack.bump.records.store import current_run, is_live, list_runs
from stack.bump.release import objections as objecting
from stack.bump.release.newest import is_early_warning
from stack.bump.release.points import Point, list_points
from stack.bump.release.ruling import Hint, Objection, Ruling
from stack.bump.release.upstream import look_again
from stack.bump.review.compare import decisions_of_stack, find_decisions
from stack.bump.review.decision import Decision, Decisions
from stack.bump.review.ledger import account_run, compare_run, with_reasons
from stack.compare.fates import account
from stack.compare.records import Ledger
from stack.compare.release_names import is_newer
from stack.errors import StackError
from stack.git.history import builds_on, first_parent_commits, is_ancestor, reflog, rev_list
from stack.git.objects import Oid
from stack.git.refs import list_refs, read_ref
from stack.git.release_merges import peel
from stack.git.revisions import Range, Revision
from stack.progress import Progress
from stack.storage.workers import beside
from stack.text import counted, short, some


def about_run(project: Project, run: Run, progress: Progress, *, check: bool = False) -> Ruling:
    """`check` runs the checks where they are stale. Without it, that is an objection."""
    is_out = run.release == "promoted"
    compared = run.head if is_out else project.production().tip.commit
    progress("Finding the decisions", 0, 0)
    found = list(objecting.unfinished(project, run))
    comparison = None
    if found or _is_all_clean(run):
        decisions = find_decisions(project, run)
    else:
        with beside(project.repo, functools.partial(compare_run, project, run)) as compared_beside:
            decisions = find_decisions(project, run)
            progress("Comparing the stacks", 0, 0)
            comparison = compared_beside()
    if found:
        return Ruling(run.head, compared, tuple(found), run, decisions=decisions, steps=found[0].steps)
    found += objecting.moved_since_release(project, run) if is_out else objecting.outdated(project, run)
    is_final = is_out and _is_pushed(project, run)
    if not is_final:
        found += objecting.left_behind(project, run)
        found += objecting.moved_tag(project, run)
        found += objecting.unreviewed(project, run.branch, decisions, run)
    # Checks can take long, and a candidate that is out of date will be made again anyway.
    if check and not found and (run.checks.is_stepwise or not run.is_checked(project.manifest.checks)):
        run = run_checks(project, run, progress, stepwise=False)
        decisions = find_decisions(project, run)
        found += objecting.unreviewed(project, run.branch, decisions, run)
        found += objecting.unfinished(project, run)
    checks = run.checks if run.is_checked(project.manifest.checks) else None
    found += objecting.failed_checks(run.branch, checks, run)
    ledger = None
    if _may_have_lost(run, decisions, found):
        comparison = comparison or compare_run(project, run, progress)
        ledger = with_reasons(project, run, comparison, decisions, progress)
    found += objecting.losses(project, run, ledger)
    if is_out:
        found = [_after_promote(project, run, objection) for objection in found]
    elif (latest := current_run(project)) and latest.branch != run.branch:
        found = [_after_returning(run, objection) for objection in found]
    steps = _next_steps(project, run, found, is_final)
    return Ruling(run.head, compared, tuple(found), run, checks, decisions, ledger, steps)


def about_production(project: Project) -> Ruling:
    """For when there is no run to ask about."""
    tip = project.production().tip.commit
    return Ruling(tip, tip, steps=_between_bumps(project))


def ledger_of(project: Project, ruling: Ruling, progress: Progress) -> Ledger | None:
    """For a report, which lists every patch even where the gate had no need to ask."""
    if ruling.ledger or ruling.run is None or "unfinished" in ruling.reasons:
        return ruling.ledger
    return account_run(project, ruling.run, ruling.decisions, progress)


def _is_all_clean(run: Run) -> bool:
    return run.source.kind == "production" and all(pick.outcome == "clean" for pick in run.picks)


def _may_have_lost(run: Run, decisions: Decisions, found: Sequence[Objection]) -> bool:
    """A stack that is git's own merge, with every pick clean, has all that production has."""
    is_outdated = any(objection.reason == "production" for objection in found)
    return (
        not _is_all_clean(run) or any(decision.kind != "doubt" for decision in decisions.all) or is_outdated
    )


def _after_promote(project: Project, run: Run, objection: Objection) -> Objection:
    if objection.reason in ("production", "unchecked") or objection.steps[0].command == "patchstack review":
        return objection
    point = shlex.quote(project.stack.rollback_name(run.production.base.ref))
    back = Hint(f"patchstack rollback {point}", "take the promote back first")
    return replace(objection, steps=(back, *objection.steps))


def _after_returning(run: Run, objection: Objection) -> Objection:
    """Review and repairs act on the latest run, and this is an earlier one."""
    if objection.steps[0].command.startswith(
        ("patchstack replay", "patchstack continue", "patchstack fetch")
    ):
        return objection
    command = objecting.replay_again(run) + (" --likely" if run.likely else "")
    return replace(objection, steps=(Hint(command, "go back to that candidate"), *objection.steps))


def _next_steps(project: Project, run: Run, found: Sequence[Objection], is_final: bool) -> tuple[Hint, ...]:
    is_out = run.release == "promoted"
    if is_out and (is_final or any(objection.reason == "production" for objection in found)):
        return _between_bumps(project)
    if found:
        # What changes the text comes before its review, and the review shows what a loss is about.
        last = {"review": 1, "lost": 2}
        return min(found, key=lambda objection: last.get(objection.reason, 0)).steps
    promote = "patchstack promote"
    if any(is_live(project, other) and other.branch != run.branch for other in list_runs(project)):
        promote += f" {shlex.quote(run.branch)}"
    if is_out:
        return (Hint(f"{promote} --push", "nothing has been pushed yet"),)
    if run.release == "rolled-back":
        return Hint(objecting.replay_again(run), "start again"), Hint(
            promote, "only if it should be released again"
        )
    if is_early_warning(project, run.onto):
        wait = Hint("patchstack bump", "at the next release; what you resolved here is remembered")
        return wait, Hint(promote, f"only if {project.stack.branch} should leave upstream's releases")
    why = f"make it {project.stack.branch}" + ("" if run.checks.is_tested else ", untested")
    return Hint(promote, why), Hint("patchstack report", "the pull request's description")


def _between_bumps(project: Project) -> tuple[Hint, ...]:
    for objection in objecting.unlisted_production(project):
        return objection.steps
    return (Hint("patchstack plan", "forecast the next bump"),)


def _is_pushed(project: Project, run: Run) -> bool:
    """With no fork to push to, a promote is the whole release."""
    fork = project.manifest.fork
    theirs = fork and read_ref(project.repo, f"refs/remotes/{fork.remote}/{project.stack.branch}")
    if fork is None or (theirs and builds_on(project.repo, run.head, theirs)):
        return True
    pushes = (operation.push_of(project.production_ref) for operation in read_log(project).values())
    return any(push and push.new and peel(project.repo, push.new) == run.head for push in pushes)


def about_point(project: Project, point: Point, progress: Progress, *, check: bool) -> Ruling:
    """Going back needs no proof. Going to what production never was is a release by another name."""
    current, released = project.production_tip(), _released(project)
    if peel(project.repo, point.commit) in released:
        return Ruling(point.commit, current, _rejected_before_its_push(project, point.commit))
    if run := _run_with_tip(project, point.commit):
        look_again(project)
        return about_run(project, run, progress, check=check)
    if not check:
        return Ruling(point.commit, current, tuple(objecting.failed_checks(point.name, None, None)))
    stack = Range(point.base, Revision(point.name, point.commit))
    found = list(_as_a_bump(project, point, stack, progress)) or list(_unreviewed_stack(project, stack))
    if found:
        return Ruling(point.commit, current, tuple(found))
    checks = check_range(project, stack, _stack_before(project, point, released), progress, stepwise=False)
    return Ruling(
        point.commit, current, tuple(objecting.failed_checks(point.name, checks, None)), checks=checks
    )


def about_range(project: Project, stack: Range, progress: Progress) -> Ruling:
    """For patch files. Only a candidate, or another stack on a later release, is shipped by them unasked."""
    tip = stack.tip.commit
    if peel(project.repo, tip) in _released(project) or is_ancestor(
        project.repo, tip, project.production().tip.commit
    ):
        return Ruling(tip, tip, _rejected_before_its_push(project, tip))
    if run := _run_with_tip(project, tip):
        return about_run(project, run, progress, check=True)
    is_later = is_newer(project.repo, stack.base, project.base())
    return Ruling(tip, tip, tuple(_unreviewed_stack(project, stack)) if is_later else ())


def _rejected_before_its_push(project: Project, commit: Oid) -> tuple[Objection, ...]:
    """What was promoted only in this clone has not been production for anybody else."""
    if all(review.is_accepted for review in load_reviews(project).entries):
        return ()
    for run in list_runs(project):
        if run.release and builds_on(project.repo, run.head, commit) and not _is_pushed(project, run):
            rejected = [
                decision for decision in find_decisions(project, run).all if decision.state == "rejected"
            ]
            return tuple(objecting.unreviewed(project, run.branch, Decisions(tuple(rejected)), run))
    return ()


def _run_with_tip(project: Project, tip: Oid) -> Run | None:
    for run in reversed(list_runs(project)):
        if run.state == "done" and not run.release and tip == candidate_tip(project, run):
            return with_hand_work(project, run)
    return None


def _stack_before(project: Project, point: Point, released: set[Oid]) -> Range | None:
    """The point may be production as it stands here, so errors are inherited only from below that."""
    before = current = project.production_tip()
    if is_ancestor(project.repo, current, point.commit):
        line = rev_list(project.repo, "--first-parent", "-1000", current)
        before = next((commit for commit in line if commit in released), current)
    base = guess_base(project, before)
    return Range(base, Revision(project.stack.branch, before)) if base else None


def _as_a_bump(project: Project, point: Point, stack: Range, progress: Progress) -> Iterator[Objection]:
    """A stack on a later release that is no run's candidate now."""
    if not is_newer(project.repo, point.base, project.base()):
        return
    again = Hint(f"patchstack replay {shlex.quote(point.base.ref)}", "and promote")
    if point.record:
        yield Objection.of("unfinished", "its candidate has changed since it was tagged", again)
        return
    dropped = {patch.commit for patch in project.patches() if patch.drop}
    lost = [
        row
        for row in account(project.repo, project.production(), stack, progress).lost
        if row.patch not in dropped
    ]
    if lost:
        names = some(short(row.commit) for row in lost)
        yield Objection.of("lost", f"it has lost {counted(len(lost), 'patch', 'patches')}: {names}", again)


def _unreviewed_stack(project: Project, stack: Range) -> Iterator[Objection]:
    """Text that production never had, and nobody accepted. On the same base, patches may be left out."""
    repo = project.repo
    try:
        production = project.production()
    except StackError:
        return  # the manifest may be what is broken, and then going back has to work
    had = {row.partition(" ")[0] for row in reflog(repo.git, project.production_ref)}
    if stack.tip.commit in had or is_ancestor(repo, stack.tip.commit, production.tip.commit):
        return
    is_later = is_newer(repo, stack.base, production.base)
    if not is_later and stack.base.commit != production.base.commit:
        return
    waiting = decisions_of_stack(project, stack).waiting
    if not is_later:
        waiting = [decision for decision in waiting if _adds_text(project, production, decision)]
    for objection in objecting.unreviewed(project, "it", Decisions(tuple(waiting)), None):
        source = shlex.quote(f"{stack.base.ref}..{stack.tip.ref}")
        step = Hint(
            f"patchstack replay {shlex.quote(stack.base.ref)} --from {source}", "then review and promote"
        )
        yield replace(objection, steps=(step,))


def _adds_text(project: Project, production: Range, decision: Decision) -> bool:
    """Whether it has a line that neither the base nor any patch of production has in that file."""
    assert decision.difference
    repo, lines = project.repo, set(decision.difference.result.splitlines())
    commits = first_parent_commits(repo, production.base.commit, production.tip.commit)
    for commit in (production.base.commit, *(commit.oid for commit in commits)):
        lines.difference_update((repo.file(commit, decision.path) or b"").splitlines())
    return bool(lines)


def _released(project: Project) -> set[Oid]:
    """The commits that are known to have been production, here or on a remote."""
    known = {
        point.commit
        for point in list_points(project)
        if not (point.record and point.record.kind == "candidate")
    }
    fork, upstream, branch = project.manifest.fork, project.manifest.upstream, project.stack.branch
    copies = list_refs(project.repo, f"refs/remotes/{fork.remote if fork else '*'}/{branch}")
    # Upstream may have a branch of the same name, with none of the patches.
    known |= {
        oid
        for ref, oid in copies.items()
        if fork or ref != f"refs/remotes/{upstream.remote if upstream else 'upstream'}/{branch}"
    }
    for operation in read_log(project).values():
        if operation.kind in ("promote", "fetch") and (move := operation.move_of(project.production_ref)):
            known |= set(filter(None, (move.old, move.new)))
    return known | {peel(project.repo, oid) for oid in known}
