"""Taking a run through the engine: to a forecast, or to commits and perhaps a stop."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

from stack.bump.project import Project
from stack.bump.records.run import Run, Stop
from stack.bump.records.step import Step
from stack.bump.records.store import list_runs
from stack.bump.replay.engine import Built, Hooks, Picked, Policy, pick_stack
from stack.bump.replay.messages import folded, numbered, person
from stack.compare.records import Verdict
from stack.compare.upstream import Upstream, between
from stack.conflicts.memory import Memory
from stack.conflicts.records import RULE, Conflict
from stack.conflicts.rules import merged_cleanly
from stack.conflicts.settle import ResolveOptions, Settlement, Settler
from stack.errors import Refused
from stack.git.history import first_parent_commits
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.manifest.resolve import rule_for
from stack.progress import Progress, silent
from stack.storage.cache import cache_of
from stack.storage.workers import beside
from stack.text import pr_numbers

_WORTH_A_PROCESS = 8  # picks
_VERSIONS_TRIED = 2


def foresee(project: Project, run: Run, memory: Memory, progress: Progress) -> Run:
    picked = _pick(project, run, memory, "foresee", run.picks, progress)
    return replace(
        run, picks=tuple(pick.committed_as(None) for pick in picked.picks), state="forecast", tip=None
    )


def foreseen_commit(project: Project, run: Run, memory: Memory, progress: Progress) -> Oid:
    """The fork on the new base as one commit, with the fork's side of each conflict that needs a person."""
    built = _pick(project, run, memory, "foresee", (), progress).built
    return project.repo.write_internal_commit(built[-1].tree, [run.onto.commit]) if built else run.onto.commit


def advance(project: Project, run: Run, memory: Memory, unjudged: Sequence[Step], progress: Progress) -> Run:
    """Pick up to the end or the first conflict that needs a person. `unjudged` get a verdict on the way."""
    picked = _pick(project, run, memory, "stop", unjudged, progress)
    run = replace(run, picks=picked.picks)
    run, head = _with_commits(project.repo, run, picked.built, project.stack.renumber and not picked.stopped)
    if picked.stopped:
        step, tree = picked.stopped
        return replace(run, state="stopped", stop=Stop(step.picks, step.commit.oid, head, tree))
    return replace(run, state="done", stop=None, tip=head, replaces=None)


def _pick(
    project: Project, run: Run, memory: Memory, policy: Policy, unjudged: Sequence[Step], progress: Progress
) -> Picked:
    upstream = between(project.repo, run.source.stack.base.commit, run.onto.commit)
    hooks = Hooks(functools.partial(earlier_versions, project))
    if policy == "stop":
        hooks = replace(hooks, finish=functools.partial(_finished, project, run, progress))
    if policy == "stop" and run.auto:
        hooks = replace(
            hooks, also_due=functools.partial(merged_cleanly, project.repo, project.manifest.resolve.paths)
        )
    with _judging(project.repo, run, unjudged, progress) as verdicts:
        options = ResolveOptions(
            run.auto, run.likely, project.manifest.resolve.paths, project.manifest.checks, policy == "foresee"
        )
        picked = pick_stack(Settler(upstream, memory, options), run.picks, policy, progress, hooks)
        if picked.stopped and len(unjudged) >= _WORTH_A_PROCESS:
            _prepare_to_explain(project.repo, run, picked)
        found = verdicts()
    return replace(
        picked, picks=tuple(pick.judged(found.get(pick.commit, pick.upstream)) for pick in picked.picks)
    )


def _prepare_to_explain(repo: Repo, run: Run, picked: Picked) -> None:
    """The verdicts take longer than the picks before a stop, so there is time for this."""
    from stack.conflicts.stop.moved import index_for_moves

    hunks = []
    for pick in picked.picks:
        for conflict in pick.conflicts:
            if conflict.ended == "open":
                hunks += [(conflict.path, hunk.sides) for hunk in conflict.hunks if not hunk.resolver]
    index_for_moves(repo, run.onto.commit, hunks)


def _finished(project: Project, run: Run, progress: Progress, settlement: Settlement) -> Settlement:
    """Where a rule's command fails, its files go to a person, with the rule's side in place."""
    if not any(conflict.resolver == RULE for conflict in settlement.conflicts):
        return settlement
    from stack.bump.replay.regenerate import regenerated

    try:
        return Settlement(
            *regenerated(project, run.onto.commit, settlement.tree, settlement.conflicts, progress)
        )
    except Refused as refusal:
        project.notify(refusal.message)
        rules = project.manifest.resolve.paths
        conflicts = (
            Conflict(c.path, "regenerate", c.base, c.upstream, c.fork, evidence=refusal.message)
            if c.resolver == RULE and (rule := rule_for(rules, c.path)) and rule.regenerate
            else c
            for c in settlement.conflicts
        )
        return Settlement(settlement.tree, tuple(conflicts))


