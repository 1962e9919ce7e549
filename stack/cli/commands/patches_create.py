"""`patches create`: the edits in an installed package, as a new patch of its set."""

import contextlib
import functools
import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import click
from packaging.utils import canonicalize_name
from packaging.version import Version

from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.commands.patches import dry_run_option, strip_option
from stack.cli.commands.patches_target import (
    ChosenSet,
    TargetFolders,
    choose_set,
    find_target,
    layout_options,
    target_options,
)
from stack.cli.result import Result
from stack.errors import BadInput
from stack.files import replace_file
from stack.git.objects import Oid
from stack.git.refs import TAGS, list_refs
from stack.git.revisions import resolve
from stack.report.screen import Columns, Line, Next, View
from stack.series.applying.folder import Folder
from stack.series.applying.installed import Records
from stack.series.applying.transaction import commit, open_folder
from stack.series.create import Release, release_in, stage_new_patch
from stack.series.exporting.destination import Destination, new_name
from stack.series.exporting.refresh import usual_path_prefix
from stack.series.format.listing import folder_entries, read_patches
from stack.series.format.model import PatchFile, all_diffs
from stack.series.format.order import SERIES, Order, read_order
from stack.series.releases import find_releases
from stack.text import counted, some


@click.command("create")
@click.argument("path", metavar="[PATH]", required=False)
@target_options
@click.option(
    "-m", "--message", default="Local edits", metavar="TEXT", help="The subject, and so the file's name."
)
@click.option("--package", metavar="NAME", help="The package that was edited, where that is not plain.")
@click.option("--original", metavar="PATH", help="The package's wheel, or a folder with a clean install.")
@layout_options
@strip_option
@dry_run_option
@json_option
@pass_app
def create_command(
    app: App,
    path: str | None,
    to: str | None,
    python: str | None,
    message: str,
    package: str | None,
    original: str | None,
    subdir: str | None,
    exclude: tuple[str, ...],
    strip: int | None,
    dry_run: bool,
) -> Result:
    """Turn the edits made in an installed package into a new patch, at the end of its set.

    PATH is the set's folder. With none, the manifest's patch_sets choose by the installed version. A file
    that no patch had changed is compared with the release's tag in the manifest's repository, or with
    --original. It exits 1 if nothing was edited, or if the set is not applied.
    """
    target = find_target(app, to, python)
    chosen = choose_set(app, target, [path] if path else [], subdir, exclude, strip, _read_set)
    set_folder = app.path(path) if path else chosen.folder
    if set_folder is None:
        raise BadInput(
            f"the manifest gives {chosen.package} {chosen.version} no patches", 'give its entry a "dir"'
        )
    subject = " ".join(message.split())
    name, listing = _place_in(set_folder, _file_stem(subject))
    path_prefix = usual_path_prefix(Destination(set_folder, strip, imports=(), force=False).patches, strip)
    had_order = read_order(set_folder) is not None
    release = release_in(app.path(original)) if original else _tagged_release(app, chosen)
    wanted = package or chosen.package or _package_of_wheel(original)
    root = chosen.root
    if wanted:
        root = target.first(lambda folder: _records(folder, wanted))
    with open_folder(root, output.notice) as folder:
        header = os.fsencode(f"Subject: {subject}\n\n")
        record = _choose_record(folder, wanted, chosen)
        created = stage_new_patch(
            folder, record, chosen.patches, chosen.layout, release, name, header, target.python, path_prefix
        )
        if not dry_run:
            _write_files(set_folder, {name: created.text, **listing})
            commit(folder)
    if listing and chosen.patches and not had_order:
        output.notice(f"{name} does not sort last, so the folder needs a {SERIES} file")
    if created.passed_over:
        output.notice(f"left out of the patch: {some(created.passed_over, 20)}")
    document = {
        "target": str(folder.root),
        "patch": os.path.normpath(set_folder / name),
        "files": created.files,
        "passed_over": created.passed_over,
        "written": not dry_run,
    }
    return Result(
        _view(os.path.relpath(set_folder / name, app.folder), created.files, target, dry_run), document
    )


