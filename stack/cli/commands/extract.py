"""`extract`: a branch for a pull request to upstream."""

import shlex

import click

from stack.bump.curate.extract import Extracted, extract
from stack.bump.current import stack_now
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.discovery import unsaved_project
from stack.cli.new_branch import create_branch, require_new_branch
from stack.cli.result import Result
from stack.git.revisions import resolve
from stack.report.findings import findings_document, findings_view
from stack.report.screen import Columns, Line, Next, Part, View
from stack.text import counted


@click.command("extract")
@click.argument("name", metavar="ID")
@click.option("--onto", metavar="REF", required=True, help="Upstream's branch or commit to build on.")
@click.option("--branch", metavar="NAME", required=True, help="The branch to create.")
@click.option("--likely", is_flag=True, help="Also apply likely resolutions. They are listed.")
@json_option
@pass_app
def extract_command(app: App, name: str, onto: str, branch: str, likely: bool) -> Result:
    """Make a branch for upstream: the patch with its folds, and only the other patches that it needs.

    It takes them from the finished candidate, or else from production. Nothing else moves, and nothing is
    pushed. It exits 1 at a conflict that needs you, with no branch made; or if the branch has a new error.
    """
    target = resolve(app.repo, onto)
    require_new_branch(app, branch, "extract")
    with output.progress() as progress:
        project = app.project if app.has_stack else unsaved_project(app, None, progress)[0]
        made = extract(project, stack_now(project), name, target, likely, progress)
    create_branch(app, branch, made.tip, f"extract {name} as {branch}")
    document = {
        "branch": branch,
        "tip": made.tip,
        "picks": [pick.id for pick in made.picks if not pick.is_gone],
        "brought": [{"id": other, "reason": reason} for other, reason in made.brought.items()],
        **findings_document(made.checks),
    }
    return Result(_view(made, name, onto, branch), document, 1 if made.checks.new_errors else 0)


def _view(made: Extracted, name: str, onto: str, branch: str) -> View:
    company = (
        f"with {counted(len(made.brought), 'patch', 'patches')} that it needs" if made.brought else "alone"
    )
    yield Line((branch, "name"), f" is {name} on {onto}, {company}.")
    rows: list[list[Part]] = [[(other, "name"), reason] for other, reason in made.brought.items()]
    yield Columns(rows, cut_last=False)
    for pick in made.picks:
        for conflict in pick.conflicts:
            how = "a likely resolution, to be read" if conflict.is_likely else "resolved"
            yield Line(f"  {conflict.path} conflicted in {pick.id}: {how}")
    yield from findings_view(made.checks, {})
    yield Next((f"git log -p {shlex.quote(f'{onto}..{branch}')}", "read it, then push it yourself"))
