"""Giving `testing/` a project's stacks and the names of their patches."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from stack.bump.ids import known_ids
from stack.bump.production import production_commits
from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.checks.commands import with_proof
from stack.checks.findings import CheckResult, apply_ignores, finding_of, finished
from stack.errors import BadInput, near_miss
from stack.git.history import first_parent_commits
from stack.git.objects import Oid
from stack.git.revisions import Range, resolve
from stack.progress import Progress
from stack.storage.cache import cache_of
from stack.testing.bench import Bench
from stack.testing.imported import take_results
from stack.testing.needed import Need, need_of
from stack.testing.prove import failures_on_the_way, prove, quick_failures
from stack.testing.records import Judged, Outcome, Subject
from stack.testing.selection import suggested_command


def bench_of_run(project: Project, run: Run, progress: Progress, tip: Oid | None = None) -> Bench:
    """The baseline is production, whatever the run's source was. `tip` is a trial on top of the run."""
    names = {commit: name for name, commit in production_commits(project, run).items()} | run.ids_by_commit
    dropped = frozenset(pick.id for pick in run.all_picks if pick.reason)
    old = run.production
    subject = Subject(run.onto.commit, tip or run.head, old.base.commit, old.tip.commit, names, dropped)
    return Bench(project.repo, project.manifest.checks, subject, progress, project.notify)


def bench_of_range(project: Project, stack: Range, previous: Range | None, progress: Progress) -> Bench:
    names: dict[Oid, str] = {}
    for one in filter(None, (previous, stack)) if project.manifest.optional_stack else ():
        commits = first_parent_commits(project.repo, one.base.commit, one.tip.commit)
        names.update(zip((commit.oid for commit in commits), known_ids(project, commits), strict=True))
    subject = Subject(stack.base.commit, stack.tip.commit, names=names)
    if previous:
        subject = replace(subject, old_base=previous.base.commit, old_tip=previous.tip.commit)
    return Bench(project.repo, project.manifest.checks, subject, progress, project.notify)


def with_tests(result: CheckResult, bench: Bench, seconds_to_blame: float = 0) -> CheckResult:
    with bench:
        result = with_proof(result, prove(bench, seconds_to_blame), bench.settings)
    if result.commands:
        return replace(result, suggested=None)
    return replace(
        result, suggested=suggested_command(bench.repo, bench.subject.base, bench.subject.tip) or ""
    )


def with_tests_of_each_pick(result: CheckResult, bench: Bench) -> CheckResult:
    with bench:
        ended = [replace(finding_of(test), repaired_by=pick) for test, pick in failures_on_the_way(bench)]
    return finished(replace(result, findings=(*result.findings, *ended)), bench.settings)


def import_results(project: Project, paths: Sequence[Path], tip: Oid, named: str | None) -> None:
    commit = resolve(project.repo, named).commit if named else tip
    take_results(project.repo, paths, commit, is_named=named is not None)


def run_again(bench: Bench, tests: Sequence[Judged], name: str) -> Outcome:
    """One failure, afresh, for its whole output."""
    commands = {command.name: command for command in bench.settings.commands}
    known = {test.failure.id: test for test in tests if test.command in commands}
    if name not in known:
        raise BadInput(
            f'"{name}" is no test that failed here', near_miss(name, known, "patchstack test lists them")
        )
    job = bench.on_candidate(commands[known[name].command])
    with bench:
        return bench.run_afresh(replace(job, only=frozenset([name]), attempt=0))


def needs_of(project: Project, run: Run, progress: Progress, names: Collection[str] = ()) -> dict[str, Need]:
    """By id, for these patches of production, or for all."""
    commits = production_commits(project, run)
    listed = first_parent_commits(project.repo, run.production.base.commit, run.production.tip.commit)
    ids = {commit: name for name, commit in commits.items() if not names or name in names}
    with bench_of_run(project, run, progress, run.onto.commit) as bench:
        needs = {ids[commit.oid]: need_of(bench, commit) for commit in listed if commit.oid in ids}
    verdicts = {name: need.verdict.encode() for name, need in needs.items()}
    cache_of(project.repo).put(f"needs-{run.onto.commit}", verdicts)
    return needs


def found_obsolete(project: Project, release: Oid) -> set[str]:
    """The patches of which `test --patches` has said so, on this release. It runs nothing."""
    verdicts = cache_of(project.repo).get(f"needs-{release}", [patch.id for patch in project.stack.patches])
    return {name for name, verdict in verdicts.items() if verdict == b"obsolete"}


def with_stop_tested(project: Project, run: Run, progress: Progress) -> Run:
    """A conflict often means that upstream has done the same."""
    if not (run.stop and run.check and project.manifest.checks.commands):
        return run
    needs = needs_of(project, run, progress, run.stop.picks)
    is_obsolete = [need.verdict for need in needs.values()] == ["obsolete"] * len(run.stop.picks)
    return replace(run, stop=replace(run.stop, is_obsolete=is_obsolete))


def quick_objections(
    project: Project, run: Run, tree: Oid, paths: Collection[str], progress: Progress
) -> list[str]:
    """What the quick commands have against a resolution of the stop."""
    settings = project.manifest.checks
    if not (run.stop and any(command.quick for command in settings.commands)):
        return []
    trial = project.repo.write_internal_commit(tree, [run.stop.head])
    with bench_of_run(project, run, progress, trial) as bench:
        found = {finding_of(test): test for test in quick_failures(bench, run.stop.head, paths)}
    kept = apply_ignores(CheckResult(tuple(found)), settings.ignore).findings
    return [f"{found[finding].failure.id}: {found[finding].failure.message}" for finding in kept]
