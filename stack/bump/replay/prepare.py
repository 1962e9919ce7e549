"""Deciding what a replay will pick. Nothing is changed here, so `plan` starts the same way."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from stack.bump.candidate import keeping_edits, with_hand_work_if_on_base
from stack.bump.production import Production, patches_of, read_production
from stack.bump.project import Project
from stack.bump.records.run import Run, SourceStack
from stack.bump.records.step import Step
from stack.bump.records.store import load_memory, next_sequence, run_ref
from stack.bump.replay.arrange import require_same_files, with_intents
from stack.bump.replay.sources import (
    Inherited,
    ancestry,
    list_sources,
    named_source,
    outdated_link,
    record_of,
)
from stack.conflicts.memory import Memory
from stack.conflicts.records import MEMORY, Conflict
from stack.conflicts.rules import follows_its_rule
from stack.errors import BadInput, Refused
from stack.git.history import builds_on
from stack.git.objects import Oid
from stack.git.refs import read_ref, require_ref_name
from stack.git.revisions import Revision, resolve
from stack.manifest.model import label


@dataclass(frozen=True)
class RunOptions:
    """The options that last for a run."""

    auto: bool = True
    likely: bool = False
    check: bool = True
    fix: bool = False


def survey_production(project: Project, runs: Sequence[Run]) -> Production:
    """A gained commit never gets the id of a repair, which the manifest does not list yet."""
    repair_ids = []
    for run in runs:
        repair_ids += [pick.id for pick in run.picks if pick.origin == "repair"]
    return read_production(project, repair_ids)


def prepare_run(
    project: Project,
    found: Production,
    runs: Sequence[Run],
    new: str,
    name: str | None,
    options: RunOptions,
) -> Run:
    onto = resolve(project.repo, new)
    if found.gone and found.gained:
        found.require_unrewritten()
    require_same_files(project.repo, found.stack.base.commit, found.patches, found.branch_order)
    branch = candidate_branch(project, onto)
    sources = list_sources(project, found.stack, onto, runs)
    source = named_source(project, found.stack, onto, runs, name) if name else sources[0]
    picks, left_out, listed = _source_picks(project, found, source, onto, runs)
    run = Run(
        source=source,
        onto=onto,
        branch=branch,
        production=found.stack,
        picks=picks,
        sources=tuple(sources),
        left_out=left_out,
        listed=listed,
        auto=options.auto,
        likely=options.likely,
        check=options.check,
        fix=options.fix,
        sequence=next_sequence(runs),
        follows=followed_record(project, runs, onto),
    )
    earlier = _earlier_attempt(project, runs, onto)
    if earlier:
        run = _carry_over(project, earlier, run)
    for pick in run.picks:
        if len(project.repo.commit(pick.commit).parents) > 1:
            project.notify(f"{pick.id} is a merge: all that it brought in is carried as one commit")
    run = with_intents(run, found.patches, found.branch_order)
    return keeping_edits(project, earlier, run) if earlier else run


def _run_onto(runs: Sequence[Run], onto: Revision) -> Run | None:
    return next((run for run in runs if label(run.onto.ref) == label(onto.ref)), None)


def _earlier_attempt(project: Project, runs: Sequence[Run], onto: Revision) -> Run | None:
    """The finished run onto the same release, unless it was promoted."""
    earlier = _run_onto(runs, onto)
    if earlier and earlier.state == "done" and earlier.release != "promoted":
        return with_hand_work_if_on_base(project, earlier)
    return None


def candidate_branch(project: Project, onto: Revision) -> str:
    branch = project.stack.candidate_name(onto.ref)
    require_ref_name(project.repo, branch, "candidate branch")
    if branch == project.stack.branch:
        raise BadInput(
            f"the candidate would be named {branch}, like production",
            'change "names.candidate" in the manifest',
        )
    return branch


def followed_record(project: Project, runs: Sequence[Run], onto: Revision) -> Oid | None:
    """A release has one record, so a run on production's own base keeps a link to the bump onto it."""
    earlier = _run_onto(runs, onto)
    if earlier and earlier.release == "promoted" and onto.commit == project.base().commit:
        return read_ref(project.repo, run_ref(project, onto.ref))
    return earlier.follows if earlier else None


def _source_picks(
    project: Project, found: Production, source: SourceStack, onto: Revision, runs: Sequence[Run]
) -> Inherited:
    repo, stack = project.repo, source.stack
    if source.kind == "production":
        return Inherited(tuple(Step.of(patch.id, repo.commit(Oid(patch.commit))) for patch in found.patches))
    from stack.bump.replay import intermediate

    if record := record_of(project, stack, runs):
        if circle := [run for run in ancestry(record, runs)[1:] if run.onto.ref == onto.ref]:
            raise Refused(
                f"{record.branch} was made from {circle[0].branch}, so it cannot be its source",
                f"leave out --from, or give --from {project.stack.branch}",
            )
        if link := outdated_link(project, record, runs):
            raise Refused(
                f"{record.branch} lacks what {link.source.stack.tip.ref} has gained since",
                f"bring it in with: patchstack replay {link.onto.ref}; or choose another source with --from",
            )
        return intermediate.from_record(project, found, record, onto)
    if source.kind == "candidate":
        return intermediate.from_content(project, found, stack, onto)
    picks = [Step.of(patch.id, repo.commit(Oid(patch.commit))) for patch in patches_of(project, stack)]
    known = {pick.id for pick in picks}
    on_same_base = stack.base.commit == found.stack.base.commit
    lacking = [patch for patch in found.gained if patch.id not in known and on_same_base]
    return Inherited((*picks, *intermediate.carry_over(project, stack.tip.ref, lacking)))


