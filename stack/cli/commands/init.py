"""`init`: write the first manifest."""

from pathlib import Path

import click

from stack.bump.setup.first_manifest import add_test_command, write_first_manifest
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.result import Result
from stack.errors import BadInput
from stack.files import replace_file
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.manifest.read import load_manifest
from stack.manifest.write import with_command
from stack.report.first_manifest import manifest_document, manifest_view
from stack.report.screen import Drawn, Line, Next


@click.command("init")
@click.argument("stack_range", metavar="[RANGE]", required=False)
@click.option("--repo", "clone", metavar="PATH", type=click.Path(path_type=Path), help="The fork's clone.")
@click.option("--name", metavar="NAME", help="The stack's name, if it is not the branch's.")
@click.option("--autosquash", is_flag=True, help="Fold each fixup!, squash! and amend! into its target.")
@click.option(
    "--test", metavar="CMD", help="Add this command to checks.commands, also to an existing manifest."
)
@json_option
@pass_app
def init_command(
    app: App,
    stack_range: str | None,
    test: str | None,
    clone: Path | None,
    name: str | None,
    autosquash: bool,
) -> Result:
    """Write stack.yaml for RANGE, which is BASE..TIP: upstream's release and your production branch."""
    path = app.new_manifest_path
    existing = load_manifest(path) if path.exists() else None
    if existing and existing.optional_stack and test and not stack_range:
        add_test_command(app.project, test)
        view: list[Drawn] = [Line(f"Added the command to {path.name}."), Next("patchstack test")]
        return Result(view, manifest_document(path, existing.stack))
    if stack_range is None:
        raise BadInput("no range is given", "patchstack init BASE..TIP")
    if existing and existing.optional_stack:
        raise BadInput(f"{path} already exists", "to take in new commits, run: patchstack sync")
    with Repo(existing.repo if existing else app.path(clone or ".")) as repo:
        if existing and clone and Repo(app.path(clone)).common_dir != repo.common_dir:
            raise BadInput(f"{path.name} is about another repository", f'set "repo: {clone}" in it first')
        stack = write_first_manifest(repo, path, existing, stack_range, name, autosquash, output.notice).stack
        commits = [repo.commit(Oid(patch.commit)) for patch in stack.patches]
    if test:
        replace_file(path.resolve(), with_command(load_manifest(path), test))
    return Result(manifest_view(path, stack, commits), manifest_document(path, stack))
