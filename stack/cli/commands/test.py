"""`test`: run the fork's own build and tests."""

import math
import shlex
from collections.abc import Mapping
from itertools import chain

import click

from stack.bump.checking import current_bench, test_current
from stack.bump.project import Project
from stack.bump.records.store import current_run
from stack.bump.testing import import_results, needs_of, run_again
from stack.checks.findings import CheckResult
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.result import Result
from stack.cli.runs import next_steps
from stack.errors import BadInput
from stack.progress import Progress
from stack.report.screen import Line, Next, View
from stack.report.tests import (
    failures_view,
    needs_document,
    needs_view,
    new_failures,
    others_view,
    tests_document,
    tests_view,
)
from stack.testing.needed import Need

_FAILURES_SHOWN = 40


@click.command("test")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("--blame", is_flag=True, help="Bisect upstream for the commit behind each new failure.")
@click.option("--patches", is_flag=True, help="Ask of each patch whether its tests pass without it.")
@click.option("--results", is_flag=True, help="Take each FILE, in JUnit XML, from another machine's run.")
@click.option("--commit", metavar="REV", help="The commit that those results are of, if not the candidate.")
@click.option("--only", metavar="TEST", help="Run one failed test again, and print all that it says.")
@click.option("--fresh", is_flag=True, help="Use no kept result, and nothing that an earlier build left.")
@json_option
@pass_app
def test_command(
    app: App,
    files: tuple[str, ...],
    blame: bool,
    patches: bool,
    results: bool,
    commit: str | None,
    only: str | None,
    fresh: bool,
) -> Result:
    """Run checks.commands on the candidate, or else on production, and judge each failure.

    What fails is run again, and then on production and on the bare release: it is flaky, inherited, upstream
    or new. It exits 1 if there is a new failure, or if the run proves nothing.
    """
    project = app.project
    if bool(files) != results or (commit and not results):
        raise BadInput("files and --commit go with --results", "patchstack test --results FILE...")
    run = current_run(project)
    with output.progress() as progress:
        if patches and run and run.stop:
            needs = _needs(project, progress)
            view = chain(needs_view(needs, run.onto.ref), next_steps(project))
            return Result(view, {**tests_document(None), "patches": needs_document(needs)})
        with current_bench(project, progress) as bench:
            if fresh:
                bench.start_afresh()
        if results:
            import_results(project, [app.path(file) for file in files], bench.subject.tip, commit)
        result = test_current(project, math.inf if blame else 0, progress)
        if only:
            return _only(project, result, only, progress)
        needs = _needs(project, progress) if patches else {}
    document = {**tests_document(result), "commit": bench.subject.tip, "patches": needs_document(needs)}
    is_fine = (result.is_tested or commit is not None) and not new_failures(result)
    return Result(_view(project, result, needs, blame), document, 0 if is_fine else 1)


def _needs(project: Project, progress: Progress) -> dict[str, Need]:
    run = current_run(project)
    if run is None or run.release == "promoted":
        raise BadInput("--patches asks about a new release, and no bump is under way", "patchstack bump")
    if not project.manifest.checks.commands:
        raise BadInput("--patches needs a command that runs the tests", "patchstack init --test COMMAND")
    return needs_of(project, run, progress)


def _only(project: Project, result: CheckResult, name: str, progress: Progress) -> Result:
    bench = current_bench(project, progress)
    outcome = run_again(bench, result.tests, name)
    fails = any(failure.id == name for failure in outcome.failures.values())
    view = [Line(line) for line in outcome.run.output.splitlines()]
    view.append(
        Line((name, "name"), " fails" if fails else " does not fail", f", in {bench.folder('candidate')}")
    )
    return Result(view, {"id": name, "fails": fails, "output": outcome.run.output}, int(fails))


def _view(project: Project, result: CheckResult, needs: Mapping[str, Need], has_blamed: bool) -> View:
    yield from tests_view(result)
    failures, run = new_failures(result), current_run(project)
    if failures:
        yield Line()
        yield from failures_view(result, _FAILURES_SHOWN, with_hunks=True)
    yield from others_view(result)
    steps = []
    if needs and run:
        yield Line()
        yield from needs_view(needs, run.onto.ref)
        for pick in run.picks:
            if pick.id in needs and needs[pick.id].verdict == "obsolete" and not pick.is_gone:
                command = shlex.join(
                    ["patchstack", "drop", pick.id, "--reason", f"its tests pass on {run.onto.ref}"]
                )
                steps.append((command, "if upstream has all of it"))
    if run and not has_blamed and any(test.commit and not test.cause for test in failures):
        steps.append(("patchstack test --blame", "find upstream's commit"))
    yield from [Next(*steps)] if steps else next_steps(project)
