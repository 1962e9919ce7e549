"""Deciding what a replay will pick. Nothing is changed here, so `plan` starts the same way."""

from collections.abc import Sequence
from dataclasses import replace

from stack.bump.candidate import with_hand_work
from stack.bump.picking.arrange import reset, with_intents
from stack.bump.picking.sources import list_sources, named_source
from stack.bump.production import Survey, patches_of, survey
from stack.bump.project import Project
from stack.bump.records.run import Origin, Pick, Run, Source
from stack.bump.records.store import list_runs, load_memory
from stack.conflicts.memory import Memory
from stack.conflicts.records import MEMORY, Conflict
from stack.errors import BadInput
from stack.git.history import is_ancestor
from stack.git.objects import Oid
from stack.git.refs import require_ref_name
from stack.git.revisions import resolve
from stack.manifest.model import Patch, label
from stack.text import counted


def survey_production(project: Project, runs: Sequence[Run]) -> Survey:
    """A gained commit never gets the id of a repair, which the manifest does not list yet."""
    return survey(project, [pick.id for run in runs for pick in run.picks if pick.origin == "repair"])


def prepare_run(project: Project, new: str, source: str | None, auto: bool, check: bool) -> Run:
    runs = list_runs(project)
    return prepare_from(project, survey_production(project, runs), runs, new, source, auto, check)


def prepare_from(
    project: Project, found: Survey, runs: Sequence[Run], new: str, name: str | None, auto: bool, check: bool
) -> Run:
    onto = resolve(project.repo, new)
    if found.gone and found.gained:
        found.require_unrewritten()
    branch = project.stack.candidate_name(onto.ref)
    require_ref_name(project.repo, branch, "candidate branch")
    if branch == project.stack.branch:
        raise BadInput(
            f"the candidate would be named {branch}, like production",
            'change "names.candidate" in the manifest',
        )
    sources = list_sources(project, found.stack, onto, runs)
    source = named_source(project, found.stack, onto, runs, name) if name else sources[0]
    picks, left_out = _source_picks(project, found, source, runs)
    run = Run(
        source=source,
        onto=onto,
        branch=branch,
        production=found.stack,
        picks=tuple(picks),
        sources=tuple(sources),
        left_out=tuple(left_out),
        auto=auto,
        check=check,
        sequence=max((run.sequence for run in runs), default=0) + 1,
    )
    earlier = next((run for run in runs if label(run.onto.ref) == label(onto.ref)), None)
    if earlier and earlier.state == "done" and earlier.release != "promoted":
        run = _carry_over(project, _with_hand_work_if_on_base(project, earlier), run)
    for pick in run.picks:
        if len(project.repo.commit(pick.commit).parents) > 1:
            project.notify(f"{pick.id} is a merge: all that it brought in is carried as one commit")
    return with_intents(run, found.patches, found.branch_order)


def pending(project: Project, patch: Patch, origin: Origin = "source") -> Pick:
    commit = project.repo.commit(Oid(patch.commit))
    return Pick(patch.id, commit.oid, commit.subject, origin)


def _source_picks(
    project: Project, found: Survey, source: Source, runs: Sequence[Run]
) -> tuple[list[Pick], list[Pick]]:
    """The source's patches, then those that production has gained since; and what the source left out."""
    if source.kind == "production":
        return [pending(project, patch) for patch in found.patches], []
    stack = source.stack
    made_by = [
        _with_hand_work_if_on_base(project, run)
        for run in runs
        if run.state == "done" and run.onto == stack.base
    ]
    record = next((run for run in made_by if run.tip == stack.tip.commit), None)
    if record:
        kept = [(pick.id, pick.new_commit) for pick in record.picks if pick.new_commit and not pick.fold]
        picks = [pending(project, Patch(name, commit)) for name, commit in kept]
        ended = [pick for pick in record.picks if pick.outcome in ("dropped", "folded", "empty")]
        left_out = [replace(pick, conflicts=()) for pick in (*record.left_out, *ended)]
    else:
        picks, left_out = [pending(project, patch) for patch in patches_of(project, stack)], []
    known = {pick.id for pick in (*picks, *left_out)}
    lacking = [patch for patch in found.patches if patch.id not in known]
    if source.kind == "given":
        on_same_base = stack.base.commit == found.stack.base.commit
        lacking = [patch for patch in lacking if patch in found.gained and on_same_base]
    elif lacking and not record:
        lacking = _gained_since(project, found, source, lacking)
    if lacking:
        names = ", ".join(patch.id for patch in lacking)
        project.notify(f"carrying over {counted(len(lacking), 'commit')} that {stack.tip.ref} lacks: {names}")
    return picks + [pending(project, patch, "production") for patch in lacking], left_out


