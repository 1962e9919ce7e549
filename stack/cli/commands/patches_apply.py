"""`patches apply`, `patches status` and `patches revert`. They need no git and no repository."""

import shlex

import click

from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.commands.patches import dry_run_option, strip_option
from stack.cli.commands.patches_target import (
    TargetFolders,
    choose_set,
    find_target,
    layout_options,
    target_options,
)
from stack.cli.result import Result
from stack.errors import Refused
from stack.report.patches.applied import (
    application_document,
    application_view,
    reverted_document,
    reverted_view,
    status_document,
    status_view,
)
from stack.report.screen import Line
from stack.series.applying.apply import stage_patches
from stack.series.applying.folder import Folder
from stack.series.applying.installed import enclosing_site
from stack.series.applying.revert import revert_patches
from stack.series.applying.state import read_status
from stack.series.applying.transaction import commit, open_folder


@click.command("apply")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@target_options
@layout_options
@strip_option
@dry_run_option
@json_option
@pass_app
def apply_command(
    app: App,
    paths: tuple[str, ...],
    to: str | None,
    python: str | None,
    subdir: str | None,
    exclude: tuple[str, ...],
    strip: int | None,
    dry_run: bool,
) -> Result:
    """Apply patches to a source tree or an installed package: all of them, or none.

    A PATH is a patch file, a folder or a glob. With none, the manifest's patch_sets choose by the installed
    version. Context must match exactly, and changed Python must compile, with --python's interpreter if one
    is given. It exits 1 if a patch does not apply, or if no set covers the version.
    """
    target = find_target(app, to, python)
    chosen = choose_set(app, target, paths, subdir, exclude, strip)
    with open_folder(chosen.root, output.notice) as folder:
        application = stage_patches(folder, chosen.patches, chosen.layout, target.python)
        if application.added and not dry_run:
            commit(folder)
    for path, reason in application.unchecked.items():
        output.notice(f"{path} is not checked for syntax: {reason}")
    if application.added and not application.records and enclosing_site(folder.root)[1]:
        output.notice(
            "RECORD is not updated, since earlier patches were applied here without it; revert them first"
        )
    document = {
        "package": chosen.package,
        "version": str(chosen.version) if chosen.version else None,
        "none": chosen.none,
        **application_document(folder.root, application, dry_run),
    }
    if chosen.none:
        return Result([Line(f"{chosen.package} {chosen.version} needs no patches: {chosen.none}")], document)
    where = str(folder.root)
    if chosen.package:
        where = f"{chosen.package} {chosen.version} in {where}"
    return Result(application_view(application, where, target.options, dry_run), document)


@click.command("status")
@target_options
@json_option
@pass_app
def status_command(app: App, to: str | None, python: str | None) -> Result:
    """Say which patches are applied, and whether their files have changed since.

    It exits 1 if a patched file was edited, restored or reinstalled.
    """
    target = find_target(app, to, python)
    with open_folder(target.patched, output.notice) as folder:
        status = read_status(folder)
    exit_code = 0 if status.overall in ("applied", "not-applied") else 1
    view = status_view(folder.root, status, target.options)
    return Result(view, status_document(folder.root, status), exit_code)


@click.command("revert")
@target_options
@click.option("--force", is_flag=True, help="Discard edits that were made to patched files.")
@json_option
@pass_app
def revert_command(app: App, to: str | None, python: str | None, force: bool) -> Result:
    """Take all applied patches off, and restore every byte.

    It exits 1, and changes nothing, if a patched file was edited since.
    """
    target = find_target(app, to, python)
    with open_folder(target.patched, output.notice) as folder:
        _require_only_this_package(folder, target)
        before = revert_patches(folder, discard_edits=force)
    return Result(reverted_view(folder.root, before), reverted_document(folder.root, before))


def _require_only_this_package(folder: Folder, target: TargetFolders) -> None:
    if target.within and any(not path.startswith(target.within) for path in read_status(folder).files):
        raise Refused(
            f"the patches in {folder.root} also change files outside {target.within}",
            f"to take all of them off: patchstack patches revert --to {shlex.quote(str(folder.root))}",
        )
