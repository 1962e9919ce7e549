"""tag, promote and rollback."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stack.bump.candidate import current_candidate
from stack.bump.production import Production, manifest_following, without_dangling_folds
from stack.bump.project import Project
from stack.bump.records import journal
from stack.bump.records.journal import Push
from stack.bump.records.operations import Kind, perform, writing
from stack.bump.records.released import save_released
from stack.bump.records.run import Run
from stack.bump.records.step import Step
from stack.bump.records.store import keep, list_runs, save_run
from stack.bump.release import gate
from stack.bump.release.choice import choose_candidate
from stack.bump.release.landing import landed_as, landing, release_marks
from stack.bump.release.points import (
    CheckState,
    Point,
    PointPatch,
    PointRecord,
    find_point,
    patches_at,
    point_name,
    tag_point,
)
from stack.bump.release.published import look_at_published
from stack.bump.release.pushing import described, fork_remote, push_production
from stack.bump.release.ruling import Ruling
from stack.bump.release.undo import take_back_last
from stack.bump.release.upstream import look_again
from stack.bump.replay.prepare import survey_production
from stack.bump.standing import standing_in
from stack.errors import Refused
from stack.git.checkouts import checkouts_to_update
from stack.git.history import first_parent_commits
from stack.git.objects import Commit, Oid
from stack.git.refs import BRANCHES, TAGS, RefChange, read_ref
from stack.git.release_merges import peel
from stack.git.revisions import Revision
from stack.manifest.model import Patch, label
from stack.progress import Progress


@dataclass(frozen=True)
class Tagged:
    name: str
    commit: Oid
    record: PointRecord
    reused: bool


@dataclass(frozen=True)
class Release:
    """A move of production, made or only foreseen."""

    base: Revision
    tip: Oid
    refs: tuple[RefChange, ...]
    push: Push | None
    way_back: str | None  # the ref that holds the old production; None if it did not move
    losing: tuple[Commit, ...] = ()
    wholly: frozenset[Oid] = frozenset()  # those of which the new production has no earlier version
    ruling: Ruling | None = None  # of a promotion


def _check_state(project: Project, run: Run | None) -> tuple[CheckState, int]:
    if run is None or not run.is_checked(project.manifest.checks):
        return "unchecked", 0
    errors = len(run.checks.new_errors)
    return "failed" if errors else "passed", errors


def _record(project: Project, run: Run | None, base: Revision, patches: Sequence[Patch]) -> PointRecord:
    listed = tuple(PointPatch(patch.id, Oid(patch.commit), patch.drop, patch.fold) for patch in patches)
    return PointRecord(project.stack.name, "production", base, listed, *_check_state(project, run), False)


def _frozen(
    project: Project, found: Production, name: str | None, dry_run: bool
) -> tuple[RefChange, PointRecord]:
    found.require_unrewritten()
    base, tip = found.stack.base, found.stack.tip.commit
    run = next((run for run in list_runs(project) if run.tip == peel(project.repo, tip)), None)
    record = _record(project, run, base, found.patches)
    return tag_point(project, name or project.stack.rollback_name(base.ref), tip, record, dry_run), record


def _tag(project: Project, change: RefChange, commit: Oid, record: PointRecord) -> Tagged:
    name = change.ref.removeprefix(TAGS)
    perform(project, f"tag {name}", [change])
    return Tagged(name, commit, record, reused=change.old == change.new)


def tag_production(project: Project, name: str | None) -> Tagged:
    with writing(project):
        found = survey_production(project, list_runs(project))
        change, record = _frozen(project, found, name, dry_run=False)
        return _tag(project, change, found.stack.tip.commit, record)


def tag_candidate(project: Project, name: str | None, force: bool, progress: Progress) -> Tagged:
    with writing(project):
        run = current_candidate(project)
        refusal = gate.about_run(project, run, progress).refusal
        if refusal and not force:
            raise Refused(refusal.message, f"{refusal.hint}; or tag --force")
        record = _record(project, run, run.onto, _candidate_patches(run))
        record, tip = replace(record, kind="candidate", forced=refusal is not None), run.head
        wanted = name or f"{project.stack.name}-{label(run.onto.ref)}-checked"
        return _tag(project, tag_point(project, wanted, tip, record), tip, record)


def _candidate_patches(run: Run) -> list[Patch]:
    """One patch for each commit. An intent that was recorded but not yet replayed stays an intent."""
    by_commit: dict[Oid, Patch] = {}
    for pick in run.picks:
        if pick.new_commit and pick.outcome != "folded":
            by_commit[pick.new_commit] = Patch(pick.id, pick.new_commit, pick.reason, pick.fold)
    return without_dangling_folds(list(by_commit.values()))


def promote(
    project: Project, name: str | None, push: bool, dry_run: bool, progress: Progress
) -> Release | Ruling:
    """A ruling is returned where it objects."""
    if push:
        fork_remote(project)
    with writing(project):
        before = project.production_tip()
        own = {run.branch for run in list_runs(project)}
        chosen = choose_candidate(project, name, may_take=not dry_run)
        result = None
        try:
            result = _promote(project, chosen, push, dry_run, progress)
            return result
        finally:
            is_refused = not (isinstance(result, Release) or journal.is_pending(project))
            # A colleague's run was taken only in order to release it.
            if is_refused and chosen.branch not in own and project.production_tip() == before:
                take_back_last(project)


def _promote(
    project: Project, chosen: Run, push: bool, dry_run: bool, progress: Progress
) -> Release | Ruling:
    look_again(project)
    if push:
        look_at_published(project, chosen, progress)
    ruling = gate.about_run(project, chosen, progress, check=True)
    run = ruling.run or chosen
    is_out = run.release == "promoted"
    # What a whole check found beyond a stepwise one is for `review` to show, even after a dry run.
    is_news = ruling.objections and chosen.checks.is_stepwise
    if run != chosen and (is_news or not dry_run) and (ruling.objections or is_out):
        perform(project, f"check {run.branch}", [save_run(project, run)], incidental=True)
    if ruling.objections:
        return ruling
    if is_out:
        return _push_again(project, run, push, dry_run, progress)
    frozen, _ = _frozen(project, survey_production(project, list_runs(project)), None, dry_run)
    subject = f"Release {project.stack.name} on {run.onto.ref}"
    new = landing(project, ruling.compared, ruling.commit, run.onto, subject)
    moves = (frozen, RefChange(project.production_ref, ruling.compared, new))
    record = save_released(project, run.onto, new, _candidate_patches(run))
    pushed = (
        push_production(project, new, ruling.compared, [frozen, record], False, progress) if push else None
    )
    checkouts_to_update(project.repo, moves[1])
    if not dry_run:
        promoted = _as_promoted(project, run)
        ruling = replace(ruling, run=promoted)
        unmoved = RefChange(BRANCHES + run.branch, ruling.commit, ruling.commit)
        refs = [
            *_with_pushed_tags(project, moves, pushed),
            unmoved,
            record,
            save_run(project, promoted),
        ]
        manifest = manifest_following(project, run.onto, _candidate_patches(run))
        perform(
            project, f"promote {run.branch}", refs, manifest, kind="promote", push=pushed, progress=progress
        )
    return Release(run.onto, new, moves, pushed, frozen.ref.removeprefix(TAGS), ruling=ruling)


def _with_pushed_tags(project: Project, moves: Sequence[RefChange], push: Push | None) -> list[RefChange]:
    """A tag that was made again for the push replaces ours too, or git fetch would complain of the two."""
    changes = {move.ref: move for move in moves}
    for pushed in push.refs if push else ():
        if pushed.ref.startswith(TAGS):
            changes[pushed.ref] = RefChange(pushed.ref, read_ref(project.repo, pushed.ref), pushed.new)
    return list(changes.values())


def _as_promoted(project: Project, run: Run) -> Run:
    """With the manifest's reasons for what the candidate lacks, since the manifest will forget them."""
    drops = {patch.id: patch.drop for patch in project.stack.patches}

    def explained(picks: Sequence[Step]) -> tuple[Step, ...]:
        return tuple(pick.with_intent(pick.reason or drops.get(pick.id), pick.fold) for pick in picks)

    known = {pick.id for pick in run.all_picks}
    unpicked = [
        Step.of(patch.id, project.repo.commit(Oid(patch.commit))).dropped(patch.drop)
        for patch in project.patches()
        if patch.drop and patch.id not in known
    ]
    return replace(
        run, release="promoted", picks=explained(run.picks), left_out=(*explained(run.left_out), *unpicked)
    )


