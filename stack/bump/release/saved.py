"""A bump in a folder, for another machine to publish. So the one that runs the fork's code needs no token."""

import fnmatch
from dataclasses import dataclass, field
from pathlib import Path

from stack.bump.project import Project
from stack.bump.records.operations import perform, writing
from stack.bump.records.store import current_run, list_runs, run_ref
from stack.bump.release.fetching import fetch
from stack.bump.release.published import follow_published
from stack.bump.replay.sources import ancestry
from stack.errors import BadInput, Refused, StackError
from stack.files import replace_file
from stack.git.history import is_ancestor
from stack.git.objects import Oid
from stack.git.refs import BRANCHES, RefChange, list_refs, read_ref
from stack.git.revisions import is_branch
from stack.masking import masked
from stack.progress import Progress
from stack.storage.documents import decode, encode

_INDEX, _BUNDLE = "bump.json", "bump.bundle"


@dataclass(frozen=True)
class _Saved:
    refs: dict[str, Oid] = field(default_factory=dict)
    error: tuple[str, str] | None = None  # the message and the hint


def save_error(folder: Path, error: StackError) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    replace_file(folder / _INDEX, encode(_Saved(error=(masked(error.message), masked(error.hint)))))


def save_bump(project: Project, folder: Path) -> None:
    """Only what `publish` would push, less the reviews: no machine accepts a decision."""
    repo, run, refs = project.repo, current_run(project), {}
    if run and not run.release:
        names = [project.ref("memory")]
        for link in ancestry(run, list_runs(project)):
            names += [run_ref(project, link.onto.ref), BRANCHES + link.branch]
        refs = {ref: oid for ref, oid in list_refs(repo, *names).items() if ref in names}
        # The other machine fetches these by itself.
        known = [run.production.tip.commit, *([] if is_branch(repo, run.onto.ref) else [run.onto.commit])]
        repo.git.run("bundle", "create", "--quiet", str(folder / _BUNDLE), *refs, "--not", *known)
    replace_file(folder / _INDEX, encode(_Saved(refs)))


def fetch_and_take(project: Project, folder: Path, progress: Progress) -> None:
    """The folder is not trusted: nothing but runs, their branches and the memory is taken."""
    index, repo = folder / _INDEX, project.repo
    if not index.is_file():
        raise BadInput(f"the bump left nothing in {folder.name}", "see the log of: patchstack bump --save")
    saved = decode(index.read_bytes(), _Saved, str(index), "run the bump again")
    if saved.error:
        raise BadInput(*saved.error)
    fetch(project, None, progress)
    if not saved.refs:
        return
    repo.git.run("bundle", "unbundle", str(folder / _BUNDLE))
    with writing(project):
        perform(project, "take a saved bump", _own_refs(project, saved), kind="take")
        for ref, record in saved.refs.items():
            ours = read_ref(repo, ref)
            if ref.startswith(project.ref("runs/")) and ours and not is_ancestor(repo, record, ours):
                raise Refused("somebody has published this bump meanwhile", "run the bump again")


def _own_refs(project: Project, saved: _Saved) -> list[RefChange]:
    changes = follow_published(project, saved.refs, quiet_about=None)
    candidates = BRANCHES + project.stack.names.candidate.format(name=project.stack.name, base="*")
    for change in changes:
        is_candidate = fnmatch.fnmatchcase(change.ref, candidates) and change.ref != project.production_ref
        if not (is_candidate or change.ref.startswith(project.ref(""))):
            raise Refused(
                f"the saved bump would move {change.ref}, which is no candidate", "run the bump again"
            )
    return changes
