"""`adopt`: a branch with merges to a linear stack."""

from itertools import chain

import click

from stack.bump.setup.adopt import adopt
from stack.bump.setup.bases import check_base
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.new_branch import create_branch, init_step, require_new_branch
from stack.cli.result import Result
from stack.git.revisions import resolve_range
from stack.report.adoption import adoption_document, adoption_view
from stack.report.screen import Next


@click.command("adopt")
@click.argument("stack_range", metavar="RANGE")
@click.option("--branch", metavar="NAME", required=True, help="The branch to create.")
@click.option("--full", is_flag=True, help="List every commit that is left out.")
@json_option
@pass_app
def adopt_command(app: App, stack_range: str, branch: str, full: bool) -> Result:
    """Make a linear stack with exactly the tree of a branch that has merges. Nothing else moves.

    RANGE is BASE..TIP, where BASE is the latest release of upstream's that TIP has. Each change that is still
    in effect becomes a patch with its author and message. It needs no manifest.
    """
    require_new_branch(app, branch, "adopt")
    stack = resolve_range(app.repo, stack_range)
    check_base(app.repo, stack, output.notice)
    with output.progress() as progress:
        adopted = adopt(app.repo, stack, progress)
    create_branch(app, branch, adopted.tip, f"adopt {stack} as {branch}")
    view = chain(adoption_view(adopted, branch, full), [Next(init_step(app, stack.base.ref, branch))])
    return Result(view, adoption_document(adopted, branch))
