"""A branch for a pull request to upstream: one patch, with its folds and the patches that it needs."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from stack.bump.curate.intents import require_known
from stack.bump.curate.needs import needed_by_lines, picked_together
from stack.bump.current import Current
from stack.bump.project import Project
from stack.bump.records.step import Step
from stack.bump.records.store import load_memory
from stack.bump.replay.engine import Picked, pick_stack
from stack.bump.replay.messages import folded, unnumbered
from stack.checks.findings import CheckResult, Finding
from stack.checks.language import Scope
from stack.checks.run import check_stack
from stack.compare.lines import line_counts
from stack.compare.upstream import between
from stack.conflicts.settle import ResolveOptions, Settler
from stack.errors import Refused
from stack.git.diffs import changes
from stack.git.merge import Merger
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.git.revisions import Revision
from stack.languages.source import word
from stack.progress import Progress
from stack.text import some


@dataclass(frozen=True)
class Extracted:
    tip: Oid
    picks: tuple[Step, ...]
    brought: dict[str, str]  # by id, why each other patch is needed
    checks: CheckResult


def extract(
    project: Project, now: Current, name: str, onto: Revision, likely: bool, progress: Progress
) -> Extracted:
    """Writes commits, and moves no ref."""
    repo = project.repo
    repo.require_identity()
    require_known(name, [patch.id for patch in now.patches])
    with Merger(repo) as merger:
        chosen, brought = _Needs(project, now, merger, progress).of(name)
    _refuse_unwanted(now, chosen, name)
    ids = {patch.id for patch in chosen}
    steps = []
    for patch in chosen:
        step = Step.of(patch.id, repo.commit(patch.commit))
        steps.append(step.with_intent(None, patch.fold if patch.fold in ids else None))
    options = ResolveOptions(likely=likely, checks=project.manifest.checks)
    settler = Settler(between(repo, now.stack.base.commit, onto.commit), load_memory(project), options)
    picked = pick_stack(settler, steps, "stop", progress)
    if picked.stopped:
        raise _conflict(picked, now, onto, likely)
    if not any(name in built.picks for built in picked.built):
        raise Refused(
            f"nothing is left of {name} on {onto.ref}", f'patchstack drop {name} --reason "upstream has it"'
        )
    tip, by_id = onto.commit, {step.id: repo.commit(step.commit) for step in steps}
    for built in picked.built:
        model = unnumbered(
            folded(by_id[built.lead], [by_id[part] for part in built.picks if part != built.lead])
        )
        tip = repo.write_commit(built.tree, [tip], model.message, model.author, model.encoding)
    return Extracted(tip, picked.picks, brought, _checked(project, now, onto.commit, tip, progress))


def _refuse_unwanted(now: Current, chosen: Sequence[Step], name: str) -> None:
    """The branch is made to be published."""
    for patch in chosen:
        is_local = patch.id in now.standings and now.standings[patch.id].status == "local"
        if patch.id != name and (patch.reason or is_local):
            state = "dropped" if patch.reason else "marked as local"
            raise Refused(
                f"{name} cannot go without {patch.id}, which is {state}",
                f"if upstream may see {patch.id}, take that out of the manifest; else reshape {name}",
            )


def _checked(project: Project, now: Current, base: Oid, tip: Oid, progress: Progress) -> CheckResult:
    """Only the errors. What the whole stack has too is inherited, and its other patches are not lost."""
    whole, settings = (now.stack.base.commit, now.stack.tip.commit), project.manifest.checks
    result = check_stack(
        project.repo,
        base,
        tip,
        previous=whole,
        settings=settings,
        progress=progress,
        scope=Scope(is_final=False),
    )
    return replace(result, findings=tuple(found for found in result.findings if found.severity == "error"))


def _conflict(picked: Picked, now: Current, onto: Revision, likely: bool) -> Refused:
    pick = next(pick for pick in picked.picks if pick.outcome == "conflict")
    paths = some(conflict.path for conflict in pick.conflicts if conflict.ended == "open")
    way = f"extract it --onto {now.stack.base.ref}, and rebase that branch onto {onto.ref}"
    message = f"{pick.id} conflicts with {onto.ref} in {paths}, so no branch was made"
    return Refused(message, way if likely else f"add --likely; or {way}")


class _Needs:
    """Judged on the stack's own base, where only the fork's patches can be missing."""

    def __init__(self, project: Project, now: Current, merger: Merger, progress: Progress) -> None:
        self._project, self._now, self._merger, self._progress = project, now, merger, progress
        self._commits = [project.repo.commit(patch.commit) for patch in now.patches]

    def of(self, name: str) -> tuple[list[Step], dict[str, str]]:
        own = self._with_folds({name})
        reasons: dict[Oid, str] = {}
        chosen = self._closed(own)
        errors = self._errors(chosen)
        while errors and (found := self._giver(chosen, errors)):
            giver, error, errors = found
            reasons[giver] = f"{error.path} needs its {error.symbol}"
            chosen = self._closed(chosen | {giver})
        steps = [patch for patch in self._now.patches if patch.commit in chosen]
        brought = {}
        for patch in steps:
            if patch.commit not in own:
                brought[patch.id] = reasons.get(patch.commit, "its lines are edited, or it is folded in")
        return steps, brought

    def _with_folds(self, names: set[str]) -> set[Oid]:
        while more := {patch.id for patch in self._now.patches if patch.fold in names} - names:
            names = names | more
        return {patch.commit for patch in self._now.patches if patch.id in names}

    def _closed(self, chosen: set[Oid]) -> set[Oid]:
        while True:
            needed = needed_by_lines(self._merger, self._commits, chosen)
            grown = self._with_folds({patch.id for patch in self._now.patches if patch.commit in needed})
            if grown == chosen:
                return chosen
            chosen = grown

    def _errors(self, chosen: set[Oid]) -> list[Finding]:
        repo, base = self._project.repo, self._now.stack.base.commit
        tree = picked_together(
            self._merger, [commit for commit in self._commits if commit.oid in chosen], base
        )
        assert tree
        tip = repo.write_internal_commit(tree, [base])
        return _checked(self._project, self._now, base, tip, self._progress).new_errors

    def _giver(
        self, chosen: set[Oid], errors: Sequence[Finding]
    ) -> tuple[Oid, Finding, list[Finding]] | None:
        """A patch with which one of the errors goes, that error, and the errors that there are then."""
        for error in {error.symbol: error for error in errors}.values():
            for commit in self._commits:
                if commit.oid in chosen or not _changes_the_word(self._project.repo, commit, error.symbol):
                    continue
                left = self._errors(self._closed(chosen | {commit.oid}))
                if all(other.identity != error.identity for other in left):
                    return commit.oid, error, left
        return None


def _changes_the_word(repo: Repo, commit: Commit, symbol: str) -> bool:
    """In the name of a new file, or in a line.

    A later patch may also mend an error by taking the word out.
    """
    last = re.findall(r"\w+", posixpath.splitext(symbol)[0] if "/" in symbol else symbol)[-1:]
    pattern = word("".join(last).encode())
    for change in changes(repo, repo.parent_tree(commit), commit.tree):
        if change.old is None and pattern.search(change.path.encode(errors="replace")):
            return True
        old, new = (line_counts(repo.content(entry)) for entry in (change.old, change.new))
        if any(map(pattern.search, (old - new) + (new - old))):
            return True
    return False
