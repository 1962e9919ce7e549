"""tag, promote and rollback."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stack.bump.candidate import current_candidate
from stack.bump.checking import is_checked, with_checks
from stack.bump.ledger import Ledger, account_run
from stack.bump.picking.arrange import reordered
from stack.bump.picking.prepare import survey_production
from stack.bump.production import Survey, manifest_with, without_dangling_folds
from stack.bump.project import Project
from stack.bump.records.journal import Push
from stack.bump.records.operations import perform, writing
from stack.bump.records.run import Run
from stack.bump.records.store import keep, list_runs, save_run
from stack.bump.releasing.points import CheckState, PointPatch, PointRecord, find_point, patches_at, tag_point
from stack.bump.releasing.pushing import fork_remote, plan_push
from stack.errors import BadInput, Refused
from stack.git.checkouts import checkouts_to_update
from stack.git.history import rev_list
from stack.git.objects import Commit, Oid
from stack.git.refs import TAGS, RefChange, read_ref
from stack.git.revisions import Revision
from stack.manifest.fields import decode_manifest
from stack.manifest.model import Patch, label
from stack.progress import Progress
from stack.text import counted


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


@dataclass(frozen=True)
class Blocked:
    """A candidate that may not be promoted: it has new errors, or it lost a patch."""

    run: Run
    ledger: Ledger


def _check_state(project: Project, run: Run | None) -> tuple[CheckState, int]:
    if run is None or not is_checked(project, run):
        return "unchecked", 0
    errors = len(run.checks.new_errors)
    return "failed" if errors else "passed", errors


def _record(project: Project, run: Run | None, base: Revision, patches: Sequence[Patch]) -> PointRecord:
    listed = tuple(PointPatch(patch.id, Oid(patch.commit), patch.drop, patch.fold) for patch in patches)
    text = decode_manifest(project.manifest.content, project.manifest.path)
    return PointRecord(
        project.stack.name, "production", base, listed, *_check_state(project, run), False, text
    )


def _frozen(project: Project, found: Survey, name: str | None = None) -> tuple[RefChange, PointRecord]:
    found.require_unrewritten()
    base, tip = found.stack.base, found.stack.tip.commit
    run = next((run for run in list_runs(project) if run.tip == tip), None)
    record = _record(project, run, base, found.patches)
    return tag_point(project, name or project.stack.rollback_name(base.ref), tip, record), record


def _tag(project: Project, change: RefChange, commit: Oid, record: PointRecord) -> Tagged:
    name = change.ref.removeprefix(TAGS)
    perform(project, f"tag {name}", [change])
    return Tagged(name, commit, record, reused=change.old == change.new)


def tag_production(project: Project, name: str | None) -> Tagged:
    with writing(project):
        found = survey_production(project, list_runs(project))
        change, record = _frozen(project, found, name)
        return _tag(project, change, found.stack.tip.commit, record)


def tag_candidate(project: Project, name: str | None, force: bool) -> Tagged:
    with writing(project):
        run = current_candidate(project)
        record = replace(_record(project, run, run.onto, _candidate_patches(run)), kind="candidate")
        if record.check == "unchecked" and not force:
            raise Refused(
                f"{run.branch} has not been checked as it is now", "patchstack check, or tag --force"
            )
        if record.check == "failed" and not force:
            raise Refused(
                f"{run.branch} has {counted(record.errors, 'new error')}",
                "patchstack check shows them; repair them, or tag --force",
            )
        record, tip = replace(record, forced=record.check != "passed"), run.tip or run.onto.commit
        wanted = name or f"{project.stack.name}-{label(run.onto.ref)}-checked"
        return _tag(project, tag_point(project, wanted, tip, record), tip, record)


def _candidate_patches(run: Run) -> list[Patch]:
    """One patch for each commit. An intent that was recorded but not yet replayed stays an intent."""
    by_commit: dict[Oid, Patch] = {}
    for pick in run.picks:
        if pick.new_commit and pick.outcome != "folded":
            by_commit[pick.new_commit] = Patch(pick.id, pick.new_commit, pick.reason, pick.fold)
    return without_dangling_folds(list(by_commit.values()))


def _promoted_patches(run: Run, found: Survey) -> list[Patch]:
    intents = {patch.id: patch for patch in found.patches}
    patches = {
        patch.id: replace(intents[patch.id], commit=patch.commit) if patch.id in intents else patch
        for patch in _candidate_patches(run)
    }
    order = reordered(list(patches), list(intents), found.branch_order)
    return without_dangling_folds([patches[name] for name in order])


def _production_tip(project: Project) -> Oid:
    tip = read_ref(project.repo, project.production_ref)
    if tip is None:
        branch = project.stack.branch
        raise BadInput(
            f'production ("{branch}") is no local branch', f"patchstack fetch, or git branch {branch}"
        )
    return tip


def promote(project: Project, push: bool, dry_run: bool, progress: Progress) -> Release | Blocked:
    remote = fork_remote(project) if push else None
    with writing(project):
        run, old = current_candidate(project), _production_tip(project)
        tip = run.tip or run.onto.commit
        if run.release == "promoted":
            return _push_again(project, run, old, remote, dry_run, progress)
        found = survey_production(project, list_runs(project))
        _require_caught_up(run, found)
        was_checked = is_checked(project, run)
        run = run if was_checked else with_checks(project, run, progress)
        ledger = account_run(project, run, progress)
        if run.checks.new_errors or ledger.lost:
            if not was_checked and not dry_run:
                perform(project, f"check {run.branch}", [save_run(project, run)], incidental=True)
            return Blocked(run, ledger)
        patches = _promoted_patches(run, found)
        if unspent := [patch.id for patch in patches if patch.drop or patch.fold]:
            project.notify(
                f"{run.branch} still has {', '.join(unspent)}; the drop or fold waits for the next bump"
            )
        frozen, _ = _frozen(project, found)
        moves = (frozen, RefChange(project.production_ref, old, tip))
        pushed = plan_push(project, remote, moves) if remote else None
        checkouts_to_update(project.repo, moves[1])
        if not dry_run:
            refs = [*moves, save_run(project, replace(run, release="promoted"))]
            manifest = manifest_with(project, run.onto, patches)
            perform(project, f"promote {run.branch}", refs, manifest, push=pushed, progress=progress)
        return Release(run.onto, tip, moves, pushed, frozen.ref.removeprefix(TAGS))


def _require_caught_up(run: Run, found: Survey) -> None:
    found.require_unrewritten()
    if found.gained:
        raise Refused(
            f"production has moved: it has {counted(len(found.gained), 'commit')} that the manifest lacks",
            "patchstack sync",
        )
    if run.production.tip.commit != found.stack.tip.commit:
        raise Refused(
            f"production has moved since {run.branch} was made",
            f"patchstack sync, or if it was rewritten or rolled back: patchstack replay {run.onto.ref}",
        )


def _push_again(
    project: Project, run: Run, tip: Oid, remote: str | None, dry_run: bool, progress: Progress
) -> Release:
    """The candidate is production already. What may be left is to push that, with its rollback point."""
    pushed = None
    if remote:
        wanted = project.stack.rollback_name(run.production.base.ref)
        frozen = tag_point(project, wanted, run.production.tip.commit, _record(project, None, run.onto, ()))
        tags = [frozen] if frozen.old else []
        pushed = plan_push(project, remote, [*tags, RefChange(project.production_ref, tip, tip)])
        if not dry_run:
            perform(project, f"push {project.stack.branch}", push=pushed, progress=progress)
    return Release(run.onto, tip, (), pushed, None)


def rollback(project: Project, name: str, push: bool, dry_run: bool, progress: Progress) -> Release:
    remote = fork_remote(project) if push else None
    with writing(project):
        repo, point, old = project.repo, find_point(project, name), _production_tip(project)
        losing = tuple(
            map(repo.commit, rev_list(repo, "--first-parent", old, f"^{point.commit}", *_bases(project)))
        )
        kept = [keep(project, "production", old)] if old != point.commit else []
        moves = (*kept, RefChange(project.production_ref, old, point.commit))
        # What the remote's production loses is kept there too.
        pushed = plan_push(project, remote, moves) if remote else None
        checkouts_to_update(repo, moves[-1])
        patches = [Patch(p.id, p.commit, p.drop, p.fold) for p in patches_at(project, point)]
        wholly = _without_counterpart(project, losing, patches)
        if not dry_run:
            refs = [*moves, *_release_marks(project, point.commit, {commit.oid for commit in losing} | {old})]
            manifest = manifest_with(project, point.base, patches)
            perform(project, f"rollback {point.name}", refs, manifest, push=pushed, progress=progress)
        way_back = kept[0].ref if kept else None
        return Release(point.base, point.commit, moves, pushed, way_back, losing[::-1], wholly)


def _without_counterpart(
    project: Project, losing: Sequence[Commit], patches: Sequence[Patch]
) -> frozenset[Oid]:
    staying = {patch.id for patch in patches}
    carried = tuple(patch.commit for patch in project.stack.patches if patch.id in staying)
    return frozenset(commit.oid for commit in losing if not commit.oid.startswith(carried))


def _bases(project: Project) -> list[str]:
    """Upstream's own commits are no loss. The manifest may be what is broken, so its base is optional."""
    base = project.repo.find(f"{project.stack.base.commit or project.stack.base.ref}^0")
    return [f"^{base}"] if base else []


def _release_marks(project: Project, tip: Oid, leaving: set[Oid]) -> list[RefChange]:
    changes = []
    for run in list_runs(project):
        if run.tip == tip and run.state == "done" and run.release != "promoted":
            changes.append(save_run(project, replace(run, release="promoted")))
        elif run.tip in leaving - {tip} and run.release == "promoted":
            changes.append(save_run(project, replace(run, release="rolled-back")))
    return changes
