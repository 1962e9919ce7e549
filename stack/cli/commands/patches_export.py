"""`patches export`: a stack to a folder of patch files."""

import os
import re

import click

from stack.bump.ids import known_ids, name_commits
from stack.bump.standing import with_standing
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.commands.patches import dry_run_option, strip_option
from stack.cli.result import Result
from stack.errors import BadInput, Refused
from stack.git.history import stack_commits
from stack.git.revisions import Range, resolve_range
from stack.manifest.model import label
from stack.progress import Progress
from stack.report.patches.exported import export_document, export_view
from stack.series.exporting.export import plan_export, write_export


@click.command("export")
@click.argument("folder", metavar="[DIR]", required=False)
@click.argument("stack_range", metavar="[RANGE]", required=False)
@strip_option
@click.option("--force", is_flag=True, help="Also replace and remove patches that the stack never had.")
@click.option("--anyway", is_flag=True, help="Export a candidate that promote would refuse.")
@dry_run_option
@json_option
@pass_app
def export_command(
    app: App,
    folder: str | None,
    stack_range: str | None,
    strip: int | None,
    force: bool,
    anyway: bool,
    dry_run: bool,
) -> Result:
    """Write a stack as patch files. In a folder that has them, only the patches that changed are rewritten.

    RANGE is production unless given, and DIR is patches/BASE beside the manifest. A new folder gets a quilt
    series, and files named by id. One that was imported keeps its names, headers and order file, and loses
    the files of dropped patches. A candidate has to pass the release gate, or it exits 1.
    """
    if folder and not stack_range and _is_range(app, folder):
        folder, stack_range = None, folder
    if not stack_range and not app.optional_manifest:
        raise BadInput(
            "no range was given, and there is no stack.yaml to take production from",
            "patchstack patches export DIR BASE..TIP",
        )
    stack = resolve_range(app.repo, stack_range) if stack_range else app.project.production()
    target = app.path(folder) if folder else app.manifest_path.parent / "patches" / label(stack.base.ref)
    commits = stack_commits(app.repo, stack)
    has_stack = app.has_stack
    if has_stack:
        commits = [commit for commit in commits if app.project.is_patch(commit.oid)]
    ids = known_ids(app.project, commits) if has_stack else name_commits(commits, {}, ())
    if has_stack:
        standings = {patch.id: patch.upstream for patch in app.project.stack.patches}
        commits = [
            with_standing(commit, standings.get(name)) for commit, name in zip(commits, ids, strict=True)
        ]
    with output.progress() as progress:
        if has_stack and not anyway:
            _require_ready(app, stack, progress)
        export = plan_export(app.repo, dict(zip(ids, commits, strict=True)), target, strip, force, progress)
    if not dry_run:
        write_export(app.repo, export)
    for note in export.notes:
        output.notice(note)
    view = export_view(export, stack, folder or os.path.relpath(target, app.folder), dry_run)
    return Result(view, export_document(export, stack, target, dry_run))


def _is_range(app: App, argument: str) -> bool:
    """Whether a lone argument is BASE..TIP, and not a path such as ../patches."""
    return bool(re.search(r"[^./]\.\.[^/]*", argument)) and not app.path(argument).exists()


def _require_ready(app: App, stack: Range, progress: Progress) -> None:
    from stack.bump.release import gate

    if refusal := gate.about_range(app.project, stack, progress).refusal:
        raise Refused(f"nothing was exported: {refusal.message}", f"{refusal.hint}; or add --anyway")