def _push_again(project: Project, run: Run, push: bool, dry_run: bool, progress: Progress) -> Release:
    """The candidate is production already. What may be left is to push that, with its rollback point."""
    pushed, tip = None, project.production_tip()
    released = landed_as(project, run.candidate)
    if push:
        wanted = project.stack.rollback_name(run.production.base.ref)
        frozen = TAGS + point_name(project.repo, wanted, run.production.tip.commit)
        tag = read_ref(project.repo, frozen)
        way_back = [RefChange(frozen, tag, tag)] if tag else []
        if record := read_ref(project.repo, project.ref("release")):
            way_back.append(RefChange(project.ref("release"), record, record))
        pushed = push_production(project, released, released, way_back, False, progress)
        if not dry_run:
            perform(
                project,
                f"push {project.stack.branch}",
                _with_pushed_tags(project, [], pushed),
                push=pushed,
                incidental=True,
                progress=progress,
            )
    if tip != released:
        later = described(project, tip, released)
        project.notify(
            f"{project.stack.branch} has {later} on top of the release; promote pushes none of them"
        )
    return Release(run.onto, released, (), pushed, None)


def rollback(
    project: Project, name: str, push: bool, force: bool, dry_run: bool, progress: Progress
) -> Release:
    if push:
        fork_remote(project)
    with writing(project):
        repo, point = project.repo, find_point(project, name)
        ruling = gate.about_point(project, point, progress, check=not force)
        if (refusal := ruling.refusal) and not force:
            raise Refused(
                f"{point.name} has never been production, and {refusal.message}",
                f"{refusal.hint}; to go there all the same, add --force",
            )
        old = ruling.compared
        patches = []
        for patch in patches_at(project, point):
            standing = standing_in(repo.commit(patch.commit))
            patches.append(Patch(patch.id, patch.commit, patch.drop, patch.fold, upstream=standing))
        losing = _losing(project, old, point)
        subject = f"Roll {project.stack.name} back to {point.name}"
        new = landing(project, old, ruling.commit, point.base, subject)
        kept = [keep(project, "production", old)] if old != new else []
        moves = (*kept, RefChange(project.production_ref, old, new))
        record = save_released(project, point.base, new, patches)
        pushed = push_production(project, new, old, [record], True, progress) if push else None
        checkouts_to_update(repo, moves[-1])
        wholly = _without_counterpart(project, losing, patches)
        if not dry_run:
            leaving = {commit.oid for commit in losing} | {peel(repo, old)}
            marks = release_marks(project, point.base, point.commit, leaving)
            refs = [*_with_pushed_tags(project, moves, pushed), *marks, record]
            manifest = manifest_following(project, point.base, patches)
            kind: Kind = "follow" if _is_on_the_fork(project, point) else "rollback"
            perform(
                project, f"rollback {point.name}", refs, manifest, kind=kind, push=pushed, progress=progress
            )
        way_back = kept[0].ref if kept else None
        return Release(point.base, new, moves, pushed, way_back, losing, wholly)


