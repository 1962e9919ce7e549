"""Curating: drop, fold and move record an intent, and fixup changes the candidate."""

from collections.abc import Callable
from dataclasses import replace

from stack.bump.candidate import current_candidate, keeping_edits
from stack.bump.ids import fresh_id
from stack.bump.picking.replay import proceed, with_current_intents
from stack.bump.project import Project
from stack.bump.records.operations import perform, writing
from stack.bump.records.run import Pick, Run
from stack.bump.records.store import current_run, save_run
from stack.errors import BadInput, near_miss
from stack.git.checkouts import checkouts_of, stage_changes
from stack.git.refs import BRANCHES, RefChange
from stack.manifest.model import Patch
from stack.manifest.read import check_patches
from stack.manifest.write import with_stack
from stack.progress import Progress


def drop(project: Project, name: str, reason: str) -> Run | None:
    def edit(patches: list[Patch]) -> list[Patch]:
        return [replace(patch, drop=reason, fold=None) if patch.id == name else patch for patch in patches]

    return _curate(project, f"drop {name}", name, name, edit)


def fold(project: Project, name: str, into: str) -> Run | None:
    def edit(patches: list[Patch]) -> list[Patch]:
        return [replace(patch, drop=None, fold=into) if patch.id == name else patch for patch in patches]

    return _curate(project, f"fold {name} into {into}", name, into, edit)


def move(project: Project, name: str, after: str) -> Run | None:
    if name == after:
        raise BadInput(f'"{name}" cannot come after itself', "name another patch with --after")

    def edit(patches: list[Patch]) -> list[Patch]:
        others = [patch for patch in patches if patch.id != name]
        place = [patch.id for patch in others].index(after) + 1
        return [*others[:place], *(patch for patch in patches if patch.id == name), *others[place:]]

    return _curate(project, f"move {name} after {after}", name, after, edit)


def _require_known(name: str, known: list[str]) -> None:
    if name not in known:
        raise BadInput(
            f'there is no patch "{name}"', near_miss(name, known, "patchstack status lists the ids")
        )


def _curate(
    project: Project, summary: str, name: str, other: str, edit: Callable[[list[Patch]], list[Patch]]
) -> Run | None:
    """Edit the manifest, or the run for a repair, which the manifest lacks. Gives the unreleased run."""
    with writing(project):
        listed = list(project.stack.patches)
        ids = [patch.id for patch in listed]
        run = current_run(project)
        run = None if run and run.release == "promoted" else run
        if name in ids and other in ids:
            patches = edit(listed)
            check_patches([replace(patch, place=None) for patch in patches])
            perform(project, summary, manifest=with_stack(project.manifest, project.stack.base, patches))
            return run
        run = current_candidate(project) if run and not run.stop else run
        picks = {pick.id: pick for pick in run.picks} if run else {}
        if run and name == other and name not in ids and name in {pick.id for pick in run.left_out}:
            # A repair that the source had folded away: all that is left to record is why it may be gone.
            left_out = (
                replace(p, reason=edit([Patch(p.id, p.commit)])[0].drop or p.reason) for p in run.left_out
            )
            run = replace(run, left_out=tuple(left_out))
            perform(project, summary, [save_run(project, run)])
            return run
        for given in (name, other):
            _require_known(given, [*ids, *picks])
        if run is None or name in ids or other not in picks:
            raise BadInput(
                f'"{name}" and "{other}" are not in the same stack: one is only on the candidate',
                "name the repair first, or do this after patchstack promote",
            )
        patches = edit([Patch(pick.id, pick.commit, pick.reason, pick.fold) for pick in run.picks])
        check_patches(patches)
        run = replace(run, picks=tuple(replace(picks[p.id], reason=p.drop, fold=p.fold) for p in patches))
        perform(project, summary, [save_run(project, run)])
        return run


def fixup(project: Project, name: str, progress: Progress) -> Run:
    """Fold the candidate's uncommitted changes, or else its last repair, into a patch."""
    project.repo.require_identity()
    with writing(project):
        run = current_candidate(project)
        if run.release == "promoted":
            raise BadInput(f"{run.branch} has been promoted", "commit on production, then sync and fold")
        _require_known(name, [pick.id for pick in run.picks if pick.new_commit])
        run = _with_uncommitted_repair(project, run, name)
        last = next((pick for pick in run.picks if pick.new_commit == run.tip and not pick.fold), None)
        if last is None or last.origin != "repair" or last.id == name:
            raise BadInput(
                f"{run.branch} has no repair to fold into {name}",
                f"{project.git_command('switch', run.branch)}, edit the files, and run this again",
            )
        run = replace(
            run, picks=tuple(replace(pick, fold=name) if pick is last else pick for pick in run.picks)
        )
        return proceed(
            project,
            f"fixup {name}",
            keeping_edits(project, run, with_current_intents(project, run)),
            progress,
        )


def _with_uncommitted_repair(project: Project, run: Run, name: str) -> Run:
    repo, ref = project.repo, BRANCHES + run.branch
    for folder in checkouts_of(repo, ref):
        tree = stage_changes(folder)
        if run.tip and tree != repo.commit(run.tip).tree:
            subject = f"Repair {name}"
            commit = repo.write_commit(tree, [run.tip], f"{subject}\n".encode(), repo.identity)
            taken = {pick.id for pick in run.all_picks} | {p.id for p in project.stack.patches}
            repair = Pick(fresh_id(subject, taken), commit, subject, "repair", "clean", commit)
            moved = RefChange(ref, run.tip, commit)
            run = replace(run, tip=commit, picks=(*run.picks, repair))
            perform(project, f"commit a repair of {name}", [moved, save_run(project, run)])
    return run
