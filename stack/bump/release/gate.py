"""The release gate: may this very commit become production? Every command that cares asks `ask`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from stack.bump.candidate import candidate_tip, with_hand_work, with_hand_work_if_on_base
from stack.bump.checking import check_range, with_checks
from stack.bump.production import guess_base
from stack.bump.project import Project
from stack.bump.records.operations import read_log
from stack.bump.records.run import Run
from stack.bump.records.store import list_runs
from stack.bump.release.points import Point, list_points
from stack.bump.release.published import colleagues_work
from stack.bump.release.strays import stray_files
from stack.bump.release.upstream import look_again, moved_release
from stack.bump.replay.prepare import survey_production
from stack.bump.replay.replay import with_current_intents
from stack.bump.replay.sources import ancestry, outdated_link
from stack.bump.review.ledger import account_run
from stack.bump.review.review import waiting
from stack.bump.setup.below_base import dropped_by
from stack.checks.findings import CheckResult
from stack.compare.fates import account
from stack.compare.records import Ledger
from stack.compare.release_names import is_newer
from stack.errors import Refused
from stack.git.history import builds_on, is_ancestor, rev_list
from stack.git.objects import Oid
from stack.git.refs import list_refs, read_ref
from stack.git.release_merges import peel
from stack.git.revisions import Range, Revision
from stack.progress import Progress
from stack.text import counted, short, some

Reason = Literal[
    "unfinished",
    "production",
    "release",
    "source",
    "published",
    "manifest",
    "review",
    "unchecked",
    "errors",
    "lost",
    "stray",
]


@dataclass(frozen=True)
class Objection:
    reason: Reason
    message: str
    hint: str


@dataclass(frozen=True)
class Ruling:
    commit: Oid  # what may be released, if nothing objects
    compared: Oid  # the production that it was held against, and so the only one that it may replace
    objections: tuple[Objection, ...]
    run: Run | None = None  # with any checks that were made for this ruling
    checks: CheckResult | None = None
    ledger: Ledger | None = None

    @property
    def refusal(self) -> Refused | None:
        return next((Refused(each.message, each.hint) for each in self.objections), None)


def ask(project: Project, proposal: Run | Point, progress: Progress, *, check: bool) -> Ruling:
    """`check` runs the checks where they are stale. Without it, that is an objection."""
    runs = list_runs(project)
    if isinstance(proposal, Run):
        return _about_run(project, proposal, runs, progress, check)
    return _about_point(project, proposal, runs, progress, check)


def _about_run(project: Project, run: Run, runs: Sequence[Run], progress: Progress, check: bool) -> Ruling:
    is_out = run.release == "promoted"
    compared = run.head if is_out else project.production().tip.commit
    if unfinished := _unfinished(project, run):
        return Ruling(run.head, compared, (unfinished,), run)
    objections = list(_moved_since_release(project, run) if is_out else _outdated(project, run, runs))
    if not (is_out and _is_pushed(project, run)):
        objections += _left_behind(project, run, runs)
        if run.onto.commit != run.production.base.commit and (moved := moved_release(project, run.onto)):
            objections.append(Objection("release", *moved))
    if unreviewed := [pick.id for _, pick in waiting(project, run, runs)]:
        message = f"{run.branch} has likely resolutions that nobody has accepted, in {some(unreviewed)}"
        objections.append(Objection("review", message, "patchstack review"))
    # Checks can take long, and a candidate that is out of date will be made again anyway.
    if check and not objections and not run.is_checked(project.manifest.checks):
        run = with_checks(project, run, progress)
        objections += filter(None, [_unfinished(project, run)])
    checks = run.checks if run.is_checked(project.manifest.checks) else None
    objections += _check_objections(run.branch, checks)
    ledger = account_run(project, run, progress)
    if ledger.lost:
        names = ", ".join(
            f"{row.id} ({short(row.commit)})" if row.id else short(row.commit) for row in ledger.lost
        )
        message = f"{run.branch} has lost {counted(len(ledger.lost), 'patch', 'patches')}: {names}"
        hint = f'replay onto {run.onto.ref} again, or record why with: patchstack drop ID --reason "..."'
        objections.append(Objection("lost", message, hint))
    else:
        objections += _unlisted_losses(project, run)
    if strays := stray_files(
        project, [run, *(with_hand_work_if_on_base(project, source) for source in ancestry(run, runs)[1:])]
    ):
        message = (
            f"{run.branch} changes {counted(len(strays), 'file')} that the old stack did not, "
            f"and no resolution or repair says why: {some(strays)}"
        )
        hint = 'take that back, or say why the patch was amended: patchstack note ID "..."'
        objections.append(Objection("stray", message, hint))
    if is_out:
        back = f"patchstack rollback {project.stack.rollback_name(run.production.base.ref)}"
        objections = [
            each
            if each.reason in ("production", "unchecked")
            else replace(each, hint=f"take the promote back with: {back}; then {each.hint}")
            for each in objections
        ]
    return Ruling(run.head, compared, tuple(objections), run, checks, ledger)


def _unlisted_losses(project: Project, run: Run) -> Iterator[Objection]:
    """What production would lose though each patch is accounted for."""
    base = run.production.base.ref
    if dropped := dropped_by(project, run):
        each = some(f'{short(commit.oid)} "{commit.subject}"' for commit in dropped)
        yield Objection(
            "lost",
            f"production has commits below its base {base} that upstream never had, and {run.branch} "
            f"drops them: {each}",
            "delete the manifest's stack and run patchstack init with upstream's own release as BASE; "
            "if they are upstream's, name its remote in the manifest and run patchstack fetch",
        )
    is_bare = run.head == run.onto.commit
    drops = {patch.id for patch in project.stack.patches if patch.drop}
    kept = [
        pick.id
        for pick in run.all_picks
        if not (
            pick.reason
            or pick.id in drops
            or pick.fold
            or pick.review
            or pick.by_hand
            or pick.origin == "repair"
        )
    ]
    if is_bare and kept:
        yield Objection(
            "lost",
            f"{run.branch} is bare {run.onto.ref}: nothing is left of {some(kept)}, which nobody dropped",
            'if the fork is no longer needed, say so of each patch: patchstack drop ID --reason "..."',
        )


def _unfinished(project: Project, run: Run) -> Objection | None:
    if run.stop:
        return Objection(
            "unfinished", f"the replay onto {run.onto.ref} is stopped at a conflict", "patchstack continue"
        )
    tip = run.head if run.release == "promoted" else candidate_tip(project, run)
    if tip != run.head:
        what = "has moved while the command ran" if tip else "was deleted"
        return Objection(
            "unfinished", f"the candidate branch {run.branch} {what}", f"patchstack replay {run.onto.ref}"
        )
    return None


def _moved_since_release(project: Project, run: Run) -> Iterator[Objection]:
    production = project.production()
    if production.base.commit != run.onto.commit or not builds_on(
        project.repo, run.head, production.tip.commit
    ):
        yield Objection(
            "production",
            f"production or its manifest was changed after {run.branch} was promoted, and is no "
            "longer that release",
            f"patchstack status; to return to the release: patchstack rollback {run.branch}",
        )


def _outdated(project: Project, run: Run, runs: Sequence[Run]) -> Iterator[Objection]:
    """How production, the source and the manifest have moved on from what the run was made of."""
    found, again = survey_production(project, runs), f"patchstack replay {run.onto.ref}"
    now, then = found.stack, run.production
    try:
        found.require_unrewritten()
    except Refused as refusal:
        yield Objection("production", refusal.message, refusal.hint)
        return
    if found.gained:
        lacking = counted(len(found.gained), "commit")
        yield Objection(
            "production", f"production has moved: it has {lacking} that the manifest lacks", "patchstack sync"
        )
    elif len({(side.base.commit, peel(project.repo, side.tip.commit)) for side in (then, now)}) > 1:
        gained = then.base.commit == now.base.commit and builds_on(
            project.repo, then.tip.commit, now.tip.commit
        )
        message = f"production has moved since {run.branch} was made"
        yield Objection("production", message, "patchstack sync" if gained and not run.release else again)
    elif changed := _changed_intents(project, run):
        in_source = any(pick.id in changed for pick in run.left_out)
        message = (
            f"{project.manifest.path.name} has a drop, fold or move that {run.branch} does not reflect: "
            f"{some(changed)}"
        )
        yield Objection("manifest", message, again if in_source or run.release else "patchstack sync")


def _is_pushed(project: Project, run: Run) -> bool:
    """With no fork to push to, a promote is the whole release."""
    fork = project.manifest.fork
    theirs = fork and read_ref(project.repo, f"refs/remotes/{fork.remote}/{project.stack.branch}")
    if fork is None or (theirs and builds_on(project.repo, run.head, theirs)):
        return True
    pushes = (operation.push_of(project.production_ref) for _, operation in read_log(project))
    return any(push and push.new and peel(project.repo, push.new) == run.head for push in pushes)


def _left_behind(project: Project, run: Run, runs: Sequence[Run]) -> Iterator[Objection]:
    """Work that was meant for this candidate, and that it does not have."""
    # Its record no longer says what waited for review in the commits that this candidate was made from.
    if stopped := next((source for source in ancestry(run, runs)[1:] if source.stop), None):
        message = f"{run.branch} was made from {stopped.branch}, whose replay is now stopped at a conflict"
        yield Objection("source", message, "patchstack continue, or patchstack abort")
    first = ancestry(run, runs)[-1]
    source = first.source.stack.tip
    if first.has_unreviewed_source and not any(
        each.release == "promoted" and each.branch == source.ref for each in runs
    ):
        message = (
            f"{first.branch} was made from {source.ref} before that was reviewed, and its record is not here"
        )
        again = f"patchstack replay {run.onto.ref} --from {project.stack.branch}"
        hint = f"patchstack fetch, once it is published; or: {again}"
        yield Objection("review", message, hint)
    if link := outdated_link(project, run, runs):
        message = f"{link.source.stack.tip.ref} has changed since {link.branch} was made from it"
        steps = dict.fromkeys(f"patchstack replay {each.onto.ref}" for each in (link, run))
        yield Objection("source", message, ", then ".join(steps))
    tip = candidate_tip(project, run)
    later = rev_list(project.repo, "--first-parent", f"{run.head}..{tip}") if tip else []
    if missing := colleagues_work(project, run) or list(map(project.repo.commit, later)):
        each = some(
            f'{short(commit.oid)} "{commit.subject}" by {commit.committer_name}' for commit in missing
        )
        hint = f"patchstack fetch; if you have both worked on it, git cherry-pick that onto {run.branch}"
        yield Objection("published", f"{run.branch} has work that this release lacks: {each}", hint)


def _changed_intents(project: Project, run: Run) -> list[str]:
    """The patches whose drop, fold or place on the candidate is not the one that is wanted now."""
    wanted = with_current_intents(project, run)
    changed, by_id = [], {pick.id: pick for pick in wanted.picks}
    for pick in run.picks:
        if (now := by_id.get(pick.id)) is None:
            changed.append(pick.fold or pick.id)  # a repair goes with the patch that it is in
            continue
        if now.reason:
            differs = pick.new_commit is not None
        else:
            differs = (
                pick.outcome == "dropped"
                or now.fold != pick.fold
                or bool(now.fold or now.is_split_away) != (pick.outcome == "folded")
            )
        changed += [pick.part_of or pick.id] * differs
    listed = {patch.id: patch for patch in project.stack.patches}
    for pick in run.left_out:
        patch = listed.get(pick.id)
        if (patch and pick.outcome == "dropped" and not (pick.skipped or patch.drop)) or (
            patch and pick.outcome == "folded" and patch.fold != pick.fold
        ):
            changed.append(pick.id)
        changed += filter(None, [pick.outdated_by(listed)])
    before, after = (
        [pick.id for pick in each.picks if pick.new_commit and not pick.fold] for each in (run, wanted)
    )
    moved = [name for name, other in zip(after, before, strict=False) if name != other]
    return list(dict.fromkeys(changed)) or moved[:1]


def _check_objections(name: str, checks: CheckResult | None) -> list[Objection]:
    if checks is None:
        return [Objection("unchecked", f"{name} has not been checked as it is now", "patchstack check")]
    if not (errors := checks.new_errors):
        return []
    message = (
        f"{name} has {counted(len(errors), 'new error')}, the first in {errors[0].path or errors[0].symbol}"
    )
    return [Objection("errors", message, "repair them on the candidate: see patchstack check and fixup")]


def _about_point(
    project: Project, point: Point, runs: Sequence[Run], progress: Progress, check: bool
) -> Ruling:
    """Going back needs no proof.

    Going to something that production never was is a release by another name.
    """
    repo, current = project.repo, project.production_tip()
    released = _released(project)
    if peel(repo, point.commit) in released:
        return Ruling(point.commit, current, ())
    for run in reversed(runs):
        if run.state == "done" and not run.release and point.commit == candidate_tip(project, run):
            look_again(project)
            return _about_run(project, with_hand_work(project, run), runs, progress, check)
    stack = Range(point.base, Revision(point.name, point.commit))
    if is_newer(repo, point.base, project.base()) and (
        objection := _as_a_bump(project, point, stack, progress)
    ):
        return Ruling(point.commit, current, (objection,))
    # The point may be production as it stands here, so errors are inherited only from below that.
    former = (oid for oid in rev_list(repo, "--first-parent", "-1000", current) if oid in released)
    before = next(former, current) if is_ancestor(repo, current, point.commit) else current
    base = guess_base(project, before)
    previous = Range(base, Revision(project.stack.branch, before)) if base else None
    checks = check_range(project, stack, previous, progress) if check else None
    return Ruling(point.commit, current, tuple(_check_objections(point.name, checks)), checks=checks)


def _as_a_bump(project: Project, point: Point, stack: Range, progress: Progress) -> Objection | None:
    """A stack on a later release that is no run's candidate now."""
    again = f"patchstack replay {point.base.ref}"
    if point.record:
        return Objection(
            "unfinished", "its candidate has changed since it was tagged", f"{again}, and promote"
        )
    dropped = {patch.commit for patch in project.patches() if patch.drop}
    lost = [
        row
        for row in account(project.repo, project.production(), stack, progress).lost
        if row.patch not in dropped
    ]
    message = (
        f"it has lost {counted(len(lost), 'patch', 'patches')}: {some(short(row.commit) for row in lost)}"
    )
    return Objection("lost", message, f"{again}, and promote") if lost else None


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
    for _, operation in read_log(project):
        if operation.command in ("promote", "fetch") and (move := operation.move_of(project.production_ref)):
            known |= set(filter(None, (move.old, move.new)))
    return known | {peel(project.repo, oid) for oid in known}
