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
    """Where there is a stack, there is a log for `undo` to find this in."""
    change = RefChange(BRANCHES + branch, None, tip)
    if app.optional_manifest and app.manifest.optional_stack:
        with writing(app.project):
            perform(app.project, summary, [change])
    else:
        update_refs(app.repo, [change], summary)


def init_step(app: App, base: str, branch: str) -> tuple[str, str]:
    words = ["init", f"{base}..{branch}"]
    if app.optional_manifest:
        own_file = ["-f", f"{label(branch)}.yaml"] if app.manifest.optional_stack else []
        words = [*own_file, *words, "--repo", os.path.relpath(app.repo.path, app.folder)]
    return shlex.join(["patchstack", *words]), "to carry them to another release"
