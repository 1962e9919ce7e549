"""Importing patches that have drifted: they are imported where they were made, and replayed from there."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from stack.bump.project import Project
from stack.bump.records.operations import perform, writing
from stack.bump.records.run import Run, SourceStack
from stack.bump.records.step import Step
from stack.bump.records.store import list_runs, load_memory, next_sequence
from stack.bump.replay.advance import advance
from stack.bump.replay.replay import proceed
from stack.bump.setup.first_manifest import first_manifest
from stack.bump.setup.upstreams import described, upstream_of_range
from stack.errors import BadInput
from stack.files import replace_file
from stack.git.history import drift
from stack.git.objects import Oid
from stack.git.refs import BRANCHES, RefChange, read_ref
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision
from stack.manifest.model import Manifest
from stack.progress import Progress
from stack.series.commits import commit_patches
from stack.series.format.model import PatchFile
from stack.series.origin import find_origin
from stack.text import short


def merge_patches(
    repo: Repo,
    patches: Sequence[PatchFile],
    onto: Revision,
    branch: str,
    path: Path,
    existing: Manifest | None,
    notify: Callable[[str], None],
    progress: Progress,
) -> tuple[Project, Run]:
    """A run with one pick for each patch, and its project. No ref moves, and the manifest is not written."""
    repo.require_history()
    origin = find_origin(repo, onto.commit, patches, progress)
    commits = commit_patches(repo, origin, patches, progress)
    stack = Range(Revision(short(origin), origin), Revision(f"{branch}-unmerged", commits[-1].oid))
    remote = upstream_of_range(repo, stack)
    manifest = first_manifest(
        repo, path, existing, stack, branch, described(repo, remote) if remote else None
    )
    project = Project(manifest, repo, notify)
    run = Run(
        source=SourceStack(stack, drift(repo, origin, onto.commit), "production"),
        onto=onto,
        branch=branch,
        production=stack,
        picks=tuple(Step.of(patch.id, repo.commit(Oid(patch.commit))) for patch in project.stack.patches),
        sequence=next_sequence(list_runs(project)),
    )
    return project, advance(project, run, load_memory(project), run.picks, progress)


def keep_stopped(project: Project, run: Run, progress: Progress) -> Run:
    """Make a merge that needs a person into an ordinary replay, whose candidate is the wanted branch."""
    source, path = run.production.tip, project.manifest.path
    if read_ref(project.repo, BRANCHES + source.ref):
        raise BadInput(
            f'the branch "{source.ref}" exists, and the merge needs that name',
            "remove it, or choose another --branch",
        )
    replace_file(path.resolve(), project.manifest.content)
    with writing(project):
        new_branch = RefChange(BRANCHES + source.ref, None, source.commit)
        perform(project, f"patches import as {source.ref}", [new_branch])
        afresh = replace(run, state="forecast", stop=None, picks=tuple(pick.reset() for pick in run.picks))
        return proceed(project, f"replay {run.onto.ref}", afresh, progress)
