"""A group that imports a command only when it is called, so that starting stays quick."""

import importlib
from collections.abc import Mapping
from typing import ClassVar

import click

from stack.errors import BadInput, near_miss


class LazyGroup(click.Group):
    modules: ClassVar[Mapping[str, str]]  # for each command, its module in stack.cli.commands
    prefix: ClassVar[str] = ""  # the words between "patchstack" and the command

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.modules:
            if ctx.resilient_parsing:
                return None
            hint = near_miss(cmd_name, self.modules, f"patchstack {self.prefix}--help")
            raise BadInput(f'there is no command "{self.prefix}{cmd_name}"', hint)
        module = importlib.import_module(f"stack.cli.commands.{self.modules[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command
