"""`report`: the description of the bump's pull request."""

from dataclasses import replace

import click

from stack.bump.records.privacy import shareable
from stack.bump.review.notes import reported_run
from stack.bump.summary import gather
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.result import Result
from stack.report.description.as_json import report_document
from stack.report.description.as_markdown import as_markdown
from stack.report.description.describe import describe
from stack.report.description.facts import facts_of
from stack.report.screen import Verbatim


@click.command("report")
@click.option(
    "--format",
    "form",
    type=click.Choice(["md", "html", "json"]),
    help="md, the default, fits a GitHub pull request; html is the review page, read-only.",
)
@click.option("--full", is_flag=True, help="Tell everything, file by file. The HTML always does.")
@json_option
@pass_app
def report_command(app: App, form: str | None, full: bool) -> Result:
    """Write the description of the bump's pull request to standard output.

    It tells of the replay in progress, or else of the latest one, and exits 0 whatever it has to tell.
    """
    if app.wants_json and form not in (None, "json"):
        raise click.UsageError(f"--json and --format {form} ask for different things")
    project = app.project
    with output.progress() as progress:
        summary = gather(project, reported_run(project), progress)
    if app.wants_json:
        return Result((), report_document(replace(summary, run=shareable(summary.run)), project))
    facts = facts_of(project, summary)
    if form == "html":
        from stack.report.page.read_only import read_only_page

        return Result([Verbatim.of(read_only_page(project, facts))], {})
    return Result([Verbatim.of(as_markdown(describe(facts, full)))], {})
