"""`init`: write the first manifest."""

from pathlib import Path

import click

from stack.bump.setup.first_manifest import write_first_manifest
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.result import Result
from stack.errors import BadInput
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.manifest.read import load_manifest
from stack.report.first_manifest import manifest_document, manifest_view


@click.command("init")
@click.argument("stack_range", metavar="RANGE")
@click.option("--repo", "clone", metavar="PATH", type=click.Path(path_type=Path), help="The fork's clone.")
@click.option("--name", metavar="NAME", help="The stack's name, if it is not the branch's.")
@click.option("--autosquash", is_flag=True, help="Fold each fixup!, squash! and amend! into its target.")
@json_option
@pass_app
def init_command(
    app: App, stack_range: str, clone: Path | None, name: str | None, autosquash: bool
) -> Result:
    """Write stack.yaml for RANGE, which is BASE..TIP: upstream's release and your production branch."""
    path = app.new_manifest_path
    existing = load_manifest(path) if path.exists() else None
    if existing and existing.optional_stack:
        raise BadInput(f"{path} already exists", "to take in new commits, run: patchstack sync")
    with Repo(existing.repo if existing else app.path(clone or ".")) as repo:
        if existing and clone and Repo(app.path(clone)).common_dir != repo.common_dir:
            raise BadInput(f"{path.name} is about another repository", f'set "repo: {clone}" in it first')
        stack = write_first_manifest(repo, path, existing, stack_range, name, autosquash, output.notice).stack
        commits = [repo.commit(Oid(patch.commit)) for patch in stack.patches]
    return Result(manifest_view(path, stack, commits), manifest_document(path, stack))
