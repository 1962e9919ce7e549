"""`plan`: forecast a bump and change nothing."""

import shlex
from itertools import chain

import click

from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.release.fetching import fetch_releases
from stack.bump.release.newest import newest_release
from stack.bump.replay.replay import plan
from stack.bump.setup.discover import Found
from stack.bump.standing import landing_of, standing_in
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.discovery import unsaved_project
from stack.cli.result import Result
from stack.cli.runs import likely_option, run_options
from stack.compare.upstream import between
from stack.git.history import adopt_hint
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.report.bumped import nothing_new_view
from stack.report.first_manifest import found_document, found_view, offers
from stack.report.forecast import forecast_document, forecast_view, landed_view
from stack.report.links import upstream_links
from stack.report.run_json import idle_document
from stack.report.screen import Line, Next


@click.command("plan")
@click.argument("new", required=False)
@click.option("--from", "source", metavar="RANGE|BRANCH", help="Forecast this stack, not the nearest one.")
@likely_option
@click.option("--no-auto", is_flag=True, help="Use no resolvers and no remembered resolutions.")
@json_option
@pass_app
def plan_command(app: App, new: str | None, source: str | None, likely: bool, no_auto: bool) -> Result:
    """Forecast the bump to NEW, or to the next release. No branch, file or manifest changes.

    With no manifest, it works out the branch, the upstream remote and the base. With no NEW, it fetches
    from upstream. Shows each pick's outcome and conflicts, what the resolvers will clear, the upstream
    commits behind the conflicts, and what upstream already has. Exits 0 whatever it forecasts.
    """
    options, found, newest = run_options(no_auto, likely, no_check=True), None, None
    with output.progress() as progress:
        if app.has_stack:
            project = app.project
        else:
            project, found = unsaved_project(app, source, progress)
        if new is None:
            newest = newest_release(project, fetch_releases(project, progress))
        onto = newest.name if newest else new
        run = plan(project, onto, source if app.has_stack else None, options, progress) if onto else None
    opening, more = list(found_view(found, newest)), {"found": found_document(found)}
    if run is None:
        nothing = nothing_new_view(project, newest.why if newest else "")
        return Result(chain(opening, nothing), idle_document(project) | more)
    links = upstream_links(app.repo, project.manifest)
    subjects = _subjects_of_causes(app.repo, run)
    if not app.has_stack:
        steps = _first_steps(project, found, new, source)
    elif new or source or no_auto:
        steps = [*_drop_steps(run), *_replay_steps(run, run.onto.ref, source, likely, no_auto)]
    else:
        steps = [*_drop_steps(run), ("patchstack bump", "")]
    landed = _landed(project, run)
    forecast = chain(forecast_view(run, subjects, links), landed_view(landed))
    view = chain(opening, [Line()] if opening else [], forecast, [Next(*steps)])
    return Result(view, forecast_document(run, project, subjects, links) | more | {"landed": landed})


def _landed(project: Project, run: Run) -> dict[str, str]:
    """By id, the submitted patches that the release has, with the evidence."""
    standings = {patch.id: patch.upstream for patch in project.stack.patches}
    upstream, landed = between(project.repo, run.production.base.commit, run.onto.commit), {}
    for pick in run.picks:
        commit = project.repo.commit(pick.commit)
        if evidence := landing_of(
            upstream, commit, standings.get(pick.id) or standing_in(commit), pick.upstream
        ):
            landed[pick.id] = evidence
    return landed


def _first_steps(
    project: Project, found: Found | None, new: str | None, source: str | None
) -> list[tuple[str, str]]:
    bump = shlex.join(filter(None, ["patchstack", "bump", new]))
    steps = [(bump, f"do it on a new branch; {project.stack.branch} stays as it is")]
    if source:
        steps.insert(0, (f"patchstack init {shlex.quote(source)}", "write stack.yaml"))
    if found and found.has_merges:
        steps.insert(0, (adopt_hint(found.stack), "first, or else each merge is carried as one patch"))
    return [*steps, *offers(project.repo, project.manifest)]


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
