"""Running the checks on a candidate, and remembering what they said about which tip."""

from dataclasses import replace

from stack.bump.candidate import current_candidate
from stack.bump.project import Project
from stack.bump.records.operations import perform, writing
from stack.bump.records.run import Run
from stack.bump.records.store import current_run, list_runs, save_run
from stack.bump.replay.sources import ancestry
from stack.checks.findings import CheckResult
from stack.git.revisions import Range
from stack.progress import Progress
from stack.rules import Rule


def previous_stack(run: Run) -> Range:
    """What may pass its errors on as inherited: never a candidate, whose errors production did not have."""
    return run.source.stack if run.source.kind == "given" else run.production


def check_range(project: Project, stack: Range, previous: Range | None, progress: Progress) -> CheckResult:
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
    )


def run_checks(project: Project, run: Run, progress: Progress) -> Run:
    result = check_range(project, run.candidate, previous_stack(run), progress)
    return run.with_checks(_without_old_warnings(project, run, result), project.manifest.checks)


def _without_old_warnings(project: Project, run: Run, result: CheckResult) -> CheckResult:
    """What the source candidate was warned of was dealt with there. Its errors stay new."""
    seen = {
        finding.identity
        for source in ancestry(run, list_runs(project))[1:]
        for finding in source.checks.findings
        if finding.severity != "error" and finding.rule is not Rule.NOT_CHECKED
    }
    findings = (
        replace(each, inherited=True) if each.severity != "error" and each.identity in seen else each
        for each in result.findings
    )
    return replace(result, findings=tuple(findings))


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
