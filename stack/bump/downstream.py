"""Telling the downstream code what a bump is: its two bases, its branch and its patches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.store import current_run, list_runs, load_memory
from stack.checks.findings import CheckResult, Finding
from stack.downstream.check import DownstreamCheck, check_downstream
from stack.downstream.code import read_code
from stack.downstream.pins import find_pins
from stack.downstream.target import CarriedPatch, Target
from stack.downstream.update import Update, plan_update
from stack.errors import BadInput, StackError
from stack.git.history import first_parent_commits
from stack.git.objects import Oid
from stack.git.revisions import Revision, find_commit, resolve
from stack.manifest.downstream import Downstream
from stack.progress import Progress, silent
from stack.rules import Rule
from stack.text import short


@dataclass(frozen=True)
class NotChecked:
    reason: str


@dataclass(frozen=True)
class References:
    """The downstream's uses of the fork."""

    result: CheckResult
    is_foreseen: bool  # no candidate exists yet


@dataclass(frozen=True)
class Readiness:
    declared: DownstreamCheck
    references: References | None

    @property
    def broken_references(self) -> list[Finding]:
        """Not those that are broken on production too. A file that cannot be read may hide any."""
        findings = self.references.result.findings if self.references else ()
        errors = [finding for finding in findings if finding.severity == "error"]
        return [error for error in errors if not error.inherited or error.rule.subject == "file"]

    @property
    def unread(self) -> list[str]:
        unread = list(self.declared.unread)
        if self.references:
            for finding in self.references.result.findings:
                if finding.rule is Rule.NOT_CHECKED:
                    unread.append(f"{finding.path}: {finding.message}")
        return unread

    @property
    def ok(self) -> bool:
        return self.declared.ok and not self.broken_references

    @property
    def is_ok_once_repointed(self) -> bool:
        """Pins are meant to be stale until production has moved."""
        return replace(self, declared=replace(self.declared, pins=())).ok


def check_release(project: Project, new: str, branch: str | None, progress: Progress) -> Readiness:
    target = _release_target(project, new, branch)
    return _readiness(project, target, is_made=target.replayed or branch is not None, progress=progress)


def _readiness(project: Project, target: Target, is_made: bool, progress: Progress) -> Readiness:
    settings = _settings(project)
    declared = check_downstream(project.repo, settings, target)
    if not settings.code:
        return Readiness(declared, None)
    from stack.checks.users import check_users

    files = read_code(settings.root, settings.code)
    made = target.commit if is_made or not target.patches else None
    fork = made or _foreseen(project, target.new, progress)
    production = _tip(project, project.stack.branch)
    if project.base().commit == target.new.commit and (
        release := _release_onto(target.new, list_runs(project))
    ):
        production = release.production.tip.commit
    result = check_users(project.repo, files, fork, production, project.manifest.checks, progress)
    return Readiness(declared, References(result, is_foreseen=made is None))


def _foreseen(project: Project, new: Revision, progress: Progress) -> Oid:
    from stack.bump.replay.advance import foreseen_commit
    from stack.bump.replay.prepare import RunOptions, prepare_run, survey_production

    runs = list_runs(project)
    stopped = next((run for run in runs if run.stop and run.onto.commit == new.commit), None)
    run = stopped or prepare_run(project, survey_production(project, runs), runs, new.ref, None, RunOptions())
    return foreseen_commit(project, run, load_memory(project), progress)


def plan_release(project: Project, new: str, branch: str | None) -> Update:
    return plan_update(_settings(project), _release_target(project, new, branch))


def stale_pins(project: Project) -> list[str]:
    """The downstream's lines that fit neither production nor its candidate. None where it is not at hand."""
    settings = project.manifest.downstream
    if settings is None or not any((settings.root / pin.file).exists() for pin in settings.pins):
        return []
    stale = _stale_for(settings, _target(project, project.base(), None, None))
    run = current_run(project)
    is_ahead = run and not run.release and not _stale_for(settings, _target(project, run.onto, None, run))
    return [] if is_ahead else stale


def _stale_for(settings: Downstream, target: Target) -> list[str]:
    stale = []
    for pin in settings.pins:
        try:
            (found,) = find_pins(settings.root, [pin], target)
        except StackError:
            stale.append(pin.file)
        else:
            stale += [f"{pin.file}:{line.number}" for line in found.lines if not line.ok]
    return stale


