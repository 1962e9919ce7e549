"""drop, fold and move: each records an intent, and brings a finished candidate in line with it."""

from collections.abc import Callable
from dataclasses import replace

from stack.bump.candidate import (
    candidate_tip,
    current_candidate,
    keeping_edits,
    require_no_stop,
    with_hand_work_if_on_base,
)
from stack.bump.curate.fixing import taken_back, without_repairs
from stack.bump.production import read_production
from stack.bump.project import Project
from stack.bump.records.operations import perform, writing
from stack.bump.records.run import Run
from stack.bump.records.store import current_run, is_live, list_runs, save_run
from stack.bump.replay.arrange import require_same_files, unapplied_intents
from stack.bump.replay.prepare import RunOptions, prepare_run, survey_production
from stack.bump.replay.replay import proceed, with_current_intents
from stack.compare.traces import has_no_trace
from stack.errors import BadInput, near_miss
from stack.manifest.model import Patch
from stack.manifest.read import check_patches, parse_manifest
from stack.manifest.write import with_stack
from stack.progress import Progress

PatchListEdit = Callable[[list[Patch]], list[Patch]]


def drop(project: Project, name: str, reason: str, progress: Progress) -> Run | None:
    return _curate(project, f"drop {name}", name, name, _set_intent(name, reason, None), progress)


def fold(project: Project, name: str, into: str, progress: Progress) -> Run | None:
    return _curate(project, f"fold {name} into {into}", name, into, _set_intent(name, None, into), progress)


def _set_intent(name: str, reason: str | None, into: str | None) -> PatchListEdit:
    def edit(patches: list[Patch]) -> list[Patch]:
        edited = []
        for patch in patches:
            if patch.id == name:
                patch = replace(patch, drop=reason, fold=into)
            edited.append(patch)
        return edited

    return edit


def move(project: Project, name: str, after: str, progress: Progress) -> Run | None:
    if name == after:
        raise BadInput(f'"{name}" cannot come after itself', "name another patch with --after")

    def edit(patches: list[Patch]) -> list[Patch]:
        others = [patch for patch in patches if patch.id != name]
        moved = [patch for patch in patches if patch.id == name]
        place = [patch.id for patch in others].index(after) + 1
        return others[:place] + moved + others[place:]

    return _curate(project, f"move {name} after {after}", name, after, edit, progress)


def require_known(name: str, known: list[str]) -> None:
    if name not in known:
        raise BadInput(
            f'there is no patch "{name}"', near_miss(name, known, "patchstack status lists the ids")
        )


def _require_same_files(project: Project, patches: list[Patch]) -> None:
    is_reordered = [patch.id for patch in patches] != [patch.id for patch in project.stack.patches]
    if is_reordered or any(patch.fold for patch in patches):
        found = read_production(project)
        commits = {patch.id: patch.commit for patch in found.patches}
        whole = [replace(patch, commit=commits[patch.id]) for patch in patches]
        require_same_files(project.repo, found.stack.base.commit, whole, found.branch_order)


def _curate(
    project: Project, summary: str, name: str, other: str, edit: PatchListEdit, progress: Progress
) -> Run | None:
    """Edit the manifest, or the run for a repair, which the manifest lacks. Returns the unreleased run."""
    with writing(project):
        ids = [patch.id for patch in project.stack.patches]
        run = current_run(project)
        if run and run.release == "promoted":
            run = None
        if name in ids and other in ids:
            return _curate_patches(project, summary, edit(list(project.stack.patches)), run, progress)
        if run and not run.stop:
            run = current_candidate(project)
        if run and name == other and name in {pick.id for pick in run.left_out}:
            return _drop_earlier_repair(project, summary, run, name, edit, progress)
        run = _require_repair(run, ids, name, other)
        return _curate_repair(project, summary, run, name, edit, progress)


def _curate_repair(
    project: Project, summary: str, run: Run, name: str, edit: PatchListEdit, progress: Progress
) -> Run:
    picks = {pick.id: pick for pick in run.picks}
    patches = edit([Patch(pick.id, pick.commit, pick.reason, pick.fold) for pick in run.picks])
    check_patches(patches)
    edited = tuple(picks[patch.id].with_intent(patch.drop, patch.fold) for patch in patches)
    changed = replace(run, picks=edited)
    if run.stop or run.release:
        perform(project, summary, [save_run(project, changed)])
        return changed
    project.repo.require_identity()
    wanted = with_current_intents(project, changed)
    repair = picks[name]
    if repair.fold and repair.new_commit and (reason := wanted.pick(name).reason):
        wanted = without_repairs(project, run, [repair], reason, progress)
    return proceed(project, summary, keeping_edits(project, run, wanted), progress)


def _curate_patches(
    project: Project, summary: str, patches: list[Patch], run: Run | None, progress: Progress
) -> Run | None:
    check_patches([replace(patch, place=None) for patch in patches])
    _require_same_files(project, patches)
    manifest = with_stack(project.manifest, project.stack.base, patches)
    wanted = None
    if run and not run.stop and not run.release:
        wanted = _rearranged(project, run, manifest)
    if wanted is None:
        perform(project, summary, manifest=manifest)
        return run
    project.repo.require_identity()
    return proceed(project, summary, wanted, progress, manifest)


def _rearranged(project: Project, run: Run, manifest: bytes) -> Run | None:
    """The finished run as this manifest wants it. None where it has first to catch up with production."""
    edited = Project(parse_manifest(manifest, project.manifest.path), project.repo, project.notify)
    if not is_live(project, run) or candidate_tip(project, run) is None:
        return None
    run = with_hand_work_if_on_base(project, run)
    wanted = with_current_intents(edited, run)
    changed = unapplied_intents(run, wanted, edited.stack.patches)
    if not any(pick.id in changed for pick in run.left_out):
        return keeping_edits(project, run, wanted)
    # The source has folded or dropped it, so it has to be picked from production.
    runs, options = list_runs(project), RunOptions(run.auto, run.likely, run.check, run.fix)
    return prepare_run(
        edited, survey_production(edited, runs), runs, run.onto.ref, str(run.source.stack), options
    )


def _drop_earlier_repair(
    project: Project, summary: str, run: Run, name: str, edit: PatchListEdit, progress: Progress
) -> Run:
    """The source has folded it into a patch, so its reverse is folded in here."""
    repair = next(pick for pick in run.left_out if pick.id == name)
    reason = edit([Patch(name, repair.commit)])[0].drop
    if repair.outcome == "folded" and not repair.reason:
        require_no_stop(run)
        project.repo.require_identity()
        if not has_no_trace(project.repo, project.repo.commit(repair.commit), run.candidate):
            run = taken_back(project, run, [repair], progress, note=f"Dropped {name}: {reason}")
    left_out = []
    for pick in run.left_out:
        if pick is repair:
            pick = pick.with_intent(reason, pick.fold)
        left_out.append(pick)
    run = replace(run, left_out=tuple(left_out))
    if run.stop:
        perform(project, summary, [save_run(project, run)])
        return run
    return proceed(project, summary, run, progress)


def _require_repair(run: Run | None, listed: list[str], name: str, other: str) -> Run:
    picks = {}
    if run:
        picks = {pick.id: pick for pick in run.picks}
    for given in (name, other):
        require_known(given, [*listed, *picks])
        if given in picks and (whole := picks[given].part_of):
            raise BadInput(f'"{given}" is a part of {whole}', f"name {whole} itself")
    if run is None or name in listed or other not in picks:
        raise BadInput(
            f'"{name}" and "{other}" are not in the same stack: one is only on the candidate',
            "name the repair first, or do this after patchstack promote",
        )
    return run
