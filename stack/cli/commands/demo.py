"""`demo`: a whole bump on a small example."""

import shlex
from pathlib import Path

import click

from stack.cli.app import App, pass_app
from stack.cli.demo.tour import Tour
from stack.cli.result import Result
from stack.errors import BadInput
from stack.git.process import version
from stack.report.screen import Line, Next, View


@click.command("demo")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
@pass_app
def demo_command(app: App, folder: Path | None) -> Result:
    """Build a small upstream and fork in DIR, and go through a whole bump with the real commands.

    It needs no network, and leaves the folder for you to explore. DIR defaults to patchstack-demo.
    """
    version()
    target = app.path(folder) if folder else _unused_folder(app)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise BadInput(f"{target} exists and is not an empty folder", "name a new one: patchstack demo DIR")
    Tour(target).go()
    return Result(_closing_view(target), {})


def _unused_folder(app: App) -> Path:
    folder, number = app.path("patchstack-demo"), 1
    while folder.exists():
        number += 1
        folder = app.path(f"patchstack-demo-{number}")
    return folder


def _closing_view(folder: Path) -> View:
    there = f"patchstack -C {shlex.quote(str(folder))}"
    yield Line()
    yield Line((f"That was a whole bump. Its files are in {folder}", "bold"))
    yield Next(
        (f"{there} report", "the pull request's description"),
        (f"{there} hotspots --html audit.html", "what conflicts most"),
        (f"{there} log", "all that was done"),
    )