def _carry_over(project: Project, earlier: Run, run: Run) -> Run:
    """Bring the repairs, notes, skips and resolutions of the last replay onto this base into a new one."""
    fresh = {pick.id: pick for pick in run.picks}
    for pick in earlier.picks:
        is_new_repair = pick.origin == "repair" and pick.id not in fresh
        if is_new_repair and not builds_on(project.repo, pick.commit, run.source.stack.tip.commit):
            fresh[pick.id] = pick.reset()
    if earlier.onto.commit == run.onto.commit:
        fresh |= _standing_splits(earlier, fresh, run.auto)
        fresh |= _standing_commits(project, earlier, fresh, run.auto)
    listed = {patch.id for patch in project.stack.patches}
    for old in earlier.picks:
        if old.id in fresh:
            fresh[old.id] = _with_decisions_of(old, fresh[old.id], old.id in listed, run.auto)
    reasons = {pick.id: pick.reason for pick in earlier.left_out if pick.id not in listed}
    left_out = [pick.with_intent(pick.reason or reasons.get(pick.id), pick.fold) for pick in run.left_out]
    run = replace(run, picks=tuple(fresh.values()), left_out=tuple(left_out))
    return replace(run, note=earlier.note, tip=earlier.tip, hand_edits=earlier.hand_edits)


def _are_unchanged(picks: Iterable[Step], fresh: Mapping[str, Step]) -> bool:
    return all(pick.id in fresh and fresh[pick.id].commit == pick.commit for pick in picks)


def _standing_splits(earlier: Run, fresh: Mapping[str, Step], auto: bool) -> dict[str, Step]:
    """A split stands while the patch is the same. Otherwise that is picked whole, without its parts."""
    standing = {}
    for lead in {pick.split_with for pick in earlier.picks if pick.split_with}:
        group = [pick for pick in earlier.picks if pick.split_with == lead]
        if _are_unchanged(group, fresh) and (auto or not any(pick.by_hand for pick in group)):
            standing.update({pick.id: pick for pick in group})
    return standing


def _standing_commits(
    project: Project, earlier: Run, fresh: Mapping[str, Step], auto: bool
) -> dict[str, Step]:
    """The picks whose new commit is still good, and holds work that a fresh pick would lack."""
    memory, rules = load_memory(project), project.manifest.resolve.paths
    standing = {}
    for commit in {pick.new_commit for pick in earlier.picks if pick.new_commit}:
        group = [pick for pick in earlier.picks if pick.new_commit == commit]
        conflicts = chain.from_iterable(pick.conflicts for pick in group)
        follows_rules = all(follows_its_rule(rules, conflict) for conflict in conflicts)
        if follows_rules and _are_unchanged(group, fresh) and _holds_work(group, memory, auto):
            for pick in group:
                standing[pick.id] = pick.with_conflicts(map(_as_reused, pick.conflicts))
    return standing


def _with_decisions_of(old: Step, pick: Step, is_listed: bool, auto: bool) -> Step:
    is_same = old.commit == pick.commit
    if auto and old.skipped and is_same:
        return old
    pick = pick.noted(old.note if pick.by_command else old.lasting_note)
    if old.rejected and is_same:
        pick = pick.turned_down(old.rejected_hunks)
    # The manifest does not list a repair, so only the run knows that it was dropped or folded.
    if not is_listed and not old.skipped and (old.reason or old.fold):
        pick = pick.with_intent(old.reason, old.fold)
    return pick


def _holds_work(group: Sequence[Step], memory: Memory, auto: bool) -> bool:
    """Whether a new commit is worth more than a fresh pick: a person's edits can lie outside the hunks."""
    by_hand = []
    for pick in group:
        by_hand += [conflict for conflict in pick.conflicts if conflict.ended in ("manual", "reused")]
    if by_hand or any(pick.by_command for pick in group):
        return auto and all(map(memory.knows, by_hand))
    return any(pick.edited or pick.refitted or (pick.origin == "repair" and pick.fold) for pick in group)


def _as_reused(conflict: Conflict) -> Conflict:
    if conflict.ended != "manual":
        return conflict
    hunks = tuple(replace(hunk, resolver=hunk.resolver or MEMORY) for hunk in conflict.hunks)
    return replace(conflict, ended="reused", hunks=hunks)
