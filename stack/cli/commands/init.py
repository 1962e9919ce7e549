"""`init`: write the manifest."""

from itertools import chain
from pathlib import Path

import click

from stack.bump.setup.init import Asked, initialise
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.result import Result
from stack.errors import BadInput
from stack.git.repo import Repo
from stack.manifest.read import load_manifest
from stack.report.first_manifest import found_view, manifest_document, manifest_view, offers
from stack.report.screen import Line, Next


@click.command("init")
@click.argument("stack_range", metavar="[RANGE]", required=False)
@click.option("--repo", "clone", metavar="PATH", type=click.Path(path_type=Path), help="The fork's clone.")
@click.option("--name", metavar="NAME", help="The stack's name, if it is not the branch's.")
@click.option("--autosquash", is_flag=True, help="Fold each fixup!, squash! and amend! into its target.")
@click.option("--upstream", metavar="REMOTE", help="The remote that releases come from.")
@click.option(
    "--follow", metavar="PATTERN|BRANCH", help="Bump only to tags like v1.30.*, or to a branch's tip."
)
@click.option("--fork", metavar="REMOTE", help="The remote that your branch is pushed to.")
@click.option("--test", metavar="CMD", help="Add this command to checks.commands.")
@json_option
@pass_app
def init_command(
    app: App,
    stack_range: str | None,
    clone: Path | None,
    name: str | None,
    autosquash: bool,
    upstream: str | None,
    follow: str | None,
    fork: str | None,
    test: str | None,
) -> Result:
    """Write stack.yaml, which lists the fork's commits. Run it again to change the base or a setting.

    RANGE is BASE..TIP: upstream's commit and your production branch. With only a branch, or nothing, it
    fetches from upstream and works them out.
    """
    asked = Asked(stack_range, name, autosquash, upstream, fork, follow, test)
    path = app.new_manifest_path
    if not (stack_range or clone):
        path = app.first_manifest_path
    existing = load_manifest(path) if path.exists() else None
    with Repo(existing.repo if existing else app.path(clone or ".")) as repo:
        if existing and clone and Repo(app.path(clone)).common_dir != repo.common_dir:
            raise BadInput(f"{path.name} is about another repository", f'set "repo: {clone}" in it first')
        with output.progress() as progress:
            manifest, found = initialise(repo, path, existing, asked, output.notice, progress)
        document = manifest_document(path, manifest.stack)
        if existing and existing.optional_stack and asked.is_only_settings:
            step = "patchstack test" if test else "patchstack plan"
            return Result([Line(f"Saved that in {path.name}."), Next(step)], document)
        steps = Next(("patchstack plan", "forecast the next bump"), *offers(repo, manifest))
        return Result(list(chain(manifest_view(repo, manifest), found_view(found), [steps])), document)
