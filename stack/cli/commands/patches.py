"""`patches`: the group of commands for patch files."""

import click

from stack.cli.lazy_group import LazyGroup

# Modules load on use: a Docker build that applies patches does not pay for the code that merges.
_MODULES = {
    "import": "patches_import",
    "export": "patches_export",
    "test": "patches_test",
    "apply": "patches_apply",
    "status": "patches_apply",
    "revert": "patches_apply",
}


class _Subcommands(LazyGroup):
    modules = _MODULES
    prefix = "patches "


@click.group("patches", cls=_Subcommands)
def patches_command() -> None:
    """Import, export, test and apply patch files."""
