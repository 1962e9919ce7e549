"""`plan`: forecast a bump and change nothing."""

import shlex

import click

from stack.bump.records.run import Run
from stack.bump.replay.replay import plan
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.runs import likely_option, run_options
from stack.cli.terminal import show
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
def plan_command(app: App, new: str, source: str | None, likely: bool, no_auto: bool, as_json: bool) -> int:
    """Forecast the replay onto NEW, a tag, branch or commit. No ref, file or manifest changes.

    Shows each pick's outcome and conflicts, what the resolvers will clear, the upstream commits behind the
    conflicts, and what upstream already has. Exits 0 whatever it forecasts.
    """
    with output.progress() as progress:
        run = plan(app.project, new, source, run_options(no_auto, likely, no_check=True), progress)
    links = upstream_links(app.repo, app.manifest)
    causes = (oid for pick in run.picks for conflict in pick.conflicts for oid in conflict.all_causes)
    subjects = {oid: app.repo.commit(oid).subject for oid in causes}
    if as_json:
        output.emit(forecast_document(run, app.project, subjects, links))
        return 0
    show(forecast_view(run, subjects, links))
    replay = ["patchstack", "replay", new, *(("--from", source) if source else ()), *["--no-auto"] * no_auto]
    further = (shlex.join([*replay, "--likely"]), "stop less often, and review afterwards")
    if likely:
        show(Next(*_drops(run), further[0]))
    else:
        show(Next(*_drops(run), shlex.join(replay), *[further] * any(pick.avoidable for pick in run.picks)))
    return 0


def _drops(run: Run) -> list[tuple[str, str]]:
    """An empty pick goes by itself. Any other that upstream has is the maintainer's to drop."""
    return [
        (shlex.join(["patchstack", "drop", pick.id, "--reason", f"in {run.onto.ref}"]), "upstream has it")
        for pick in run.picks
        if pick.upstream.verdict == "yes" and pick.outcome not in ("empty", "dropped")
    ]
