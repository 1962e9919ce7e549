"""`patches`: the group of commands for patch files."""

import click

from stack.cli.lazy_group import LazyGroup

# Modules load on use: a Docker build that applies patches does not pay for the code that merges.
_MODULES = {
    "import": "patches_import",
    "export": "patches_export",
    "test": "patches_test",
    "apply": "patches_apply",
    "create": "patches_create",
    "status": "patches_apply",
    "revert": "patches_apply",
}

strip_option = click.option(
    "-p",
    "--strip",
    metavar="N",
    type=click.IntRange(0, 99),
    help="Take N leading folders off each path, as patch does. A series' own -pN comes first.",
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")


class _Subcommands(LazyGroup):
    modules = _MODULES
    prefix = "patches "


@click.group("patches", cls=_Subcommands)
def patches_command() -> None:
    """Import, export, test, apply and create patch files."""
