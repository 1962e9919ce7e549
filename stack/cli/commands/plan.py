"""`plan`: forecast a bump and change nothing."""

import shlex
from itertools import chain

import click

from stack.bump.records.run import Run
from stack.bump.replay.replay import plan
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.result import Result
from stack.cli.runs import likely_option, run_options
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.report.forecast import forecast_document, forecast_view
from stack.report.links import upstream_links
from stack.report.screen import Next


@click.command("plan")
@click.argument("new")
@click.option("--from", "source", metavar="RANGE|BRANCH", help="Forecast this stack, not the nearest one.")
@likely_option
@click.option("--no-auto", is_flag=True, help="Use no resolvers and no remembered resolutions.")
@json_option
@pass_app
def plan_command(app: App, new: str, source: str | None, likely: bool, no_auto: bool) -> Result:
    """Forecast the replay onto NEW, a tag, branch or commit. No ref, file or manifest changes.

    Shows each pick's outcome and conflicts, what the resolvers will clear, the upstream commits behind the
    conflicts, and what upstream already has. Exits 0 whatever it forecasts.
    """
    with output.progress() as progress:
        run = plan(app.project, new, source, run_options(no_auto, likely, no_check=True), progress)
    links = upstream_links(app.repo, app.manifest)
    subjects = _subjects_of_causes(app.repo, run)
    steps = [*_drop_steps(run), *_replay_steps(run, new, source, likely, no_auto)]
    view = chain(forecast_view(run, subjects, links), [Next(*steps)])
    return Result(view, forecast_document(run, app.project, subjects, links))


def _subjects_of_causes(repo: Repo, run: Run) -> dict[Oid, str]:
    subjects = {}
    for pick in run.picks:
        for conflict in pick.conflicts:
            for cause in conflict.all_causes:
                subjects[cause] = repo.commit(cause).subject
    return subjects


def _drop_steps(run: Run) -> list[tuple[str, str]]:
    """A replay leaves out an empty pick. Any other pick that upstream has is the maintainer's to drop."""
    steps = []
    for pick in run.picks:
        if pick.upstream.verdict == "yes" and pick.outcome not in ("empty", "dropped"):
            command = shlex.join(["patchstack", "drop", pick.id, "--reason", f"in {run.onto.ref}"])
            steps.append((command, "upstream has it"))
    return steps


def _replay_steps(
    run: Run, new: str, source: str | None, likely: bool, no_auto: bool
) -> list[tuple[str, str]]:
    words = ["patchstack", "replay", new]
    if source:
        words += ["--from", source]
    if no_auto:
        words.append("--no-auto")
    command = shlex.join(words)
    if likely:
        return [(f"{command} --likely", "")]
    steps = [(command, "")]
    if any(pick.avoidable for pick in run.picks):
        steps.append((f"{command} --likely", "stop less often, and review afterwards"))
    return steps
