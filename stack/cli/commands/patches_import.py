"""`patches import`: patch files to a new branch."""

import os
import shlex

import click

from stack.bump.records.operations import perform, writing
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.commands.patches import strip_option
from stack.cli.terminal import say, show
from stack.errors import BadInput, Refused
from stack.git.refs import BRANCHES, RefChange, read_ref, require_ref_name, update_refs
from stack.git.revisions import resolve
from stack.manifest.model import label
from stack.report.screen import Columns, Next
from stack.series.commits import commit_patches
from stack.series.imports import note_import
from stack.series.listing import read_patches
from stack.series.staging import DoesNotApply
from stack.text import counted, short


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--base", metavar="REF", required=True, help="The commit that the patches apply to.")
@click.option("--branch", metavar="NAME", required=True, help="The branch to create.")
@strip_option
@json_option
@pass_app
def import_command(
    app: App, paths: tuple[str, ...], base: str, branch: str, strip: int | None, as_json: bool
) -> int:
    """Make a new branch with one commit for each patch. The checkout is not touched.

    A PATH is a git diff, a unified diff, a mailbox, a folder or a glob. A folder goes by its quilt series, or
    else by name. It exits 1, and creates nothing, if a patch does not apply.
    """
    repo, ref = app.repo, BRANCHES + branch
    require_ref_name(repo, branch, "branch")
    if read_ref(repo, ref):
        raise BadInput(
            f'the branch "{branch}" exists, and import never overwrites one', "choose another name"
        )
    start = resolve(repo, base)
    patches = read_patches(map(app.path, paths), strip, output.notice)
    with output.progress() as progress:
        try:
            commits = commit_patches(repo, start.commit, patches, progress)
        except DoesNotApply as error:
            hint = f"no branch was made; if the patches were not made on {base}, give their commit as --base"
            if error.surplus:
                level = (1 if strip is None else strip) + len(error.surplus.split("/"))
                hint = f"no branch was made; {base} has the file at a shorter path, so add: -p {level}"
            raise Refused(error.message, hint) from None
    _create(app, RefChange(ref, None, commits[-1].oid), f"patches import as {branch}")
    note_import(repo, (patch.source for patch in patches if patch.source))
    if as_json:
        rows = [
            {"name": patch.name, "commit": commit.oid, "subject": commit.subject}
            for patch, commit in zip(patches, commits, strict=True)
        ]
        output.emit({"branch": branch, "base": start.commit, "tip": commits[-1].oid, "patches": rows})
        return 0
    say(
        (f"Imported {counted(len(commits), 'patch', 'patches')}", "good"), f" on {base} as ", (branch, "name")
    )
    show(Columns([(short(commit.oid), "dim"), commit.subject] for commit in commits))
    show(Next((_init_command(app, f"{base}..{branch}", branch), "to carry them to another release")))
    return 0


def _create(app: App, branch: RefChange, summary: str) -> None:
    """Where there is a stack, there is a log for `undo` to find this in."""
    if app.optional_manifest and app.manifest.optional_stack:
        with writing(app.project):
            perform(app.project, summary, [branch])
    else:
        update_refs(app.repo, [branch], summary)


def _init_command(app: App, stack_range: str, branch: str) -> str:
    if not app.optional_manifest:
        return shlex.join(["patchstack", "init", stack_range])
    repo = os.path.relpath(app.repo.path, app.folder)
    own_file = ["-f", f"{label(branch)}.yaml"] if app.manifest.optional_stack else []
    return shlex.join(["patchstack", *own_file, "init", stack_range, "--repo", repo])
