"""Where production lands when it takes another stack, and what follows from that for the records."""

from collections.abc import Set
from dataclasses import dataclass, replace

from stack.bump.production import manifest_following, patches_of
from stack.bump.project import Project
from stack.bump.records.store import followed_runs, list_runs, save_run
from stack.git.history import first_parent_commits, is_ancestor, latest_release
from stack.git.objects import Oid
from stack.git.refs import RefChange
from stack.git.release_merges import peel, write_release_merge
from stack.git.revisions import Range, Revision, find_commit
from stack.manifest.model import Patch


def landing(project: Project, current: Oid, stack_tip: Oid, base: Revision, subject: str) -> Oid:
    """The stack's tip itself; or, with `promote: merge`, a descendant of `current` that stands for it."""
    repo = project.repo
    if project.stack.promote != "merge":
        return stack_tip
    for ready in (current, stack_tip):
        if not _is_on_base(project, ready, base):
            continue
        if peel(repo, ready) == peel(repo, stack_tip) and is_ancestor(repo, current, ready):
            return ready
    return write_release_merge(repo, current, stack_tip, base, subject)


def _is_on_base(project: Project, tip: Oid, base: Revision) -> bool:
    """By its latest release merge, or by the manifest where it has none."""
    if release := latest_release(project.repo, tip, base.commit):
        return release.base.commit == base.commit
    return base.ref == project.stack.base.ref


def landed_as(project: Project, stack: Range) -> Oid:
    """The commit by which production took a stack that it still has."""
    repo, tip = project.repo, project.production_tip()
    while release := latest_release(repo, tip, stack.base.commit):
        if peel(repo, release.merge) == stack.tip.commit:
            return release.merge
        tip = peel(repo, release.merge)
    return stack.tip.commit


def release_marks(project: Project, base: Revision, tip: Oid, leaving: Set[Oid]) -> list[RefChange]:
    """Mark the run whose candidate is now production as promoted, and those that left it as rolled back."""
    tip = peel(project.repo, tip)
    changes = []
    for run in list_runs(project):
        bump = [run, *followed_runs(project, run)][-1]
        if run.follows and bump.production.base.commit == base.commit != run.onto.commit:
            # The bump's record has the repairs that the next replay needs. The tidying stays on its branch.
            changes.append(save_run(project, replace(bump, release="rolled-back", sequence=run.sequence)))
        elif run.tip == tip and run.state == "done" and run.release != "promoted":
            changes.append(save_run(project, replace(run, release="promoted")))
        elif run.tip in leaving and run.tip != tip and run.release == "promoted":
            changes.append(save_run(project, replace(run, release="rolled-back")))
    return changes


@dataclass(frozen=True)
class Missed:
    """A release or rollback that came to production as a merge, and that the manifest has yet to follow."""

    merge: Oid
    base: Revision
    patches: tuple[Patch, ...]
    manifest: bytes | None
    leaving: frozenset[Oid]  # the listed commits that a rollback took out


def missed_release(project: Project, tip: Oid, rewritten: bool = False) -> Missed | None:
    """A manifest with commits that production never had is ahead of it, unless that was `rewritten`."""
    repo, known = project.repo, project.stack.base
    base = find_commit(repo, known.commit or known.ref)
    release = latest_release(repo, tip, *filter(None, [base]))
    if release is None:
        return None
    on_production = {commit.oid for commit in first_parent_commits(repo, release.base.commit, tip)}
    listed = [find_commit(repo, patch.commit) for patch in project.stack.patches]
    leaving = frozenset(oid for oid in listed if oid and oid not in on_production)
    is_behind = all(listed) and all(is_ancestor(repo, oid, tip) for oid in leaving)
    if release.base.commit == base and not (leaving and is_behind):
        return None
    if not is_behind and not rewritten:
        return None
    is_rollback = is_ancestor(repo, peel(repo, release.merge), repo.commit(release.merge).parents[0])
    if not is_rollback:
        leaving = frozenset()
    patches = tuple(patches_of(project, Range(release.base, Revision(project.stack.branch, tip))))
    manifest = manifest_following(project, release.base, patches)
    return Missed(release.merge, release.base, patches, manifest, leaving)
