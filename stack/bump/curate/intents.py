"""Curating: drop, fold and move record an intent."""

from collections.abc import Callable
from dataclasses import replace

from stack.bump.candidate import current_candidate
from stack.bump.production import read_production
from stack.bump.project import Project
from stack.bump.records.operations import perform, writing
from stack.bump.records.run import Run
from stack.bump.records.store import current_run, save_run
from stack.bump.replay.arrange import require_same_files
from stack.errors import BadInput, near_miss
from stack.manifest.model import Patch
from stack.manifest.read import check_patches
from stack.manifest.write import with_stack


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


def require_known(name: str, known: list[str]) -> None:
    if name not in known:
        raise BadInput(
            f'there is no patch "{name}"', near_miss(name, known, "patchstack status lists the ids")
        )


def _require_same_files(project: Project, patches: list[Patch]) -> None:
    if any(patch.fold for patch in patches) or [p.id for p in patches] != [
        p.id for p in project.stack.patches
    ]:
        found = read_production(project)
        commits = {patch.id: patch.commit for patch in found.patches}
        whole = [replace(patch, commit=commits[patch.id]) for patch in patches]
        require_same_files(project.repo, found.stack.base.commit, whole, found.branch_order)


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
            _require_same_files(project, patches)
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
            require_known(given, [*ids, *picks])
            if given in picks and (whole := picks[given].part_of):
                raise BadInput(f'"{given}" is a part of {whole}', f"name {whole} itself")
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
