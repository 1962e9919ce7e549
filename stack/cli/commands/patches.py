"""`patches`: the group of commands for patch files."""

import importlib

import click

from stack.errors import BadInput, near_miss

# Modules load on use: a Docker build that applies patches does not pay for the code that merges.
_MODULES = {
    "import": "patches_import",
    "export": "patches_export",
    "test": "patches_test",
    "apply": "patches_apply",
    "status": "patches_apply",
    "revert": "patches_apply",
}


class _Subcommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            if ctx.resilient_parsing:
                return None
            hint = near_miss(cmd_name, _MODULES, "patchstack patches --help")
            raise BadInput(f'there is no command "patches {cmd_name}"', hint)
        module = importlib.import_module(f"stack.cli.commands.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command


@click.group("patches", cls=_Subcommands)
def patches_command() -> None:
    """Import, export, test and apply patch files."""