def _write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        replace_file(folder / name, content)


def _view(patch_path: str, files: Sequence[str], target: TargetFolders, dry_run: bool) -> View:
    verb = "Would create" if dry_run else "Created"
    yield Line((f"{verb} {patch_path}", "good"), f": {counted(len(files), 'file')}")
    yield Columns([[file] for file in files], cut_last=False)
    if not dry_run:
        yield Next((f"patchstack patches status {target.options}", "it counts as applied there"))


def _file_stem(subject: str) -> str:
    words = re.findall(r"[^\W_]+", subject.lower())
    return "-".join(words)[:52].rstrip("-") or "edits"


def _package_of_wheel(path: str | None) -> str | None:
    if path and path.endswith(".whl"):
        return os.path.basename(path).partition("-")[0]
    return None


def _read_set(paths: Sequence[Path], strip: int | None, notify: Callable[[str], None]) -> list[PatchFile]:
    """As `read_patches`, but the folder may be empty or missing, for a set's first patch."""
    (set_folder,) = paths
    if set_folder.exists() and not set_folder.is_dir():
        raise BadInput(f"{set_folder} is not a folder", "name the folder that the patch is to go into")
    if set_folder.exists() and folder_entries(set_folder, read_order(set_folder)):
        return read_patches(paths, strip, notify)
    return []


def _place_in(set_folder: Path, stem: str) -> tuple[str, dict[str, bytes]]:
    """A name for the last patch of a folder, and the order file, if one is needed to put it last."""
    order = read_order(set_folder)
    names = []
    taken = []
    if set_folder.is_dir():
        names = [entry.name for entry in folder_entries(set_folder, order)]
        taken = os.listdir(set_folder)
    name = new_name(stem, names, taken)
    if not order and names and name > names[-1]:
        return name, {}
    order = order or Order(set_folder / SERIES)
    return name, {order.path.name: order.listing([*names, name])}


def _records(root: Path, package: str | None) -> list[str]:
    records = []
    for file in root.glob("*.dist-info/RECORD"):
        name = file.parent.name
        if not package or canonicalize_name(name.partition("-")[0]) == canonicalize_name(package):
            records.append(f"{name}/RECORD")
    return records


def _choose_record(folder: Folder, package: str | None, chosen: ChosenSet) -> str:
    """The RECORD of the package that is named, else of the one that --to or the set is for."""
    found = _records(folder.root, package)
    if not found:
        raise BadInput(
            f"{folder.root} has no RECORD of {package or 'a package'} to tell the edits by",
            "give the site-packages folder; in a source tree, use git diff",
        )
    paths = [chosen.layout.in_target(diff.path) for diff in all_diffs(chosen.patches)]
    if chosen.layout.within:
        paths.append(chosen.layout.within)
    records = Records(folder, paths)
    owners = {records.owner(path) for path in paths}
    found = [record for record in found if record in owners] or found
    if len(found) > 1:
        raise BadInput(f"{folder.root} has several packages", "name the one that was edited with --package")
    return found[0]


def _tagged_release(app: App, chosen: ChosenSet) -> Release:
    """Git is asked only for a file that needs it, since an image may have none."""

    @functools.cache
    def tagged() -> Oid | None:
        if not (chosen.version and app.manifest.patch_sets and shutil.which("git")):
            return None
        with contextlib.suppress(BadInput):  # there is no repository
            tags = [ref.removeprefix(TAGS) for ref in list_refs(app.repo, TAGS)]
            for release in find_releases(tags, app.manifest.patch_sets):
                if release.version == Version(chosen.version.public):
                    return resolve(app.repo, TAGS + release.tag).commit
        return None

    def read(path: str) -> bytes | None:
        tag = tagged()
        if not tag:
            return None
        return app.repo.file(tag, chosen.layout.in_repository(path))

    return read