def _judging(
    repo: Repo, run: Run, picks: Sequence[Step], progress: Progress
) -> contextlib.AbstractContextManager[Callable[[], dict[Oid, Verdict]]]:
    """Judge beside the picking, since neither needs the other."""
    if len(picks) < _WORTH_A_PROCESS:
        return contextlib.nullcontext(lambda: _judge(repo, run, picks, progress))
    return beside(repo, lambda: _judge(repo, run, picks, silent))


def _judge(repo: Repo, run: Run, picks: Sequence[Step], progress: Progress) -> dict[Oid, Verdict]:
    verdicts: dict[Oid, Verdict] = {}
    for origin, stack in (("source", run.source.stack), ("production", run.production)):
        if commits := [pick.commit for pick in picks if pick.origin == origin]:
            verdicts |= _verdicts(between(repo, stack.base.commit, run.onto.commit), commits, progress)
    return verdicts


def _verdicts(upstream: Upstream, commits: Sequence[Oid], progress: Progress) -> dict[Oid, Verdict]:
    def judge() -> dict[Oid, Verdict]:
        from stack.compare.verdicts import judge_picks

        return judge_picks(upstream, list(map(upstream.repo.commit, commits)), progress)

    question = ("verdicts", upstream.old, upstream.new, commits)
    return cache_of(upstream.repo).remembered(question, dict[Oid, Verdict], judge)


def _with_commits(repo: Repo, run: Run, built: Sequence[Built], renumber: bool) -> tuple[Run, Oid]:
    head, picks = run.onto.commit, {pick.id: pick for pick in run.picks}
    # A commit that would come out the same keeps its id, and with it its tags and CI results.
    earlier = [repo.commit(pick.new_commit) for pick in run.picks if pick.new_commit]
    if run.tip and not repo.signs:
        earlier += first_parent_commits(repo, head, run.tip)
    reusable = {(c.parents, c.tree, c.author, c.message): c.oid for c in earlier}
    made = []
    for number, each in enumerate(built, 1):
        model = _model(repo, picks[each.lead], [picks[name] for name in each.picks if name != each.lead])
        if renumber:
            model = numbered(model, number, len(built))
        same = reusable.get(((head,), each.tree, model.author, model.message))
        head = same or repo.write_commit(each.tree, [head], model.message, model.author, model.encoding)
        made += [picks[name].committed_as(head) for name in each.picks]
    return run.with_picks(made), head


def _model(repo: Repo, lead: Step, others: Sequence[Step]) -> Commit:
    """The commit whose author and message the new one gets."""
    if lead.edited and lead.new_commit:
        others = [pick for pick in others if pick.new_commit != lead.new_commit]
    model = repo.commit(lead.new_commit if lead.edited and lead.new_commit else lead.commit)
    parts = [(pick, repo.commit(pick.commit)) for pick in others]
    return folded(model, [commit for pick, commit in parts if not _is_own_fixup(pick, commit)])


def _is_own_fixup(pick: Step, commit: Commit) -> bool:
    """Like git's fixup, the maintainer's own repair leaves the message alone."""
    is_own = pick.origin == "repair" and person(commit.author) == person(commit.committer)
    return is_own and not pick.part_of and not pr_numbers(commit.text)


def earlier_versions(project: Project, picks: Sequence[Step]) -> list[Commit]:
    """What a patch was before the bumps that made the commit being picked, the latest first."""
    if len(picks) > 1:
        return []
    origins = {
        pick.new_commit: pick.commit
        for run in list_runs(project)
        for pick in run.picks
        if pick.id == picks[0].id and pick.new_commit and not pick.fold
    }
    listed = [project.commit_of(patch) for patch in project.stack.patches if patch.id == picks[0].id]
    chain = [picks[0].new_commit or picks[0].commit]
    while chain[-1] in origins and len(chain) <= _VERSIONS_TRIED:
        chain.append(origins[chain[-1]])
    versions = [oid for oid in dict.fromkeys([*chain, *listed]) if oid not in (chain[0], picks[0].commit)]
    return [project.repo.commit(oid) for oid in versions]
