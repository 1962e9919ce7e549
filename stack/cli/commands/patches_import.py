"""`patches import`: patch files to a new branch."""

import shlex
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import click

from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.commands.patches import strip_option
from stack.cli.new_branch import create_branch, init_step, require_new_branch
from stack.cli.result import Result
from stack.cli.streams import repeat_option
from stack.errors import BadInput, Refused
from stack.git.revisions import Range, Revision, resolve
from stack.manifest.model import label
from stack.report.patches.imported import ImportedPatch, import_document, import_view
from stack.report.screen import Next
from stack.series.applying.staging import DoesNotApply
from stack.series.commits import commit_patches
from stack.series.exporting.imported import note_import
from stack.series.format.listing import read_patches
from stack.series.format.model import PatchFile
from stack.series.origin import NoOrigin


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--base", metavar="REF", required=True, help="The commit that the patches apply to.")
@click.option("--branch", metavar="NAME", required=True, help="The branch to create.")
@strip_option
@click.option(
    "--3way", "three_way", is_flag=True, help="Merge the patches that have drifted, as a replay does."
)
@json_option
@pass_app
def import_command(
    app: App,
    paths: tuple[str, ...],
    base: str,
    branch: str,
    strip: int | None,
    three_way: bool,
) -> Result:
    """Make a new branch with one commit for each patch. The checkout is not touched.

    A PATH is a git diff, a unified diff, a mailbox, a folder or a glob. A folder goes by its series or
    .patches, or else by name. It exits 1, and creates nothing, if a patch does not apply. With --3way it
    exits 3 at a conflict that needs you, and the branch is made once you continue to the end.
    """
    repo = app.repo
    require_new_branch(app, branch, "import")
    start = resolve(repo, base)
    patches = read_patches(map(app.path, paths), strip, output.notice)
    try:
        with output.progress() as progress:
            commits = commit_patches(repo, start.commit, patches, progress)
    except DoesNotApply as error:
        if three_way:
            try:
                return _merge(app, patches, start, branch)
            except NoOrigin:
                # A wrong -p level also makes the merge fail, and its hint helps more.
                if not error.surplus:
                    raise
        raise Refused(error.message, f"no branch was made; {_hint(error, base, strip)}") from None
    rows = []
    for patch, commit in zip(patches, commits, strict=True):
        rows.append(ImportedPatch(patch.name, commit.oid, commit.subject))
    return _finish(app, patches, rows, Range(start, Revision(branch, commits[-1].oid)), None)


def _hint(error: DoesNotApply, base: str, strip: int | None) -> str:
    if not error.surplus:
        return f"if the patches were not made on {base}, give their commit as --base, or add --3way"
    level = 1 if strip is None else strip
    return f"{base} has the file at a shorter path, so add -p {level + len(error.surplus.split('/'))}"


def _merge(app: App, patches: Sequence[PatchFile], onto: Revision, branch: str) -> Result:
    from stack.bump.resolver.unattended import carry_on
    from stack.bump.setup.drifted import keep_stopped, merge_patches
    from stack.cli.runs import concluded

    existing = app.optional_manifest
    needs_own_manifest = bool(existing and existing.optional_stack)
    if needs_own_manifest:
        existing = None
        path = app.path(f"{label(branch)}.yaml")
    elif existing:
        path = existing.path
    else:
        path = app.new_manifest_path
    with output.progress() as progress:
        project, run = merge_patches(app.repo, patches, onto, branch, path, existing, output.notice, progress)
        needs_a_person = bool(run.stop)
        if needs_a_person:
            if needs_own_manifest and path.exists():
                raise BadInput(
                    f"{path} exists, and the merge needs that name", "move it, or choose another --branch"
                )
            note_import(app.repo, _files(patches))
            run = carry_on(project, keep_stopped(project, run, progress), progress)
    if run.tip and not needs_a_person:
        rows = []
        for patch, pick in zip(patches, run.picks, strict=True):
            result = pick.outcome if pick.outcome in ("clean", "empty") else "resolved"
            rows.append(ImportedPatch(patch.name, pick.new_commit, pick.subject, result))
        stack = Range(onto, Revision(branch, run.tip))
        return _finish(app, patches, rows, stack, run.production.base)
    output.notice(
        f"the patches apply unmerged on {run.production.base.ref}, as {run.production.tip.ref}; "
        f"{path.name} carries them to {branch}"
    )
    if needs_own_manifest:
        context = click.get_current_context().find_root()
        assert isinstance(context.command, click.Group)
        repeat_option(f"-f {shlex.quote(str(path))} ", context.command.list_commands(context))
    return concluded(project, run)


def _finish(
    app: App,
    patches: Sequence[PatchFile],
    rows: Sequence[ImportedPatch],
    stack: Range,
    origin: Revision | None,
) -> Result:
    """Record the import and create its branch."""
    branch = stack.tip.ref
    note_import(app.repo, _files(patches))
    create_branch(app, branch, stack.tip.commit, f"patches import as {branch}")
    steps = []
    if origin:
        check = shlex.join(["patchstack", "check", str(stack)])
        steps.append((check, "to see whether the merge broke a reference"))
    steps.append(init_step(app, stack.base.ref, branch))
    view = chain(import_view(rows, stack, origin), [Next(*steps)])
    return Result(view, import_document(rows, stack, origin))


def _files(patches: Sequence[PatchFile]) -> list[Path]:
    return [patch.source for patch in patches if patch.source]
