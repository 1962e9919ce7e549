"""What a command works on: the folder, the manifest and the repository that the global options select."""

import functools
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec

import click

from stack import masking
from stack.cli import output
from stack.cli.editor import page
from stack.cli.result import Result
from stack.cli.streams import holding_output
from stack.cli.terminal import show
from stack.errors import BadInput
from stack.git.repo import Repo
from stack.manifest.model import FILE_NAME, Manifest
from stack.manifest.read import load_manifest

if TYPE_CHECKING:
    from stack.bump.project import Project

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def _not_blank(context: click.Context, option: click.Parameter, text: str) -> str:
    if not text.strip():
        raise click.BadParameter("it cannot be blank")
    return text


reason_option = click.option(
    "--reason", required=True, metavar="TEXT", callback=_not_blank, help="Why; it goes into the report."
)


class App:
    def __init__(self, context: click.Context) -> None:
        self._context = context
        options = context.find_root().params
        self.folder = Path(os.path.abspath(options["folder"] or "."))
        self._named_manifest: Path | None = options["manifest"]
        self.wants_json = bool(context.params.get("as_json")) or context.params.get("form") == "json"

    def path(self, typed: str | Path) -> Path:
        """A path from the command line, which -C applies to."""
        return self.folder / typed

    @property
    def new_manifest_path(self) -> Path:
        return self.path(self._named_manifest or FILE_NAME)

    @property
    def first_manifest_path(self) -> Path:
        """For a stack that was worked out: at the top of its clone, where every folder finds it."""
        if self._named_manifest or self.optional_manifest:
            return self.manifest_path
        return self.repo.path / FILE_NAME

    @property
    def has_stack(self) -> bool:
        return bool(self.optional_manifest and self.manifest.optional_stack)

    def use(self, manifest: Manifest) -> None:
        """Go on with a manifest that was just written."""
        self.manifest_path, self.manifest = manifest.path, manifest

    @functools.cached_property
    def manifest_path(self) -> Path:
        """The manifest given with -f, else the nearest one, else where `init` would write it."""
        if self._named_manifest:
            return self.new_manifest_path
        folders = (self.folder, *self.folder.parents)
        return _manifest_of_worktree(folders) or _nearest_manifest(folders) or self.new_manifest_path

    @functools.cached_property
    def manifest(self) -> Manifest:
        manifest = load_manifest(self.manifest_path)
        masking.declare(manifest.resolve.env, manifest.private_texts)
        return manifest

    @property
    def optional_manifest(self) -> Manifest | None:
        """For commands that also work without one."""
        if self._named_manifest or self.manifest_path.is_file():
            return self.manifest
        return None

    @functools.cached_property
    def repo(self) -> Repo:
        """The manifest's repository; without a manifest, the one that the command runs in."""
        manifest = self.optional_manifest
        if manifest is None:
            return self._context.with_resource(Repo(self.folder))
        if not manifest.repo.exists():
            remote = manifest.upstream or manifest.fork
            clone = shlex.quote(os.path.normpath(manifest.repo))
            hint = "patchstack fetch" if remote and remote.url else f"git clone URL {clone}"
            raise BadInput(f"the manifest's repository {clone} does not exist", hint)
        return self._context.with_resource(Repo(manifest.repo))

    @functools.cached_property
    def project(self) -> "Project":
        """The manifest's stack, after finishing any operation that was interrupted."""
        from stack.bump.project import Project
        from stack.bump.records.operations import recover

        project = Project(self.manifest, self.repo, output.notice)
        recover(project)
        self.manifest = project.manifest
        return project


def _manifest_of_worktree(folders: Sequence[Path]) -> Path | None:
    """If one of the folders is a conflict work tree, the manifest of its run."""
    for folder in folders:
        if folder.parent.parts[-2:] != ("patchstack", "work"):
            continue
        from stack.bump.replay.worktree import manifests_of

        for manifest in manifests_of(folder):
            if manifest.is_file() and _is_about(manifest, folder.parents[2]):
                return manifest
    return None


def _nearest_manifest(folders: Sequence[Path]) -> Path | None:
    """`folders` lead upwards. A manifest above the clone that we stand in must be about that clone."""
    clone = None
    for folder in folders:
        path = folder / FILE_NAME
        if path.is_file() and (clone is None or _is_about(path, clone)):
            return path
        if clone is None and (folder / ".git").exists():
            clone = folder
    return None


def _is_about(manifest: Path, clone: Path) -> bool:
    named = load_manifest(manifest).repo
    if not named.exists():
        return False
    if named.samefile(clone):
        return True
    try:
        return Repo(named).common_dir == Repo(clone).common_dir
    except BadInput:
        return False


Options = ParamSpec("Options")


def pass_app(command: Callable[Concatenate[App, Options], Result]) -> Callable[Options, int]:
    """Give a command its App, and print the Result that it returns."""

    @functools.wraps(command)
    def with_app(*args: Options.args, **options: Options.kwargs) -> int:
        app = App(click.get_current_context())
        options.pop("as_json", None)  # a command asks app.wants_json
        result = command(app, *args, **options)
        if app.wants_json:
            output.emit(result.document)
        elif result.is_paged and sys.stdout.isatty():
            _show_paged(app, result)
        else:
            show(result.view)
        return result.exit_code

    return with_app


def _show_paged(app: App, result: Result) -> None:
    with holding_output() as parts:
        show(result.view)
    text = "".join(parts)
    if text.count("\n") < shutil.get_terminal_size().lines:
        sys.stdout.write(text)
    else:
        page(app.repo, text)
