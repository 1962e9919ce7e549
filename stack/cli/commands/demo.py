"""demo."""

import itertools
import shlex
from pathlib import Path

import click

from stack.cli.app import App, pass_app
from stack.cli.demo.tour import Tour
from stack.cli.terminal import say, show
from stack.errors import BadInput
from stack.git.process import version
from stack.report.screen import Next


@click.command("demo")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
@pass_app
def demo_command(app: App, folder: Path | None) -> int:
    """Build a small upstream and fork in DIR, and go through a whole bump with the real commands.

    It needs no network, and leaves the folder for you to explore. DIR defaults to patchstack-demo.
    """
    version()
    names = (f"patchstack-demo{f'-{number}' * (number > 1)}" for number in itertools.count(1))
    target = app.path(folder) if folder else next(path for path in map(app.path, names) if not path.exists())
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise BadInput(f"{target} exists and is not an empty folder", "name a new one: patchstack demo DIR")
    Tour(target).go()
    there = f"patchstack -C {shlex.quote(str(target))}"
    say()
    say((f"That was a whole bump. Its files are in {target}", "bold"))
    show(
        Next(
            (f"{there} report", "the pull request's description"),
            (f"{there} hotspots --html audit.html", "what conflicts most"),
            (f"{there} log", "all that was done"),
        )
    )
    return 0