def _gained_since(project: Project, found: Survey, source: Source, unmatched: Sequence[Patch]) -> list[Patch]:
    """A stack made by hand has no record of what it folded or dropped, so its content has to tell."""
    from stack.bump.ledger import account

    lost = {row.commit for row in account(project.repo, found.stack, source.stack).lost}
    order = found.branch_order
    commit_of = {patch.id: patch.commit for patch in found.patches}
    last_carried = max((n for n, name in enumerate(order) if commit_of[name] not in lost), default=-1)
    late = {*order[last_carried + 1 :], *(patch.id for patch in found.gained)}
    missing = [patch for patch in unmatched if patch.commit in lost]
    if older := [patch.id for patch in missing if patch.id not in late and not patch.drop]:
        project.notify(f"{source.stack.tip.ref} left out {', '.join(older)}; promote will ask for a reason")
    return [patch for patch in missing if patch.id in late]


def _with_hand_work_if_on_base(project: Project, run: Run) -> Run:
    """A branch that was moved off its base has nothing to take in; a replay keeps it under a ref."""
    try:
        return with_hand_work(project, run)
    except BadInput:
        return run


def _carry_over(project: Project, earlier: Run, run: Run) -> Run:
    """Bring the repairs, notes, skips and resolutions of the last replay onto this base into a new one."""
    before = {pick.id: pick for pick in earlier.picks}
    names = {pick.id for pick in run.picks}
    source_tip = run.source.stack.tip.commit
    repairs = [
        reset(pick)
        for pick in earlier.picks
        if pick.origin == "repair"
        and pick.id not in names
        and not is_ancestor(project.repo, pick.commit, source_tip)
    ]
    fresh = {pick.id: pick for pick in (*run.picks, *repairs)}
    same_base = earlier.onto.commit == run.onto.commit
    memory = load_memory(project)
    pieces: dict[Oid | None, list[Pick]] = {}
    for pick in earlier.picks:
        pieces.setdefault(pick.new_commit, []).append(pick)
    for commit, piece in pieces.items():
        unchanged = all(pick.id in fresh and fresh[pick.id].commit == pick.commit for pick in piece)
        if commit and unchanged and same_base and _holds_work(piece, memory, run.auto):
            for pick in piece:
                fresh[pick.id] = replace(pick, conflicts=tuple(map(_as_reused, pick.conflicts)))
        elif commit and any(pick.edited for pick in piece):
            project.notify(
                f"{piece[0].id} was edited on {earlier.branch}, and is picked afresh from the source"
            )
    for name, pick in fresh.items():
        if old := before.get(name):
            skip = run.auto and old.skipped and old.commit == pick.commit
            fresh[name] = old if skip else replace(pick, note=old.note)
    return replace(run, picks=tuple(fresh.values()), note=earlier.note, tip=earlier.tip)


def _holds_work(piece: Sequence[Pick], memory: Memory, auto: bool) -> bool:
    """Whether a new commit is worth more than a fresh pick: a person's edits can lie outside the hunks."""
    by_hand = [c for pick in piece for c in pick.conflicts if c.ended in ("manual", "reused")]
    if by_hand:
        return auto and all(map(memory.knows, by_hand))
    return any(pick.edited or (pick.origin == "repair" and pick.fold) for pick in piece)


def _as_reused(conflict: Conflict) -> Conflict:
    if conflict.ended != "manual":
        return conflict
    hunks = tuple(replace(hunk, resolver=hunk.resolver or MEMORY) for hunk in conflict.hunks)
    return replace(conflict, ended="reused", hunks=hunks)
