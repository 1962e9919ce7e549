"""Starting, continuing and ending a run. Each is one operation: all of it is recorded, or none."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from stack.bump.candidate import candidate_tip, require_no_stop, with_hand_work
from stack.bump.checking import check_and_record
from stack.bump.curate.uncommitted import bring_checkout_along
from stack.bump.production import manifest_following
from stack.bump.project import Project
from stack.bump.records.operations import perform, writing, writing_if_free
from stack.bump.records.run import Run, Stop
from stack.bump.records.step import Step
from stack.bump.records.store import (
    current_run,
    keep,
    list_runs,
    load_memory,
    read_run,
    run_ref,
    save_memory,
    save_run,
)
from stack.bump.replay import worktree
from stack.bump.replay.advance import advance, foresee
from stack.bump.replay.arrange import groups, with_intents
from stack.bump.replay.prepare import RunOptions, prepare_run, survey_production
from stack.bump.replay.resolution import read_resolution, reverted_files
from stack.checks.findings import CheckResult
from stack.checks.language import Scope
from stack.conflicts.memory import Memory
from stack.errors import BadInput, Refused
from stack.git.history import first_parent_commits, is_ancestor
from stack.git.objects import Oid
from stack.git.refs import BRANCHES, RefChange, read_ref
from stack.progress import Progress
from stack.text import counted, short, some


@dataclass(frozen=True)
class Rejected:
    """A resolution that has new errors. The run is still at its stop."""

    run: Run
    checks: CheckResult


def plan(project: Project, new: str, source: str | None, options: RunOptions, progress: Progress) -> Run:
    """The run that `start` would make, as a forecast. No ref, file or manifest changes."""
    runs = list_runs(project)
    run = prepare_run(project, survey_production(project, runs), runs, new, source, options)
    return foresee(project, run, load_memory(project), progress)


def start(project: Project, new: str, source: str | None, options: RunOptions, progress: Progress) -> Run:
    project.repo.require_identity()
    with writing(project):
        runs = list_runs(project)
        require_no_stop(runs[-1] if runs else None)
        found = survey_production(project, runs)
        run = prepare_run(project, found, runs, new, source, options)
        if found.gained:
            names = ", ".join(patch.id for patch in found.gained)
            project.notify(
                f"synced {counted(len(found.gained), 'new commit')} from production first: {names}"
            )
        manifest = manifest_following(project, found.stack.base, found.patches)
        return proceed(project, f"replay {new}", run, progress, manifest, unjudged=run.picks)


def proceed(
    project: Project,
    summary: str,
    run: Run,
    progress: Progress,
    manifest: bytes | None = None,
    memory: Memory | None = None,
    unjudged: Sequence[Step] = (),
    refs: Sequence[RefChange] = (),
) -> Run:
    """Pick what is left, record the result, and show the stop or run the checks. Call it while `writing`."""
    repo, memory = project.repo, memory or load_memory(project)
    if run.state != "stopped":
        run = replace(run, replaces=read_ref(repo, run_ref(project, run.onto.ref)), release=None)
    run = advance(project, run, memory, unjudged, progress)
    if run.fix and not run.is_fixup and not run.stop:
        from stack.bump.curate.repairing import repair

        run = repair(project, run, memory, run.likely, progress)
    if run.stop and project.manifest.checks.commands:
        from stack.bump.testing import with_stop_tested

        run = with_stop_tested(project, run, progress)
    edit, kept, soft = run.uncommitted, None, False
    run = run if run.stop else replace(run, uncommitted=None, is_fixup=False)
    refs = [*refs, save_run(project, run), save_memory(project, memory)]
    if run.state == "done" and run.tip:
        old = candidate_tip(project, run)
        refs.append(RefChange(BRANCHES + run.branch, old, run.tip))
        soft = edit is not None and bring_checkout_along(project, edit, refs[-1])
        if old and not is_ancestor(repo, old, run.tip):
            kept = keep(project, run.branch, old)
            refs.append(kept)
    perform(project, summary, refs, manifest, soft=soft)
    if kept:
        project.notify(f"the earlier {run.branch} is kept under {kept.ref}")
    progress("Preparing the work tree", 0, 0)
    worktree.update_worktree(project, run)
    if run.state == "done" and run.check and not run.is_checked(project.manifest.checks):
        return check_and_record(project, run, progress)
    return run


def run_with_worktree(project: Project) -> Run | None:
    """The current run, for a command that only reads. A work tree that is missing or stale is mended."""
    run = current_run(project)
    if not worktree.is_current(project, run):
        with writing_if_free(project) as free:
            run = current_run(project)
            if free:
                worktree.update_worktree(project, run)
    return run


def _stopped_run(project: Project) -> tuple[Run, Stop]:
    run = current_run(project)
    if run is None or run.stop is None:
        worktree.update_worktree(project, run)
        raise BadInput("no replay is in progress", "patchstack status")
    return run, run.stop


def with_current_intents(project: Project, run: Run) -> Run:
    """The run as the manifest, which may have been edited since it stopped, now wants it."""
    return as_the_manifest_wants(project, with_hand_work(project, run))


def as_the_manifest_wants(project: Project, run: Run) -> Run:
    """For a run whose new tip is not on its branch yet, so that the branch is no work by hand."""
    listed = {patch.commit: patch.id for patch in project.patches()}
    production = project.production()
    commits = first_parent_commits(project.repo, production.base.commit, production.tip.commit)
    order = [listed[commit.oid] for commit in commits if commit.oid in listed]
    return with_intents(run, project.patches(), order)


def resume(project: Project, note: str | None, force: bool, progress: Progress) -> Run | Rejected:
    project.repo.require_identity()
    with writing(project):
        run, stop = _stopped_run(project)
        name = stop.picks[0]
        if not worktree.is_current(project, run):
            worktree.update_worktree(project, run)
            project.notify("the work tree was missing or out of date, and has been made anew")
            return run
        withdrawn = with_current_intents(project, without_stop(run, stop))
        if any(withdrawn.pick(picked).reason for picked in stop.picks):
            return proceed(project, f"continue without {name}", withdrawn, progress)
        try:
            tree = read_resolution(project, run, stop, force=force)
        except Refused:
            # With the stack rearranged, this conflict may not arise at all.
            if _order_up_to(withdrawn, name) == _order_up_to(run, name):
                raise
            return proceed(project, "continue with the stack rearranged", withdrawn, progress)
        if not force and (reverted := reverted_files(project, run, stop, tree)):
            restore = ["git", "-C", str(project.worktree), "restore", "-SW", f"--source={short(stop.tree)}"]
            raise Refused(
                f"the resolution takes back upstream's changes to {counted(len(reverted), 'file')} "
                f"that did not conflict: {some(reverted)}",
                f"{shlex.join(restore)} -- FILE; if it is meant: patchstack continue --force",
            )
        resolved, made = with_resolution(project, run, stop, tree, note, force, progress)
        checks = _check_resolution(project, run, stop, made, progress) if run.check and not force else None
        if checks:
            return Rejected(run, checks)
        resolved = with_followed_evidence(project, run, stop, tree, resolved)
        memory = load_memory(project)
        memory.learn(name, resolved.pick(name).conflicts)
        worktree.note_accepted(project, stop, tree)
        return proceed(
            project, f"continue {name}", with_current_intents(project, resolved), progress, None, memory
        )


def _order_up_to(run: Run, name: str) -> list[list[str]]:
    order = [[pick.id for pick in group] for _, group in groups(run.picks)]
    return order[: next(number for number, group in enumerate(order) if name in group) + 1]


def without_stop(run: Run, stop: Stop) -> Run:
    pick = run.pick(stop.picks[0])
    closed = tuple(conflict for conflict in pick.conflicts if conflict.ended != "open")
    return run.with_picks([pick.with_conflicts(closed) if pick.new_commit else pick.reset()])


def with_resolution(
    project: Project, run: Run, stop: Stop, tree: Oid, note: str | None, force: bool, progress: Progress
) -> tuple[Run, Oid]:
    """The run with the stop resolved, and the pick's tree once the rules' commands have run."""
    from stack.bump.replay.regenerate import regenerated
    from stack.conflicts.stop.closing import close_conflicts

    repo, first = project.repo, run.pick(stop.picks[0])
    conflicts = close_conflicts(repo, stop.tree, tree, first.conflicts)
    model = repo.commit(stop.change)
    try:
        tree, conflicts = regenerated(project, run.onto.commit, tree, conflicts, progress)
    except Refused as refusal:
        if not force:
            raise
        project.notify(refusal.message)
    commit = repo.write_commit(tree, [stop.head], model.message, model.author, model.encoding)
    first = first.resolved(conflicts, note)
    picks = [pick.committed_as(commit) for pick in (first, *map(run.pick, stop.picks[1:]))]
    return run.with_picks(picks), tree


def with_followed_evidence(project: Project, run: Run, stop: Stop, tree: Oid, resolved: Run) -> Run:
    """`resolved`, with the evidence of each likely resolution that it follows. That is slow to find."""
    from stack.bump.replay.stop_gate import edit_gate, stop_context
    from stack.conflicts.stop.closing import with_followed

    pick, at_stop = resolved.pick(stop.picks[0]), stop_context(project.repo, run, stop)
    conflicts = with_followed(at_stop, edit_gate(project, run), tree, pick.conflicts)
    return resolved.with_picks([pick.with_conflicts(conflicts)])


def _check_resolution(
    project: Project, run: Run, stop: Stop, tree: Oid, progress: Progress
) -> CheckResult | None:
    """The edit gate's errors, if any. A check of their files adds the causes and repairs."""
    from stack.bump.replay.stop_gate import errors_in_resolution
    from stack.checks.run import check_stack
    from stack.repairs.find import with_repairs

    errors = errors_in_resolution(project, run, stop, tree)
    if not errors:
        return None
    checked = check_stack(
        project.repo,
        stop.head,
        project.repo.write_internal_commit(tree, [stop.head]),
        previous=(run.source.stack.base.commit, stop.change),
        settings=project.manifest.checks,
        progress=progress,
        scope=Scope(paths={error.path for error in errors}),
        propose=with_repairs,
    )
    explained = {(finding.identity, finding.line): finding for finding in checked.findings}
    findings = (explained.get((error.identity, error.line), error) for error in errors)
    return replace(checked, findings=tuple(replace(f, severity="error", inherited=False) for f in findings))


def skip(project: Project, reason: str, progress: Progress) -> Run:
    project.repo.require_identity()
    with writing(project):
        run, stop = _stopped_run(project)
        skipped = [run.pick(name).skipped_for(reason) for name in stop.picks]
        run = with_current_intents(project, run.with_picks(skipped))
        return proceed(project, f"skip {stop.picks[0]}", run, progress)


def abort(project: Project) -> Run:
    """Return to the state before the run. Its resolutions stay in memory, and its record in the log."""
    with writing(project):
        run, _ = _stopped_run(project)
        ref = run_ref(project, run.onto.ref)
        if run.replaces:
            change = save_run(project, read_run(project, run.replaces, ref))
        else:
            change = RefChange(ref, read_ref(project.repo, ref), None)
        perform(project, f"abort the replay onto {run.onto.ref}", [change])
        worktree.update_worktree(project, current_run(project))
        return run
