"""`patches export`: a stack to a folder of patch files."""

import os
import re
import shlex

import click

from stack.bump.ids import known_ids, name_commits
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.commands.patches import dry_run_option, strip_option
from stack.cli.terminal import say, show
from stack.errors import BadInput, Refused
from stack.git.history import stack_commits
from stack.git.revisions import Range, resolve_range
from stack.manifest.model import label
from stack.progress import Progress
from stack.report.screen import Columns, Next, Style
from stack.series.exporting.export import Export, plan_export, write_export
from stack.text import counted

_STYLES: dict[str, Style] = {"added": "good", "changed": "warn", "removed": "bad"}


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
    as_json: bool,
) -> int:
    """Write a stack as patch files. In a folder that has them, only the patches that changed are rewritten.

    RANGE is production unless given, and DIR is patches/BASE beside the manifest. A new folder gets a quilt
    series, and files named by id. One that was imported keeps its names, headers and order file, and loses
    the files of dropped patches. A candidate has to pass the release gate, or it exits 1.
    """
    if folder and not stack_range and re.search(r"[^./]\.\.[^/]*", folder) and not app.path(folder).exists():
        folder, stack_range = None, folder
    if not stack_range and not app.optional_manifest:
        raise BadInput(
            "no range was given, and there is no stack.yaml to take production from",
            "patchstack patches export DIR BASE..TIP",
        )
    stack = resolve_range(app.repo, stack_range) if stack_range else app.project.production()
    target = app.path(folder) if folder else app.manifest_path.parent / "patches" / label(stack.base.ref)
    commits = stack_commits(app.repo, stack)
    has_stack = app.optional_manifest and app.manifest.optional_stack
    ids = known_ids(app.project, commits) if has_stack else name_commits(commits, {}, ())
    with output.progress() as progress:
        if has_stack and stack_range and not anyway:
            _require_ready(app, stack, progress)
        export = plan_export(app.repo, dict(zip(ids, commits, strict=True)), target, strip, force, progress)
    if not dry_run:
        write_export(app.repo, export)
    for note in export.notes:
        output.notice(note)
    if as_json:
        rows = [
            {
                "id": p.id,
                "commit": p.commit,
                "file": p.file,
                "change": p.change,
                "renamed_from": p.renamed_from,
            }
            for p in export.patches
        ]
        where = {"dir": os.path.normpath(target), "base": stack.base.commit}
        output.emit({**where, "patches": rows, "removed": export.removed, "written": not dry_run})
    else:
        _show(export, str(stack), folder or os.path.relpath(target, app.folder), dry_run)
    return 0


def _require_ready(app: App, stack: Range, progress: Progress) -> None:
    from stack.bump.release import gate

    if refusal := gate.about_range(app.project, stack, progress).refusal:
        raise Refused(f"nothing was exported: {refusal.message}", f"{refusal.hint}; or add --anyway")


def _show(export: Export, stack: str, folder: str, dry_run: bool) -> None:
    rows: list[tuple[str, str]] = []
    for patch in export.patches:
        if patch.renamed_from:
            rows.append(("renamed", f"{patch.renamed_from} -> {patch.file}"))
        if patch.change != "unchanged":
            rows.append((patch.change, patch.file))
    rows += [("removed", name) for name in export.removed]
    told = {patch.file for patch in export.patches if patch.renamed_from or patch.change != "unchanged"}
    rows += [("written", name) for name in export.writes if name not in told]
    unchanged = sum(patch.change == "unchanged" for patch in export.patches)
    say(
        (
            f"{'Would export' if dry_run else 'Exported'} {counted(len(export.patches), 'patch', 'patches')}",
            "good",
        ),
        f" of {stack} to {folder}",
        f" ({unchanged} unchanged)" if unchanged else "",
    )
    show(
        Columns(
            ([(change, _STYLES.get(change, "dim")), name] for change, name in dict.fromkeys(rows)),
            cut_last=False,
        )
    )
    if not dry_run:
        show(
            Next((f"patchstack patches apply {shlex.quote(folder)} --to DIR", "to patch a tree or a package"))
        )
