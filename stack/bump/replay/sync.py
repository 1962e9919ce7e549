"""Bringing the manifest, and the candidate, up to date with production."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stack.bump.candidate import candidate_tip, current_candidate, keeping_edits, require_no_stop
from stack.bump.ids import name_commits
from stack.bump.production import Production, guess_base, manifest_following, manifest_with, patches_of
from stack.bump.project import Project
from stack.bump.records.operations import perform, writing
from stack.bump.records.released import save_released
from stack.bump.records.run import Run
from stack.bump.records.step import Step
from stack.bump.records.store import keep, list_runs
from stack.bump.release.landing import Missed, missed_release, release_marks
from stack.bump.replay.arrange import require_same_files, with_intents
from stack.bump.replay.prepare import survey_production
from stack.bump.replay.replay import proceed
from stack.bump.replay.sources import source_change
from stack.compare.identity import match_commits
from stack.errors import BadInput
from stack.git.history import builds_on, first_parent_commits, is_ancestor
from stack.git.objects import Oid
from stack.git.release_merges import peel
from stack.git.revisions import Range, find_commit
from stack.manifest.model import Patch
from stack.progress import Progress
from stack.text import counted


@dataclass(frozen=True)
class Synced:
    added: tuple[Patch, ...]  # to the manifest
    removed: tuple[Patch, ...]  # from it, where production was rewritten
    changed: tuple[Patch, ...]
    run: Run | None  # the candidate, if it had to follow


def sync(project: Project, rewritten: bool, progress: Progress) -> Synced:
    with writing(project):
        runs = list_runs(project)
        require_no_stop(runs[-1] if runs else None)
        tip = find_commit(project.repo, project.production_ref)
        if missed := tip and missed_release(project, tip, rewritten):
            return _take_release(project, missed)
        if rewritten:
            return _take_rewritten(project)
        found = survey_production(project, runs)
        found.require_unrewritten()
        manifest = manifest_following(project, found.stack.base, found.patches)
        wanted = _caught_up(project, runs[-1], found) if runs and not runs[-1].release else None
        if wanted is None:
            perform(project, "sync", manifest=manifest)
            return Synced(found.gained, (), (), None)
        project.repo.require_identity()
        known = {pick.id for pick in runs[-1].picks}
        late = [pick for pick in wanted.picks if pick.id not in known]
        return Synced(
            found.gained, (), (), proceed(project, "sync", wanted, progress, manifest, unjudged=late)
        )


def _caught_up(project: Project, recorded: Run, found: Production) -> Run | None:
    """The candidate's run with production's late commits to pick, or None if there is nothing to do."""
    repo, then, now = project.repo, recorded.production, found.stack
    if candidate_tip(project, recorded) is None:
        return None
    if then.base.commit != now.base.commit or not builds_on(repo, then.tip.commit, now.tip.commit):
        project.notify(f"{recorded.branch} was made from another production: replay it again")
        return None
    require_same_files(repo, now.base.commit, found.patches, found.branch_order)
    run = current_candidate(project)
    known = {pick.id for pick in run.all_picks}
    since = {commit.oid for commit in first_parent_commits(repo, peel(repo, then.tip.commit), now.tip.commit)}
    late = [
        Step.of(patch.id, repo.commit(Oid(patch.commit)), "production")
        for patch in found.patches
        if patch.commit in since and patch.id not in known
    ]
    run = _with_source_repairs(project, replace(run, production=now, picks=(*run.picks, *late)))
    run = keeping_edits(project, run, with_intents(run, found.patches, found.branch_order))
    return None if replace(run, listed=recorded.listed) == recorded else run


def _with_source_repairs(project: Project, run: Run) -> Run:
    """Commits on top of the source candidate come along. One that was rewritten needs a new replay."""
    repo, moved = project.repo, source_change(project, run)
    if moved is None:
        return run
    if not is_ancestor(repo, moved.base.commit, moved.tip.commit):
        project.notify(f"{moved.tip.ref} was rewritten since {run.branch} was made from it: replay it again")
        return run
    added = first_parent_commits(repo, moved.base.commit, moved.tip.commit)
    matched = match_commits(
        repo, {pick.id: pick.commit for pick in run.picks if pick.origin == "production"}, added
    )
    added = [commit for commit in added if commit.oid not in matched]
    names = name_commits(added, {}, (pick.id for pick in run.all_picks))
    project.notify(f"carrying over {counted(len(added), 'repair')} of {moved.tip.ref}: {', '.join(names)}")
    source = replace(run.source, stack=Range(run.source.stack.base, moved.tip))
    return replace(run, source=source, picks=(*run.picks, *map(Step.of, names, added)))


def _take_release(project: Project, missed: Missed) -> Synced:
    synced = _difference(project.stack.patches, missed.patches)
    refs = release_marks(project, missed.base, missed.merge, missed.leaving)
    refs.append(save_released(project, missed.base, missed.merge, missed.patches))
    perform(project, "sync", refs, missed.manifest)
    project.notify(f"the manifest now follows the release of {project.stack.branch} on {missed.base.ref}")
    return synced


def _difference(old: Sequence[Patch], new: Sequence[Patch]) -> Synced:
    before, after = ({patch.id: patch for patch in side} for side in (old, new))
    return Synced(
        added=tuple(patch for patch in new if patch.id not in before),
        removed=tuple(patch for patch in old if patch.id not in after),
        changed=tuple(p for p in new if p.id in before and not p.commit.startswith(before[p.id].commit)),
        run=None,
    )


def _take_rewritten(project: Project) -> Synced:
    tip = project.production().tip
    base = guess_base(project, tip.commit)
    if base is None:
        raise BadInput(
            f"cannot tell which release {tip.ref} is now built on", 'correct "base" in the manifest'
        )
    patches = patches_of(project, Range(base, tip))
    synced = _difference(project.stack.patches, patches)
    gone = {patch.id for patch in (*synced.removed, *synced.changed)}
    outdated = [patch for patch in project.stack.patches if patch.id in gone]
    old_commits = [oid for patch in outdated if (oid := project.repo.find(f"{patch.commit}^0"))]
    below = {parent for oid in old_commits for parent in project.repo.commit(oid).parents}
    kept = [keep(project, tip.ref, Oid(oid)) for oid in old_commits if oid not in below]
    perform(project, "sync --rewritten", kept, manifest_with(project, base, patches))
    for change in kept:
        project.notify(f"the commits that were listed before are kept under {change.ref}")
    return synced