def _is_on_the_fork(project: Project, point: Point) -> bool:
    """Whether the point is the fork's production, as this clone last saw it."""
    home = project.manifest.fork or project.manifest.upstream
    theirs = home and read_ref(project.repo, f"refs/remotes/{home.remote}/{project.stack.branch}")
    return theirs == point.commit


def _losing(project: Project, old: Oid, point: Point) -> tuple[Commit, ...]:
    """Upstream's own commits are no loss. The manifest may be what is broken, so its base is optional."""
    repo, known = project.repo, project.stack.base
    if project.stack.promote == "merge" and repo.commit(old).tree == repo.commit(point.commit).tree:
        return ()
    base = repo.find(f"{known.commit or known.ref}^0") or point.base.commit
    staying = {commit.oid for commit in first_parent_commits(repo, point.base.commit, point.commit)}
    own = {commit.oid for commit in first_parent_commits(repo, point.base.commit, old)} - staying
    return tuple(commit for commit in first_parent_commits(repo, base, old) if commit.oid in own)


def _without_counterpart(
    project: Project, losing: Sequence[Commit], patches: Sequence[Patch]
) -> frozenset[Oid]:
    staying = {patch.id for patch in patches}
    carried = tuple(patch.commit for patch in project.stack.patches if patch.id in staying)
    return frozenset(commit.oid for commit in losing if not commit.oid.startswith(carried))