def check_run(project: Project, run: Run) -> Readiness | NotChecked | None:
    """For a report, which is still worth having where the downstream is not checked out. None without one."""
    if project.manifest.downstream is None:
        return None
    try:
        target = _target(project, run.onto, None, run)
        return _readiness(project, target, target.replayed, silent)
    except StackError as error:
        return NotChecked(error.message)


def _settings(project: Project) -> Downstream:
    settings = project.manifest.downstream
    if settings is None:
        raise BadInput(
            f"{project.manifest.path.name} has no downstream section",
            "add one with root, and any of pins, assumptions, dependencies and code; see docs/downstream.md",
        )
    return settings


def _release_target(project: Project, name: str, branch: str | None) -> Target:
    if branch is not None and (branch.split() != [branch] or not branch.isprintable()):
        raise BadInput(f'"{branch}" cannot be a branch name', "give --branch one word")
    new = resolve(project.repo, name)
    runs = [run for run in list_runs(project) if run.onto.commit == new.commit]
    return _target(project, new, branch, runs[-1] if runs else None)


def _target(project: Project, new: Revision, branch: str | None, run: Run | None) -> Target:
    manifest, base = project.manifest, project.base()
    promoted = base.commit == new.commit
    runs = list_runs(project)
    if promoted:
        release = _release_onto(new, runs)
        old, default_branch = release.production.base if release else new, project.stack.branch
    elif run:
        old = run.production.base if run.release else base
        default_branch = run.branch
    else:
        old, default_branch = base, project.stack.candidate_name(new.ref)
    branch = branch or default_branch
    patches = _patches(project, run, promoted)
    commit = _tip(project, branch)
    if commit is None and not patches:
        commit = new.commit  # with no patch to carry, the candidate would be the release itself
    earlier_bases = []
    for earlier in runs:
        earlier_bases += [earlier.production.base.ref, earlier.onto.ref]
    return Target(
        old=old,
        new=new,
        branch=branch,
        commit=commit,
        patches=patches,
        replayed=promoted or (run is not None and run.state == "done"),
        unlisted=_count_unlisted(project) if promoted or run is None else 0,
        earlier_bases=tuple(earlier_bases),
        urls=tuple(remote.url for remote in (manifest.upstream, manifest.fork) if remote and remote.url),
        package=manifest.patch_sets.package if manifest.patch_sets else None,
        subdir=manifest.patch_sets.subdir if manifest.patch_sets else None,
    )


def _release_onto(new: Revision, runs: Sequence[Run]) -> Run | None:
    """The run that brought production to `new`."""
    for run in reversed(runs):
        if run.onto.commit == new.commit and run.production.base.commit != new.commit:
            return run
    return None


def _tip(project: Project, branch: str) -> Oid | None:
    fork = project.manifest.fork
    remote = fork.remote if fork else "origin"
    for name in (f"refs/heads/{branch}", f"refs/remotes/{remote}/{branch}", branch):
        if commit := find_commit(project.repo, name):
            return commit
    return None


def _count_unlisted(project: Project) -> int:
    tip = _tip(project, project.stack.branch)
    commits = first_parent_commits(project.repo, project.base().commit, tip) if tip else []
    return len({commit.oid for commit in commits} - {patch.commit for patch in project.patches()})


def _patches(project: Project, run: Run | None, promoted: bool) -> tuple[CarriedPatch, ...]:
    if promoted or run is None:
        due = (patch for patch in project.patches() if promoted or not patch.drop)
        return tuple(CarriedPatch(patch.id, Oid(patch.commit)) for patch in due)
    tip = _tip(project, run.branch) or run.tip
    if run.state != "done" or tip is None:
        picks = (pick for pick in run.picks if not pick.is_gone)
        return tuple(CarriedPatch(pick.id, pick.commit) for pick in picks)
    # The branch, not the record, since repairs may have been committed on it.
    ids = {pick.new_commit: pick.id for pick in run.picks if pick.outcome != "folded"}
    commits = first_parent_commits(project.repo, run.onto.commit, tip)
    return tuple(CarriedPatch(ids.get(commit.oid, short(commit.oid)), commit.oid) for commit in commits)
