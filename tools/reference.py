"""Print the tables of commands and rules: tools/python -m tools.reference > docs/commands.md"""

import inspect
from collections.abc import Iterator

import click

from stack.cli.main import STEPS, cli
from stack.rules import Rule

_OPENING = """\
# Commands and rules

<!-- Made by tools/reference.py. -->

`patchstack COMMAND --help` explains each option. A RANGE is `BASE..TIP`, and NEW is a tag, branch or commit.
Before the command, `-C DIR` runs it in another folder, and `-f FILE` names the manifest. All but `demo` take
[`--json`](json.md).
"""


def _rows(parent: click.Context, name: str) -> Iterator[str]:
    assert isinstance(parent.command, click.Group)
    command = parent.command.get_command(parent, name)
    assert command
    context = click.Context(command, parent, name)
    if isinstance(command, click.Group):
        for inner in command.list_commands(context):
            yield from _rows(context, inner)
        return
    usage = [context.command_path.removeprefix("patchstack "), *command.collect_usage_pieces(context)[1:]]
    flags = [option.opts[-1] for option in command.params if isinstance(option, click.Option)]
    options = " ".join(f"`{flag}`" for flag in flags if flag != "--json")
    summary = " ".join(inspect.cleandoc(command.help or "").split()).partition(". ")[0].removesuffix(".")
    yield "| `{}` | {} | {} |".format(" ".join(usage).replace("|", "\\|"), summary, options)


def reference() -> str:
    top = click.Context(cli, info_name="patchstack")
    lines = [_OPENING]
    for step, commands in STEPS.items():
        lines.append(f"## {step}\n\n| Command | Does | Options |\n|---|---|---|")
        for name, _, _ in commands:
            lines += _rows(top, name)
        lines.append("")
    lines.append("## Rules\n\n| Rule of [`check`](checks.md) | Usually | Reports |\n|---|---|---|")
    lines += [f"| `{rule}` | {rule.severity} | {rule.reports} |" for rule in Rule]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
