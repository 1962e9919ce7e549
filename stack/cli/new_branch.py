"""For the commands that make a stack on a branch of its own, with or without a manifest."""

import os
import shlex

from stack.bump.records.operations import perform, writing
from stack.cli.app import App
from stack.errors import BadInput
from stack.git.objects import Oid
from stack.git.refs import BRANCHES, TAGS, RefChange, read_ref, require_ref_name, update_refs
from stack.manifest.model import label


def require_new_branch(app: App, branch: str, command: str) -> None:
    require_ref_name(app.repo, branch, "branch")
    if read_ref(app.repo, BRANCHES + branch):
        raise BadInput(
            f'the branch "{branch}" exists, and {command} never overwrites one', "choose another name"
        )
    if read_ref(app.repo, TAGS + branch):
        raise BadInput(f'"{branch}" is a tag, so that name would mean two commits', "choose another name")


def create_branch(app: App, branch: str, tip: Oid, summary: str) -> None:
    """If the manifest has a stack, the new branch is logged, so that `undo` can remove it."""
    change = RefChange(BRANCHES + branch, None, tip)
    if app.has_stack:
        with writing(app.project):
            perform(app.project, summary, [change])
    else:
        update_refs(app.repo, [change], summary)


def init_step(app: App, base: str, branch: str) -> tuple[str, str]:
    """The suggested `init` for the new branch. A manifest that has a stack already is left alone."""
    manifest = app.optional_manifest
    words = ["patchstack"]
    if manifest and manifest.optional_stack:
        words += ["-f", f"{label(branch)}.yaml"]
    words += ["init", f"{base}..{branch}"]
    if manifest:
        words += ["--repo", os.path.relpath(app.repo.path, app.folder)]
    return shlex.join(words), "to carry them to another release"
