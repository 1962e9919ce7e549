"""`patches export`: a stack to a folder of patch files."""

import os
import re
import shlex

import click

from stack.bump.ids import known_ids, name_commits
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.terminal import say, show
from stack.errors import BadInput
from stack.git.history import stack_commits
from stack.git.revisions import resolve_range
from stack.manifest.model import label
from stack.report.screen import Columns, Next, Style
from stack.series.export import Export, export_patches
from stack.text import counted

_STYLES: dict[str, Style] = {"added": "good", "changed": "warn", "removed": "bad"}


@click.command("export")
@click.argument("folder", metavar="[DIR]", required=False)
@click.argument("stack_range", metavar="[RANGE]", required=False)
@json_option
@pass_app
def export_command(app: App, folder: str | None, stack_range: str | None, as_json: bool) -> int:
    """Write a quilt series and one file for each patch, named by its id.

    RANGE is production unless given, and DIR is patches/BASE beside the manifest. Files of an earlier export
    that are no longer needed are removed; other files stay.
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
        export = export_patches(app.repo, dict(zip(ids, commits, strict=True)), target, progress)
    for patch in export.patches:
        if patch.caveat:
            output.notice(f"{patch.file} {patch.caveat}")
    for name in export.unlisted:
        output.notice(f"{name} is no longer in the series; no export wrote it, so it stays")
    if as_json:
        rows = [{"id": p.id, "commit": p.commit, "file": p.file, "change": p.change} for p in export.patches]
        where = os.path.normpath(target)
        output.emit({"dir": where, "base": stack.base.commit, "patches": rows, "removed": export.removed})
    else:
        _show(export, str(stack), folder or os.path.relpath(target, app.folder))
    return 0


def _show(export: Export, stack: str, folder: str) -> None:
    rows = [(patch.change, patch.file) for patch in export.patches if patch.change != "unchanged"]
    unchanged = len(export.patches) - len(rows)
    say(
        (f"Exported {counted(len(export.patches), 'patch', 'patches')}", "good"),
        f" of {stack} to {folder}",
        f" ({unchanged} unchanged)" if unchanged else "",
    )
    removed = [("removed", name) for name in export.removed]
    show(Columns(([(change, _STYLES[change]), name] for change, name in (*rows, *removed)), cut_last=False))
    show(Next((f"patchstack patches apply {shlex.quote(folder)} --to DIR", "to patch a tree or a package")))
