"""How the production branch differs from the manifest's list."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from stack.bump.ids import name_commits
from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.setup.bases import check_base
from stack.compare.identity import match_commits
from stack.compare.release_names import read_name
from stack.errors import BadInput, Refused
from stack.git.history import builds_on, is_ancestor, latest_release, nearest_tag, stack_commits
from stack.git.objects import Oid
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
        fork, last = project.manifest.fork, listed[-1].commit if listed else stack.base.commit
        theirs = fork and f"{fork.remote}/{stack.tip.ref}"
        if (
            theirs
            and (tip := find_commit(project.repo, f"refs/remotes/{theirs}"))
            and builds_on(project.repo, Oid(last), tip)
        ):
            raise Refused(
                f"the manifest describes {theirs}, and your {stack.tip.ref} is still another stack",
                f"to follow that release: patchstack rollback {stack.base.ref}..{theirs}",
            ) from None
        raise _rewritten(stack, f"it no longer sits on {stack.base.ref}") from None
    known = {Oid(patch.commit): patch.id for patch in listed}
    if any(len(commit.parents) > 1 and commit.oid not in known for commit in commits):
        check_base(project.repo, stack, project.notify)
    names = name_commits(commits, known, reserved)
    patches, gained = list(listed), []
    for number, (commit, name) in enumerate(zip(commits, names, strict=True)):
        if commit.oid not in known:
            gained.append(Patch(name, commit.oid))
            # A new commit goes last; one whose line was deleted goes back before the next that is listed.
            following = next((known[later.oid] for later in commits[number:] if later.oid in known), None)
            place = next((n for n, patch in enumerate(patches) if patch.id == following), len(patches))
            patches.insert(place, gained[-1])
    on_branch = {commit.oid for commit in commits}
    gone = tuple(patch for patch in listed if patch.commit not in on_branch)
    return Production(stack, tuple(patches), tuple(gained), gone, tuple(names))


def patches_of(project: Project, stack: Range) -> list[Patch]:
    """A stack made by hand, with the manifest's ids and intents for the patches that it recognises."""
    listed = {patch.id: patch for patch in project.stack.patches}
    known = {name: oid for name, patch in listed.items() if (oid := project.repo.find(f"{patch.commit}^0"))}
    commits = stack_commits(project.repo, stack)
    if any(len(commit.parents) > 1 for commit in commits):
        check_base(project.repo, stack, project.notify)
    names = name_commits(commits, match_commits(project.repo, known, commits), listed)
    patches = [
        replace(listed[name], commit=commit.oid) if name in listed else Patch(name, commit.oid)
        for commit, name in zip(commits, names, strict=True)
    ]
    return without_dangling_folds(patches)


def production_commits(project: Project, run: Run) -> dict[str, Oid]:
    """By id, the commits of the production that a run was made from."""
    commits = stack_commits(project.repo, run.production)
    on_branch = {commit.oid for commit in commits}
    known = {pick.id: pick.commit for pick in run.all_picks} | dict(run.listed)
    # A record of version 1 has no list, and its picks may be those of a candidate.
    known |= {
        p.id: Oid(p.commit)
        for p in project.patches()
        if p.commit in on_branch and p.id in known and not run.listed
    }
    return {name: commit for commit, name in match_commits(project.repo, known, commits).items()}


def without_dangling_folds(patches: Sequence[Patch]) -> list[Patch]:
    targets = {patch.id for patch in patches if not patch.drop}
    return [patch if patch.fold in targets else replace(patch, fold=None) for patch in patches]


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
    spelled = [
        replace(patch, commit=typed[patch.id]) if patch.commit.startswith(typed.get(patch.id, "-")) else patch
        for patch in patches
    ]
    old = project.stack.base
    same = old.ref == base.ref and base.commit.startswith(old.commit or "")
    return with_stack(project.manifest, old if same else Base(base.ref, base.commit), spelled)
