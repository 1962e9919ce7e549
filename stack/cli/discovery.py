"""For the commands that also work in a clone with no manifest."""

from stack.bump.project import Project
from stack.bump.setup.discover import Discovery, Found
from stack.bump.setup.first_manifest import first_manifest, typed_stack
from stack.cli import output
from stack.cli.app import App
from stack.git.revisions import Range, resolve_range
from stack.progress import Progress


def discovery(app: App, progress: Progress) -> Discovery:
    manifest = app.optional_manifest
    return Discovery(app.repo, manifest.upstream if manifest else None, output.notice, progress)


def range_of(app: App, typed: str, progress: Progress) -> Range:
    """A range, or a branch whose base is to be found."""
    if ".." in typed:
        return resolve_range(app.repo, typed)
    return discovery(app, progress).range_of(typed)


def unsaved_project(app: App, typed: str | None, progress: Progress) -> tuple[Project, Found | None]:
    """As `init` would describe it."""
    found = None
    if typed and ".." in typed:
        stack, upstream = typed_stack(app.repo, typed)
    else:
        found = discovery(app, progress).stack(typed)
        stack, upstream = found.stack, found.upstream
    manifest = first_manifest(app.repo, app.first_manifest_path, app.optional_manifest, stack, None, upstream)
    return Project(manifest, app.repo, output.notice), found
