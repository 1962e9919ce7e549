"""The bumps of an audit: those that were recorded, and those that are replayed from past stacks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from stack.bump.records.run import Run
from stack.bump.records.step import Step
from stack.bump.replay.engine import pick_stack
from stack.compare.upstream import between
from stack.compare.verdicts import judge_picks
from stack.conflicts.memory import Memory
from stack.conflicts.settle import ResolveOptions, Settler
from stack.errors import BadInput
from stack.git.history import drift, is_ancestor, stack_commits
from stack.git.objects import Commit, Oid
from stack.git.process import version
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision
from stack.progress import Progress
from stack.storage.cache import cache_of


@dataclass(frozen=True)
class Bump:
    source: Range
    onto: Revision
    drift: int
    picks: tuple[Step, ...]
    recorded: bool = False  # else it was replayed for the audit, and its picks' ids are their commits
    finished: bool = True
    note: str | None = None


def _from_run(run: Run) -> Bump:
    picks = tuple(pick for pick in run.picks if pick.origin != "repair")
    finished = run.state == "done"
    return Bump(
        run.source.stack, run.onto, run.source.drift, picks, recorded=True, finished=finished, note=run.note
    )


def gather(
    repo: Repo, stacks: Sequence[Range], onto: Revision | None, runs: Sequence[Run], progress: Progress
) -> list[Bump]:
    """Each stack onto the next one's base, the last onto `onto`, and the recorded runs. Oldest first."""
    targets = [stack.base for stack in stacks[1:]]
    if onto:
        targets.append(onto)
    stack_commits(repo, stacks[-1])  # refused now if it is no stack, not after the replays
    commits = [_patches(repo, stack) for stack in stacks[: len(targets)]]
    for stack, target in zip(stacks, targets, strict=False):
        _require_newer(repo, stack, target)
    records = {}
    for run in runs:
        # A run that only tidies the stack must not hide the bump onto its base.
        if run.source.stack.base.commit != run.onto.commit:
            records[run.onto.commit] = _from_run(run)
    total = sum(map(len, commits))
    bumps: list[Bump] = []
    for stack, target, own in zip(stacks, targets, commits, strict=False):
        record = records.pop(target.commit, None)
        if record and record.finished and record.source.tip.commit == stack.tip.commit:
            bumps.append(record)
            continue
        before = sum(map(len, commits[: len(bumps)]))

        def report(task: str, done: int, of: int, before: int = before, name: str = target.ref) -> None:
            progress(f"Replaying onto {name}", before + done, total)

        picks = _replayed(repo, stack.base.commit, target.commit, own, report)
        bumps.append(Bump(stack, target, drift(repo, stack.base.commit, target.commit), picks))
    # A recorded run from the same base is another way to go, and no bump before this one.
    starts = {bump.source.base.commit for bump in bumps}
    if others := [record for record in records.values() if record.source.base.commit not in starts]:
        bumps += others
        bumps.sort(key=lambda bump: repo.commit(bump.onto.commit).committed_at)
    return bumps


def with_verdicts(repo: Repo, bump: Bump, progress: Progress) -> Bump:
    """The bump with what upstream already has, so that nobody is told to send that again."""
    if bump.recorded:
        return bump
    old, new = bump.source.base.commit, bump.onto.commit

    def judged() -> tuple[Step, ...]:
        commits = [repo.commit(pick.commit) for pick in bump.picks]
        verdicts = judge_picks(between(repo, old, new), commits, progress)
        return tuple(pick.judged(verdicts[pick.commit]) for pick in bump.picks)

    return replace(bump, picks=_cached(repo, ("judged", old, new, bump.source.tip.commit), judged))


def _patches(repo: Repo, stack: Range) -> list[Commit]:
    commits = stack_commits(repo, stack)
    if not commits:
        raise BadInput(
            f"{stack} is not a stack: it has no commits",
            f"name the fork's branch: patchstack hotspots {stack.base.ref}..BRANCH --onto NEW",
        )
    return commits


def _require_newer(repo: Repo, stack: Range, target: Revision) -> None:
    if is_ancestor(repo, target.commit, stack.base.commit):
        raise BadInput(
            f"{stack} would be replayed onto {target.ref}, which is no newer than its base",
            "give one stack for each release, oldest first, and a later release as --onto",
        )


def _replayed(
    repo: Repo, old: Oid, new: Oid, commits: Sequence[Commit], progress: Progress
) -> tuple[Step, ...]:
    def picked() -> tuple[Step, ...]:
        settler = Settler(between(repo, old, new), Memory(repo), ResolveOptions())
        steps = [Step.of(commit.oid, commit) for commit in commits]
        return pick_stack(settler, steps, "audit", progress).picks

    return _cached(repo, ("replayed", old, new, commits[-1].oid), picked)


def _cached(repo: Repo, subject: tuple[str, ...], work: Callable[[], tuple[Step, ...]]) -> tuple[Step, ...]:
    question = subject, version(), repo.settings(r"^(merge|diff)\.")
    return cache_of(repo).remembered(question, tuple[Step, ...], work)
