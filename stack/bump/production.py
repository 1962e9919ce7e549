"""How the production branch differs from the manifest's list."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from stack.bump.ids import name_commits
from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.setup.bases import check_base
from stack.bump.standing import standing_in
from stack.compare.identity import match_commits
from stack.compare.release_names import read_name
from stack.errors import BadInput, Refused
from stack.git.history import builds_on, is_ancestor, latest_release, nearest_tag, stack_commits
from stack.git.objects import Commit, Oid
from stack.git.revisions import Range, Revision, find_commit, resolve
from stack.manifest.model import Base, Patch
from stack.manifest.write import with_stack
from stack.text import counted, short


@dataclass(frozen=True)
class Production:
    stack: Range
    patches: tuple[Patch, ...]  # the manifest's, with the gained ones in their places
    gained: tuple[Patch, ...]  # on production, and not in the manifest
    gone: tuple[Patch, ...]  # in the manifest, and not on production
    branch_order: tuple[str, ...]  # the ids as production has them

    @property
    def rewritten_message(self) -> str:
        return self._as_rewritten().message

    def require_unrewritten(self) -> None:
        if self.gone:
            raise self._as_rewritten()

    def _as_rewritten(self) -> Refused:
        names = ", ".join(f"{patch.id} ({short(patch.commit)})" for patch in self.gone[:3])
        return _rewritten(self.stack, f"it no longer has {counted(len(self.gone), 'listed commit')}: {names}")


def _rewritten(stack: Range, evidence: str) -> Refused:
    return Refused(
        f"production ({stack.tip.ref}) was rewritten: {evidence}",
        "if that was meant, take it as it is now with: patchstack sync --rewritten",
    )


def read_production(project: Project, reserved: Iterable[str] = ()) -> Production:
    """`reserved` holds ids that a gained commit must not get."""
    project.repo.require_history()
    stack, listed = project.production(), project.patches()
    try:
        commits = stack_commits(project.repo, stack)
    except BadInput:
        if is_ancestor(project.repo, stack.base.commit, stack.tip.commit):
            raise
        raise _not_on_base(project, stack, listed) from None
    known = {Oid(patch.commit): patch.id for patch in listed}
    if any(len(commit.parents) > 1 and commit.oid not in known for commit in commits):
        check_base(project.repo, stack, project.notify)
    names = name_commits(commits, known, reserved)
    patches = list(listed)
    gained = []
    for number, (commit, name) in enumerate(zip(commits, names, strict=True)):
        if commit.oid not in known:
            gained.append(Patch(name, commit.oid, upstream=standing_in(commit)))
            patches.insert(_place_before(commits[number:], patches, known), gained[-1])
    on_branch = {commit.oid for commit in commits}
    gone = tuple(patch for patch in listed if patch.commit not in on_branch)
    if project.manifest_on_production and not gone:
        gained = []  # such a manifest is not updated, so it lacks nothing
    return Production(stack, tuple(patches), tuple(gained), gone, tuple(names))


def _not_on_base(project: Project, stack: Range, listed: Sequence[Patch]) -> Refused:
    """Either the manifest came with a colleague's release, or production was rewritten."""
    if fork := project.manifest.fork:
        theirs = f"{fork.remote}/{stack.tip.ref}"
        their_tip = find_commit(project.repo, f"refs/remotes/{theirs}")
        last = Oid(listed[-1].commit) if listed else stack.base.commit
        if their_tip and builds_on(project.repo, last, their_tip):
            return Refused(
                f"the manifest describes {theirs}, and your {stack.tip.ref} is still another stack",
                f"to follow that release: patchstack rollback {stack.base.ref}..{theirs}",
            )
    return _rewritten(stack, f"it no longer sits on {stack.base.ref}")


def _place_before(later: Sequence[Commit], patches: Sequence[Patch], known: Mapping[Oid, str]) -> int:
    """A new commit goes last. One whose manifest line was deleted goes back before the next listed one."""
    for commit in later:
        if commit.oid in known:
            return [patch.id for patch in patches].index(known[commit.oid])
    return len(patches)


def patches_of(project: Project, stack: Range) -> list[Patch]:
    """A stack made by hand, with the manifest's ids and intents for the patches that it recognises."""
    listed = {patch.id: patch for patch in project.stack.patches}
    known = {}
    for name, patch in listed.items():
        if oid := project.repo.find(f"{patch.commit}^0"):
            known[name] = oid
    commits = stack_commits(project.repo, stack)
    if any(len(commit.parents) > 1 for commit in commits):
        check_base(project.repo, stack, project.notify)
    names = name_commits(commits, match_commits(project.repo, known, commits), listed)
    patches = []
    for commit, name in zip(commits, names, strict=True):
        if name in listed:
            patches.append(replace(listed[name], commit=commit.oid))
        else:
            patches.append(Patch(name, commit.oid))
    return without_dangling_folds(patches)


def production_commits(project: Project, run: Run) -> dict[str, Oid]:
    """By id, the commits of the production that a run was made from."""
    commits = stack_commits(project.repo, run.production)
    on_branch = {commit.oid for commit in commits}
    known = {pick.id: pick.commit for pick in run.all_picks} | dict(run.listed)
    # A record of version 1 has no list, and its picks may be those of a candidate.
    for patch in project.patches():
        if not run.listed and patch.commit in on_branch and patch.id in known:
            known[patch.id] = Oid(patch.commit)
    return {name: commit for commit, name in match_commits(project.repo, known, commits).items()}


def without_dangling_folds(patches: Sequence[Patch]) -> list[Patch]:
    targets = {patch.id for patch in patches if not patch.drop}
    result = []
    for patch in patches:
        if patch.fold not in targets:
            patch = replace(patch, fold=None)
        result.append(patch)
    return result


def guess_base(project: Project, tip: Oid) -> Revision | None:
    """What a release merge says, else the nearest release below `tip`, else the manifest's base."""
    name = read_name(project.stack.base.ref)
    tag = nearest_tag(project.repo, tip, f"{name.prefix}[0-9]*") if name else None
    nearest = resolve(project.repo, tag) if tag else None
    if release := latest_release(project.repo, tip, (nearest or project.base()).commit):
        return release.base
    if nearest:
        return nearest
    recorded = project.base()
    return recorded if is_ancestor(project.repo, recorded.commit, tip) else None


def manifest_with(project: Project, base: Revision, patches: Sequence[Patch]) -> bytes:
    """The manifest's content for this stack. An id that was abbreviated stays as it was typed."""
    typed = {patch.id: patch.commit for patch in project.stack.patches}
    standings = {patch.id: patch.upstream for patch in project.stack.patches}
    as_typed = []
    for patch in patches:
        patch = replace(patch, upstream=standings.get(patch.id, patch.upstream))
        if patch.id in typed and patch.commit.startswith(typed[patch.id]):
            patch = replace(patch, commit=typed[patch.id])
        as_typed.append(patch)
    old = project.stack.base
    if old.ref == base.ref and base.commit.startswith(old.commit or ""):
        return with_stack(project.manifest, old, as_typed)
    return with_stack(project.manifest, Base(base.ref, base.commit), as_typed)


def manifest_following(project: Project, base: Revision, patches: Sequence[Patch]) -> bytes | None:
    """For an update that nobody asked for. On production it would be one more commit to carry, for ever."""
    return None if project.manifest_on_production else manifest_with(project, base, patches)
