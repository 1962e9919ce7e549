"""Print docs/commands.md from the commands themselves: tools/python -m tools.reference > docs/commands.md"""

import inspect
from collections.abc import Iterator

import click

from stack.cli.main import STEPS, cli

_OPENING = """\
# Commands

<!-- Made by tools/reference.py from the commands' own help. -->

A RANGE is `BASE..TIP`. NEW is a tag, branch or commit. [Scripting](scripting.md) has the exit codes, and
what `--json` prints.
"""


def _section(command: click.Command, context: click.Context, heading: str) -> Iterator[str]:
    if context.parent and isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from _subcommand(command, context, name)
        return
    options = (option for option in command.params if isinstance(option, click.Option))
    meanings = dict(filter(None, (option.get_help_record(context) for option in options)))
    usage = [context.command_path, *command.collect_usage_pieces(context)[1:]]
    usage += ["[--json]"] if meanings.pop("--json", None) else []
    yield f"{heading} `{' '.join(filter(None, usage))}`\n"
    yield inspect.cleandoc(command.help or "") + "\n"
    if meanings:
        yield "| Option | Meaning |\n|---|---|"
        for flag, meaning in meanings.items():
            yield "| `{}` | {} |".format(flag.replace("|", "\\|"), meaning)
        yield ""


def _subcommand(group: click.Group, context: click.Context, name: str) -> Iterator[str]:
    command = group.get_command(context, name)
    assert command
    return _section(command, click.Context(command, context, name), "###")


def reference() -> str:
    top = click.Context(cli, info_name="patchstack")
    lines = [_OPENING, *_section(cli, top, "##")]
    for step, commands in STEPS.items():
        lines.append(f"## {step}\n")
        for name, _, _ in commands:
            lines += _subcommand(cli, top, name)
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference(), end="")
