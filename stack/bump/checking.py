"""Reading and testing a candidate, and remembering what they said about which tip."""

from typing import TYPE_CHECKING

from stack.bump.candidate import current_candidate
from stack.bump.project import Project
from stack.bump.records.operations import perform, writing
from stack.bump.records.run import Run
from stack.bump.records.store import current_run, save_run
from stack.checks.findings import CheckResult
from stack.git.objects import Oid
from stack.git.revisions import Range, Revision
from stack.progress import Progress

if TYPE_CHECKING:
    from stack.testing.bench import Bench

_SECONDS_TO_BLAME = 300


def previous_stack(run: Run) -> Range:
    """What may pass its errors on as inherited: never a candidate, whose errors production did not have."""
    return run.source.stack if run.source.kind == "given" else run.production


def _read(
    project: Project, stack: Range, previous: Range | None, progress: Progress, stepwise: bool
) -> CheckResult:
    from stack.checks.run import check_stack
    from stack.repairs.find import with_repairs

    return check_stack(
        project.repo,
        stack.base.commit,
        stack.tip.commit,
        previous=(previous.base.commit, previous.tip.commit) if previous else None,
        settings=project.manifest.checks,
        progress=progress,
        propose=with_repairs,
        stepwise=stepwise,
    )


def check_range(
    project: Project, stack: Range, previous: Range | None, progress: Progress, stepwise: bool = True
) -> CheckResult:
    from stack.bump.testing import bench_of_range, with_tests

    return with_tests(
        _read(project, stack, previous, progress, stepwise),
        bench_of_range(project, stack, previous, progress),
    )


def check_trial(
    project: Project, run: Run, tip: Oid, progress: Progress, stepwise: bool = True
) -> CheckResult:
    """Of the run's own tip, or of a commit on top of it."""
    from stack.bump.testing import bench_of_run, with_tests

    stack = Range(run.onto, Revision(run.branch, tip))
    result = _read(project, stack, previous_stack(run), progress, stepwise)
    return with_tests(result, bench_of_run(project, run, progress, tip))


def find_causes(project: Project, run: Run, progress: Progress) -> Run:
    """Bisect upstream for the new failures, as far as a night's time allows. Call it while `writing`."""
    from stack.bump.testing import bench_of_run, with_tests

    settings = project.manifest.checks
    if not run.is_checked(settings) or not any(
        test.verdict == "new" and not test.cause for test in run.checks.tests
    ):
        return run
    return _record(
        project, run, with_tests(run.checks, bench_of_run(project, run, progress), _SECONDS_TO_BLAME)
    )


def _record(project: Project, run: Run, result: CheckResult) -> Run:
    checked = run.with_checks(result, project.manifest.checks)
    if checked != run:
        perform(project, f"test {run.branch}", [save_run(project, checked)], incidental=True)
    return checked


def run_checks(project: Project, run: Run, progress: Progress, stepwise: bool = True) -> Run:
    result = check_trial(project, run, run.head, progress, stepwise)
    return run.with_checks(result, project.manifest.checks)


def check_and_record(project: Project, run: Run, progress: Progress) -> Run:
    run = run_checks(project, run, progress)
    perform(project, f"check {run.branch}", [save_run(project, run)], incidental=True)
    return run


def _unreleased(project: Project) -> Run | None:
    run = current_run(project)
    return current_candidate(project) if run and run.release != "promoted" else None


def current_ranges(project: Project) -> tuple[Range, Range | None]:
    """The candidate and the stack before it; production where there is no candidate."""
    run = _unreleased(project)
    return (
        (run.candidate, previous_stack(run)) if run else (project.production(), _before_production(project))
    )


def _before_production(project: Project) -> Range | None:
    run = current_run(project)
    return previous_stack(run) if run and run.onto.commit == project.base().commit else None


def check_current(project: Project, progress: Progress) -> tuple[Range, CheckResult]:
    with writing(project):
        if run := _unreleased(project):
            return run.candidate, check_and_record(project, run, progress).checks
    stack, previous = current_ranges(project)
    return stack, check_range(project, stack, previous, progress)


def current_bench(project: Project, progress: Progress) -> "Bench":
    from stack.bump.testing import bench_of_range, bench_of_run

    if run := _unreleased(project):
        return bench_of_run(project, run, progress)
    return bench_of_range(project, *current_ranges(project), progress)


def test_current(project: Project, seconds_to_blame: float, progress: Progress) -> CheckResult:
    """Only the commands, on the candidate or else on production. A checked candidate's record gains them."""
    from stack.bump.testing import with_tests

    with writing(project):
        run, bench = _unreleased(project), current_bench(project, progress)
        if run and run.is_checked(project.manifest.checks):
            return _record(project, run, with_tests(run.checks, bench, seconds_to_blame)).checks
        return with_tests(CheckResult(), bench, seconds_to_blame)
